"""What the service asks of Redis. All that it gets back has passed the durability gate."""

import asyncio
import contextlib
import functools
import heapq
import itertools
import zlib
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, Literal, NamedTuple, TypeVar

from sette import v1 as pb
from sette_book.refusal import Refusal
from sette_service.store import keyspace, library
from sette_service.store.clock import Clock
from sette_service.store.indexes import PARKED_MS
from sette_service.store.pipeline import Primary
from sette_service.store.router import Router, unavailable

_COMMIT = f"{library.NAME}_commit"
_COMMIT_KEYS = (
    keyspace.REQUESTS,
    keyspace.EXPIRIES,
    keyspace.WAKES,
    keyspace.BOOKS,
    keyspace.LOBBY,
    keyspace.BACKLOG,
    keyspace.ROUNDS,
    keyspace.SIDE_RECORDS,
    keyspace.TAGS,
    keyspace.RETIRING,
    keyspace.RETIRED,
)

_CACHED_BOOKS = 16_384

T = TypeVar("T")


class Commit(NamedTuple):
    """The arguments of the commit function, in its order. A refusal has no record."""

    expected_head: bytes
    stamp_ms: int
    not_before_ms: int
    request_id: bytes
    permanent_id: bytes
    # Whether to keep the outcome under `permanent_id`, or only to look there.
    is_permanent: int
    # Empty if the request is only to be looked for, and not remembered.
    outcome: bytes
    # A shard that went back in time moves no money at all. One that has outrun the archive only
    # takes no risk, which is new money or a new bet.
    exposure: Literal["", "money", "risk"] = ""
    # After `Retired`: its count of retirements, and the book's head in the archive.
    looked_up: int = -1
    archived_head: bytes = b""
    # Whether it replaces the snapshot of a quarantined book.
    repairs: int = 0
    record: bytes = b""
    head: bytes = b""
    checksum: int = 0
    sequence: int = 0
    snapshot: bytes = b""
    wake_ms: int = 0
    listing: Literal["", "list", "unlist"] = ""
    tags: str = ""
    is_retirable: int = 0
    # An encoded `RoundRow`, if the record ends a round.
    round: bytes = b""
    round_ms: int = 0
    # For a seat's refused action: the seat, the table's draw, and the side record to keep.
    seat: int = 0
    draw: int = 0
    side_record: bytes = b""


class Done(NamedTuple):
    # How many workers are subscribed to the book.
    listeners: int


class Known(NamedTuple):
    """The request was decided before."""

    snapshot: bytes | None
    outcome: bytes
    by_permanent_id: bool


class Stale(NamedTuple):
    """The book has moved on."""

    snapshot: bytes | None


class Retired(NamedTuple):
    """The book or the permanent id may be in the archive, which must be asked."""

    snapshot: bytes | None
    retirements: int


class Halted(NamedTuple):
    """The shard takes no command of this exposure."""

    # `keyspace.REWOUND` or `keyspace.OUTRUN`.
    why: str


class Skewed(NamedTuple):
    """The time stamp was off. The clock has been set right."""


class Quarantined(NamedTuple):
    """The book takes no command."""


class StoredBook(NamedTuple):
    snapshot: bytes | None
    head: bytes
    # Why it is quarantined; empty if it is not.
    stopped: str

    @property
    def has_diverged(self) -> bool:
        return self.stopped == keyspace.DIVERGED


def checksum_of(record: bytes, head: bytes) -> int:
    """The head is the hash of the record's body alone, and says nothing of its signature."""
    return zlib.crc32(head, zlib.crc32(record))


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


def parse_info(reply: bytes) -> dict[str, str]:
    return dict(line.split(":", 1) for line in reply.decode().splitlines() if ":" in line)


