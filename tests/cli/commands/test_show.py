import json
import re
from importlib.resources import files
from itertools import pairwise
from xml.etree import ElementTree

import pytest
from cryptography.hazmat.primitives.asymmetric import ed25519
from typer.testing import CliRunner

from sette import v1 as pb
from sette_audit import export, recall
from sette_cli.main import app
from sette_cli.render.story import page, terminal
from sette_cli.render.story.compose import compose
from sette_game.cards import NAMES
from tests.audit.trails import KEY, KEYS, TABLE, Casino
from tests.cli.commands.test_verify import PEM, pem
from tests.client.offline_play import EVERY_OPTION

BY_ID = {KEYS.public_keys[0].key_id: KEY}


@pytest.fixture(scope="module")
def casino():
    """Draw 1 is lots, 2 to 4 are finished rounds, and 5 is live."""
    return Casino().open_table().play(3).deal()


@pytest.fixture
def show(tmp_path, casino):
    def run(*arguments, trail=None):
        (tmp_path / "trail.sette").write_bytes(casino.trail() if trail is None else trail)
        offline = ["--trail", tmp_path / "trail.sette", "--data", tmp_path / "no-keys"]
        return CliRunner().invoke(app, ["show", *map(str, [*arguments, *offline])])

    return run


def rounds_of(casino):
    stored, carrying = casino.stored[TABLE], [r for r in casino.read() if r.HasField("carried")]
    for opening, last in pairwise(carrying):
        if any(event.HasField("round_ended") for event in last.events):
            records = stored[opening.sequence : last.sequence]
            yield (
                opening.carried.table.draw,
                recall.RoundRecords(stored[opening.sequence - 1], records),
            )


def test_every_round_of_a_restless_table_is_told_and_adds_up():
    casino = Casino(seed=3).open_table(rules=EVERY_OPTION).churn(1200)
    stories = [(compose("t", n, found, BY_ID, None), found) for n, found in rounds_of(casino)]
    assert len(stories) > 30
    assert any(moment.kind == "timeout" for story, _ in stories for moment in story.moments)
    for story, found in stories:
        entries = [entry for record in recall.read(found.records) for entry in record.entries]
        told = [entry for moment in story.moments for entry in moment.entries]
        assert [entry.amount for entry in told] == [entry.amount for entry in entries]
        assert sum(player.net + player.rake for player in story.players) == 0
        assert all(p.net == p.stack_after - p.stack_before for p in story.players)
        held = {card for p in story.players for hand in p.hands for card, _ in hand.cards}
        assert held <= set(story.pack[: story.dealt])
        assert all(m.time_ms >= m.deadline_ms for m in story.moments if m.kind == "timeout")


def test_a_file_is_told_with_no_service_and_no_keys(show, monkeypatch):
    whole = show(" t ", 3, "--zone", "Europe/Rome")
    assert whole.exit_code == 0
    for part in ("Commitment", "Pack", "before the deadline of 09:00:", "→", "Replayed", "--key"):
        assert part in whole.stdout
    assert "A file holds no refused requests" in whole.stdout
    # Frames of a record or two, so that the round spans several.
    monkeypatch.setattr(export, "SEGMENT_BYTES", 50)
    assert show("t", 3, "--zone", "Europe/Rome").stdout == whole.stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("t", 1), "drawing of lots"),
        (("t", 5), "holds numbers 1 to 4"),
        (("u", 2), "no finished round of that table"),
        (("a:b", 2), "must not hold ':'"),
        (("t", 2, "--zone", "Mars"), "time zone"),
        (("t", 2, "--html", "no/such/folder.html"), "cannot write"),
    ],
)
def test_what_cannot_be_shown_is_refused_with_its_cause(show, arguments, cause):
    result = show(*arguments)
    assert (result.exit_code, cause in result.stderr) == (2, True)


def test_the_page_never_replaces_the_evidence(show, casino, tmp_path):
    assert show("t", 2, "--html", tmp_path / "trail.sette").exit_code == 2
    assert (tmp_path / "trail.sette").read_bytes() == casino.trail()


def test_a_forged_win_fails_and_is_not_told(show, casino, tmp_path):
    forged = casino.find(lambda record: any(e.HasField("round_ended") for e in record.events))
    forged.entries[0].amount += 1
    result = show("t", 2, "--html", tmp_path / "a.html", trail=casino.forge(forged).trail())
    assert result.exit_code == 1
    for told in (result.stdout, (tmp_path / "a.html").read_text()):
        assert f"FAILED at record {forged.sequence}" in told
        assert "Step by step" not in told


def test_a_damaged_receipt_never_tells_another_story(show, casino):
    number, found = next(rounds_of(casino))
    opening, *_, last = recall.read([found.opening, *found.records])
    receipt = casino.part({TABLE: (opening.sequence, last.sequence)})
    assert show("t", number, trail=receipt).exit_code == 0
    start = receipt.index(found.opening.body)
    for place in range(start, receipt.index(found.records[-1].signature), 61):
        damaged = bytearray(receipt)
        damaged[place] ^= 0x10
        result = show("t", number, "--json", trail=bytes(damaged))
        assert json.loads(result.stdout)["ok"] is False, place
    assert show("t", number, trail=receipt[: start + 100]).exit_code == 1
    assert show("t", number, trail=b"a letter").exit_code == 2


def test_the_signer_is_checked_against_the_given_key(show, tmp_path):
    key = tmp_path / "operator.pub"
    key.write_bytes(PEM)
    assert json.loads(show("t", 2, "--key", key, "--json").stdout)["signer_checked"]
    key.write_bytes(pem(ed25519.Ed25519PrivateKey.generate().public_key()))
    result = show("t", 2, "--key", key)
    assert (result.exit_code, "not signed with the given key" in result.stdout) == (1, True)


def test_a_name_can_neither_steer_the_terminal_nor_pose_as_another_seat(casino):
    names = {"pa": "\x1b[2J", "pb": "Ada", "pc": "ada "}
    people = [pb.Person(id=each, name=name) for each, name in names.items()]
    story = compose("t", *next(rounds_of(casino)), BY_ID, None, people)
    assert [story.name(seat) for seat in range(3)] == ["\\x1b[2J", "Seat 1", "Seat 2"]
    assert not any("\x1b" in line.plain for line in terminal.lines(story, None))


def test_the_page_holds_all_that_it_refers_to(casino):
    html = page.render(compose("t", *next(rounds_of(casino)), BY_ID, None), None)
    wanted = set(re.findall(r'(?:href|src)="([^"]*)"', html))
    assert {f"#card-{name}" for name in NAMES} <= wanted
    assert wanted <= {f"#{name}" for name in re.findall(r' id="([^"]*)"', html)}
    assert not re.search(r"<script|url\(|@import", html)


def test_each_card_shows_its_rank_and_as_many_pips():
    sprite = ElementTree.fromstring(
        files("sette_service").joinpath("web/static/cards.svg").read_text()
    )
    symbols = {
        each.get("id"): [use.get("href") for use in each] for each in sprite.findall("{*}symbol")
    }
    assert list(symbols) == [f"card-{name}" for name in (*NAMES, "back")]
    pips = {"d": "coin", "h": "cup", "s": "sword", "c": "club"}
    for rank, suit in NAMES:
        uses = symbols[f"card-{rank}{suit}"]
        assert f"#art-index-{rank}" in uses
        assert uses.count(f"#art-{pips[suit]}") == (int(rank) if rank.isdigit() else 1)
