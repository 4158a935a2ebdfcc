import asyncio
import contextlib
import gc

import pytest

from sette import v1 as pb
from sette_service import worker
from sette_service.store import keyspace
from sette_service.watch.hub import WatchedTable
from tests.service.casino import do, inside, refused, until
from tests.service.proxy import RedisProxy, worker_behind


@pytest.fixture
def casino(either_way):
    return either_way


def sequences(updates):
    return [change.sequence for update in updates for change in update.changes]


async def test_resuming_on_another_worker_during_play_misses_and_repeats_nothing(casino):
    table, players = await casino.seated(3)

    async def play():
        for _ in range(4):
            await casino.play_round(table, players)
        await casino.operator.close_table(table)

    playing = asyncio.create_task(play())
    watchers = [casino.client("player", players[1].subject, at=n) for n in (0, 1)]
    seen = [pb.Update()]
    while seen[-1].table.phase != pb.PHASE_CLOSED:
        watchers.reverse()
        async with contextlib.aclosing(watchers[0].watch(table, seen[-1].sequence)) as stream:
            seen.append(await anext(stream))
            if seen[-1].table.phase != pb.PHASE_CLOSED:
                seen.append(await anext(stream))
    await playing
    assert sequences(seen) == list(range(1, seen[-1].sequence + 1))
    assert seen[-1].sequence > 4 * 6


async def test_a_long_history_comes_in_pieces(casino):
    table, player = await casino.table(), await casino.player()
    await player.sit(table, 500, "EUR")
    for kind in [pb.ACTION_KIND_SIT_OUT, pb.ACTION_KIND_SIT_IN] * 140:
        await player.act(table, pb.Action(kind=kind))
    await casino.operator.close_table(table)
    updates = [update async for update in player.watch(table, after=0)]
    assert len(updates) == 2
    assert sequences(updates) == list(range(1, updates[0].table.sequence + 1))


async def test_a_spectator_who_sits_down_gets_the_seats_view(casino):
    table, player = await casino.table(), await casino.player()
    async with contextlib.aclosing(player.watch(table)) as stream:
        assert not (await anext(stream)).HasField("seat")
        await player.sit(table, 500, "EUR", seat=3)
        assert (await anext(stream)).seat.seat == 3


async def test_a_stream_cannot_begin_in_the_future(casino):
    with refused("SEQUENCE_AHEAD"):
        await anext(casino.operator.watch(await casino.table(), after=2))


async def test_a_watcher_catches_up_when_the_last_message_is_lost(own_casino):
    casino, lost = own_casino, []

    def fate(command):
        if command[0] == b"SPUBLISH":
            lost.append(command)
            return "swallow"
        return None

    table, player = await casino.table(), await casino.player()
    async with RedisProxy(casino.stack.redis, fate) as proxy:
        mute = await worker_behind(casino.stack, proxy)
        await player.sit(table, 500, "EUR")
        async with contextlib.aclosing(player.watch(table)) as stream:
            await anext(stream)

            async def subscribed():
                return casino.redis().pubsub_shardchannels()

            await until(subscribed)
            sent = await do(
                casino.client("player", player.subject, at=mute.address), table, "SIT_OUT"
            )
            assert (await anext(stream)).changes == sent.changes
    assert lost


@pytest.mark.parametrize("batch", [True, False], ids=["play", "unary"])
@pytest.mark.slow
@pytest.mark.timeout(600)
async def test_streams_that_are_cancelled_leave_nothing_behind(own_casino, batch):
    """The worker runs in this process, so that its tasks and objects can be counted."""
    casino, stack = own_casino, own_casino.stack
    casino.batch = batch
    tables = [await casino.table() for _ in range(10)]
    store = casino.redis()
    async with worker.running(stack.settings()) as ours:
        client = casino.client("auditor", "a", at=ours.address)

        async def glance(table):
            async with contextlib.aclosing(client.watch(table)) as stream:
                await anext(stream)

        async def settled():
            return not store.pubsub_shardchannels()

        def level():
            gc.collect()
            objects = gc.get_objects()
            return len(objects), sum(isinstance(thing, WatchedTable) for thing in objects)

        async def subscribed():
            return not await settled()

        # A glance can be over before the worker's subscriber has even connected.
        async with contextlib.aclosing(client.watch(tables[0])) as held:
            await anext(held)
            await until(subscribed)
        await asyncio.gather(*map(glance, tables * 10))
        await until(settled)
        tasks, (objects, _), connections = (
            len(asyncio.all_tasks()),
            level(),
            len(store.client_list()),
        )
        for _ in range(100):
            await asyncio.gather(*map(glance, tables * 10))
        await until(settled)

        async def tasks_are_back():
            return len(asyncio.all_tasks()) <= tasks

        await until(tasks_are_back)
        objects_after, watched = level()
        assert watched == 0
        assert objects_after - objects < 5_000, "one leaked object a stream would be 10,000"
        assert len(store.client_list()) == connections


@pytest.mark.parametrize("overwritten", [False, True])
async def test_a_watch_does_not_keep_a_state_that_redis_has_lost(bare, overwritten):
    async with inside(bare, archive_after_s=3600) as (casino, services):
        table, player = await casino.table(), await casino.player()
        await player.sit(table, 100, "EUR")
        store, book = casino.redis(), f"table/{table}"
        shard = services.store.shard_of(book)
        saved = {
            key: store.dump(key)
            for key in (keyspace.book_key(shard, book), keyspace.chain_key(shard, book))
        }
        impatient = casino.client("auditor", "a", retry_for_s=0)
        async with contextlib.aclosing(
            impatient.stream(pb.WatchRequest(table_id=table))
        ) as updates:
            await anext(updates)
            await do(player, table, "SIT_OUT")
            assert (await anext(updates)).update.table.seats[0].sitting_out
            for key, value in saved.items():
                store.restore(key, 0, value, replace=True)
            if overwritten:
                await player.act(table, pb.Action(kind=pb.ACTION_KIND_REFUSE_BANK))
            async with contextlib.aclosing(casino.operator.watch(table)) as anew:
                [seat] = (await anext(anew)).table.seats
            assert (seat.sitting_out, seat.refuses_bank) == (False, overwritten)
            with refused("STORE_UNAVAILABLE"):
                await anext(updates)
