"""What waits in Redis for the archive, and trimming it once the archive has it."""

import asyncio
import itertools
from collections.abc import Awaitable, Collection, Iterable
from typing import Any, NamedTuple

from sette_service.store import keyspace
from sette_service.store.router import unavailable
from sette_service.store.store import Store

_NEVER = 2**53
_DISCARDED_AT_ONCE = 512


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
    # As the fields in `keyspace`.
    retirements: int
    rewound: int
    outrun: int
    # How many side records no worker could read.
    set_aside: int


class Backlog:
    def __init__(self, store: Store) -> None:
        self.now_ms = store.clock.now_ms
        self._store = store

    async def read(
        self,
        age_ms: int,
        most: int,
        shards: Iterable[int] | None = None,
        *,
        side_records: int | None = None,
    ) -> dict[int, Waiting]:
        """By shard, of those that answer."""
        names = keyspace.REQUESTS, keyspace.BACKLOG, keyspace.SIDE_RECORDS
        found = await self._store.call_shards(
            "backlog", names, age_ms, most, side_records or most, shards=shards
        )
        return {
            shard: Waiting([book.decode(errors="replace") for book in due], *rest)
            for shard, (due, *rest) in found.items()
        }

    def trim(
        self, position: int, book: str, last: int, head: bytes, last_ms: int
    ) -> Awaitable[int]:
        """Drop the records of a segment. If Redis's last one differs, stop the book and give 0."""
        shard = self._store.shard_of(book)
        keys = [keyspace.book_key(shard, book), keyspace.chain_key(shard, book)]
        keys += keyspace.keys(
            shard, keyspace.BACKLOG, keyspace.WAKES, keyspace.QUARANTINE, keyspace.REQUESTS
        )
        return self._store.call("trim", keys, book, position, last, head, last_ms)

    def stop(self, book: str) -> Awaitable[int]:
        """Stop a book whose records do not continue the archive's."""
        return self.trim(_NEVER, book, _NEVER, b"", 0)

    def halt(self, shard: int, why: str, *, halted: bool = True) -> Awaitable[int]:
        """Halt a shard for `keyspace.REWOUND` or `keyspace.OUTRUN`."""
        key = keyspace.key(shard, keyspace.REQUESTS)
        return (
            self._store.write("HSET", key, why, 1)
            if halted
            else self._store.write("HDEL", key, why)
        )

    async def settle(self, shards: Collection[int], checked: int) -> None:
        """Store how far these shards have been checked against the archive."""
        names = keyspace.REQUESTS, keyspace.BACKLOG, keyspace.ROUNDS
        settled = await self._store.call_shards("settle", names, checked, shards=shards)
        if len(settled) < len(shards):
            raise unavailable()

    async def claim(self, holder: str, lease_ms: int) -> bool:
        """Become, or stay, the worker that archives."""
        return bool(await self._store.call("claim", [keyspace.ARCHIVER], holder, lease_ms))

    def drop_side_record(self, about: str, encoded: bytes) -> asyncio.Future[Any]:
        key = keyspace.key(self._store.shard_of(about), keyspace.SIDE_RECORDS)
        return self._store.write("ZREM", key, encoded)

    def add_side_record(self, about: str, encoded: bytes) -> asyncio.Future[Any]:
        key = keyspace.key(self._store.shard_of(about), keyspace.SIDE_RECORDS)
        return self._store.router.send("ZADD", key, self.now_ms(), encoded)

    async def set_aside(self, shard: int, unreadable: Iterable[bytes]) -> None:
        """Keep side records, but with an infinite score, which no other read reaches."""
        key = keyspace.key(shard, keyspace.SIDE_RECORDS)
        await asyncio.gather(*(self._store.write("ZADD", key, "XX", "inf", m) for m in unreadable))

    async def read_set_aside(self, shard: int, most: int) -> list[bytes]:
        key = keyspace.key(shard, keyspace.SIDE_RECORDS)
        query = ("inf", "inf", "BYSCORE", "LIMIT", 1, most)
        members: list[bytes] = await self._store.router.send("ZRANGE", key, *query)
        return members

    async def take_back(self, shard: int, readable: Iterable[bytes]) -> None:
        key = keyspace.key(shard, keyspace.SIDE_RECORDS)
        await asyncio.gather(*(self._store.write("ZADD", key, "XX", 0, m) for m in readable))

    async def discard(self, shard: int, side_records: Iterable[bytes]) -> None:
        key, left = keyspace.key(shard, keyspace.SIDE_RECORDS), iter(side_records)
        while some := list(itertools.islice(left, _DISCARDED_AT_ONCE)):
            await self._store.write("ZREM", key, *some)

    async def side_records(self, about: Iterable[str]) -> list[bytes]:
        """All that wait in the shards of these books or people."""
        return await self._members(keyspace.SIDE_RECORDS, set(map(self._store.shard_of, about)))

    async def every_side_record(self, about: str) -> list[bytes]:
        """Of one shard, with those that were set aside."""
        key = keyspace.key(self._store.shard_of(about), keyspace.SIDE_RECORDS)
        members: list[bytes] = await self._store.router.send("ZRANGE", key, 0, -1)
        return members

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
