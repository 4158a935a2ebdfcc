"""The operator's controls through real workers."""

import asyncio
import copy

import pytest

from sette import v1 as pb
from sette_book.refusal import Refusal
from sette_cli.local.stack import Stack
from sette_client import SetteError
from sette_service.auth import keyfiles
from sette_service.jobs.control_broadcast import ControlBroadcast
from sette_service.jobs.unseating import Unseating
from tests.service.casino import do, inside, legal, refused, unique, until


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("controls"), workers=0) as stack:
        yield stack


def wallet_of(player, currency="EUR"):
    return pb.WalletName(player=player.subject, currency=currency)


async def restrict(casino, player, restriction=pb.RESTRICTION_SUSPENDED):
    name = pb.PlayerName(player=player.subject)
    request = pb.RestrictPlayerRequest(player=name, restriction=restriction, reason="a check")
    return (await casino.operator.call(request)).player


async def pause_service(casino, paused):
    await casino.operator.call(pb.SetServicePauseRequest(paused=paused, reason="an upgrade"))


async def controls_in(services, book):
    records = [pb.Record.FromString(s.body) async for s in services.history.records(book, 0, None)]
    return [(r.actor, e.controlled) for r in records for e in r.events if e.HasField("controlled")]


async def deal(table, players):
    await do(players[0], table, "START")
    for player in players[1:]:
        await do(player, table, "BET")


async def test_a_service_pause_reaches_every_table_and_lets_a_live_round_end(bare):
    async with inside(bare) as (casino, services):
        (idle, waiting), (busy, playing) = await casino.seated(), await casino.seated()
        banker = (await casino.view(idle)).banker
        await deal(busy, playing)
        await pause_service(casino, True)
        update = await waiting[0].get_table(idle)
        assert (update.table.phase, legal(update, "START")) == (pb.PHASE_PAUSED, None)
        await casino.play_round(busy, playing)
        assert (await casino.view(busy)).phase == pb.PHASE_PAUSED
        assert (await casino.view(await casino.table())).paused

        await pause_service(casino, False)
        assert (await casino.view(idle)).banker == banker
        await casino.play_round(idle, waiting)
        actor, control = (await controls_in(services, "log"))[-1]
        assert actor.id == services.keys.opaque_id("back-office")
        assert (control.what, control.reason) == ("resume_service", "an upgrade")
        await casino.verified()


async def test_a_table_resumes_by_its_own_timer_when_no_notice_comes(bare, monkeypatch):
    async with inside(bare) as (casino, _):
        table, _ = await casino.seated()
        await pause_service(casino, True)
        monkeypatch.setattr(ControlBroadcast, "tell_all", lambda *_: asyncio.sleep(0))
        await pause_service(casino, False)
        assert (await casino.view(table)).paused
        await casino.reaches(table, pb.PHASE_STARTING)


async def test_a_barred_player_whose_notice_was_lost_is_unseated_on_trying_to_bet(
    bare, monkeypatch
):
    monkeypatch.setattr(Unseating, "everywhere", lambda *_: asyncio.sleep(0))
    monkeypatch.setattr("sette_service.commit.facts.MAX_AGE_S", 0)
    async with inside(bare) as (casino, _):
        table, [banker, player] = await casino.seated()
        await do(banker, table, "START")
        await restrict(casino, player)
        with refused("PLAYER_BARRED"):
            await do(player, table, "BET")
        await casino.reaches(table, pb.PHASE_WAITING)


async def test_moves_on_a_hand_read_no_players_book(bare, monkeypatch):
    async with inside(bare) as (casino, services):
        table, players = await casino.seated()
        await deal(table, players)
        read, snapshot = [], services.store.book
        monkeypatch.setattr(services.store, "book", lambda b: read.append(b) or snapshot(b))
        monkeypatch.setattr("sette_service.commit.facts.MAX_AGE_S", 0)
        await casino.play_round(table, players)
        assert {book.partition("/")[0] for book in read} == {"table", "log"}


async def test_a_release_is_recorded_in_the_log(bare):
    async with inside(bare) as (casino, services):
        table = await casino.table()
        book = f"table/{table}"
        request = pb.ReleaseBookRequest(book=book, reason="mended")
        with refused("NO_CHANGE"):
            await casino.operator.call(request)
        await services.store.quarantine(
            book, "head", (await services.books.load(book)).head, "a fault"
        )
        await casino.operator.call(request)
        await casino.operator.close_table(table)
        _, control = (await controls_in(services, "log"))[-1]
        assert (control.before, control.after) == (f"{book} quarantined", f"{book} released")


