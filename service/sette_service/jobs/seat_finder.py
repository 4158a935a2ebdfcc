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
from sette_game import seating
from sette_game.pool import Pool
from sette_game.state import Table
from sette_service.commit import free_actions
from sette_service.commit.submit import Books
from sette_service.jobs.pools import Pools, pool_of, version_of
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
        # By pool, so that a crowd on this worker goes to the newest table one by one; or by player.
        self._turns = weakref.WeakValueDictionary[str, asyncio.Lock]()

    async def solo(self, pool: Pool, buy_in: pb.Transfer, occasion: int) -> Place:
        """Calls on the same occasion get the same table. Nobody else can guess its id."""
        player_id = buy_in.owner_id
        # No subject holds a zero byte, so this is no player's id.
        secret = self._keys.opaque_id(f"{pool.pool_id}\0{player_id}\0{occasion}")
        async with self._turns.setdefault(player_id, asyncio.Lock()):
            # One that a failed call left empty comes first, as each holds the house's money.
            owned = indexes.owned_in(pool.pool_id, player_id)
            ids = list(map(names.table_id_of, await tagged.books(self._store, owned, 1)))
            ids += (pool.table_id(f"s{secret[1:17]}{n or ''}") for n in range(_TABLES_TRIED))
            for table_id in ids:
                pool = await self._pools.open_table(pool, table_id, player_id)
                if await self._usable(names.table_book(table_id), pool, buy_in):
                    return Place(table_id)
        raise _contended()

    async def shared(
        self, pool: Pool, buy_in: pb.Transfer, held: contextlib.AsyncExitStack, paying_ms: int
    ) -> Place:
        """The seat is leased while `held` lasts, of which a platform may take `paying_ms`."""
        roomy = indexes.with_room_in(pool.pool_id)
        books = await tagged.books_under(self._store, roomy, _TABLES_TRIED)
        # After the tables, so that a change which it lacks will still reach them.
        pools.check_open(pool := await self._pools.load(pool.pool_id))
        for book in books:
            if place := await self._lease_seat(book, pool, buy_in, held, paying_ms):
                return place
        async with self._turns.setdefault(names.pool_book(pool.pool_id), asyncio.Lock()):
            for _ in range(_TABLES_OPENED):
                pools.check_open(pool := await self._pools.load(pool.pool_id))
                if newest := pool.opened_count:
                    # Whoever counted it may have died before opening it.
                    pool = await self._pools.open_table(pool, pool.table_id(newest))
                    book = names.table_book(pool.table_id(newest))
                    if place := await self._lease_seat(book, pool, buy_in, held, paying_ms):
                        return place
                await self._pools.count_table(pool, newest + 1)
        raise _contended()

    async def _lease_seat(
        self,
        book: str,
        pool: Pool,
        buy_in: pb.Transfer,
        held: contextlib.AsyncExitStack,
        paying_ms: int,
    ) -> Place | None:
        table = await self._usable(book, pool, buy_in)
        for number in range(pool.config.seats):
            if table is None or table.paused or number in table.seats:
                continue
            async with contextlib.AsyncExitStack() as lease:
                if not await lease.enter_async_context(
                    leases.seat(self._store, book, number, paying_ms)
                ):
                    continue
                # Its last holder may have sat down since the table was read.
                if (table := await self._usable(book, pool, buy_in)) and number not in table.seats:
                    held.push_async_exit(lease.pop_all())
                    return Place(table.table_id, number)
        return None

    async def _usable(self, book: str, pool: Pool, buy_in: pb.Transfer) -> Table | None:
        """The table, if it would take the buy-in and could deal."""
        try:
            snapshot, is_open = await self._books.load_if_open(book)
        except Refusal as refusal:
            if refusal.reason != pb.REASON_BOOK_QUARANTINED:
                raise
            return None
        # An operator may have given a table of their own the id that the pool would use.
        if not (is_open and (table := snapshot.table) and pool_of(table) == pool.pool_id):
            return None
        if version_of(table) < pool.version and not table.closing:
            await self._pools.bring_up_to_date(book, pool)
            table = (await self._books.load(book)).table or table
        try:
            seating.admit(table, buy_in, self._store.clock.now_ms())
        except Refusal as refusal:
            # Another call has seated the player, and no other table is needed.
            if refusal.reason == pb.REASON_ALREADY_SEATED:
                raise
            return None
        is_unfunded = table.short_since and not table.round and indexes.cannot_cover(table)
        return None if is_unfunded or free_actions.crowding(snapshot) else table


def _contended() -> Refusal:
    return Refusal(pb.REASON_CONTENDED, "the pool is too busy; send the same request again")
