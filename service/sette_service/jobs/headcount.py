"""Counting who is seated, and with how much. That reads every table, so callers share a count."""

import asyncio
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from sette_book import names
from sette_book.refusal import Refusal
from sette_game.state import COVER, Table, escrow_of, pending_of
from sette_service.commit.submit import Books
from sette_service.store import keyspace
from sette_service.store.store import Store

FRESH_S = 2.0
# A count is kept this many times as long as it took, which bounds its share of the worker's time.
_KEPT = 50
_OLDEST_S = 120.0
_TABLES_AT_ONCE = 32


@dataclass
class Heads:
    """One brand's, or everyone's."""

    players: set[str] = field(default_factory=set)
    tables: set[str] = field(default_factory=set)
    # By currency.
    money: Counter[str] = field(default_factory=Counter)
    house_money: Counter[str] = field(default_factory=Counter)


@dataclass
class Count:
    taken_ms: int
    unread_count: int = 0
    # Everyone's is under the empty name.
    by_brand: defaultdict[str, Heads] = field(default_factory=lambda: defaultdict(Heads))


class Headcount:
    def __init__(self, store: Store, books: Books) -> None:
        self._store = store
        self._books = books
        self._counting = asyncio.Lock()
        self._latest: Count | None = None
        self._stale_s = 0.0

    async def latest(self) -> Count:
        async with self._counting:
            if self._latest is None or time.monotonic() >= self._stale_s:
                began_s = time.monotonic()
                self._latest = await self._count()
                took_s = time.monotonic() - began_s
                self._stale_s = began_s + min(max(FRESH_S, _KEPT * took_s), _OLDEST_S)
            return self._latest

    async def _count(self) -> Count:
        count, after = Count(self._store.clock.now_ms()), ""

        async def read(book: str) -> None:
            try:
                if table := (await self._books.load(book)).table:
                    _add(count, table)
            except Refusal:
                count.unread_count += 1

        while books := await self._store.books(keyspace.LOBBY, after, 1_024):
            for start in range(0, len(books), _TABLES_AT_ONCE):
                await asyncio.gather(*map(read, books[start : start + _TABLES_AT_ONCE]))
            after = books[-1]
        return count


def _add(count: Count, table: Table) -> None:
    currency, accounts = table.config.currency, table.accounts
    for number, seat in table.seats.items():
        held = table.stack(number) + accounts[escrow_of(number)] + accounts[pending_of(number)]
        held += accounts[COVER] if number == table.banker else 0
        if seat.player_id == names.HOUSE:
            count.by_brand[""].house_money[currency] += held
            continue
        for brand in ("", names.brand_of(seat.player_id)):
            heads = count.by_brand[brand]
            heads.players.add(seat.player_id)
            heads.tables.add(table.table_id)
            heads.money[currency] += held
