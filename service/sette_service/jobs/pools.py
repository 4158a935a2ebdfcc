"""Opening a pool's tables, funding them, and telling them of changes to the pool.

Every step is safe to repeat on any worker, and a book whose step is unfinished stays due.
"""

import asyncio
import contextlib
from collections.abc import Iterator

from sette import v1 as pb
from sette_book import names
from sette_book.permanent_ids import request_id
from sette_book.refusal import Refusal
from sette_engine.snapshot import Snapshot
from sette_game import config
from sette_game import pool as pools
from sette_game.pool import Pool
from sette_game.state import HOUSE_SEAT, Table, pending_of
from sette_ledger.wallet import WALLET
from sette_service.auth.tokens import SERVICE
from sette_service.commit.requests import Request
from sette_service.commit.submit import Books
from sette_service.jobs.transfers import Relay, sent_by
from sette_service.store import indexes, keyspace, tagged
from sette_service.store.store import Store

MAX_POOLS_CHECKED = 1_000
_TABLES_AT_ONCE = 128
# A record's number can recur after a failover.
_RECURRENCES = 8
_CHANGED = "the table's pool was changed"


class Pools:
    def __init__(self, store: Store, books: Books, relay: Relay) -> None:
        self._store = store
        self._books = books
        self._relay = relay

    async def load(self, pool_id: str) -> Pool:
        state = (await self._books.load(names.pool_book(names.check_pool_id(pool_id)))).state
        if not isinstance(state, Pool):
            raise pools.unknown_pool(pool_id)
        return state

    async def following(self, after_id: str, most: int) -> dict[str, Pool | None]:
        """The next pools by id, closed ones too. One that cannot be read is None."""

        async def read(pool_id: str) -> Pool | None:
            with contextlib.suppress(Refusal):
                return await self.load(pool_id)
            return None

        # "0" is the character after "/".
        first = names.pool_book(after_id)
        books = await self._store.books(keyspace.BOOKS, first, most, whole=False, before="pool0")
        ids = [book.partition("/")[2] for book in books]
        return dict(zip(ids, await asyncio.gather(*map(read, ids)), strict=True))

    async def attend(self, snapshot: Snapshot) -> None:
        """Do whatever a pool or a pool's table is due for."""
        if isinstance(pool := snapshot.state, Pool):
            await self.apply(pool)
        elif table := snapshot.table:
            await self._fund(table)

    async def open_table(self, pool: Pool, table_id: str, owner_id: str = "") -> None:
        """Unless there has been a table with this id."""
        book = names.table_book(table_id)
        taken = pb.REASON_TABLE_EXISTS, pb.REASON_REQUEST_ID_REUSED, pb.REASON_BOOK_QUARANTINED
        with _unless(*taken):
            if (snapshot := await self._books.load(book)).state is None:
                await self.check_funds(pool)
                create = pb.Command(create_table=config.to_message(pool.table_config(owner_id)))
                _, snapshot = await self._books.submit(SERVICE, Request(book, create, "open"))
            # If this fails the table is still due, and the next worker to see that funds it.
            with contextlib.suppress(Refusal):
                await self.attend(snapshot)

    async def count_table(self, pool: Pool, number: int) -> None:
        await self.check_funds(pool)
        command = pb.Command(open_pool_table=pb.OpenPoolTable(number=number))
        with _unless(pb.REASON_NO_CHANGE):
            await self._books.submit(SERVICE, Request(names.pool_book(pool.pool_id), command))

    async def check_funds(self, pool: Pool) -> None:
        if pool.house_stack and await self._house_balance(pool.config.currency) < pool.house_stack:
            raise Refusal(pb.REASON_BANK_UNFUNDED, "the house cannot fund another table just now")

    async def currencies_short(self) -> list[str]:
        """Those in which some open pool could open no table."""
        needed: dict[str, int] = {}
        for pool in (await self.following("", MAX_POOLS_CHECKED)).values():
            if pool and pool.house_stack and not pool.closed:
                currency = pool.config.currency
                needed[currency] = max(needed.get(currency, 0), pool.house_stack)
        return [c for c, amount in sorted(needed.items()) if await self._house_balance(c) < amount]

    async def apply(self, pool: Pool) -> None:
        """Give every table the pool's version, and record that. It raises if one is missed."""
        if not pools.due_ms(pool):
            return
        tag, last, failures = indexes.of_pool(pool.pool_id), "", list[BaseException]()
        while books := await tagged.books(
            self._store, tag, _TABLES_AT_ONCE, after=last, whole=True
        ):
            visits = (self.bring_up_to_date(book, pool) for book in books)
            failures += filter(None, await asyncio.gather(*visits, return_exceptions=True))
            last = books[-1]
        if failures:
            raise failures[0]
        applied = pb.Command(pool_applied=pb.PoolApplied(version=pool.version))
        with _unless(pb.REASON_NO_CHANGE):
            await self._books.submit(SERVICE, Request(names.pool_book(pool.pool_id), applied))

    async def bring_up_to_date(self, book: str, pool: Pool) -> None:
        def is_behind(snapshot: Snapshot) -> bool:
            table = snapshot.table
            return table is not None and not table.closing and version_of(table) < pool.version

        snapshot = await self._books.load(book)
        if not (is_behind(snapshot) and snapshot.table and (place := snapshot.table.config.pool)):
            return
        if pool.closed:
            command = pb.Command(close_table=pb.CloseTable())
        else:
            settings = config.to_message(pool.table_config(place.owner_id))
            fields = (*config.CHANGEABLE, "pool")
            change = pb.ChangeSettings(config=settings, fields=fields, reason=_CHANGED)
            command = pb.Command(change=change)
        try:
            await self._books.submit(SERVICE, Request(book, command, still_holds=is_behind))
        except Refusal:
            if is_behind(await self._books.load(book)):
                raise

    async def _fund(self, table: Table) -> None:
        """The record that left the table short names its top-up, so there is only one."""
        book, since = names.table_book(table.table_id), table.short_since
        if not (since and (place := table.config.pool)):
            return
        currency = table.config.currency
        purse = names.wallet_book(names.HOUSE, currency)
        for again in range(_RECURRENCES):
            name = f"fund:{table.table_id}:{since}:{again}"
            if (debit := await self._books.recall(purse, request_id(SERVICE.id, name))) is None:
                held = table.stack(HOUSE_SEAT) + table.accounts[pending_of(HOUSE_SEAT)]
                amount = min(place.house_stack - held, await self._house_balance(currency))
                if amount <= 0:
                    return
                order = pb.BuyIn(table_id=table.table_id, amount=amount, top_up=True)
                asked = Request(purse, pb.Command(buy_in=order), name)
                debit, _ = await self._books.submit(SERVICE, asked)
            await asyncio.gather(*map(self._relay.carry, sent_by(debit)))
            # A top-up that arrives ends the shortage, so this one was for another of that number.
            if not (now := (await self._books.load(book)).table) or now.short_since != since:
                return

    async def _house_balance(self, currency: str) -> int:
        state = (await self._books.load(names.wallet_book(names.HOUSE, currency))).state
        return state.accounts[WALLET] if state else 0


def version_of(table: Table) -> int:
    """Of its pool, counting a change that waits for the round to end."""
    place = (table.next_config or table.config).pool
    return place.version if place else 0


@contextlib.contextmanager
def _unless(*reasons: pb.Reason.ValueType) -> Iterator[None]:
    """These refusals mean that there is nothing to do, mostly as another worker was quicker."""
    try:
        yield
    except Refusal as refusal:
        if refusal.reason not in reasons:
            raise
