"""An operator who holds the real key changes history that an auditor has a checkpoint of."""

import base64
import hashlib

import msgspec
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from sette import v1 as pb
from sette_audit import checkpoint
from sette_book.keys import KEY_PURPOSE, KeyRing, SigningKey
from tests.audit.trails import KEY, KEYS, ORIGIN, TABLE, Casino, wallet

IDLE = "table/idle"


@pytest.fixture
def casino():
    casino = Casino().open_table().open_table(IDLE, players=[]).archive()
    for _ in range(8):
        casino.play(1).archive()
    return casino


@pytest.fixture
def old(casino):
    return checkpoint.parse(casino.note())


@pytest.mark.usefixtures("short_segments")
def test_a_trail_that_has_only_grown_passes(check, casino, old):
    for jobs in (1, 2):
        verdict = check(casino.trail(), checkpoint=old, jobs=jobs)
        assert (verdict.failure, verdict.checkpoint_size) == (None, 13)
        casino.play(2).archive().play(1)
    assert check(casino.trail(), checkpoint=checkpoint.parse(Casino().note())).ok


def drop_a_book(casino):
    del casino.stored[IDLE]
    return casino


def drop_a_tail(casino):
    del casino.stored[TABLE][casino.log[-2].sequence :]
    return casino


def rewrite_a_record(casino):
    record = casino.read(wallet("pb"))[0]
    again = Casino()
    again.now_ms = record.time_ms - 1
    deposit = pb.Payment(amount=record.command.deposit.amount, reference="another")
    return casino.forge(again.submit(wallet("pb"), record.actor, deposit=deposit))


@pytest.mark.parametrize(
    ("change", "book", "what"),
    [
        (drop_a_book, IDLE, "is gone"),
        (drop_a_tail, TABLE, "is gone"),
        (rewrite_a_record, wallet("pb"), "was rewritten"),
    ],
)
def test_history_that_was_changed_and_signed_again_fails(check, casino, old, change, book, what):
    changed = change(casino)
    assert check(changed.trail()).ok
    failure = check(changed.trail(), checkpoint=old).failure
    assert (failure.book, what in failure.what) == (book, True)

    changed.log, changed.logged = [], {}
    assert "log is shorter" in check(changed.archive().trail(), checkpoint=old).failure.what
    changed.log *= 4
    assert "log was rewritten" in check(changed.trail(), checkpoint=old).failure.what


def test_a_checkpoint_outlives_the_key_that_signed_it(check, casino, old):
    secret = KeyRing.generate().file.signing[0].secret
    newer = KeyRing(msgspec.structs.replace(KEYS.file, signing=[SigningKey(secret)])).public_keys[0]
    signing = [*KEYS.file.signing, SigningKey(secret, KEYS.sign(KEY_PURPOSE, newer.key)[1])]
    casino.keys = KeyRing(msgspec.structs.replace(KEYS.file, signing=signing, active_signing=1))
    new = checkpoint.parse(casino.play(1).archive().note())
    assert (old.signer([KEY, newer.key]), new.signer([KEY, newer.key])) == (KEY, newer.key)
    for trusted in (KEY, newer.key):
        assert check(casino.trail(), trusted, checkpoint=old).ok
        assert check(casino.trail(), trusted, checkpoint=new).ok


def test_a_checkpoint_must_be_signed_and_of_this_log(check, casino, old):
    for note, what in [
        (casino.note().replace("\n13\n", "\n12\n"), "not signed"),
        (checkpoint.sign(ORIGIN, old.size, old.root, KeyRing.generate()), "not signed"),
        (checkpoint.sign("sette/other", old.size, old.root, KEYS), "another log"),
    ]:
        assert what in check(casino.trail(), checkpoint=checkpoint.parse(note)).failure.what


def test_a_damaged_leaf_is_named(check, casino, old):
    casino.log[2].hash = b"short"
    assert check(casino.trail(), checkpoint=old).failure.what == "leaf 2 of the log is damaged"


def test_a_note_reads_as_the_specification_says_and_may_be_cosigned(casino, old):
    text, signature = casino.note().split("\n\n")
    assert text.split("\n") == [ORIGIN, "13", base64.b64encode(old.root).decode()]
    dash, name, encoded = signature.split(" ")
    signed = base64.b64decode(encoded)
    assert (dash, name) == ("\u2014", ORIGIN)
    assert signed[:4] == hashlib.sha256(ORIGIN.encode() + b"\n\x01" + KEY).digest()[:4]
    Ed25519PublicKey.from_public_bytes(KEY).verify(signed[4:], f"{text}\n".encode())
    cosigned = casino.note() + f"\u2014 witness.example {base64.b64encode(bytes(76)).decode()}\n"
    assert checkpoint.parse(cosigned).signer([KEY]) == KEY


@pytest.mark.parametrize(
    ("before", "after", "cause"),
    [
        ("\n0\n", "\n00\n", "not a size"),
        ("\n0\n", f"\n{2**64}\n", "not a size"),
        ("\n0\n", "\n", "needs an origin"),
        ("\n0\n", "\n0\r\n", "control character"),
        ("\n0\n", "\n0\nAAAA", "35 bytes"),
        ("\n0\n", "\n0\né", "not Base64"),
        ("\u2014", "-", "em dash"),
    ],
)
def test_a_malformed_note_is_refused_with_its_cause(before, after, cause):
    with pytest.raises(ValueError, match=cause):
        checkpoint.parse(Casino().note().replace(before, after))
