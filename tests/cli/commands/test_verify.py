import json

import pytest
from cryptography.hazmat.primitives import serialization as forms
from cryptography.hazmat.primitives.asymmetric import ed448, ed25519
from typer.testing import CliRunner

from sette_audit import frames
from sette_cli.main import app
from tests.audit.trails import KEY, KEYS, TABLE, Casino, Stamping, events
from tests.stand_in_witness import Cosigner, policy_text


def pem(key):
    return key.public_bytes(forms.Encoding.PEM, forms.PublicFormat.SubjectPublicKeyInfo)


PEM = pem(ed25519.Ed25519PublicKey.from_public_bytes(KEY))
STRANGER = ed25519.Ed25519PrivateKey.generate()
PRIVATE = STRANGER.private_bytes(
    forms.Encoding.PEM, forms.PrivateFormat.PKCS8, forms.NoEncryption()
)


@pytest.fixture(scope="module")
def casino():
    casino = Casino().open_table().play(3).deal()
    casino.send("pa", amount=1_234, top_up=True)
    return casino


@pytest.fixture
def verify(tmp_path, casino):
    def run(*extra, trail=None, key=PEM):
        (tmp_path / "trail.sette").write_bytes(casino.trail() if trail is None else trail)
        if key is not None:
            (tmp_path / "operator.pub").write_bytes(key)
            extra += ("--key", str(tmp_path / "operator.pub"))
        return CliRunner().invoke(app, ["verify", str(tmp_path / "trail.sette"), *extra])

    return run


def test_a_true_trail_shows_its_rounds_balance_and_what_is_unfinished(verify):
    done = verify()
    assert done.exit_code == 0
    text = " ".join(done.stdout.split())
    assert text.startswith("Verified 3 rounds")
    assert "To account for 3,000,000" in text
    assert "Accounted for 3,000,000" in text
    assert "1,234 EUR from wallet/pa/EUR to table/t, sent" in text
    assert "table/t round 5" in text
    assert "unchecked" not in done.output


def test_json_is_one_object(verify):
    answer = json.loads(verify("--json").stdout)
    assert (answer["ok"], answer["rounds"], answer["signer_checked"]) == (True, 3, True)
    assert answer["trial_balance"][0]["in_transit"] == 1_234


def test_the_verdict_says_whether_facts_were_checked_and_lists_the_unproved(verify):
    casino = Stamping().open_table().stop_listening().pause().wait(60_000)
    casino.log_unread = True
    first = casino.time_out().sequence
    casino.time_out()

    text = " ".join(verify(trail=casino.trail()).stdout.split())
    answer = json.loads(verify("--json", trail=casino.trail()).stdout)
    # The table's creation, and for each player a deposit and a buy-in.
    assert "Pauses, exclusions and limits: 7 facts borne out by their books." in text
    assert (answer["facts_checked"], answer["facts"]) == (True, 7)
    assert "Unproved: 2 facts not borne out" in text
    assert f"such as table/t record {first}: the worker says that it could not read the log" in text
    assert [each["why"] for each in answer["unproved_facts"]] == ["log_unread"]

    part = casino.part({TABLE: (0, first)})
    assert "limits are taken as stated" in " ".join(verify(trail=part).stdout.split())
    answer = json.loads(verify("--json", trail=part).stdout)
    assert (answer["ok"], answer["facts_checked"], answer["facts"]) == (True, False, 0)


def test_without_a_key_the_signer_is_said_to_be_unchecked(verify):
    assert "The signer is unchecked" in verify(key=None).stdout
    done = verify("--json", key=None)
    assert (done.exit_code, json.loads(done.stdout)["signer_checked"]) == (0, False)
    assert "The signer is unchecked" in done.stderr


def test_a_forgery_is_placed_and_its_text_cannot_steer_the_terminal(verify, casino):
    record = casino.find(lambda record: events(record, "card_dealt"))
    events(record, "card_dealt")[0].card = "\x1b[2J[red]"
    trail = casino.forge(record).trail()
    done = verify(trail=trail)
    assert done.exit_code == 1
    assert done.stdout.splitlines() == [
        (
            f"Failed at book table/t, round 2, record {record.sequence}: "
            "events[1].card_dealt.card differs from the replay"
        ),
        "  expected ??",
        r"  found    \x1b[2J[red]",
    ]
    done = verify("--json", trail=trail)
    answer = json.loads(done.stdout)
    assert (done.exit_code, answer["ok"], answer["failure"]["record"]) == (
        1,
        False,
        record.sequence,
    )


def test_a_truncated_trail_or_another_signer_fails_in_one_line(verify, casino):
    for done, cause in [
        (verify(trail=casino.trail()[:2_000]), "the file is truncated"),
        (verify(key=pem(STRANGER.public_key())), "not signed with the given key"),
    ]:
        [line] = done.output.splitlines()
        assert (done.exit_code, cause in line) == (1, True)


