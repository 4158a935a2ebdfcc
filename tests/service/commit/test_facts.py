"""A worker's facts are as fresh as `verify` demands."""

import asyncio
import re
import time

import pytest

from sette import v1 as pb
from sette_audit.sources import TOLERANCE_MS
from sette_audit.verify import verify
from sette_book import names
from sette_book.refusal import Refusal
from sette_cli.local.stack import Stack
from sette_service.auth.tokens import Caller
from sette_service.commit import facts, submit
from sette_service.commit.requests import Request
from sette_service.store import keyspace, library
from sette_service.store.router import unavailable
from tests.service.api.test_controls import deal, pause_service, restrict
from tests.service.casino import inside, legal, refused, unique, until

OPERATOR = Caller(pb.ROLE_OPERATOR, "o")
EXCLUDE = pb.Command(restrict=pb.Restrict(restriction=pb.RESTRICTION_EXCLUDED, reason="a test"))
PAUSE = pb.Command(set_pause=pb.SetPause(paused=True, reason="a test"))


@pytest.fixture
def own(tmp_path):
    with Stack(tmp_path, workers=0) as stack:
        yield stack


def payment(kind):
    return pb.Command(**{kind: pb.Payment(amount=1, reference=unique())})


def test_verify_allows_for_a_facts_age_and_for_two_clocks():
    skew_ms = int(re.search(r"MAX_SKEW_MS = (\d+)", library.SOURCE)[1])
    assert (facts.MAX_AGE_S + facts.MAX_WAIT_S) * 1000 + 2 * skew_ms == TOLERANCE_MS


@pytest.mark.slow
@pytest.mark.parametrize(
    ("asked", "reason"),
    [("deposit", "PLAYER_BARRED"), ("start", "PLAYER_BARRED"), ("start", "PAUSED")],
)
async def test_a_command_that_waited_in_a_queue_gets_new_facts(own, monkeypatch, asked, reason):
    monkeypatch.setattr(submit, "MAX_WAIT_S", facts.MAX_AGE_S)
    async with inside(own) as (casino, services):
        table, [banker, _] = await casino.seated()
        player_id, books = services.keys.opaque_id(banker.subject), services.books
        if asked == "deposit":
            caller, book = OPERATOR, names.wallet_book(player_id, "EUR")
            commands = [payment("withdraw"), payment("deposit")]
        else:
            caller, book = Caller(pb.ROLE_PLAYER, player_id), names.table_book(table)
            update = await banker.get_table(table)
            cut, start = legal(update, "CUT"), legal(update, "START")
            cut.cut.value = b"x"
            commands = [pb.Command(act=cut), pb.Command(act=start)]
        send, go = services.store.commits.send, asyncio.Event()

        async def held(batch):
            if batch[0].book == book:
                await go.wait()
            return await send(batch)

        await until(lambda: asyncio.sleep(0, not books._queues))
        monkeypatch.setattr(services.store.commits, "send", held)
        first, second = (books.submit(caller, Request(book, each)) for each in commands)
        await until(lambda: asyncio.sleep(0, len(books._queues.get(book, ())) == 2))
        control = (names.LOG, PAUSE) if reason == "PAUSED" else (f"player/{player_id}", EXCLUDE)
        await books.submit(OPERATOR, Request(*control))
        await asyncio.sleep(facts.MAX_AGE_S + 0.05)
        go.set()

        await first
        with pytest.raises(Refusal, match=reason):
            await second


@pytest.mark.slow
async def test_facts_that_are_too_slow_to_read_are_given_up_after_one_more_try(own, monkeypatch):
    async with inside(own) as (_, services):
        read, tries = services.store.book, []

        async def slowly(name):
            if name == "player/pa":
                tries.append(await asyncio.sleep(0.3))
            return await read(name)

        request = Request("wallet/pa/EUR", payment("deposit"))
        with monkeypatch.context() as patch:
            patch.setattr(submit, "MAX_WAIT_S", 0.2)
            patch.setattr(services.store, "book", slowly)
            with pytest.raises(Refusal, match="STORE_UNAVAILABLE"):
                await services.books.submit(OPERATOR, request)
        assert len(tries) == 2
        assert (await services.books.submit(OPERATOR, request)).record.sequence == 1


