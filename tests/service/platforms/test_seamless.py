"""Whatever the platform does, each cent ends up in one place."""

import asyncio
import json
import uuid

import pytest

from sette import v1 as pb
from sette_cli.platform.faults import Fault, Way
from sette_ledger import platform_calls
from sette_service.jobs import platform_calls as job
from sette_service.ops import pending, status
from sette_service.platforms import link
from tests.service.casino import do, refused, unique, until
from tests.service.commands import sette
from tests.service.platforms.world import CENT, heard, story, world


@pytest.fixture
async def w(bare, request):
    async with world(bare, timeout_s=getattr(request, "param", 0.5)) as made:
        made.table = await made.casino.table()
        yield made


async def balance(player):
    return (await player.call(pb.GetWalletRequest(wallet={"currency": "EUR"}))).wallet


async def test_a_sitting_is_bets_and_one_closing_win_with_its_totals(w):
    table = await w.casino.table(rules={"rake_bps": 1000})
    players = [await w.player(table), await w.player(table, w.riva)]
    for player in players:
        await player.sit(table, 1000, "EUR")
    ana = players[0]
    await ana.top_up(table, 356, "EUR")
    assert (await balance(ana)).balance == 5000 - 1356
    for _ in range(3):
        banker = (await w.casino.reaches(table, pb.PHASE_STARTING)).banker
        await w.casino.play_round(table, [players[1 - banker], players[banker]])
    for player in players:
        await do(player, table, "LEAVE")

    first, second, win = (each.fields for each in heard(w.lido))
    assert first == {
        "token": ana.platform_token,
        "request_uuid": first["request_uuid"],
        "game_code": table,
        "supplier_user": ana.subject,
        "transaction_uuid": first["round"],
        "round": str(uuid.UUID(first["round"], version=4)),
        "round_closed": False,
        "amount": 1000 * CENT,
        "currency": "EUR",
        "is_free": False,
        "bet": None,
    }
    assert (second["round"], second["amount"]) == (first["round"], 356_000)
    assert (win["reference_transaction_uuid"], win["round_closed"]) == (first["round"], True)
    raked = 0
    for player, brand in zip(players, (w.lido, w.riva), strict=True):
        meta = heard(brand, "win")[0].fields["meta"]
        gain = player.account.balance - 5000 * CENT
        assert gain == meta["winnings"] - meta["stakes"] - meta["rake"]
        raked += meta["rake"] // CENT
    assert raked == 10_000 - sum(player.account.balance for player in players) // CENT > 0
    assert (w.lido.books.open_rounds(), await w.pending()) == (set(), [])
    lines = await ana.statement(currency="EUR")
    assert [line.amount for line in lines[:4]] == [1000, -1000, 356, -356]
    assert (await w.casino.verified()).rounds == 3


async def test_an_empty_stack_closes_its_sitting_too(w):
    table = await w.casino.table(house_banked=True, min_buy_in=10, limits={"cut_ms": 50})
    house = {"owner_id": "house", "currency": "EUR"}
    await w.operator.call(pb.DepositRequest(wallet=house, amount=9999, reference="r"))
    await w.operator.call(pb.FundHouseRequest(table_id=table, amount=9999, currency="EUR"))
    player = await w.player(table)
    stack = (await player.sit(table, 10, "EUR")).table.seats[1].stack
    while stack:
        await w.casino.reaches(table, pb.PHASE_BETTING)
        update = await do(player, table, "BET", 10)
        while update.table.phase == pb.PHASE_PLAYING:
            update = await do(player, table, "DRAW")
        stack = update.table.seats[1].stack
    await do(player, table, "LEAVE")
    assert [each.fields["amount"] for each in heard(w.lido)] == [10 * CENT, 0]
    assert not w.lido.books.open_rounds()
    await w.casino.verified()


