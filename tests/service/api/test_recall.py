import asyncio
import json
import re

import pytest
from typer.testing import CliRunner

from sette import v1 as pb
from sette_audit.verify import verify
from sette_cli.main import app
from sette_client import SetteError
from tests.service.casino import do, legal, refused, unique, until

BY_NUMBER = (pb.GetRoundRequest, pb.ReplayRoundRequest, pb.GetReceiptRequest)


async def sette(casino, *arguments, role="auditor", subject="officer"):
    token = casino.stack.token(role, subject)
    connection = ["--address", casino.stack.addresses[0], "--token", token]
    return await asyncio.to_thread(CliRunner().invoke, app, [*map(str, arguments), *connection])


async def listed(client, **filters):
    return await client.call(pb.ListRoundsRequest(**filters))


async def dealt(casino, limits=None, names=("Ada", "Bruno")):
    """A live round in which it is the player's turn."""
    table = await casino.table(limits)
    players = [await casino.player(name=name) for name in names]
    for player in players:
        await player.sit(table, 1000, "EUR")
    view = await casino.reaches(table, pb.PHASE_STARTING)
    banker, player = players[view.banker], players[1 - view.banker]
    await do(banker, table, "START")
    draw = legal(await do(player, table, "BET", 20), "DRAW")
    return table, view.round, banker, player, draw


async def test_a_draw_that_came_after_the_time_out_is_shown_in_its_place(casino, tmp_path):
    table, number, banker, player, draw = await dealt(casino, {"turn_ms": 1000})

    async def turn_is_over():
        return (await casino.view(table)).phase != pb.PHASE_PLAYING

    await until(turn_is_over)
    with pytest.raises(SetteError):
        await player.act(table, draw)
    await casino.reaches(table, pb.PHASE_STARTING)
    await casino.archived()

    shown = await sette(casino, "show", table, number, "--json", "--html", tmp_path / "round.html")
    story = json.loads(shown.stdout)
    kinds = [moment["kind"] for moment in story["moments"]]
    bet, time_out = story["moments"][kinds.index("timeout") - 1 :][:2]
    refusal = story["moments"][kinds.index("refused")]
    assert shown.exit_code == 0
    assert kinds.index("timeout") < kinds.index("refused")
    said = [deed["words"] for deed in time_out["deeds"]]
    assert said == ["runs out of time", "stands (automatically)"]
    assert bet["time_ms"] + 1000 == time_out["deadline_ms"] == refusal["deadline_ms"]
    assert refusal["deadline_ms"] <= time_out["time_ms"]
    name = story["names"][str(refusal["deeds"][0]["seat"])]
    assert "asks to draw. REFUSED" in (tmp_path / "round.html").read_text()

    told = rf"{name} +runs out of time.*{name} +asks to draw. REFUSED: [a-z ]+ was already over"
    for subject, sees in ((player.subject, True), (banker.subject, False)):
        text = (await sette(casino, "show", table, number, role="player", subject=subject)).stdout
        assert "Replayed" in text
        assert bool(re.search(told + r".*s after the deadline of", text, re.DOTALL)) == sees


async def test_nobody_reaches_a_live_round(casino):
    table, number, banker, player, _ = await dealt(casino)
    await casino.archived()
    for client in (banker, player, casino.operator, casino.client("auditor", "officer")):
        assert not (await listed(client, table_id=table)).rounds
        for request in BY_NUMBER:
            for round_ in (number, number + 1, 0, 2**64 - 1):
                with refused("UNKNOWN_ROUND", "NOT_FOUND"):
                    await client.call(request(table_id=table, round=round_))


async def test_a_player_reaches_only_their_own_rounds_and_subject(casino):
    table, number, banker, player, _ = await dealt(casino)
    stranger = await casino.player()
    await stranger.sit(table, 1000, "EUR")
    await casino.play_round(table, [player, banker])

    assert not (await listed(stranger, table_id=table)).rounds
    for request in BY_NUMBER:
        with refused("NOT_YOURS"):
            await stranger.call(request(table_id=table, round=number))
    with refused("NOT_YOURS"):
        await listed(stranger, player=player.subject)
    with refused("WRONG_ROLE"):
        await player.call(pb.GetPeopleRequest())
    own = [await player.call(request(table_id=table, round=number)) for request in BY_NUMBER]
    own.append(await listed(player))
    assert sorted(person.name for person in own[0].people) == ["Ada", "Bruno"]
    assert {person.subject for person in own[-1].people} == {player.subject, ""}
    assert not any(banker.subject.encode() in response.SerializeToString() for response in own)

    ids = [seat.player_id for seat in own[0].summary.seats]
    people = (await casino.operator.call(pb.GetPeopleRequest(ids=[*ids, "nobody", *ids]))).people
    assert [person.subject for person in people] == [player.subject, banker.subject]
    with refused("MALFORMED_REQUEST"):
        await casino.operator.call(pb.GetPeopleRequest(ids=["p"] * 1001))