@pytest.mark.slow
async def test_a_tables_records_say_when_the_log_could_not_be_read(own, monkeypatch):
    async with inside(own) as (casino, services):
        table, players = await casino.seated()
        book, read = names.table_book(table), services.store.book

        async def all_but_the_log(name):
            if name == names.LOG:
                raise unavailable()
            return await read(name)

        async def is_stamped():
            await casino.play_round(table, players)
            last = await services.history.sequence(book)
            return (await services.history.read(book, last - 1, last))[0].facts.log_unread

        monkeypatch.setattr(facts, "MAX_AGE_S", 0)
        with monkeypatch.context() as patch:
            patch.setattr(services.store, "book", all_but_the_log)
            assert await is_stamped()
        await until(lambda: asyncio.sleep(0, not services.facts._log_is_down))
        assert not await is_stamped()
        await casino.verified()


@pytest.mark.slow
async def test_a_shard_that_lost_its_data_frees_no_excluded_player(own):
    async with inside(own) as (casino, services):
        book, shard = "player/pa", services.store.shard_of("player/pa")
        await services.books.submit(OPERATOR, Request(book, EXCLUDE))
        casino.redis().delete(
            keyspace.book_key(shard, book), keyspace.key(shard, keyspace.REQUESTS)
        )
        await until(lambda: asyncio.sleep(0, services.facts._mark_of(book).is_lost))
        with pytest.raises(Refusal, match="STORE_UNAVAILABLE"):
            await services.facts.gather(OPERATOR, "wallet/pa/EUR", payment("deposit"))


@pytest.mark.slow
async def test_controls_during_play_are_proved_and_a_worker_that_ignores_one_is_not(
    own, monkeypatch
):
    async with inside(own) as (casino, services):
        busy, regulars = await casino.seated(3)
        table, [banker, excluded] = await casino.seated()
        resting, limited, pardoned = [await casino.player() for _ in range(3)]

        async def limit(player, amount):
            order = {"kind": pb.LIMIT_KIND_DEPOSIT, "period": pb.PERIOD_DAY, "currency": "EUR"}
            order |= {"amount": amount, "reason": "a review"}
            name = {"player": player.subject}
            await casino.operator.call(pb.SetPlayerLimitRequest(player=name, limit=order))

        async def pay(player):
            await casino.operator.deposit(player.subject, 1, "EUR", reference=unique())

        await deal(table, [banker, excluded])
        await restrict(casino, excluded, pb.RESTRICTION_EXCLUDED)
        over_s = time.monotonic() + TOLERANCE_MS / 1000 + 1
        await restrict(casino, pardoned)
        await restrict(casino, pardoned, pb.RESTRICTION_UNSPECIFIED)
        rest = {"restriction": pb.RESTRICTION_SUSPENDED, "until_ms": services.now_ms() + 4_000}
        name = {"player": resting.subject}
        await casino.operator.call(pb.RestrictPlayerRequest(player=name, reason="a rest", **rest))

        amount = 10**6
        while time.monotonic() < over_s:
            playing = asyncio.ensure_future(casino.play_round(busy, regulars))
            await limit(regulars[0], amount := amount - 1)
            await asyncio.gather(limit(limited, amount), pay(limited), pay(pardoned))
            await playing
            await pause_service(casino, True)
            await asyncio.gather(casino.verified(), pause_service(casino, False))
            await asyncio.sleep(0.7)
        await pay(resting)
        await casino.play_round(table, [banker, excluded])
        with refused("PLAYER_BARRED"):
            await pay(excluded)
        verdict = await casino.verified()
        assert (verdict.facts > 30, verdict.unproved_facts) == (True, [])

        monkeypatch.setattr(services.facts, "_of_player", lambda *_, **__: asyncio.sleep(0))
        await pay(excluded)
        (path := own.folder / "deaf.sette").write_bytes(await casino.trail())
        failure = (await asyncio.to_thread(verify, path)).failure
        assert failure.what.startswith("facts.barred differs from record 1 of player/")