class Store:
    def __init__(self, router: Router, shards: int) -> None:
        self.router = router
        self.shards = shards
        self.clock = Clock()
        # Whether Redis is over the memory mark, so that no new round may start.
        self.memory_full = False
        self._commit_keys = [
            [keyspace.key(shard, name) for name in _COMMIT_KEYS] for shard in range(shards)
        ]
        # Each commit needs them, and most are to a book that has just had one.
        self.channel = functools.lru_cache(_CACHED_BOOKS)(self._channel)
        self._call_on = functools.lru_cache(_CACHED_BOOKS)(self._commit_call)

    def shard_of(self, book: str) -> int:
        return keyspace.shard_of(book, self.shards)

    def shards_on(self, primary: Primary) -> list[int]:
        return [shard for shard in range(self.shards) if self.router.primary_of(shard) is primary]

    def _channel(self, book: str) -> str:
        return keyspace.channel(self.shard_of(book), self.router.database, book)

    def _commit_call(self, book: str) -> tuple[str | int, ...]:
        shard = self.shard_of(book)
        keys = (
            keyspace.book_key(shard, book),
            keyspace.chain_key(shard, book),
            *self._commit_keys[shard],
        )
        return "FCALL", _COMMIT, len(keys), *keys, book, self.channel(book)

    async def commit(
        self, book: str, commit: Commit
    ) -> Done | Known | Stale | Retired | Halted | Skewed | Quarantined:
        match await self.router.send(*self._call_on(book), *commit, guarded=True):
            case [b"done", listeners]:
                return Done(listeners)
            case [b"stale", snapshot]:
                return Stale(snapshot)
            case [b"known", snapshot, outcome, under]:
                return Known(snapshot, outcome, under == b"permanent")
            case [b"retired", snapshot, retirements]:
                return Retired(snapshot, int(retirements))
            case [b"halted", why]:
                return Halted(why.decode())
            case [b"skewed", now_ms]:
                self.clock.set(now_ms)
                return Skewed()
            case [b"quarantined"]:
                return Quarantined()
        raise unavailable()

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

    async def lease(self, shard: int, lease_ms: int, most: int, *, parked: bool) -> list[str]:
        """Books whose wake time has come. Each is this worker's to attend to for `lease_ms`.

        It also forgets the request ids that have expired.
        """
        keys = keyspace.keys(shard, keyspace.WAKES, keyspace.REQUESTS, keyspace.EXPIRIES)
        origins = (0, PARKED_MS) if parked else (0,)
        return list(map(_text, await self.call("lease", keys, lease_ms, most, *origins)))

    async def due(self, shard: int, by_ms: int, most: int) -> list[str]:
        """As `lease`, but only to look."""
        key = keyspace.key(shard, keyspace.WAKES)
        due = await self.router.send("ZRANGE", key, 0, by_ms, "BYSCORE", "LIMIT", 0, most)
        return list(map(_text, due))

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

    async def starts_damaged(self, book: str) -> bool:
        first = await self._range(book, "-", "+", 1)
        return len(_sound(first)) < len(first)

    async def books(self, index: str, after: str, most: int, *, whole: bool = True) -> list[str]:
        """The next names in an index such as `keyspace.LOBBY`, in order across the shards.

        Unless it must be `whole`, shards that do not answer are left out.
        """
        query = (f"({after}", "+", "BYLEX", "LIMIT", 0, most)
        shards = await self.each_shard(
            lambda n: self.router.send("ZRANGE", keyspace.key(n, index), *query)
        )
        if whole and len(shards) < self.shards:
            raise unavailable()
        return list(map(_text, itertools.islice(heapq.merge(*shards.values()), most)))

    async def tagged(self, tag: str, most: int) -> tuple[list[str], int]:
        """The first tables that have a tag, and how many do, in the shards that answer."""
        span = (f"[{tag} ", f"({tag}!")

        async def read(shard: int) -> tuple[list[bytes], int]:
            key, send = keyspace.key(shard, keyspace.TAGS), self.router.send
            found = await send("ZRANGE", key, *span, "BYLEX", "LIMIT", 0, most)
            return found, await send("ZLEXCOUNT", key, *span) if len(found) == most else len(found)

        shards = (await self.each_shard(read)).values()
        first = itertools.islice(heapq.merge(*(found for found, _ in shards)), most)
        return [_text(each).partition(" ")[2] for each in first], sum(n for _, n in shards)

    def tag(self, book: str, head: bytes, tags: str) -> Awaitable[int]:
        shard = self.shard_of(book)
        keys = [keyspace.book_key(shard, book), keyspace.key(shard, keyspace.TAGS)]
        return self.call("tag", keys, book, head, tags)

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
