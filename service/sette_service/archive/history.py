"""Reading the books' chains, whether the records are in Redis or in the archive."""

import asyncio
import functools
from collections.abc import AsyncIterator, Callable
from typing import TypeVar

import sqlalchemy as sql

from sette import v1 as pb
from sette_book import names
from sette_book.refusal import Refusal
from sette_service.archive import retired, schema, segments
from sette_service.archive.database import Archive
from sette_service.store import keyspace, retirement
from sette_service.store.store import Store

T = TypeVar("T")

_PAGE = 256
_CATALOGUE_PAGE = 4_096
_LOOK_BACK = 64
_WALLETS_PER_READ = 16


class History:
    def __init__(self, store: Store, archive: Archive) -> None:
        self._store = store
        self._archive = archive

    async def heads(self) -> dict[str, int]:
        """Every book's latest sequence number. Redis is read first, as books leave it for SQL."""
        heads: dict[str, int] = {}
        after = ""
        while books := await self._store.books(keyspace.BOOKS, after, _PAGE):
            sequences = await asyncio.gather(*map(self._store.sequence, books))
            heads.update(zip(books, sequences, strict=True))
            after = books[-1]
        after = ""
        while page := await self._catalogue(after, _CATALOGUE_PAGE):
            heads.update({book: max(last, heads.get(book, 0)) for book, last in page.items()})
            after = max(page)
        return heads

    async def books(self, after: str, most: int) -> list[str]:
        """The next names in order, whether their books are in Redis or have retired."""
        live = await self._store.books(keyspace.BOOKS, after, most)
        return sorted({*live, *await self._catalogue(after, most)})[:most]

    async def wallets_of(self, owner_id: str) -> list[str]:
        prefix, found = names.wallet_book(owner_id, ""), list[str]()
        while True:
            following = await self.books(found[-1] if found else prefix, _WALLETS_PER_READ)
            found += (own := [book for book in following if book.startswith(prefix)])
            if len(own) < _WALLETS_PER_READ:
                return found

    async def sequence(self, book: str) -> int:
        """Zero if there has never been such a book."""
        return await self._store.sequence(book) or await self._retired_sequence(book)

    async def ask(self, retirements: int, question: Callable[[sql.Connection], T]) -> T:
        """Read what has retired, from an archive that has seen so many retirements."""

        def read(db: sql.Connection) -> T:
            if retired.count(db) < retirements:
                raise retired.older()
            return question(db)

        return await self._archive.read(read)

    async def records(
        self, book: str, after: int, upto: int | None
    ) -> AsyncIterator[pb.StoredRecord]:
        """Those after one sequence number and up to another, or to the head."""
        while upto is None or after < upto:
            page, trimmed = await self._store.records(book, after, upto, _PAGE)
            if trimmed is None:
                trimmed = await self._retired_sequence(book)
            at_head = len(page) < _PAGE
            if trimmed > after:
                page, at_head = (
                    await self._archived(book, after, min(upto or trimmed, trimmed)),
                    False,
                )
            for stored in page:
                yield pb.StoredRecord.FromString(stored)
            if at_head:
                return
            after += len(page)

    async def read(self, book: str, after: int, upto: int) -> list[pb.Record]:
        return [pb.Record.FromString(s.body) async for s in self.records(book, after, upto)]

    async def sequence_before(self, book: str, time_ms: int) -> int:
        """The last record with an earlier time, or 0. Times never go back within a book."""
        low, high = 0, await self.sequence(book)
        while low < high:
            middle = (low + high + 1) // 2
            [record] = await self.read(book, middle - 1, middle)
            low, high = (middle, high) if record.time_ms < time_ms else (low, middle - 1)
        return low

    async def opening_at(self, book: str, sequence: int) -> int:
        """The last record at or before this one from which replay can start, or 0."""
        for upto in range(sequence, 0, -_LOOK_BACK):
            for record in reversed(await self.read(book, max(upto - _LOOK_BACK, 0), upto)):
                if record.HasField("carried"):
                    return record.sequence
        return 0

    async def _catalogue(self, after: str, most: int) -> dict[str, int]:
        columns = schema.books.c
        query = sql.select(columns.book, columns.sequence).where(columns.book > after)
        query = query.order_by(columns.book).limit(most)
        return await self._archive.read(lambda db: dict(db.execute(query).all()))

    async def _retired_sequence(self, book: str) -> int:
        if (count := await retirement.count_if_retired(self._store, book)) is None:
            return 0
        return (await self.ask(count, lambda db: retired.end_of(db, book))).sequence

    async def _archived(self, book: str, after: int, upto: int) -> list[bytes]:
        read = functools.partial(segments.records, book=book, after=after, upto=upto)
        if page := await self._archive.read(read):
            return page
        raise Refusal(pb.REASON_INTERNAL, f"the archive lacks record {after + 1} of {book}")
