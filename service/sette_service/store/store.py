"""What the service asks of Redis. All that it gets back has passed the durability gate."""

import asyncio
import contextlib
import functools
import itertools
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

from sette import v1 as pb
from sette_book.refusal import Refusal
from sette_service.store import keyspace, library
from sette_service.store.clock import Clock
from sette_service.store.commits import Commits, checksum_of
from sette_service.store.indexes import PARKED_MS
from sette_service.store.pipeline import Primary
from sette_service.store.router import Router, unavailable

T = TypeVar("T")

# With 64 shards, about one page of 50 in a hundred then needs a second read.
_OVER_A_SHARE = 5


class StoredBook(NamedTuple):
    snapshot: bytes | None
    head: bytes
    # Why it is quarantined; empty if it is not.
    stopped: str

    @property
    def has_diverged(self) -> bool:
        return self.stopped == keyspace.DIVERGED


def _sound(entries: list[Any]) -> list[bytes]:
    records = []
    for _, (_, record, _, head, *checked) in entries:
        # Format 1 wrote no checksum.
        if checked and checked[1] != b"%d" % checksum_of(record, head):
            break
        records.append(record)
    return records


def _text(name: bytes) -> str:
    """A damaged name must not hide those beside it."""
    return name.decode(errors="replace")


_keys_of = functools.cache(keyspace.keys)


def parse_info(reply: bytes) -> dict[str, str]:
    return dict(line.split(":", 1) for line in reply.decode().splitlines() if ":" in line)


