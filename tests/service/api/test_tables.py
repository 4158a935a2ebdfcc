import asyncio
import time

import pytest

from sette import v1 as pb
from tests.service.casino import config, do, events, legal, own_currency, refused, unique, until


@pytest.fixture
def casino(either_way):
    return either_way


async def test_a_seat_sees_its_own_card_its_actions_and_the_deadline(casino):
    table, (banker, player) = await casino.seated(2)
    await do(banker, table, "START")
    offered = (await player.get_table(table)).seat.legal_actions
    [bet] = [a for a in offered if a.action.kind == pb.ACTION_KIND_BET]
    assert (bet.range.min, bet.range.max) == (10, 100)

    update = await player.act(table, bet, amount=40)

    assert [list(hand.cards) for hand in update.table.hands] == [["??"], ["??"]]
    [mine] = update.seat.hands
    assert (mine.stake, mine.active, len(mine.cards)) == (40, True, 1)
    assert mine.cards[0] != "??"
    assert legal(update, "DRAW")
    assert update.table.deadline_ms > update.table.now_ms


async def test_every_seat_bets_at_the_same_instant_and_all_succeed(casino):
    table, (banker, *players) = await casino.seated(10, seats=10)
    await do(banker, table, "START")
    bets = [legal(await player.get_table(table), "BET") for player in players]
    await asyncio.gather(*(p.act(table, bet) for p, bet in zip(players, bets, strict=True)))
    view = await casino.view(table)
    assert (view.phase, len(view.hands)) == (pb.PHASE_PLAYING, 10)


async def test_a_retry_on_another_worker_gets_the_first_outcome_and_the_present_view(casino):
    table, (banker, player, other) = await casino.seated(3)
    await do(banker, table, "START")
    bet = legal(await player.get_table(table), "BET")
    request = pb.ActRequest(request_id=unique(), table_id=table, action=bet)
    first = (await casino.client("player", player.subject, at=0).call(request)).update
    await do(other, table, "BET")

    again = (await casino.client("player", player.subject, at=1).call(request)).update

    assert again.changes == first.changes
    assert again.table.sequence == first.table.sequence + 1
    request.action.amount += 1
    with refused("REQUEST_ID_REUSED", "ALREADY_EXISTS"):
        await player.call(request)


async def test_a_refusal_is_remembered_although_the_request_would_now_succeed(casino):
    table, player = await casino.table(), await casino.player()
    leave = pb.Action(kind=pb.ACTION_KIND_LEAVE)
    request = pb.ActRequest(request_id=unique(), table_id=table, action=leave)
    with refused("NOT_SEATED"):
        await player.call(request)
    await player.sit(table, 1000, "EUR")
    with refused("NOT_SEATED"):
        await player.call(request)


async def test_request_ids_of_different_players_do_not_meet(casino):
    table = await casino.table()
    request = pb.SitRequest(request_id="1", table_id=table, amount=500, currency="EUR")
    seats = [(await (await casino.player()).call(request)).update.seat.seat for _ in range(2)]
    assert seats == [0, 1]


async def test_a_repeated_buy_in_debits_once(casino):
    table, player = await casino.table(), await casino.player(5000)
    request = pb.SitRequest(request_id=unique(), table_id=table, amount=500, currency="EUR")
    copies = [casino.client("player", player.subject, at=n % 2).call(request) for n in range(4)]
    assert [answer.update.seat.seat for answer in await asyncio.gather(*copies)] == [0] * 4
    wallet = await player.wallet(currency="EUR")
    assert (wallet.balance, wallet.in_transit) == (4500, 0)


async def test_a_late_copy_cannot_take_effect(casino):
    table, (banker, player) = await casino.seated(2)
    start = legal(await banker.get_table(table), "START")
    await banker.act(table, start)
    with refused("DECISION_OVER"):
        await banker.act(table, start)
    await do(player, table, "PASS")
    with refused("WRONG_ROUND"):
        await banker.act(table, start)
    long_ago = int(time.time() * 1000) - 61_000
    leave = pb.Action(kind=pb.ACTION_KIND_LEAVE)
    with refused("REQUEST_EXPIRED"):
        await player.call(pb.ActRequest(table_id=table, action=leave, issued_ms=long_ago))


