"""Loss limits, reality checks and restrictions that players set for themselves."""

import asyncio

import pytest

from sette import v1 as pb
from sette_ledger import limits
from sette_ledger.days import spell
from sette_service.runtime.brands import Brand
from sette_service.store import reality_checks
from tests.service.casino import do, inside, refused, until
from tests.service.commands import sette

HOUR_MS = 3_600_000
SUSPENDED, EXCLUDED = pb.RESTRICTION_SUSPENDED, pb.RESTRICTION_EXCLUDED


async def standing(player):
    return (await player.call(pb.GetPlayerRequest())).player


async def test_a_loss_limit_counts_buy_ins_less_cash_outs_for_players_and_bankers(casino):
    table, players = await casino.seated(2, rules={"bank_passes_on": "never"})
    for player in players:
        words = "limits", player.subject, "--currency", "EUR", "--loss", "day=1200", "--reason", "r"
        assert "loss limit 1200 EUR a day; 1000 used" in await sette(casino.stack, "player", *words)
        with refused("LIMIT_REACHED") as caught:
            await player.top_up(table, 201, "EUR")
        assert "loss limit of 1200 a day leaves 200" in str(caught.value)
    await casino.play_round(table, players)
    for player in players:
        await do(player, table, "LEAVE")
    for player in players:
        lost = 5000 - await casino.balance(player)
        assert lost
        assert [held.used for held in (await standing(player)).limits] == [lost]
        with refused("LIMIT_REACHED"):
            await player.sit(table, 1201 - lost, "EUR")
        await player.sit(table, 1200 - lost, "EUR")
        await casino.operator.deposit(player.subject, 5000, "EUR", reference="not a loss")


def test_each_period_resets_at_its_own_midnight():
    leap_day_ms = 1_835_438_400_000
    assert spell(leap_day_ms) == "2028-02-29 12:00:00 UTC"
    resets = [spell(limits.resets_ms(period, leap_day_ms))[5:16] for period in limits.PERIODS]
    assert resets == ["03-01 00:00", "03-06 00:00", "03-01 00:00"]


async def make_due(services, player):
    player_id = (await standing(player)).player_id
    [key] = await asyncio.to_thread(player.redis.keys, f"*:interval:{player_id}")
    player.redis.set(key, 1, px=reality_checks.LIFE_MS)
    # As the passing of the interval would.
    services.facts._cleared.clear()


async def test_a_reality_check_holds_the_next_bet_and_never_a_hand_in_play(bare):
    async with inside(bare, reality_check_ms=HOUR_MS) as (casino, services):
        rules = {"bet_after_card": True, "raise_on_draw": True, "bank_passes_on": "never"}
        table, (banker, player) = await casino.seated(2, rules=rules)
        if (await banker.get_table(table)).seat.seat != (await casino.view(table)).banker:
            banker, player = player, banker
        for each, move in ((banker, "START"), (player, "BET")):
            each.redis = casino.redis()
            await make_due(services, each)
            with refused("REALITY_CHECK"):
                await do(each, table, move)
            seen = await each.call(pb.AcknowledgeRealityCheckRequest())
            assert seen.player.reality_check.due_ms > services.now_ms()
            assert await each.call(pb.AcknowledgeRealityCheckRequest()) == seen
            await do(each, table, move)
            await make_due(services, each)
        await do(player, table, "BET", 20)
        await do(player, table, "STAND")
        await do(banker, table, "STAND")
        await do(player, table, "LEAVE")


@pytest.mark.slow
async def test_a_check_comes_due_by_the_clock_on_every_worker(casino):
    table, players = await casino.seated(2, rules={"bank_passes_on": "never"})
    for player in players:
        await player.call(pb.ChooseRealityCheckRequest(check={"interval_ms": 2500}))

    async def is_held():
        try:
            await casino.play_round(table, players)
        except Exception as error:
            return error.reason

    assert await until(is_held) == "REALITY_CHECK"


async def test_the_shorter_of_the_brands_interval_and_the_players_applies(bare):
    brands = {"strict": Brand("S", reality_check_ms=60_000), "lax": Brand("L", reality_check_ms=0)}
    async with inside(bare, brands=brands, reality_check_ms=HOUR_MS) as (casino, _):
        for brand, before, after in (
            ("", HOUR_MS, 90_000),
            ("strict", 60_000, 60_000),
            ("lax", 0, 90_000),
        ):
            player = casino.client("player", "ana", brand=brand)
            assert (await standing(player)).reality_check.interval_ms == before
            chosen = await player.call(pb.ChooseRealityCheckRequest(check={"interval_ms": 90_000}))
            assert chosen.player.reality_check.interval_ms == after
        with refused("MALFORMED_REQUEST"):
            await player.call(pb.ChooseRealityCheckRequest(check={"interval_ms": -1}))
        await casino.verified()


