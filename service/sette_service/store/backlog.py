"""What waits in Redis for the archive, and trimming it once the archive has it."""

import asyncio
from collections.abc import Awaitable, Iterable
from typing import Any, NamedTuple

from sette_service.store import layout
from sette_service.store.store import Store


class Waiting(NamedTuple):
    """One shard's backlog."""

    # Books with a record that has waited long enough.
    due: list[str]
    notes: list[bytes]
    # The archive's runs below this position have all been trimmed, which is to say checked.
    checked: int
    books: int
    # Of the oldest record that waits; zero if none does.
    oldest_ms: int


class Backlog:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def survey(self, age_ms: int, most: int) -> list[Waiting]:
        """By shard."""
        shards = range(self._store.shards)
        return await asyncio.gather(*(self.survey_shard(n, age_ms, most) for n in shards))

    async def survey_shard(self, shard: int, age_ms: int, most: int) -> Waiting:
        keys = _keys(shard, layout.REQUESTS, layout.BACKLOG, layout.NOTES)
        due, *rest = await self._store.call("backlog", keys, age_ms, most)
        return Waiting([book.decode() for book in due], *rest)

    def trim(self, book: str, last: int, head: bytes, last_ms: int) -> Awaitable[int]:
        """Drop records up to one that the archive has. If Redis's differs, stop the book: 0."""
        shard = self._store.shard_of(book)
        keys = [layout.book_key(shard, book), layout.chain_key(shard, book)]
        keys += _keys(shard, layout.BACKLOG, layout.WAKES, layout.QUARANTINE)
        return self._store.call("trim", keys, book, last, head, last_ms)

    def stop(self, book: str) -> Awaitable[int]:
        """Stop a book whose records do not continue the archive's."""
        return self.trim(book, 2**53, b"", 0)

    def settle(self, shard: int, checked: int, notes: Iterable[bytes] = ()) -> Awaitable[Any]:
        """Note how far the archive has been checked, and drop what it now has of the rest."""
        keys = _keys(shard, layout.REQUESTS, layout.BACKLOG, layout.NOTES, layout.ROUNDS)
        return self._store.call("settle", keys, checked, *notes)

    async def claim(self, holder: str, lease_ms: int) -> bool:
        """Become, or stay, the worker that archives."""
        return bool(await self._store.call("claim", [layout.ARCHIVER], holder, lease_ms))

    def add_note(self, about: str, note: bytes) -> asyncio.Future[Any]:
        notes = layout.key(self._store.shard_of(about), layout.NOTES)
        return self._store.link.send("ZADD", notes, self._store.clock.now_ms(), note)

    async def notes(self, about: Iterable[str]) -> list[bytes]:
        """All that wait in the shards of these books or people."""
        return await self._members(layout.NOTES, set(map(self._store.shard_of, about)))

    async def rounds(self, book: str | None) -> list[bytes]:
        """Rounds that the archive may not have yet: of the book's shard, or of all."""
        shards = [self._store.shard_of(book)] if book else range(self._store.shards)
        return await self._members(layout.ROUNDS, shards)

    async def _members(self, name: str, shards: Iterable[int]) -> list[bytes]:
        send = self._store.link.send
        found = await asyncio.gather(
            *(send("ZRANGE", layout.key(shard, name), 0, "(inf", "BYSCORE") for shard in shards)
        )
        return [member for members in found for member in members]


def _keys(shard: int, *names: str) -> list[str]:
    return [layout.key(shard, name) for name in names]
