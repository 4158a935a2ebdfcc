"""Choosing a seat in a pool, and opening a table if none has room.

A seat is leased while its buy-in is on the way, so that a crowd spreads over the tables before any
money moves. The next shared table is opened only by someone who has found the last one full, and
the pool's book gives each number once.
"""

import asyncio
import contextlib
import weakref
from typing import NamedTuple

from sette import v1 as pb
from sette_book import names
from sette_book.keys import KeyRing
from sette_book.refusal import Refusal
from sette_game import pool as pools
from sette_game.pool import Pool
from sette_game.state import Table
from sette_service.commit import free_actions
from sette_service.commit.submit import Books
from sette_service.jobs.pools import Pools, version_of
from sette_service.store import indexes, leases, tagged
from sette_service.store.store import Store

_TABLES_TRIED = 8
_TABLES_OPENED = 64


class Place(NamedTuple):
    table_id: str
    seat: int | None = None


class SeatFinder:
    def __init__(self, store: Store, books: Books, keeper: Pools, keys: KeyRing) -> None:
        self._store = store
        self._books = books
        self._pools = keeper
        self._keys = keys
        # A crowd on this worker goes to the newest table one by one, and not all to each in turn.
        self._turns = weakref.WeakValueDictionary[str, asyncio.Lock]()

    async def solo(self, pool: Pool, player_id: str, occasion: int) -> Place:
        """Calls on the same occasion get the same table. Nobody else can guess its id."""
        # No subject holds a zero byte, so this is no player's id.
        secret = self._keys.opaque_id(f"{pool.pool_id}\0{player_id}\0{occasion}")
        for again in range(_TABLES_OPENED):
            table_id = pool.table_id(f"s{secret[1:17]}{again or ''}")
            await self._pools.open_table(pool, table_id, player_id)
            if await self._usable(names.table_book(table_id), await self._reread(pool)):
                return Place(table_id)
        raise _contended()

    async def shared(self, pool: Pool, held: contextlib.AsyncExitStack) -> Place:
        """The seat is leased for as long as `held` lasts."""
        roomy = indexes.with_room_in(pool.pool_id)
        for book in await tagged.books_under(self._store, roomy, _TABLES_TRIED):
            if place := await self._lease_seat(book, pool, held):
                return place
        async with self._turns.setdefault(pool.pool_id, asyncio.Lock()):
            for _ in range(_TABLES_OPENED):
                pool = await self._reread(pool)
                if pool.opened_count:
                    # Whoever counted it may have died before opening it.
                    table_id = pool.table_id(pool.opened_count)
                    await self._pools.open_table(pool, table_id)
                    book = names.table_book(table_id)
                    if place := await self._lease_seat(book, await self._reread(pool), held):
                        return place
                await self._pools.count_table(pool, pool.opened_count + 1)
        raise _contended()

    async def _reread(self, pool: Pool) -> Pool:
        """After opening a table, which a change that was made meanwhile may have missed."""
        pools.check_open(pool := await self._pools.load(pool.pool_id))
        return pool

    async def _lease_seat(
        self, book: str, pool: Pool, held: contextlib.AsyncExitStack
    ) -> Place | None:
        table = await self._usable(book, pool)
        for number in range(pool.config.seats):
            if table is None or table.paused or number in table.seats:
                continue
            async with contextlib.AsyncExitStack() as lease:
                if not await lease.enter_async_context(leases.seat(self._store, book, number)):
                    continue
                # Its last holder may have sat down since the table was read.
                if (table := await self._usable(book, pool)) and number not in table.seats:
                    held.push_async_exit(lease.pop_all())
                    return Place(table.table_id, number)
        return None

    async def _usable(self, book: str, pool: Pool) -> Table | None:
        """An operator may have given a table of their own the id that the pool would use."""
        try:
            snapshot, is_open = await self._books.load_if_open(book)
        except Refusal as refusal:
            if refusal.reason != pb.REASON_BOOK_QUARANTINED:
                raise
            return None
        table = snapshot.table
        if not (table and is_open) or table.closing or free_actions.crowding(snapshot):
            return None
        if table.config.pool is None or table.config.pool.pool_id != pool.pool_id:
            return None
        if version_of(table) < pool.version:
            await self._pools.bring_up_to_date(book, pool)
        return table


def _contended() -> Refusal:
    return Refusal(pb.REASON_CONTENDED, "the pool is too busy; send the same request again")