async def test_a_player_restricts_only_themselves_and_only_more_strictly(casino):
    table, (player, other) = await casino.seated(2)
    now_ms = (await casino.view(table)).now_ms

    def restrict(kind, hours=0, by=player, **fields):
        until_ms = hours and now_ms + hours * HOUR_MS
        return by.call(pb.RestrictPlayerRequest(restriction=kind, until_ms=until_ms, **fields))

    with refused("NOT_YOURS"):
        await restrict(SUSPENDED, 1, player={"player": other.subject})
    await restrict(SUSPENDED, 2)
    await until(lambda: casino.balance(player))
    assert len((await casino.view(table)).seats) == 1
    for laxer in ((SUSPENDED, 1), (pb.RESTRICTION_UNSPECIFIED,)):
        with refused("WRONG_ROLE"):
            await restrict(*laxer)
    await restrict(SUSPENDED, 3)
    await restrict(EXCLUDED, 24)
    for laxer in ((EXCLUDED, 23), (EXCLUDED,), (SUSPENDED, 48), (pb.RESTRICTION_UNSPECIFIED,)):
        with refused("EXCLUSION_STANDS"):
            await restrict(*laxer)
    await restrict(SUSPENDED, by=casino.operator, player={"player": other.subject}, reason="fraud")
    with refused("WRONG_ROLE"):
        await restrict(SUSPENDED, 9999, by=other)


async def test_no_order_of_the_operators_cuts_a_players_own_break_short(casino):
    player = await casino.player()
    now_ms = (await player.call(pb.GetSessionRequest())).now_ms
    ends_ms = now_ms + 2 * HOUR_MS
    await player.call(pb.RestrictPlayerRequest(restriction=SUSPENDED, until_ms=ends_ms))

    async def order(kind=pb.RESTRICTION_UNSPECIFIED, until_ms=0):
        asked = {"player": {"player": player.subject}, "reason": "a review", "until_ms": until_ms}
        seen = await casino.operator.call(pb.RestrictPlayerRequest(restriction=kind, **asked))
        return seen.player.restriction, seen.player.until_ms

    for laxer in ((), (SUSPENDED, now_ms + HOUR_MS)):
        with refused("EXCLUSION_STANDS"):
            await order(*laxer)
    for kind in (SUSPENDED, EXCLUDED):
        assert await order(kind) == (kind, 0)
        assert await order() == (SUSPENDED, ends_ms)


async def test_a_player_lists_all_their_wallets_and_nobody_elses(casino):
    player, other = await casino.player(498_450), await casino.player()
    await casino.operator.deposit(player.subject, 7, "CHIPS", reference="r")
    listed = (await player.call(pb.ListWalletsRequest())).wallets
    assert [(each.currency, each.balance) for each in listed] == [("CHIPS", 7), ("EUR", 498_450)]
    with refused("NOT_YOURS"):
        await other.call(pb.ListWalletsRequest(player={"player": player.subject}))


async def test_a_statement_reads_newest_first_with_the_names_of_its_tables(casino):
    table, player = await casino.table(name="The Lido"), await casino.player()
    for _ in range(2):
        await player.sit(table, 1000, "EUR")
        await do(player, table, "LEAVE")
    request = pb.GetStatementRequest(wallet={"currency": "EUR"}, page_size=2, newest_first=True)
    pages = [await player.call(request)]
    while token := pages[-1].next_page_token:
        request.page_token = token
        pages.append(await player.call(request))
    lines = [line for page in pages for line in page.lines]
    assert lines[::-1] == await player.statement(currency="EUR")
    assert (len(pages), dict(pages[0].table_names)) == (3, {table: "The Lido"})


@pytest.mark.slow
async def test_a_player_is_told_the_return_of_a_game(casino):
    table = await casino.table(rules={"preset": "casino"})
    odds = await (await casino.player()).call(pb.GetOddsRequest(table_id=table))
    assert round(odds.return_percent, 4) == round(odds.ceiling_percent, 4) == 99.3139