async def test_a_move_out_of_turn_is_refused(casino):
    table, (banker, first, second) = await casino.seated(3)
    await do(banker, table, "START")
    await do(second, table, "BET")
    stand = legal(await do(first, table, "BET"), "STAND")
    with refused("NOT_YOUR_TURN", "FAILED_PRECONDITION"):
        await second.act(table, stand)


@pytest.mark.parametrize(
    ("amount", "currency", "seat", "reason"),
    [
        (99, "EUR", None, "BELOW_MINIMUM"),
        (10_001, "EUR", None, "ABOVE_MAXIMUM"),
        (6000, "EUR", None, "WALLET_SHORT"),
        (500, "USD", None, "WRONG_CURRENCY"),
        (500, "eur", None, "INVALID_CURRENCY"),
        (500, "EUR", 7, "WRONG_SEAT"),
        (500, "EUR", -1, "WRONG_SEAT"),
        (500, "EUR", 0, "SEAT_TAKEN"),
    ],
)
async def test_a_hopeless_buy_in_leaves_no_trace(casino, amount, currency, seat, reason):
    table, player = await casino.table(), await casino.player(5000)
    await (await casino.player()).sit(table, 500, "EUR")
    with refused(reason):
        await player.sit(table, amount, currency, seat=seat)
    assert len(await player.statement(currency="EUR")) == 1
    assert (await casino.view(table)).sequence == 2


async def test_racing_for_the_last_seats_refunds_the_losers(casino):
    table = await casino.table(seats=2)
    players = [await casino.player(1000, at=n % 2) for n in range(6)]
    results = await asyncio.gather(
        *(player.sit(table, 600, "EUR") for player in players), return_exceptions=True
    )
    assert [r.reason for r in results if isinstance(r, Exception)] == ["TABLE_FULL"] * 4
    assert sorted([await casino.balance(p) for p in players]) == [400] * 2 + [1000] * 4


async def test_a_player_gets_one_seat_however_they_race(casino):
    table, player = await casino.table(), await casino.player(5000)
    devices = [casino.client("player", player.subject, at=n % 2) for n in range(4)]
    results = await asyncio.gather(
        *(device.sit(table, 500, "EUR") for device in devices), return_exceptions=True
    )
    assert [r.reason for r in results if isinstance(r, Exception)] == ["ALREADY_SEATED"] * 3
    assert await casino.balance(player) == 4500


async def test_the_bank_is_sold(casino):
    table, (seller, buyer) = await casino.seated(2, rules={"bank_sale": True})
    await do(seller, table, "OFFER", 75)
    update = await do(buyer, table, "ACCEPT")
    assert update.table.banker == update.seat.seat
    assert sorted(seat.stack for seat in update.table.seats) == [925, 1075]


async def test_closing_plays_the_round_out_and_sends_every_stack_home(casino):
    table, (banker, player) = await casino.seated(2, rules={"rake_bps": 1000})
    await do(banker, table, "START")
    await do(player, table, "BET", 100)
    assert (await casino.operator.close_table(table)).closing
    with refused("TABLE_CLOSED"):
        await (await casino.player()).sit(table, 500, "EUR")
    await do(player, table, "STAND")
    await do(banker, table, "STAND")

    updates = [update async for update in casino.operator.watch(table, after=0)]

    assert updates[-1].table.phase == pb.PHASE_CLOSED
    assert await casino.balance(banker) + await casino.balance(player) == 10_000 - 10
    raked = await casino.operator.statement(currency="EUR", owner_id="operator")
    source = f"table/{table}"
    assert [r.amount for r in raked if r.event.transfer_received.transfer.source == source] == [10]