class Store:
    def __init__(self, router: Router, shards: int) -> None:
        self.router = router
        self.shards = shards
        self.clock = Clock()
        # Whether Redis is over the memory mark, so that no new round may start.
        self.memory_full = False
        self.commits = Commits(router, shards, self.clock)
        self.channel = self.commits.channel

    def shard_of(self, book: str) -> int:
        return keyspace.shard_of(book, self.shards)

    def shards_on(self, primary: Primary) -> list[int]:
        return [shard for shard in range(self.shards) if self.router.primary_of(shard) is primary]

    async def on_each_primary(self, work: Callable[[list[int]], Awaitable[None]]) -> None:
        """`work` is given each one's shards, so that one which hangs or fails delays no other."""
        by_primary: dict[Primary | None, list[int]] = {}
        for shard in range(self.shards):
            primary = self.router.primary_of(shard) if self.router.clustered else None
            by_primary.setdefault(primary, []).append(shard)

        async def one(shards: list[int]) -> None:
            with contextlib.suppress(Refusal):
                await work(shards)

        await asyncio.gather(*map(one, by_primary.values()))

    async def each_shard(
        self, read: Callable[[int], Awaitable[T]], shards: Iterable[int] | None = None
    ) -> dict[int, T]:
        """By shard, of those that answer. It fails only if none does."""
        found: dict[int, T] = {}

        async def one(shard: int) -> None:
            with contextlib.suppress(Refusal):
                found[shard] = await read(shard)

        await asyncio.gather(*map(one, range(self.shards) if shards is None else shards))
        if not found:
            raise unavailable()
        return found

    async def call_shards(
        self,
        function: str,
        names: Sequence[str],
        *args: str | bytes | int,
        shards: Iterable[int] | None = None,
    ) -> dict[int, Any]:
        """As `each_shard`, for a function of a shard's own keys. Off a cluster it is one call."""
        wanted = range(self.shards) if shards is None else shards
        keys = {shard: _keys_of(shard, *names) for shard in wanted}
        if found := await self._call_each(function, keys, *args):
            return found
        raise unavailable()

    async def _call_each(
        self, function: str, keys: dict[T, list[str]], *args: str | bytes | int
    ) -> dict[T, Any]:
        groups = [[each] for each in keys] if self.router.clustered or not keys else [list(keys)]
        calls = [
            self.call(function, [key for each in group for key in keys[each]], len(group), *args)
            for group in groups
        ]
        found = {}
        for group, call in zip(groups, calls, strict=True):
            with contextlib.suppress(Refusal):
                for each, reply in zip(group, await call, strict=True):
                    if isinstance(reply, Exception):
                        self.router.report(reply)
                    else:
                        found[each] = reply
        return found

    def read_shards(
        self, command: str, name: str, *args: str | int, shards: Iterable[int] | None = None
    ) -> Awaitable[dict[int, Any]]:
        return self.call_shards("read", [name], command, *args, shards=shards)

    async def quarantine(self, book: str, field: str | bytes, value: bytes, why: str) -> bool:
        """Stop the book if this field of it, such as `head`, still has this value."""
        keys = self._quarantine_keys(book)
        return bool(await self.call("quarantine", keys, book, field, value, why))

    async def release(self, book: str, *, repaired: bool = False) -> bool:
        """Lift a quarantine, unless there is none or the book needs a recovery."""
        return bool(await self.call("release", self._quarantine_keys(book), book, int(repaired)))

    async def is_quarantined(self, book: str) -> bool:
        return await self._field(book, "quarantined") is not None

    async def quarantined(self) -> dict[str, str]:
        """Why each stopped book was stopped."""
        shards = await self.each_shard(
            lambda n: self.router.send("HGETALL", keyspace.key(n, keyspace.QUARANTINE))
        )
        texts = [_text(text) for shard in shards.values() for text in shard]
        return dict(zip(texts[::2], texts[1::2], strict=True))

    async def lease(
        self, lease_ms: int, most: int, *, parked: bool, shards: Iterable[int] | None = None
    ) -> dict[int, list[str]]:
        """Each shard's books whose wake time has come, which are this worker's for `lease_ms`.

        It also forgets the request ids that have expired.
        """
        names = keyspace.WAKES, keyspace.REQUESTS, keyspace.EXPIRIES
        origins = (0, PARKED_MS) if parked else (0,)
        found = await self.call_shards("lease", names, lease_ms, most, *origins, shards=shards)
        return {shard: list(map(_text, due)) for shard, due in found.items() if due}

    def put_off(self, book: str, wake_ms: int) -> Awaitable[Any]:
        """Until its next commit, wake the book no earlier than this."""
        wakes = keyspace.key(self.shard_of(book), keyspace.WAKES)
        return self.write("ZADD", wakes, "XX", "GT", wake_ms, book)

    async def due(self, by_ms: int, most: int) -> list[list[str]]:
        """As `lease`, but only to look."""
        query = (0, by_ms, "BYSCORE", "LIMIT", 0, most)
        found = await self.read_shards("ZRANGE", keyspace.WAKES, *query)
        return [list(map(_text, due)) for due in found.values()]

    async def snapshot(self, book: str) -> bytes | None:
        snapshot: bytes | None = await self._field(book, "snapshot")
        return snapshot

    async def book(self, book: str) -> StoredBook:
        key = keyspace.book_key(self.shard_of(book), book)
        snapshot, head, why = await self.router.send(
            "HMGET", key, "snapshot", "head", "quarantined"
        )
        return StoredBook(snapshot, head or b"", _text(why or b""))

    async def head(self, book: str) -> bytes:
        return await self._field(book, "head") or b""

    def fields(self, books: Iterable[str], *names: str) -> Awaitable[dict[str, list[bytes | None]]]:
        """Of those books that can be read."""
        keys = {book: [keyspace.book_key(self.shard_of(book), book)] for book in books}
        return self._call_each("read", keys, "HMGET", *names)

    async def sequence(self, book: str) -> int:
        """Zero if the book has retired, as if it had never been."""
        return int(await self._field(book, "sequence") or 0)

    async def permanent(self, book: str, permanent_id: bytes) -> bytes | None:
        """The sealed outcome under a permanent id."""
        outcome: bytes | None = await self._field(book, b"id:" + permanent_id)
        return outcome

    async def records(
        self, book: str, after: int, upto: int | None, most: int
    ) -> tuple[list[bytes], int | None]:
        """Encoded `StoredRecord`s, and the last that has been trimmed, which is read afterwards.

        That is None if Redis does not hold the book.
        """
        entries = self._range(book, after + 1, "+" if upto is None else upto, most)
        if self.router.clustered:
            await entries  # A redirect could put the two out of order.
        trimmed = await self.trimmed(book)
        if len(sound := _sound(await entries)) < len(await entries):
            raise Refusal(pb.REASON_BOOK_QUARANTINED, f"a record of {book} is damaged")
        return sound, trimmed

    async def trimmed(self, book: str) -> int | None:
        key = keyspace.book_key(self.shard_of(book), book)
        trimmed, head = await self.router.send("HMGET", key, "trimmed", "head")
        return int(trimmed or 0) if head else None

    async def is_listed(self, book: str) -> bool:
        """Whether it has been in Redis since it last retired."""
        key = keyspace.key(self.shard_of(book), keyspace.BOOKS)
        return await self.router.send("ZSCORE", key, book) is not None

    async def untrimmed(self, book: str, most: int) -> list[bytes]:
        """Up to the first that is damaged."""
        return _sound(await self._range(book, "-", "+", most))

    async def untrimmed_of_each(self, books: Iterable[str], most: int) -> dict[str, list[bytes]]:
        """A book that cannot be read is left out, and holds up no other."""
        found = {}
        for book, entries in [(book, self._range(book, "-", "+", most)) for book in books]:
            with contextlib.suppress(Refusal):
                found[book] = _sound(await entries)
        return found

    async def starts_damaged(self, book: str) -> bool:
        first = await self._range(book, "-", "+", 1)
        return len(_sound(first)) < len(first)

    async def books(
        self, index: str, after: str, most: int, *, whole: bool = True, before: str = ""
    ) -> list[str]:
        """The next names in an index such as `keyspace.LOBBY`, in order across the shards.

        Unless it must be `whole`, shards that do not answer are left out.
        """
        high = f"({before}" if before else "+"
        return await self.first_members(index, f"({after}", high, most, whole=whole)

    async def first_members(
        self, index: str, low: str, high: str, most: int, *, whole: bool
    ) -> list[str]:
        """Between two of Redis's lexical bounds. A shard is first asked for little over its share,
        or the cost of a page would grow with the index."""
        read = functools.partial(self.read_shards, "ZRANGE", index, low, high, "BYLEX", "LIMIT", 0)
        share = min(2 * most // self.shards + _OVER_A_SHARE, most)
        shards = await read(share)
        cut_short = {n for n, members in shards.items() if len(members) == share < most}
        while True:
            if whole and len(shards) < self.shards:
                raise unavailable()
            first = sorted(itertools.chain(*shards.values()))[:most]
            again = {n for n in cut_short if len(first) < most or shards[n][-1] < first[-1]}
            if not again:
                return list(map(_text, first))
            cut_short -= again
            shards = {n: shards[n] for n in shards.keys() - again} | await read(most, shards=again)

    def tag(self, book: str, head: bytes, tags: str, summary: bytes = b"") -> Awaitable[int]:
        shard = self.shard_of(book)
        keys = [keyspace.book_key(shard, book), keyspace.key(shard, keyspace.TAGS)]
        return self.call("tag", keys, book, head, tags, summary)

    def get(self, key: str) -> Awaitable[bytes | None]:
        return self.router.send("GET", key)

    def put(self, key: str, value: bytes) -> Awaitable[Any]:
        return self.write("SET", key, value)

    def write(self, command: str, key: str, *args: str | bytes | int) -> asyncio.Future[Any]:
        """It works even when Redis is full, so is for a few small keys."""
        return self.call("write", [key], command, *args)

    def publish(self, book: str, message: bytes) -> None:
        """Without waiting: readers make up for a message that is lost."""
        self.router.send("SPUBLISH", self.channel(book), message)

    async def read_clock(self) -> None:
        seconds, microseconds = await self.router.send("TIME")
        self.clock.observe(int(seconds) * 1000 + int(microseconds) // 1000)

    def _quarantine_keys(self, book: str) -> list[str]:
        shard = self.shard_of(book)
        others = (keyspace.key(shard, name) for name in (keyspace.WAKES, keyspace.QUARANTINE))
        return [keyspace.book_key(shard, book), *others]

    def _range(self, book: str, first: int | str, last: int | str, most: int) -> Awaitable[Any]:
        chain = keyspace.chain_key(self.shard_of(book), book)
        return self.router.send("XRANGE", chain, first, last, "COUNT", most)

    def _field(self, book: str, field: str | bytes) -> Awaitable[Any]:
        return self.router.send("HGET", keyspace.book_key(self.shard_of(book), book), field)

    def call(self, function: str, keys: list[str], *args: str | bytes | int) -> asyncio.Future[Any]:
        return self.router.send("FCALL", f"{library.NAME}_{function}", len(keys), *keys, *args)