def assert_unusable(done, cause):
    [line] = done.output.splitlines()
    assert done.exit_code == 2
    assert cause in line


@pytest.mark.parametrize(
    ("trail", "cause"),
    [
        (b"", "it is empty"),
        (PEM, "does not begin as a trail does"),
        (frames.MAGIC + (2).to_bytes(4), "version 2"),
    ],
    ids=["empty", "foreign", "newer"],
)
def test_a_file_that_is_no_trail_is_unusable(verify, trail, cause):
    assert_unusable(verify(trail=trail), cause)


def test_a_missing_file_or_a_folder_is_unusable(tmp_path):
    for args, cause in [
        ([tmp_path / "none"], "No such file"),
        ([tmp_path], "it is a folder"),
        ([tmp_path, "--key", tmp_path / "none"], "cannot read the key"),
    ]:
        assert_unusable(CliRunner().invoke(app, ["verify", *map(str, args)]), cause)


@pytest.mark.parametrize(
    "key",
    [
        b"\xef\xbb\xbf" + PEM.replace(b"\n", b"\r\n"),
        PEM.decode().encode("utf-16"),
        PEM.decode().encode("utf-16-be"),
        b"From the operator:\n\n  " + PEM.replace(b"\n", " \xa0\n\t".encode()),
        PEM.replace(b"\n", b" "),
    ],
    ids=["windows", "utf-16", "utf-16-be", "pasted", "one line"],
)
def test_a_key_reads_however_it_was_saved(verify, key):
    assert json.loads(verify("--json", key=key).stdout)["signer_checked"]


@pytest.mark.parametrize(
    ("key", "cause"),
    [
        (PRIVATE, "holds a private key"),
        (KEYS.to_json(), "holds a private key"),
        (b"", "is not a public key"),
        (PEM[:60], "is not a public key"),
        (PEM[:40] + PEM[44:], "is damaged"),
        (PEM + pem(STRANGER.public_key()), "holds 2 public keys"),
        (pem(ed448.Ed448PrivateKey.generate().public_key()), "not an Ed25519 key"),
    ],
    ids=["private", "ring", "empty", "cut short", "damaged", "two", "ed448"],
)
def test_a_file_that_is_not_the_public_key_is_named(verify, key, cause):
    assert_unusable(verify(key=key), cause)


def test_a_partial_trail_says_so_first(verify, casino):
    part = casino.part({"table/t": (0, 9)}, "table \x1b[2Jt")
    done = verify(trail=part)
    assert (done.exit_code, done.stdout.startswith("Partial trail")) == (0, True)
    for words in (r"It covers table \x1b[2Jt.", "It cannot show", "from wallet/pa/EUR to table/t"):
        assert words in done.stdout
    assert json.loads(verify("--json", trail=part).stdout)["partial"]
    assert verify("--whole", trail=part).exit_code == 1


@pytest.mark.parametrize(
    "saved",
    [
        str.encode,
        lambda note: note.replace("\n", " \r\n").encode("utf-16"),
        lambda note: note.encode("cp1252"),
        lambda note: note.replace("\n\n", "\n").replace("\u2014", "--").strip().encode(),
    ],
    ids=["clean", "windows", "cp1252", "mailed"],
)
def test_a_checkpoint_reads_however_it_was_saved(verify, casino, tmp_path, saved):
    (old := tmp_path / "old.txt").write_bytes(saved(casino.archive().note()))
    assert "checkpoint of size 4 covers is intact" in verify("--checkpoint", str(old)).stdout
    old.write_bytes(PEM)
    assert_unusable(verify("--checkpoint", str(old)), "is not a checkpoint")


def test_a_policy_fails_a_checkpoint_without_its_quorum(verify, casino, tmp_path):
    lab, state = Cosigner("lab"), Cosigner("state")
    (policy := tmp_path / "policy").write_text(policy_text(lab, state))
    note, old = casino.archive().note(), tmp_path / "old.txt"
    text = note.partition("\n\n")[0] + "\n"
    options = ("--witness-policy", str(policy), "--checkpoint", str(old))

    old.write_text(note + lab.cosign(text, 86_400), "utf-8")
    done = verify(*options, "--json")
    assert done.exit_code == 1
    assert json.loads(done.stdout)["failure"]["what"].endswith("no cosignature of state")

    old.write_text(note + lab.cosign(text, 86_400) + state.cosign(text, 2**64 - 1), "utf-8")
    done = verify(*options)
    assert (done.exit_code, "lab cosigned it 1970-01-02 00:00:00 UTC" in done.stdout) == (0, True)
    first, _ = json.loads(verify(*options, "--json").stdout)["witnesses"]
    assert first == {"name": "lab", "cosigned_ms": 86_400_000}
    assert verify(*options[:2]).exit_code == 2