@pytest.mark.slow
async def test_when_everyone_vanishes_the_round_ends_and_all_are_cashed_out(casino):
    brief = {"start_ms": 1500, "bet_ms": 1500, "turn_ms": 50, "away_ms": 1500}
    table, players = await casino.seated(2, brief)
    await do(players[0], table, "START")
    await do(players[1], table, "BET", 30)

    async def all_home():
        return sum([await casino.balance(player) for player in players]) == 10_000

    await until(all_home)
    history = [await anext(casino.operator.watch(table, after=0))]
    assert len(events(history, "hand_settled")) == 1
    assert {left.cause for left in events(history, "seat_left")} == {pb.LEAVE_CAUSE_AWAY}


async def test_a_move_at_its_deadline_and_the_time_out_make_one_transition(casino):
    async def race(offset_ms):
        table, (banker, first, second) = await casino.seated(3, {"turn_ms": 400})
        await do(banker, table, "START")
        await do(second, table, "BET")
        update = await do(first, table, "BET")
        await asyncio.sleep((400 + offset_ms) / 1000)
        [result] = await asyncio.gather(
            first.act(table, legal(update, "STAND")), return_exceptions=True
        )
        changes = []
        async for later in casino.operator.watch(table, after=update.sequence):
            changes += later.changes
            if later.table.round != update.table.round:
                break
        own = update.seat.seat
        history = [pb.Update(changes=changes)]
        assert [stood.seat for stood in events(history, "stood")].count(own) == 1
        timed_out = any(own in event.seats for event in events(history, "timed_out"))
        assert timed_out == isinstance(result, Exception)
        assert len(events(history, "hand_settled")) == 2
        # Records' own times: the next seat's time-out came no sooner than its limit.
        assert changes[1].time_ms - changes[0].time_ms >= 400

    await asyncio.gather(*map(race, range(-12, 12, 3)))


async def test_tables_are_listed_in_pages_and_by_filter(casino):
    currency = own_currency()
    ids = [f"{unique('list')}/{n}" for n in range(5)]
    for table in ids:
        await casino.operator.create_table(config(currency=currency, seats=2), table)
    await casino.operator.close_table(ids[0])
    for _ in range(2):
        player = casino.client("player", unique())
        await casino.operator.deposit(player.subject, 500, currency, reference="r")
        await player.sit(ids[1], 500, currency)

    async def listed(**filters):
        request, found = pb.ListTablesRequest(currency=currency, page_size=2, **filters), []
        while True:
            page = await player.call(request)
            assert len(page.tables) <= 2
            found += [table.table_id for table in page.tables]
            request.page_token = page.next_page_token
            if not request.page_token:
                return found

    assert await listed() == sorted(ids[1:])
    assert await listed(include_closed=True) == sorted(ids)
    assert await listed(with_free_seat=True) == sorted(ids[2:])
    with refused("INVALID_PAGE_TOKEN"):
        await listed(page_token="è")


async def test_a_repeated_creation_makes_one_table(casino):
    request = pb.CreateTableRequest(request_id=unique(), config=config())
    made = [(await casino.operator.call(request)).table.table_id for _ in range(2)]
    assert made[0] == made[1]
    with refused("TABLE_EXISTS", "ALREADY_EXISTS"):
        await casino.operator.create_table(config(), made[0])


async def test_the_house_banks_from_its_wallet(casino):
    currency = own_currency()
    table, player = await casino.table(house_banked=True, currency=currency), await casino.player()
    await casino.operator.deposit(None, 9000, currency, reference="float", owner_id="house")
    await casino.operator.deposit(player.subject, 500, currency, reference="r")
    await casino.operator.fund_house(table, 2000, currency)
    await player.sit(table, 500, currency)
    await casino.reaches(table, pb.PHASE_BETTING)
    await do(player, table, "BET", 50)
    await casino.operator.close_table(table)
    [settled] = events([await do(player, table, "STAND")], "hand_settled")
    async for _ in player.watch(table):
        pass
    house = await casino.operator.wallet(currency=currency, owner_id="house")
    assert house.balance == 9000 - settled.winnings