async def test_a_clean_refusal_needs_no_rollback_and_uses_up_no_limit(w):
    player = await w.player(w.table, cents=600)
    limit = {"kind": "LIMIT_KIND_BUY_IN", "period": "PERIOD_DAY", "currency": "EUR", "amount": 700}
    await player.call(pb.SetPlayerLimitRequest(limit=limit))
    with refused("WALLET_SHORT"):
        await player.sit(w.table, 700, "EUR")
    player.account.bet_limit = 500 * CENT
    with refused("LIMIT_REACHED"):
        await player.sit(w.table, 600, "EUR")
    await player.sit(w.table, 500, "EUR")
    with refused("LIMIT_REACHED"):
        await player.top_up(w.table, 201, "EUR")
    assert story(w.lido) == [("bet", "NOT_ENOUGH_MONEY"), ("bet", "LIMIT_REACHED"), ("bet", "OK")]


def garbled(**fields):
    return {"way": Way.GARBLE, "body": json.dumps({"status": "RS_OK"} | fields).encode()}


DOUBTS = {
    "lost": {"way": Way.DROP_REQUEST},
    "answer lost": {"way": Way.DROP_ANSWER},
    "late": {"way": Way.DELAY_REQUEST, "delay_s": 0.8},
    "answer late": {"way": Way.DELAY_ANSWER, "delay_s": 0.8},
    "error": {"way": Way.FAIL},
    "conflict": {"way": Way.FAIL, "status": "RS_ERROR_DUPLICATE_TRANSACTION"},
    "html": {"way": Way.GARBLE},
    "500": garbled() | {"http_status": 500},
    "deep": {"way": Way.GARBLE, "body": b'{"a":' + b"[" * 30_000},
    "huge": garbled(padding="x" * link.MAX_ANSWER_BYTES),
    "status": garbled(status=["RS_OK"]),
    "of another request": garbled(request_uuid=str(uuid.UUID(int=1))),
    "in another currency": garbled(currency="USD"),
}


async def test_a_bet_in_doubt_is_rolled_back_and_never_sent_again(w):
    async def doubt(name, fault):
        brand = w.lido
        player = await w.player(w.table)
        brand.heard.clear()
        brand.faults[:] = [Fault(calls=("bet",), times=1, **fault)]
        request = pb.SitRequest(table_id=w.table, amount=1000, currency="EUR", request_id=unique())
        request.issued_ms = w.services.now_ms()
        for _ in range(2):
            with refused("PLATFORM_FAILED"):
                await player.call(request)
        await w.settled()
        await until(lambda: asyncio.sleep(0, not brand.in_flight))
        [bet], [rollback] = heard(brand, "bet"), heard(brand, "rollback")
        assert rollback.fields["reference_transaction_uuid"] == bet.fields["transaction_uuid"], name
        assert (rollback.fields["round_closed"], player.account.balance) == (True, 5000 * CENT), (
            name
        )

    for name, fault in DOUBTS.items():
        await doubt(name, fault)
    assert not (await w.casino.view(w.table)).seats
    await w.casino.verified()


async def test_a_buy_in_that_the_table_refuses_is_rolled_back(w):
    first, second = await w.player(w.table), await w.player(w.table)
    w.lido.faults.append(Fault(Way.DELAY_ANSWER, ("bet",), times=1, delay_s=0.3))
    slow = asyncio.ensure_future(first.sit(w.table, 1000, "EUR", seat=2))
    await until(lambda: asyncio.sleep(0, heard(w.lido)))
    await second.sit(w.table, 1000, "EUR", seat=2)
    with refused("SEAT_TAKEN"):
        await slow
    assert story(w.lido) == [("bet", "OK"), ("bet", "OK"), ("rollback", "OK")]
    assert first.account.balance == 5000 * CENT
    assert [line.amount for line in await first.statement(currency="EUR")] == [
        1000,
        -1000,
        1000,
        -1000,
    ]