async def test_a_void_that_races_the_last_move_ends_each_stake_once(casino):
    table, players = await casino.seated(rules={"bank_passes_on": "never"})
    offices = [casino.client("operator", "o", at=n) for n in range(2)]
    for attempt in range(8):
        await deal(table, players)
        await do(players[1], table, "STAND")
        stand = legal(await players[0].get_table(table), "STAND")
        void = pb.VoidLiveRoundRequest(table_id=table, round=stand.round, reason="a race")
        calls = [players[0].act(table, stand), offices[attempt % 2].call(void)]
        before = [seat.stack for seat in (await casino.view(table)).seats]
        ends = await asyncio.gather(*calls[:: 1 if attempt < 4 else -1], return_exceptions=True)
        [lost] = [end for end in ends if isinstance(end, SetteError)]
        assert lost.reason == "WRONG_ROUND"
        view = await casino.view(table)
        gains = sorted(seat.stack - held for seat, held in zip(view.seats, before, strict=True))
        voided = any(isinstance(end, pb.VoidLiveRoundResponse) for end in ends)
        assert gains == ([10, 10] if voided else [0, 20])
        assert (view.hands[0].result == pb.RESULT_VOID) == voided
    await casino.verified()


async def test_an_excluded_player_finishes_the_hand_and_can_only_take_money_out(casino):
    table, [banker, player] = await casino.seated()
    other = await casino.table()
    await player.sit(other, 500, "EUR")
    await deal(table, [banker, player])
    await restrict(casino, player, pb.RESTRICTION_EXCLUDED)
    assert not (await casino.view(other)).seats
    with refused("PLAYER_BARRED"):
        await player.sit(other, 500, "EUR")
    with refused("PLAYER_BARRED"):
        await casino.operator.deposit(player.subject, 5, "USD", reference="more")
    await casino.play_round(table, [banker, player])

    async def paid():
        return await casino.balance(player) in (4990, 5010)

    await until(paid)
    await casino.operator.withdraw(player.subject, 4000, "EUR", reference="out")
    await restrict(casino, player, pb.RESTRICTION_UNSPECIFIED)
    await player.sit(other, 500, "EUR")


async def test_buy_ins_at_once_on_two_workers_cannot_pass_a_players_own_limit(casino):
    player = await casino.player()
    limit = pb.SetLimit(
        kind=pb.LIMIT_KIND_BUY_IN, period=pb.PERIOD_MONTH, currency="EUR", amount=1000
    )
    await player.call(pb.SetPlayerLimitRequest(limit=limit))
    tables = [await casino.table() for _ in range(4)]
    devices = [casino.client("player", player.subject, at=n % 2) for n in range(4)]
    sits = (device.sit(table, 400, "EUR") for device, table in zip(devices, tables, strict=True))
    ends = await asyncio.gather(*sits, return_exceptions=True)
    assert [end.reason for end in ends if isinstance(end, SetteError)] == ["LIMIT_REACHED"] * 2
    [held] = (await player.call(pb.GetPlayerRequest())).player.limits
    assert (held.limit.set_by_player, held.used) == (True, 800)
    with refused("NOT_YOURS"):
        await player.call(pb.GetPlayerRequest(player=pb.PlayerName(player="another")))


async def test_an_adjustment_goes_either_way_and_once_under_its_reference(casino):
    player, currency = await casino.player(), unique("X").replace("-", "")[:8].upper()

    async def adjust(amount, reference):
        name = wallet_of(player, currency)
        request = pb.AdjustWalletRequest(
            wallet=name, amount=amount, reference=reference, reason="r"
        )
        response = await casino.operator.call(request)
        return response.wallet.balance, response.house.balance

    with refused("WALLET_SHORT"):
        await adjust(30, "case-1")
    await casino.operator.deposit(None, 100, currency, reference="float", owner_id="house")
    assert await adjust(30, "case-1") == await adjust(30, "case-1") == (30, 70)
    assert await adjust(-5, "case-2") == (25, 75)
    for amount in (31, -10):
        with refused("REFERENCE_REUSED"):
            await adjust(amount, "case-1")
    for amount, reason in ((0, "AMOUNT_NOT_POSITIVE"), (-(2**63), "AMOUNT_OVER_CAP")):
        with refused(reason):
            await adjust(amount, "case-3")
    await casino.verified()


