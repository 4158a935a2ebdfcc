"""`sette scenario --updates`."""

import json

from google.protobuf.json_format import ParseDict
from typer.testing import CliRunner

from sette import v1 as pb
from sette_cli.main import app
from tests.service.casino import do, events

STEPS = '["0 start", "! 1 bet 5", "1 bet 10", "1 stand", "0 stand"]'


def run(tmp_path, *names, stacks="[1000, 1000]", steps=STEPS, code=0):
    path = tmp_path / "lab.toml"
    case = '[[case]]\nname = {}\nstacks = {}\npack = "7h 5s"\nsteps = {}\n'
    path.write_text("".join(case.format(json.dumps(name), stacks, steps) for name in names))
    result = CliRunner().invoke(app, ["scenario", str(path), "--updates", str(tmp_path / "out")])
    assert result.exit_code == code, result.output
    files = (tmp_path / "out").rglob("*.json")
    return {file.relative_to(tmp_path / "out").as_posix(): file.read_text() for file in files}


def updates_in(text):
    return [ParseDict(each, pb.WatchResponse()).update for each in json.loads(text)["responses"]]


def test_each_viewer_sees_only_their_own_hidden_card(tmp_path):
    files = run(tmp_path, "a", steps='["0 start", "1 bet 10"]')
    seen = {name: [card for card in ("7h", "5s") if card in text] for name, text in files.items()}
    assert seen == {
        "lab--a/seat-0.json": ["5s"],
        "lab--a/seat-1.json": ["7h"],
        "lab--a/spectator.json": [],
    }


def test_a_second_run_gives_the_same_files_and_leaves_no_stale_seat(tmp_path):
    first = run(tmp_path, "a")
    assert len(run(tmp_path, "a", stacks="[1000, 1000, 1000]", steps="[]")) == 4
    assert run(tmp_path, "a") == first


def test_any_name_makes_a_folder_of_its_own(tmp_path):
    files = run(tmp_path, "../up", "UP", "è mezzo", "七", "x" * 300)
    folders = {"up", "up--2", "e-mezzo", "case", "x" * 80}
    assert {name.partition("/")[0] for name in files} == {f"lab--{name}" for name in folders}


def test_a_folder_that_cannot_be_made_is_unusable_input(tmp_path):
    (tmp_path / "out").touch()
    run(tmp_path, "a", code=2)


def outline(update):
    return (
        [[event.WhichOneof("kind") for event in change.events] for change in update.changes],
        update.table.sequence - update.sequence,
        [field.name for field, _ in update.ListFields()],
        [(legal.action.kind, legal.range) for legal in update.seat.legal_actions],
        [len(hand.cards) for hand in update.seat.hands],
    )


async def test_the_updates_are_those_of_a_live_watch(casino, tmp_path):
    saved = updates_in(run(tmp_path, "a")["lab--a/seat-1.json"])
    assert [hand.winnings for hand in events(saved, "hand_settled")] == [10]
    table, (banker, player) = await casino.seated()
    watch = player.watch(table)
    live = [await anext(watch)]
    await do(banker, table, "START")
    live.append(await anext(watch))
    await do(player, table, "BET")
    live.append(await anext(watch))
    await watch.aclose()
    for update in live:  # the client cuts, and a scenario does not
        for change in update.changes:
            kept = [event for event in change.events if not event.HasField("cut_given")]
            change.CopyFrom(pb.Change(events=kept))
    assert list(map(outline, live)) == list(map(outline, saved[:3]))
