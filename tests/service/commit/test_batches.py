"""Many books in one batch, each of which stands or falls alone."""

import asyncio

import pytest

from sette import v1 as pb
from sette_book.permanent_ids import digest
from sette_book.refusal import Refusal
from sette_service.auth.tokens import Caller
from sette_service.commit import submit
from sette_service.commit.requests import Request
from sette_service.jobs import transfers
from sette_service.store import keyspace
from sette_service.transport import rate_limits
from tests.service.casino import inside, legal, refused, unique, until
from tests.service.transport.test_play_stream import hub, wire

OPERATOR = Caller(pb.ROLE_OPERATOR, "o")


def pay(services, book, kind, amount=1):
    command = pb.Command(**{kind: pb.Payment(amount=amount, reference=unique())})
    return services.books.submit(OPERATOR, Request(book, command))


async def wallets(services, count):
    books = [f"wallet/p{n}/EUR" for n in range(count)]
    await asyncio.gather(*(pay(services, book, "deposit", 100) for book in books))
    return books


def sizes_of_batches(services):
    sizes = []
    services.books.on_commit.append(lambda made: sizes.append(len(made)))
    return sizes


async def test_a_book_that_redis_cannot_write_fails_alone_in_its_batch(bare):
    async with inside(bare) as (casino, services):
        books = await wallets(services, 5)
        casino.redis().set(keyspace.chain_key(services.store.shard_of(books[2]), books[2]), "no")
        sizes = sizes_of_batches(services)
        asked = [pay(services, book, "withdraw") for book in books]
        found = await asyncio.gather(*asked, return_exceptions=True)
        assert found.pop(2).name == "STORE_UNAVAILABLE"
        assert [result.record.sequence for result in found] == [2] * 4
        assert [(await services.books.load(book)).sequence for book in books] == [2, 2, 1, 2, 2]
        assert sizes == [4]


async def test_a_books_queue_keeps_its_order_past_a_refusal_and_a_caller_who_has_gone(bare):
    async with inside(bare) as (_, services):
        [book] = await wallets(services, 1)
        gone, short, *rest = (pay(services, book, "withdraw", n) for n in (1, 500, 2, 3))
        gone.cancel()
        with pytest.raises(Refusal, match="WALLET_SHORT"):
            await short
        assert [(await result).record.sequence for result in rest] == [3, 4]
        assert not services.books._queues


async def test_transfers_that_are_sent_in_one_batch_have_ids_of_their_own(bare):
    async with inside(bare) as (casino, services):
        tables = await asyncio.gather(*(casino.seated(2) for _ in range(3)))
        sizes, close = sizes_of_batches(services), pb.Command(close_table={})
        asked = [services.books.submit(OPERATOR, Request(f"table/{t}", close)) for t, _ in tables]
        sent = [t for record, _ in await asyncio.gather(*asked) for t in transfers.sent_by(record)]
        assert len({transfer.transfer_id for transfer in sent}) == 6
        await until(lambda: asyncio.sleep(0, sizes))
        assert sizes[0] == 3


async def test_answers_ride_with_their_broadcasts_when_batches_share_a_round_trip(
    bare, monkeypatch
):
    monkeypatch.setattr(submit, "MAX_BATCH", 1)
    async with inside(bare) as (casino, _), wire(bare.addresses[0]) as stream:
        watches, acts = [], []
        tables = await asyncio.gather(*(casino.seated(2) for _ in range(4)))
        for n, (table, [banker, _]) in enumerate(tables):
            watches.append(hub(casino, n, banker, table))
            action = pb.Action(kind=pb.ACTION_KIND_REFUSE_BANK)
            now_ms = (await casino.view(table)).now_ms
            act = {"request_id": unique(), "table_id": table, "action": action, "issued_ms": now_ms}
            acts.append(pb.Call(call=10 + n, token=watches[-1].token, act=act))
        await stream.send(*watches)
        for watch in watches:
            await stream.told(watch.call)
        await stream.send(*acts)
        answers = [await stream.answer(act.call) for act in acts]
    assert [answer.WhichOneof("outcome") for answer in answers] == ["delivered"] * 4