async def test_a_deposit_is_reversed_once_and_only_when_the_money_is_there(casino):
    player, table = await casino.player(1000), await casino.table()
    name = wallet_of(player)
    request = pb.ReverseDepositRequest(wallet=name, reference="opening", reason="charged back")
    await player.sit(table, 500, "EUR")
    with refused("WALLET_SHORT"):
        await casino.operator.call(request)
    await casino.operator.deposit(player.subject, 5000, "EUR", reference="more")
    offices = [casino.client("operator", "o", at=n % 2) for n in range(4)]
    ends = await asyncio.gather(*(o.call(request) for o in offices), return_exceptions=True)
    assert [end.reason for end in ends if isinstance(end, SetteError)] == ["ALREADY_REVERSED"] * 3
    assert await casino.balance(player) == 4500
    found = await casino.operator.call(pb.FindPaymentRequest(wallet=name, reference="opening"))
    assert (found.line.amount, found.reversal.amount) == (1000, -1000)
    with refused("UNKNOWN_PAYMENT", "NOT_FOUND"):
        await casino.operator.call(pb.FindPaymentRequest(wallet=name, reference="none"))
    await casino.verified()


@pytest.mark.slow
async def test_workers_on_mixed_rings_play_on_and_the_first_key_still_verifies(own_casino):
    casino, stack = own_casino, own_casino.stack

    async def restart(number):
        await asyncio.to_thread(stack.workers[number].kill)
        await asyncio.to_thread(stack.workers[number].start)

    table, players = await casino.seated()
    await casino.play_round(table, players)
    keyfiles.add_keys(stack.keys, signing=True, sealing=True)
    await restart(0)
    await casino.play_round(table, players)

    # Too early: worker 1 has yet to get the new keys.
    ring = keyfiles.activate_keys(stack.keys)
    async with inside(copy.copy(stack)) as (early, services):
        await until(lambda: _has_two(services))
        logged = [(c.what, c.before, c.after) for _, c in await controls_in(services, "log")]
        assert logged == [(f"rotate_{use}_key", *ids) for use, (ids, _) in ring.key_ids().items()]
        sealed_anew = await early.table()
        with refused("WORKER_OUTDATED", "UNAVAILABLE"):
            await casino.client("operator", "o", at=1, retry_for_s=0).get_table(sealed_anew)

    # Worker 0 now reads the new keys and writes with the old; worker 1 writes with the new.
    await restart(1)
    await casino.play_round(table, players)
    await casino.client("operator", "o", at=1).close_table(table)
    signer = ring.public_keys[1].key_id.encode()
    assert (await casino.trail()).count(signer) > 1
    assert (await casino.verified()).rounds == 3


async def _has_two(services):
    return len(await controls_in(services, "log")) == 2


async def test_paused_tables_are_left_alone_until_the_pause_ends(bare):
    async with inside(bare) as (casino, services):
        table, players = await casino.seated()
        await pause_service(casino, True)
        book, later_ms = f"table/{table}", services.now_ms() + 60_000
        assert not any(book in due for due in await services.store.due(later_ms, 99))
        await pause_service(casino, False)
        await casino.play_round(table, players)


async def test_one_reference_makes_one_adjustment_whichever_way_and_wherever_it_is_sent(casino):
    player, house = await casino.player(), {"owner_id": "house", "currency": "EUR"}
    await casino.operator.call(pb.DepositRequest(wallet=house, amount=99, reference=unique()))
    offices = [casino.client("operator", "o", at=n) for n in range(2)]
    for attempt in range(20):
        asked = {"wallet": wallet_of(player), "reference": str(attempt), "reason": "a race"}
        calls = [
            o.call(pb.AdjustWalletRequest(**asked, amount=n))
            for o, n in zip(offices, (1, -1), strict=True)
        ]
        outcomes = await asyncio.gather(*calls, return_exceptions=True)
        assert [o.reason for o in outcomes if isinstance(o, SetteError)] == ["REFERENCE_REUSED"]


async def test_an_adjustment_whose_commit_lost_its_answer_is_not_kept_waiting(bare, monkeypatch):
    async with inside(bare) as (casino, services):
        player, submit = await casino.player(), services.books.submit

        async def answer_lost(*arguments):
            monkeypatch.undo()
            await submit(*arguments)
            raise Refusal(pb.REASON_STORE_UNAVAILABLE, "lost")

        monkeypatch.setattr(services.books, "submit", answer_lost)
        office = casino.client("operator", "o", retry_for_s=0)
        request = pb.AdjustWalletRequest(
            request_id=unique(), wallet=wallet_of(player), amount=-1, reference="r", reason="why"
        )
        with refused("STORE_UNAVAILABLE"):
            await office.call(request)
        assert (await office.call(request)).wallet.balance == 4999
