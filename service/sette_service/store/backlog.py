"""What waits in Redis for the archive, and trimming it once the archive has it."""

import asyncio
from collections.abc import Awaitable, Iterable
from typing import Any, NamedTuple

from sette_service.store import keyspace
from sette_service.store.store import Store


class Waiting(NamedTuple):
    """One shard's backlog."""

    # Books with a record that has waited long enough.
    due: list[str]
    side_records: list[bytes]
    # The archive's segments below this position have all been trimmed, which is to say checked.
    checked: int
    books: int
    # Of the oldest record that waits; zero if none does.
    oldest_ms: int


class Backlog:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def read(self, age_ms: int, most: int) -> list[Waiting]:
        """By shard."""
        shards = range(self._store.shards)
        return await asyncio.gather(*(self.read_shard(n, age_ms, most) for n in shards))

    async def read_shard(self, shard: int, age_ms: int, most: int) -> Waiting:
        keys = _keys(shard, keyspace.REQUESTS, keyspace.BACKLOG, keyspace.SIDE_RECORDS)
        due, *rest = await self._store.call("backlog", keys, age_ms, most)
        return Waiting([book.decode() for book in due], *rest)

    def trim(self, book: str, last: int, head: bytes, last_ms: int) -> Awaitable[int]:
        """Drop records up to one that the archive has. If Redis's differs, stop the book: 0."""
        shard = self._store.shard_of(book)
        keys = [keyspace.book_key(shard, book), keyspace.chain_key(shard, book)]
        keys += _keys(shard, keyspace.BACKLOG, keyspace.WAKES, keyspace.QUARANTINE)
        return self._store.call("trim", keys, book, last, head, last_ms)

    def stop(self, book: str) -> Awaitable[int]:
        """Stop a book whose records do not continue the archive's."""
        return self.trim(book, 2**53, b"", 0)

    def settle(self, shard: int, checked: int, archived: Iterable[bytes] = ()) -> Awaitable[Any]:
        """Store how far the archive has been checked, and drop the side records that it has."""
        keys = _keys(
            shard, keyspace.REQUESTS, keyspace.BACKLOG, keyspace.SIDE_RECORDS, keyspace.ROUNDS
        )
        return self._store.call("settle", keys, checked, *archived)

    async def claim(self, holder: str, lease_ms: int) -> bool:
        """Become, or stay, the worker that archives."""
        return bool(await self._store.call("claim", [keyspace.ARCHIVER], holder, lease_ms))

    def add_side_record(self, about: str, encoded: bytes) -> asyncio.Future[Any]:
        key = keyspace.key(self._store.shard_of(about), keyspace.SIDE_RECORDS)
        return self._store.router.send("ZADD", key, self._store.clock.now_ms(), encoded)

    def set_aside(self, shard: int, unreadable: Iterable[bytes]) -> Awaitable[Any]:
        """Keep side records, but with an infinite score, which no other read reaches."""
        return self._store.call("rescore", _keys(shard, keyspace.SIDE_RECORDS), "inf", *unreadable)

    async def retry_set_aside(self, shard: int) -> None:
        [key] = _keys(shard, keyspace.SIDE_RECORDS)
        members = await self._store.router.send("ZRANGE", key, "inf", "inf", "BYSCORE")
        for member in filter(None, members):
            await self._store.call("rescore", [key], 0, member)

    async def side_records(self, about: Iterable[str]) -> list[bytes]:
        """All that wait in the shards of these books or people."""
        return await self._members(keyspace.SIDE_RECORDS, set(map(self._store.shard_of, about)))

    async def rounds(self, book: str | None) -> list[bytes]:
        """Rounds that the archive may not have yet: of the book's shard, or of all."""
        shards = [self._store.shard_of(book)] if book else range(self._store.shards)
        return await self._members(keyspace.ROUNDS, shards)

    async def _members(self, name: str, shards: Iterable[int]) -> list[bytes]:
        send = self._store.router.send
        found = await asyncio.gather(
            *(send("ZRANGE", keyspace.key(shard, name), 0, "(inf", "BYSCORE") for shard in shards)
        )
        return [member for members in found for member in members]


def _keys(shard: int, *names: str) -> list[str]:
    return [keyspace.key(shard, name) for name in names]
