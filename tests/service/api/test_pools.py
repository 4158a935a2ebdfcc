"""Pools: one seat for each player, no more tables than are needed, and every cent in one place."""

import asyncio
import collections

import pytest

from sette import v1 as pb
from sette_book.refusal import Refusal
from sette_service.ops import status
from sette_service.store import snapshots
from tests.service.casino import (
    config,
    do,
    events,
    inside,
    legal,
    own_currency,
    refused,
    unique,
    until,
)


async def open_pool(casino, limits=None, *, solo=False, **fields):
    pool = unique("pool")
    await casino.operator.create_pool(pool, config(limits, **fields), solo=solo)
    return pool


async def funded(casino, currency, count, **options):
    players = [casino.client("player", unique("player"), **options) for _ in range(count)]
    pay = casino.operator.deposit
    await asyncio.gather(*(pay(p.subject, 5000, currency, reference="in") for p in players))
    return players


async def house_pool(casino, float_=100_000, **fields):
    currency = own_currency()
    await casino.operator.deposit(None, float_, currency, reference="float", owner_id="house")
    return await open_pool(casino, currency=currency, house_banked=True, **fields), currency


async def house_balance(casino, currency):
    return (await casino.operator.wallet(None, currency, owner_id="house")).balance


async def amounts(player, currency="EUR"):
    return [line.amount for line in await player.statement(currency=currency)]


async def test_a_rush_through_two_workers_fills_tables_and_refunds_nobody(casino):
    pool = await open_pool(casino, seats=5)
    players = [p for at in (0, 1) for p in await funded(casino, "EUR", 12, at=at)][:23]
    seated = await asyncio.gather(*(player.quick_seat(pool, 1000, "EUR") for player in players))
    sizes = collections.Counter(update.table.table_id for update in seated)
    assert sorted(sizes.values()) == [3, 5, 5, 5, 5]
    view = (await casino.operator.get_pool(pool)).pool
    assert (view.table_count, view.player_count) == (5, 23)
    assert await asyncio.gather(*map(amounts, players)) == [[5000, -1000]] * 23


async def test_a_newcomer_goes_to_the_fullest_table_with_room_and_has_no_say(casino):
    pool, players = await open_pool(casino, seats=3), await funded(casino, "EUR", 5)
    tables = [(await p.quick_seat(pool, 1000, "EUR")).table.table_id for p in players[:4]]
    assert tables == [f"{pool}-1"] * 3 + [f"{pool}-2"]
    await do(players[0], tables[0], "LEAVE")
    with refused("POOL_TABLE"):
        await players[4].sit(tables[3], 1000, "EUR")
    assert (await players[4].quick_seat(pool, 1000, "EUR")).table.table_id == tables[0]


@pytest.mark.parametrize("solo", [False, True], ids=["shared", "solo"])
async def test_many_tabs_at_once_get_one_seat_and_pay_once(casino, solo):
    pool, currency = await house_pool(casino, solo=solo)
    [player] = await funded(casino, currency, 1)
    tabs = [casino.client("player", player.subject, at=n % 2) for n in range(6)]
    found = await asyncio.gather(*(tab.quick_seat(pool, 1000, currency) for tab in tabs))
    found.append(await player.quick_seat(pool, 2000, currency))
    [(table, number)] = {(update.table.table_id, update.seat.seat) for update in found}
    assert await amounts(player, currency) == [5000, -1000]
    [seat] = await player.seats()
    assert (seat.table_id, seat.seat, seat.pool_id, seat.stack) == (table, number, pool, 1000)
    assert await casino.operator.seats(player.subject) == [seat]
    with refused("NOT_YOURS"):
        await casino.client("player", unique()).seats(player.subject)


async def test_a_late_copy_of_a_request_seats_nobody_again(casino):
    pool, [player] = await open_pool(casino, rejoin_ms=0), await funded(casino, "EUR", 1)
    asked = {"pool_id": pool, "amount": 1000, "currency": "EUR"}
    paid, found = (pb.QuickSeatRequest(request_id=unique(), **asked) for _ in range(2))
    first = (await player.call(paid)).update
    await player.call(found)
    await do(player, first.table.table_id, "LEAVE")
    assert (await player.call(paid)).update.changes == first.changes
    with refused("NOT_SEATED"):
        await player.call(found)
    paid.amount += 1
    with refused("REQUEST_ID_REUSED"):
        await player.call(paid)
    assert (await amounts(player), await player.seats()) == ([5000, -1000, 1000], [])


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"pool_id": "nowhere"}, "UNKNOWN_POOL"),
        ({"pool_id": "a:b"}, "INVALID_ID"),
        ({"pool_id": "p" * 65}, "INVALID_ID"),
        ({"amount": 0}, "AMOUNT_NOT_POSITIVE"),
        ({"amount": 99}, "BELOW_MINIMUM"),
        ({"amount": 10_001}, "ABOVE_MAXIMUM"),
        ({"amount": 5001}, "WALLET_SHORT"),
        ({"currency": "USD"}, "WRONG_CURRENCY"),
        ({"currency": "eur"}, "INVALID_CURRENCY"),
    ],
)
async def test_a_bad_request_is_refused_by_name_and_opens_no_table(casino, change, reason):
    pool, [player] = await open_pool(casino), await funded(casino, "EUR", 1)
    with refused(reason):
        await player.quick_seat(**{"pool_id": pool, "amount": 1000, "currency": "EUR"} | change)
    assert await amounts(player) == [5000]
    assert not (await casino.operator.get_pool(pool)).pool.pool.opened_count