async def test_a_player_who_passed_and_left_can_still_recall_the_round(casino):
    table, (banker, leaver, player) = await casino.seated(3)
    number = (await do(banker, table, "START")).table.round
    await do(leaver, table, "PASS")
    await do(leaver, table, "LEAVE")
    await casino.play_round(table, [player, banker])
    [summary] = (await listed(leaver)).rounds
    assert (summary.round, summary.seats[0].net, summary.seats[0].stack_after) == (number, 0, 1000)


async def test_rounds_are_listed_by_table_player_and_time_in_pages(casino):
    table, players = await casino.seated(rules=pb.Rules(rake_bps=1000))
    for _ in range(3):
        await casino.play_round(table, players)
        await asyncio.sleep(0.002)  # so that no two end in the same millisecond
    staff = casino.operator
    rounds = list((await listed(staff, table_id=table)).rounds)
    assert [summary.round for summary in rounds] == [2, 3, 4]
    for seat in (seat for summary in rounds for seat in summary.seats):
        assert seat.net == seat.stack_after - seat.stack_before != 0
    await casino.archived()

    for newest_first in (False, True):
        filters = {"player": players[0].subject, "newest_first": newest_first, "page_size": 2}
        first = await listed(staff, **filters)
        second = await listed(staff, **filters, page_token=first.next_page_token)
        assert [*first.rounds, *second.rounds] == rounds[:: -1 if newest_first else 1]
        assert not second.next_page_token
    span = {"from_ms": rounds[1].ended_ms, "to_ms": rounds[2].ended_ms}
    assert list((await listed(staff, table_id=table, **span)).rounds) == [rounds[1]]
    for token in (first.next_page_token, "nonsense"):
        with refused("INVALID_PAGE_TOKEN"):
            await listed(staff, table_id=table, page_token=token)
    with refused("MALFORMED_REQUEST"):
        await listed(staff, from_ms=2, to_ms=1)

    found = await sette(
        casino, "rounds", "--player", f" {players[0].subject} ", "--limit", 2, "--json"
    )
    result = json.loads(found.stdout)
    assert ([each["round"] for each in result["rounds"]], result["more"]) == ([4, 3], True)
    assert [seat["net"] for seat in result["rounds"][0]["seats"]] == [
        s.net for s in rounds[2].seats
    ]
    text = (
        await sette(casino, "rounds", "--table", table, "--since", "yesterday", "--zone", "+02:00")
    ).stdout
    assert text.count(f"+02:00  table {table}") == text.count(players[0].subject) == 3
    assert "No finished round" in (await sette(casino, "rounds", "--until", "2001")).stdout


async def test_a_round_comes_with_its_pack_and_a_receipt_that_verifies(casino, tmp_path):
    table, number, banker, player, _ = await dealt(casino)
    card = (await player.get_table(table)).seat.hands[0].cards[0]
    commitment = (await casino.view(table)).commitment
    await casino.play_round(table, [player, banker])
    got = await player.call(pb.GetRoundRequest(table_id=table, round=number))
    assert (got.pack[0], len(set(got.pack)), got.commitment, len(got.cuts)) == (
        card,
        40,
        commitment,
        2,
    )
    replayed = await player.call(pb.ReplayRoundRequest(table_id=table, round=number))
    assert (replayed.ok, replayed.records) == (True, len(got.records))

    file = tmp_path / "receipt.sette"
    saved = await sette(
        casino, "receipt", table, number, file, "--json", role="player", subject=player.subject
    )
    assert json.loads(saved.stdout) == {"ok": True, "file": str(file), "bytes": file.stat().st_size}
    verdict = verify(file, casino.stack.public_key)
    assert (verdict.ok, verdict.rounds) == (True, 1)
    offline = await sette(casino, "show", table, number, "--trail", file, "--json")
    assert json.loads(offline.stdout)["pack"] == list(got.pack)

    missing = await sette(casino, "receipt", table, number + 1, file)
    assert (missing.exit_code, "no finished round" in missing.stderr) == (2, True)
    assert verify(file, casino.stack.public_key).ok


async def test_a_void_is_told_with_its_reason_and_names_stay_text(casino, tmp_path):
    names, reason = ("<img src=x onerror=f()>", "[red]Bo&b"), "<b>wrong</b> table"
    table, number, *_ = await dealt(casino, names=names)
    await casino.operator.call(
        pb.VoidLiveRoundRequest(request_id=unique(), table_id=table, round=number, reason=reason)
    )
    text = (await sette(casino, "show", table, number, "--html", tmp_path / "round.html")).stdout
    assert re.search(
        rf'Operator \S+ voids the round. Reason: "{reason}".*takes back 20', text, re.DOTALL
    )
    assert all(name in text for name in names)
    page = (tmp_path / "round.html").read_text()
    assert "&lt;img src=x" in page
    assert "&lt;b&gt;wrong" in page
    assert not re.search("<img|<b>wrong|<script", page)