async def test_a_win_follows_the_rollbacks_of_its_sitting_and_uses_its_bets_token(w):
    player = await w.player(w.table)
    await player.sit(w.table, 1000, "EUR")
    again = await w.launch(w.lido, w.table, player.subject)
    w.lido.books.sessions[player.platform_token].expired = True
    w.lido.faults += [Fault(Way.DROP_ANSWER, ("bet",), 1), Fault(Way.FAIL, ("rollback",), 1)]
    with refused("PLATFORM_FAILED"):
        await again.top_up(w.table, 100, "EUR")
    await do(again, w.table, "LEAVE")
    await w.settled()
    old, new = player.platform_token, again.platform_token
    assert [(c.call, c.fields["token"], c.fields["round_closed"]) for c in heard(w.lido)] == [
        ("bet", old, False),
        ("bet", new, False),
        ("rollback", new, False),
        ("rollback", new, False),
        ("win", old, True),
    ]
    assert player.account.balance == 5000 * CENT
    assert not (
        await w.services.books.load(f"wallet/{(await balance(again)).owner_id}/EUR")
    ).launches


@pytest.mark.slow
async def test_a_win_is_the_same_bytes_after_a_lost_answer_and_a_new_request_after_an_error(w):
    player = await w.player(w.table)
    await player.sit(w.table, 1000, "EUR")
    w.lido.faults += [Fault(way, ("win",), 1) for way in (Way.DROP_ANSWER, Way.FAIL)]
    await do(player, w.table, "LEAVE")
    assert (await balance(player)).pending_amount == 1000
    await w.settled()
    lost, failed, paid = heard(w.lido, "win")
    assert lost.body == failed.body != paid.body
    assert failed.fields | {"request_uuid": ""} == paid.fields | {"request_uuid": ""}
    assert player.account.balance == 5000 * CENT


# With time to spare, as the delay must not become a time-out on a busy machine.
@pytest.mark.parametrize("w", [10], indirect=True)
async def test_one_request_from_two_tabs_and_two_quick_seats_make_one_bet_each(w):
    pool = unique("pool")
    config = {"currency": "EUR", "min_bet": 10, "max_bet": 100}
    await w.operator.call(pb.CreatePoolRequest(pool_id=pool, config=config))
    player = await w.player(pool)
    w.lido.faults.append(Fault(Way.DELAY_ANSWER, ("bet",), delay_s=0.2))
    request = pb.SitRequest(table_id=w.table, amount=1000, currency="EUR", request_id="same")
    request.issued_ms = w.services.now_ms()
    await asyncio.gather(*(player.call(request) for _ in range(3)))
    seats = await asyncio.gather(*(player.quick_seat(pool, 500, "EUR") for _ in range(3)))
    assert len({update.table.table_id for update in seats}) == 1
    assert [c.fields["game_code"] for c in heard(w.lido)] == [w.table, pool]
    assert player.account.balance == 3500 * CENT


async def test_only_the_platform_pays_in_and_out_and_only_a_launched_player_buys_in(w):
    player = await w.player(w.table)
    for request in (pb.DepositRequest, pb.WithdrawRequest):
        with refused("SEAMLESS_WALLET"):
            await w.operator.call(request(wallet=player.wallet, amount=5, reference="r"))
    stranger = w.casino.client("player", "never-launched", brand="lido")
    with refused("NOT_LAUNCHED"):
        await stranger.sit(w.table, 1000, "EUR")
    assert (await balance(stranger)).platform_trouble == "NO_TOKEN"
    player.account.balance += CENT - 1
    assert (await balance(player)).balance == 5000
    w.lido.faults.append(Fault(Way.DROP_REQUEST))
    assert (await balance(player)).platform_trouble == "NO_ANSWER"
    assert not heard(w.lido)