async def test_a_player_who_left_must_bring_their_stack_back_to_any_table(casino):
    pool, [stays, player] = await open_pool(casino), await funded(casino, "EUR", 2)
    await stays.quick_seat(pool, 1000, "EUR")
    await do(player, (await player.quick_seat(pool, 1010, "EUR")).table.table_id, "LEAVE")
    with refused("REJOIN_SHORT"):
        await player.quick_seat(pool, 100, "EUR")
    assert (await player.quick_seat(pool, 1010, "EUR")).HasField("seat")


@pytest.mark.slow
async def test_solo_play_deals_at_once_is_private_and_hands_everything_back(own_casino):
    casino = own_casino
    pool, currency = await house_pool(casino, solo=True, rules={"preset": "casino"})
    player, other = await funded(casino, currency, 2)
    seated = await player.quick_seat(pool, 1000, currency)
    table = seated.table.table_id
    dealt = await player.act(table, legal(seated, "BET"))
    assert (len(events([dealt], "cut_given")), len(events([dealt], "card_dealt"))) == (1, 2)
    assert (dealt.table.phase, (await casino.verified()).rounds) == (pb.PHASE_PLAYING, 0)
    for attempt in (
        other.get_table(table),
        anext(other.watch(table)),
        other.sit(table, 500, currency),
    ):
        with refused("UNKNOWN_TABLE"):
            await attempt
    assert [len(await who.list_tables()) for who in (player, other, casino.operator)] == [1, 0, 1]
    assert (await other.quick_seat(pool, 1000, currency)).table.table_id != table
    await casino.operator.call(pb.ClosePoolRequest(pool_id=pool, reason="the day is over"))
    await do(player, table, "LEAVE")

    async def all_home():
        wallets = [await casino.operator.wallet(p.subject, currency) for p in (player, other)]
        return sum(w.balance for w in wallets) + await house_balance(casino, currency) == 110_000

    await until(all_home)
    with refused("POOL_CLOSED"):
        await player.quick_seat(pool, 1000, currency)
    assert (await casino.verified()).rounds == 1


async def test_an_empty_table_closes_and_its_house_money_goes_home(casino):
    pool, currency = await house_pool(casino, limits={"away_ms": 300, "cut_ms": 60_000})
    [player] = await funded(casino, currency, 1)
    seated = await player.quick_seat(pool, 1000, currency)
    stack = (await casino.operator.get_pool(pool)).pool.pool.house_stack
    assert seated.table.seats[0].stack == stack == 100_000 - await house_balance(casino, currency)
    await do(player, seated.table.table_id, "LEAVE")
    await casino.reaches(seated.table.table_id, pb.PHASE_CLOSED)

    async def is_home():
        return await house_balance(casino, currency) == 100_000

    await until(is_home)
    assert not (await casino.operator.get_pool(pool)).tables


@pytest.mark.slow
async def test_a_short_table_tops_up_once_the_empty_house_wallet_is_filled(bare):
    async with inside(bare) as (casino, services):
        pool, currency = await house_pool(casino, 400, seats=2, limits={"cut_ms": 60_000})
        first, second = await funded(casino, currency, 2)
        table = (await first.quick_seat(pool, 1000, currency)).table.table_id
        with refused("BANK_UNFUNDED"):
            await second.quick_seat(pool, 1000, currency)
        found = await status.gather(services)
        assert list(found.empty_house_wallets) == [currency]
        assert "house_wallet_empty" in [problem.kind for problem in found.problems]

        await casino.operator.call(pb.WithdrawHouseRequest(table_id=table, amount=250, reason="r"))

        async def is_topped_up():
            return (await casino.view(table)).seats[0].stack == 400

        await until(is_topped_up)
        lines = await casino.operator.statement(None, currency, owner_id="house")
        assert [line.amount for line in lines] == [400, -400, 250, -250]
        await casino.operator.deposit(None, 400, currency, reference="more", owner_id="house")
        assert not (await status.gather(services)).empty_house_wallets
        assert (await second.quick_seat(pool, 1000, currency)).table.table_id != table


