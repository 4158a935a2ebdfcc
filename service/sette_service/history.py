"""Reading the books' chains."""

import asyncio
from collections.abc import AsyncIterator

from sette import v1 as pb
from sette_service.store import layout
from sette_service.store.store import Store

_PAGE = 256


class History:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def heads(self) -> dict[str, int]:
        """Every book's latest sequence number."""
        heads: dict[str, int] = {}
        after = ""
        while books := await self._store.books(layout.BOOKS, after, _PAGE):
            sequences = await asyncio.gather(*map(self._store.sequence, books))
            heads.update(zip(books, sequences, strict=True))
            after = books[-1]
        return heads

    async def records(
        self, book: str, after: int, upto: int | None
    ) -> AsyncIterator[pb.StoredRecord]:
        """Those after one sequence number and up to another, or to the head."""
        while upto is None or after < upto:
            page = await self._store.records(book, after, upto, _PAGE)
            for stored in page:
                yield pb.StoredRecord.FromString(stored)
            if len(page) < _PAGE:
                return
            after += _PAGE

    async def read(self, book: str, after: int, upto: int) -> list[pb.Record]:
        return [pb.Record.FromString(s.body) async for s in self.records(book, after, upto)]
