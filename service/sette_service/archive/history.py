"""Reading the books' chains, whether the records are in Redis or in the archive."""

import asyncio
import functools
from collections.abc import AsyncIterator

from sette import v1 as pb
from sette_book.refusal import Refusal
from sette_service.archive import segments
from sette_service.archive.database import Archive
from sette_service.store import keyspace
from sette_service.store.store import Store

_PAGE = 256
_LOOK_BACK = 64


class History:
    def __init__(self, store: Store, archive: Archive) -> None:
        self._store = store
        self._archive = archive

    async def heads(self) -> dict[str, int]:
        """Every book's latest sequence number."""
        heads: dict[str, int] = {}
        after = ""
        while books := await self._store.books(keyspace.BOOKS, after, _PAGE):
            sequences = await asyncio.gather(*map(self._store.sequence, books))
            heads.update(zip(books, sequences, strict=True))
            after = books[-1]
        return heads

    async def records(
        self, book: str, after: int, upto: int | None
    ) -> AsyncIterator[pb.StoredRecord]:
        """Those after one sequence number and up to another, or to the head."""
        while upto is None or after < upto:
            page, trimmed = await self._store.records(book, after, upto, _PAGE)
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
        low, high = 0, await self._store.sequence(book)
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

    async def _archived(self, book: str, after: int, upto: int) -> list[bytes]:
        read = functools.partial(segments.records, book=book, after=after, upto=upto)
        if page := await self._archive.read(read):
            return page
        raise Refusal(pb.REASON_INTERNAL, f"the archive lacks record {after + 1} of {book}")