@pytest.mark.parametrize("damaged", [b"1", b"99999"])
async def test_a_damaged_outcome_is_never_taken_for_another_record(bare, damaged):
    async with inside(bare) as (casino, services):
        table, [banker, _] = await casino.seated(2)
        start = legal(await banker.get_table(table), "START")
        request = pb.ActRequest(request_id=unique(), table_id=table, action=start)
        first = (await banker.call(request)).update
        assert (await banker.call(request)).update.changes == first.changes
        book = f"table/{table}"
        field = digest(book, services.keys.opaque_id(banker.subject), request.request_id)
        key = keyspace.key(services.store.shard_of(book), keyspace.REQUESTS)
        assert casino.redis().hset(key, field, damaged) == 0
        with refused("BOOK_QUARANTINED"):
            await banker.call(request)
        assert (await casino.view(table)).sequence == first.sequence


async def test_a_bet_reads_its_players_book_only_once_that_may_have_changed(bare, monkeypatch):
    async with inside(bare) as (casino, services):
        await until(lambda: asyncio.sleep(0, services.facts._marks))
        table, [banker, player] = await casino.seated(2)
        player_id = services.keys.opaque_id(player.subject)
        monkeypatch.setattr("sette_service.commit.facts.MAX_AGE_S", 30)
        read, book_of = [], services.store.book
        monkeypatch.setattr(services.store, "book", lambda b: read.append(b) or book_of(b))
        await casino.play_round(table, [banker, player])
        assert not any(book.startswith("player/") for book in read)

        monkeypatch.undo()
        # As another worker would, which tells this one nothing.
        order = pb.Restrict(restriction=pb.RESTRICTION_SUSPENDED, reason="a test")
        await services.books.submit(
            OPERATOR, Request(f"player/{player_id}", pb.Command(restrict=order))
        )
        caller, bet = Caller(pb.ROLE_PLAYER, player_id), pb.Command(act={"kind": "ACTION_KIND_BET"})
        await until(
            lambda: asyncio.sleep(0, not services.facts.at_hand(caller, f"table/{table}", bet))
        )
        assert (await services.facts.gather(caller, f"table/{table}", bet)).barred
        assert not services.facts.at_hand(caller, f"table/{table}", bet)


async def test_a_batch_that_cannot_be_sent_leaves_no_book_waiting(bare, monkeypatch):
    async with inside(bare) as (_, services):
        books = await wallets(services, 2)
        with monkeypatch.context() as patch:
            patch.setattr(services.store.commits, "_call", lambda _: 1 / 0)
            for failed in [pay(services, book, "withdraw") for book in books]:
                with pytest.raises(Refusal, match="STORE_UNAVAILABLE"):
                    await failed
        assert [(await pay(services, book, "withdraw")).record.sequence for book in books] == [2, 2]


async def test_a_table_is_decided_whole_although_it_leaves_the_cache_meanwhile(bare, monkeypatch):
    async with inside(bare) as (casino, services):
        table, [_, player] = await casino.seated(2)
        begin = services.books._decider.begin

        def evicting(*args):
            services.books._cache.clear()
            return begin(*args)

        monkeypatch.setattr(services.books._decider, "begin", evicting)
        with refused("NO_CHANGE"):
            await player.act(table, pb.Action(kind=pb.ACTION_KIND_SIT_IN))


async def test_calls_that_are_refused_at_once_take_no_room_from_others(bare, monkeypatch):
    monkeypatch.setattr(rate_limits, "MAX_CALLS_IN_FLIGHT", 4)
    async with inside(bare) as (casino, _), wire(bare.addresses[0]) as stream:
        table, token = await casino.table(), bare.token("player", "p")
        await stream.send(pb.Call(call=1, token=token, get_table={"table_id": table}))
        await stream.answer(1)
        bad = [pb.Call(call=n, token=token, act={}) for n in range(2, 20)]
        await stream.send(*bad, pb.Call(call=20, token=token, get_table={"table_id": table}))
        assert (await stream.answer(19)).failure.reason == "INVALID_ID"
        assert (await stream.answer(20)).update.table.table_id == table


async def test_a_table_that_has_dropped_out_of_the_backlog_is_back_within_a_round(bare):
    async with inside(bare, archive_after_s=3600) as (casino, services):
        table, players = await casino.seated(2)
        key = keyspace.key(services.store.shard_of(book := f"table/{table}"), keyspace.BACKLOG)
        assert casino.redis().zrem(key, book)
        await casino.play_round(table, players)
        assert casino.redis().zscore(key, book)
