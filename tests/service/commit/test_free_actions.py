"""No player can fill Redis, the archive or another player's receipt with what costs nothing."""

import asyncio

import pytest

from sette import v1 as pb
from sette_audit.verify import verify
from sette_book.refusal import Refusal
from sette_client import SetteError
from sette_game.draws import LONG_DRAW_RECORDS
from sette_service.commit import free_actions
from tests.audit import trails
from tests.service.casino import do, inside, refused, unique

TOGGLES = (pb.ACTION_KIND_REFUSE_BANK, pb.ACTION_KIND_WELCOME_BANK)
# An allowance that does not come back within a test.
STINGY = 1e-9


def remembered(casino):
    store = casino.redis()
    return sum(store.zcard(key) - 1 for key in store.scan_iter("*:expiries"))


async def reason_for(call):
    try:
        await call
    except SetteError as error:
        return error.reason


async def toggle(player, table, count):
    for n in range(count):
        await player.act(table, pb.Action(kind=TOGGLES[n % 2]))


async def test_a_player_leaves_only_so_many_refusals_in_redis_and_can_still_play(bare, monkeypatch):
    monkeypatch.setattr(free_actions, "SHARE_OF_RATE", STINGY)
    async with inside(bare) as (casino, _):
        table, players = await casino.seated(2)
        pest, before = (
            casino.client("player", players[1].subject, retry_for_s=0),
            remembered(casino),
        )
        leave = pb.Action(kind=pb.ACTION_KIND_LEAVE)
        reasons = await asyncio.gather(*(reason_for(pest.act(unique(), leave)) for _ in range(450)))
        spent = free_actions.BURST - 1  # The buy-in was one.
        assert (reasons.count("UNKNOWN_TABLE"), reasons.count("RATE_LIMITED")) == (
            spent,
            450 - spent,
        )
        assert remembered(casino) - before == spent

        limit = pb.SetLimit(
            kind=pb.LIMIT_KIND_DEPOSIT, period=pb.PERIOD_DAY, currency="EUR", amount=1
        )
        for attempt in (
            toggle(pest, table, 1),
            pest.top_up(table, 1, "EUR"),
            pest.call(pb.SetPlayerLimitRequest(limit=limit)),
        ):
            with refused("RATE_LIMITED", "RESOURCE_EXHAUSTED"):
                await attempt
        await casino.play_round(table, players)
        await do(pest, table, "LEAVE")


async def test_a_retry_gets_its_first_outcome_although_the_allowance_is_spent(bare, monkeypatch):
    monkeypatch.setattr(free_actions, "SHARE_OF_RATE", STINGY)
    monkeypatch.setattr(free_actions, "BURST", 1)
    async with inside(bare) as (casino, _):
        table, player = await casino.table(), await casino.player(retry_for_s=0)
        sit = pb.SitRequest(request_id="once", table_id=table, amount=100, currency="EUR")
        assert (await player.call(sit)).update.changes == (await player.call(sit)).update.changes


async def test_a_round_has_a_small_receipt_whatever_came_before_it(bare, tmp_path):
    async with inside(bare, rate_limit=0) as (casino, _):
        table, players = await casino.seated(3)
        first = await casino.view(table)
        await toggle(pest := players.pop(), table, 2 * LONG_DRAW_RECORDS + 10)
        await do(pest, table, "LEAVE")
        view = await casino.view(table)
        assert (view.round, view.banker, view.deadline_ms) == (
            first.round + 2,
            first.banker,
            first.deadline_ms,
        )
        await casino.play_round(table, players)
        asked = pb.GetReceiptRequest(table_id=table, round=view.round)
        (path := tmp_path / "receipt").write_bytes((await players[0].call(asked)).receipt)
        verdict = verify(path, bare.public_key)
        assert (verdict.ok, verdict.rounds, verdict.records < 30) == (True, 1, True)
        await casino.verified()


async def test_a_crowded_round_takes_no_more_changes_of_seat_until_it_ends(bare, monkeypatch):
    monkeypatch.setattr(free_actions, "MAX_DRAW_RECORDS", 11)
    async with inside(bare) as (casino, _):
        table, players = await casino.seated(2)
        pest = casino.client("player", players[1].subject, retry_for_s=0)
        newcomer = await casino.player(retry_for_s=0)
        await do(players[0], table, "START")
        for attempt in (toggle(pest, table, 12), newcomer.sit(table, 100, "EUR")):
            with refused("RATE_LIMITED"):
                await attempt
        await casino.play_round(table, players)
        await toggle(pest, table, 2)
        await newcomer.sit(table, 100, "EUR")


def test_a_draw_that_is_renewed_early_fails_verification(tmp_path):
    casino = trails.Casino().open_table()
    casino.submit(trails.TABLE, trails.SERVICE, renew_draw=pb.RenewDraw())
    (path := tmp_path / "trail").write_bytes(casino.trail())
    assert verify(path, trails.KEY).failure.what == "a draw is renewed early"


def test_the_draw_of_a_live_round_is_never_renewed():
    casino = trails.Casino().open_table().deal()
    with pytest.raises(Refusal, match="WRONG_PHASE"):
        casino.submit(trails.TABLE, trails.SERVICE, renew_draw=pb.RenewDraw())