@pytest.mark.slow
@pytest.mark.parametrize("after", [False, True], ids=["before", "after"])
@pytest.mark.parametrize("step", range(8))
async def test_a_worker_that_fails_at_any_step_loses_and_doubles_nothing(
    bare, monkeypatch, step, after
):
    """The steps count the table, open it, fund it in three commits, and buy in in three."""
    async with inside(bare) as (casino, services):
        pool, currency = await house_pool(casino, seats=3, limits={"cut_ms": 60_000})
        [player], submit, taken = await funded(casino, currency, 1), services.books.submit, []

        async def failing(caller, request):
            taken.append(request)
            if len(taken) != step + 1:
                return await submit(caller, request)
            if after:
                await submit(caller, request)
            raise Refusal(pb.REASON_STORE_UNAVAILABLE, "the worker died")

        monkeypatch.setattr(services.books, "submit", failing)
        table = (await player.quick_seat(pool, 1000, currency)).table.table_id

        async def is_settled():
            stacks = [seat.stack for seat in (await casino.view(table)).seats]
            return stacks == [800, 1000] and not (await casino.verified()).in_transit

        await until(is_settled)
        assert len(taken) > step
        assert await house_balance(casino, currency) == 100_000 - 800
        assert await amounts(player, currency) == [5000, -1000]
        assert (await casino.operator.get_pool(pool)).pool.table_count == 1


@pytest.mark.slow
async def test_a_change_reaches_every_table_even_if_its_worker_gets_no_further(bare, monkeypatch):
    async with inside(bare) as (casino, services):
        pool, players = await open_pool(casino, seats=2), await funded(casino, "EUR", 3)
        tables = {(await p.quick_seat(pool, 1000, "EUR")).table.table_id for p in players}
        change = pb.ChangeSettings(config={"max_bet": 50}, reason="quieter")
        with monkeypatch.context() as patch:
            patch.setattr(services.pools, "attend", lambda _: asyncio.sleep(0))
            changed = await casino.operator.call(pb.ChangePoolRequest(pool_id=pool, change=change))
        assert (changed.pool.pool.version, changed.pool.pool.applied_version) == (2, 1)

        async def is_applied():
            return (await casino.operator.get_pool(pool)).pool.pool.applied_version == 2

        await until(is_applied)
        assert [(await casino.view(table)).config.max_bet for table in tables] == [50, 50]
        await casino.verified()


async def test_the_lobby_is_paged_pools_first_and_decrypts_no_table(bare, monkeypatch):
    async with inside(bare) as (casino, _):
        pools = sorted([await open_pool(casino) for _ in range(3)])
        tables = sorted([await casino.table() for _ in range(3)])
        [player], [bot] = await funded(casino, "EUR", 1), await funded(casino, "EUR", 1, bot=True)
        await player.quick_seat(pools[0], 1000, "EUR")
        await bot.sit(tables[1], 1000, "EUR")
        await casino.operator.close_table(tables.pop())
        opened, read = [], snapshots.read
        monkeypatch.setattr(snapshots, "read", lambda k, b, s: opened.append(b) or read(k, b, s))
        for size in (1, 2, 3, 4, 50):
            request, listed = pb.ListLobbyRequest(page_size=size), []
            while not listed or request.page_token:
                page = await player.call(request)
                assert len(page.pools) + len(page.tables) <= size
                listed += [(view.pool.pool_id, view.player_count) for view in page.pools]
                listed += [(table.table_id, table.bot_count) for table in page.tables]
                request.page_token = page.next_page_token
            assert listed == list(zip(pools + tables, [1, 0, 0, 0, 1], strict=True))
        assert not [book for book in opened if book.startswith("table/")]
        assert await player.list_lobby("USD") == pb.ListLobbyResponse()


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"pool_id": ""}, "INVALID_ID"),
        ({"config": config(seats=5), "solo": True}, "INVALID_TABLE"),
        ({"config": config(pool={"pool_id": "other"})}, "INVALID_TABLE"),
        ({"house_stack": 5000}, "INVALID_TABLE"),
        ({"solo": True, "house_stack": 199}, "INVALID_TABLE"),
        ({"config": config(rules={"preset": "none"})}, "INVALID_RULES"),
        ({"solo": True, "config": config(rules={"preset": "brazilian"})}, "PLAYER_EDGE"),
    ],
)
async def test_a_bad_pool_is_refused_by_name(casino, fields, reason):
    request = pb.CreatePoolRequest(**{"pool_id": unique(), "config": config()} | fields)
    with refused(reason):
        await casino.operator.call(request)


async def test_a_pools_id_is_used_once_and_a_poor_game_is_warned_of(casino):
    request = pb.CreatePoolRequest(pool_id=unique(), config=config(), solo=True)
    [warning] = (await casino.operator.call(request)).warnings
    assert "83.6" in warning
    with refused("POOL_EXISTS"):
        await casino.operator.create_pool(request.pool_id, config())


@pytest.mark.slow
async def test_house_money_taken_back_during_a_round_is_no_part_of_its_result(casino):
    pool, currency = await house_pool(casino, solo=True)
    [player] = await funded(casino, currency, 1)
    seated = await player.quick_seat(pool, 1000, currency)
    table = seated.table.table_id
    await player.act(table, legal(seated, "BET"))
    await casino.operator.call(pb.WithdrawHouseRequest(table_id=table, amount=7, reason="spare"))
    await do(player, table, "STAND")
    found = await player.call(pb.GetRoundRequest(table_id=table, round=seated.table.round))
    assert sum(seat.stack_after - seat.stack_before for seat in found.summary.seats) == 0