async def test_an_adjustment_is_a_sitting_of_its_own(w):
    player = await w.player(w.table)

    def adjust(amount, reference):
        fields = {"wallet": player.wallet, "amount": amount, "reference": reference, "reason": "r"}
        return w.operator.call(pb.AdjustWalletRequest(**fields))

    for _ in range(2):
        answer = await adjust(-300, "debit")
        assert (answer.wallet.balance, answer.house.balance) == (4700, 300)
    for _ in range(2):
        answer = await adjust(100, "credit")
        assert (answer.wallet.balance, answer.house.balance) == (4800, 200)
    with refused("WALLET_SHORT"):
        await adjust(-9999, "too much")
    made = [(c.call, c.fields["amount"] // CENT) for c in heard(w.lido) if c.status == "RS_OK"]
    assert made == [("bet", 300), ("win", 0), ("bet", 0), ("win", 100)]
    assert (w.lido.books.open_rounds(), await w.pending()) == (set(), [])
    await w.casino.verified()


@pytest.mark.slow
async def test_a_win_that_is_always_refused_raises_an_alert_and_is_retried_or_settled(
    w, monkeypatch
):
    monkeypatch.setattr(pending, "OLD_MS", 0)
    players = [await w.player(w.table) for _ in range(2)]
    for player in players:
        await player.sit(w.table, 1000, "EUR")
    w.lido.faults.append(Fault(Way.FAIL, ("win",), status="RS_ERROR_USER_DISABLED"))
    await w.operator.close_table(w.table)
    stack = w.casino.stack

    def command(*args, code=0):
        return sette(stack, "wallet", "pending", *args, code=code)

    while not all(each.call.stuck for each in await w.pending()):
        await command("--retry", "all")
    found = await status.gather(w.services)
    assert {"platform_waiting", "platform_refuses"} <= {each.kind for each in found.problems}
    assert [(t.brand, t.count, t.amount, t.stuck_count) for t in found.pending] == [
        ("lido", 2, 2000, 2)
    ]
    listed = await command()
    assert players[0].subject in listed
    assert "RS_ERROR_USER_DISABLED" in listed

    first, _ = await w.pending()
    await command("--settle", first.call.transaction_id, code=2)
    await command("--settle", first.call.transaction_id, "--reason", "paid by bank transfer")
    w.lido.faults.clear()
    assert "No money waits" in await command("--retry", "all")
    assert sorted(player.account.balance // CENT for player in players) == [4000, 5000]
    assert not (await status.gather(w.services)).attention
    await w.casino.verified()


@pytest.mark.slow
async def test_a_platform_that_hangs_gets_few_calls_and_delays_no_other_brand(bare, monkeypatch):
    monkeypatch.setattr(link, "MAX_PAYING", 2)
    monkeypatch.setattr(link, "MAX_ASKING", 2)
    monkeypatch.setattr(job, "PAYOUT_PATIENCE_S", 0.01)
    async with world(bare, timeout_s=30) as w:
        table = await w.casino.table(seats=10)
        players = [await w.player(table) for _ in range(8)]
        for player in players[:5]:
            await player.sit(table, 1000, "EUR")
        w.lido.faults.append(Fault(Way.DELAY_REQUEST, delay_s=3))
        for player in players[:5]:
            await do(player, table, "LEAVE")
        sitting = [asyncio.ensure_future(p.sit(table, 1000, "EUR")) for p in players[5:7]]
        await until(lambda: asyncio.sleep(0, w.lido.in_flight == 4))
        impatient = w.casino.client("player", players[7].subject, brand="lido", retry_for_s=0)
        with refused("OVERLOADED"):
            await impatient.sit(table, 1000, "EUR")
        other = await w.player(table, w.riva)
        await other.sit(table, 1000, "EUR")
        await do(other, table, "LEAVE")
        assert not any(task.done() for task in sitting)
        w.lido.faults.clear()
        await asyncio.gather(*sitting)
        await w.settled()
        assert w.lido.most_in_flight == 4


@pytest.mark.slow
async def test_a_silent_platform_gets_fewer_wins_until_it_answers_one(bare, monkeypatch):
    monkeypatch.setattr(link, "MAX_PAYING", 3)
    monkeypatch.setattr(link, "MAX_PAYING_IN_SILENCE", 1)
    async with world(bare, timeout_s=1) as w:
        table = await w.casino.table(seats=10)
        for _ in range(10):
            await (await w.player(table)).sit(table, 1000, "EUR")
        turns, post = [], link.Link.post

        async def counted(self, request):
            turns.append(turn := {"beside": sum("status" not in each for each in turns)})
            answer = await post(self, request)
            turn["status"] = answer.status
            return answer

        monkeypatch.setattr(link.Link, "post", counted)
        w.lido.faults.append(Fault(Way.DELAY_ANSWER, delay_s=1.5))
        await w.operator.close_table(table)
        await until(lambda: asyncio.sleep(0, len(turns) >= 5))
        w.lido.faults[:] = [Fault(Way.DELAY_ANSWER, delay_s=0.2)]
        await w.settled()
        assert [each["beside"] for each in turns[:5]] == [0, 1, 2, 0, 0]
        assert max(each["beside"] for each in turns[5:]) == 2


def test_an_hour_of_silence_makes_few_records_and_the_next_try_is_within_a_minute():
    call = pb.PlatformCall(kind=platform_calls.WIN)
    while (now_ms := call.due_ms) < 3_600_000:
        platform_calls.put_off(call, platform_calls.NO_ANSWER, now_ms)
        assert 0 < call.due_ms - now_ms <= 60_000
    assert (call.attempts < 70, call.errors, call.stuck) == (True, 0, False)


async def test_the_platforms_token_is_in_no_record_log_address_or_plain_value(w, capfd):
    player = await w.player(w.table)
    await player.sit(w.table, 1000, "EUR")
    secret, store = player.platform_token.encode(), w.casino.redis()
    store.config_set("rdbcompression", "no")
    dumps = [store.dump(key) or b"" for key in store.scan_iter()]
    await w.casino.archived()
    files = [path.read_bytes() for path in w.casino.stack.folder.glob("archive.sqlite*")]
    assert any(player.subject.encode() in each for each in files)
    places = [*dumps, *files, player.url.encode(), capfd.readouterr().err.encode()]
    assert not any(secret in place for place in places)


async def test_callers_who_wait_on_a_silent_platform_are_few(w):
    players = [await w.player(w.table) for _ in range(4)]
    w.lido.faults.append(Fault(Way.DELAY_REQUEST, delay_s=0.7))
    asking = [asyncio.ensure_future(balance(players[0])) for _ in range(20)]
    await until(lambda: asyncio.sleep(0, sum(each.done() for each in asking) >= 12))
    assert sum(not each.done() for each in asking) == link.MAX_WAITING_FOR_A_WALLET
    await asyncio.gather(*asking)
    w.lido.heard.clear()
    await asyncio.gather(*map(balance, players[1:]))
    await until(lambda: asyncio.sleep(0, not w.lido.in_flight))
    users = {each.fields["supplier_user"] for each in w.lido.heard} - {players[0].subject}
    assert len(users) == link.MAX_ASKING_IN_SILENCE


async def test_a_credit_that_waits_for_a_token_goes_when_the_player_comes_back(w):
    player, house = await w.player(w.table), {"owner_id": "house", "currency": "EUR"}
    await w.operator.call(pb.DepositRequest(wallet=house, amount=99, reference="r"))
    w.lido.books.sessions[player.platform_token].expired = True
    credit = pb.AdjustWalletRequest(wallet=player.wallet, amount=99, reference="r", reason="r")
    assert (await w.operator.call(credit)).wallet.pending_amount == 99
    await balance(await w.launch(w.lido, w.table, player.subject))
    await w.settled()
    assert player.account.balance == 5099 * CENT


async def test_a_buy_in_that_has_no_room_to_wait_is_in_doubt_and_not_refused(w, monkeypatch):
    table = await w.casino.table()
    player = await w.player(table)
    impatient = w.casino.client("player", player.subject, brand="lido", retry_for_s=0)
    request = pb.SitRequest(request_id="once", table_id=table, amount=1000, currency="EUR")
    with monkeypatch.context() as patch, refused("CONTENDED") as caught:
        patch.setattr(link, "MAX_WAITING", 0)
        await impatient.call(request)
    assert caught.value.outcome_unknown
    await impatient.call(request)
    assert player.account.balance == 4000 * CENT
