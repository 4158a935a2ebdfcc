"""Watching a table that was damaged, and has been rebuilt."""

import contextlib

from sette_book import names
from sette_service.recovery.one_book import recover_book
from sette_service.store import keyspace
from tests.service.casino import events, inside, until


async def test_a_stalled_watcher_does_not_keep_others_from_a_rebuilt_table(bare):
    async with inside(bare) as (casino, services):
        table, player = await casino.table(), await casino.player()
        book = names.table_book(table)
        casino.redis().hset(keyspace.book_key(services.store.shard_of(book), book), "snapshot", "")
        # As a stream whose client reads nothing, and that so never leaves.
        stalled = services.hub.join(book, lambda: None)

        async def has_ended():
            return stalled.ended

        await until(has_ended)
        await recover_book(bare.settings(), book, apply=True)

        async with contextlib.aclosing(casino.operator.watch(table)) as updates:
            await anext(updates)
            await player.sit(table, 1000, "EUR")
            assert events([await anext(updates)], "seat_taken")
