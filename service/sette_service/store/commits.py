"""Sending commits to Redis in batches, and reading what became of each."""

import asyncio
import functools
import zlib
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar

import msgspec
from msgspec.structs import astuple

from sette_book.refusal import Refusal
from sette_service.store import keyspace, library
from sette_service.store.clock import Clock
from sette_service.store.router import Router, unavailable

T = TypeVar("T")

_FUNCTION = f"{library.NAME}_commit"
_SHARD_KEYS = (
    keyspace.REQUESTS,
    keyspace.EXPIRIES,
    keyspace.WAKES,
    keyspace.BACKLOG,
    keyspace.TAGS,
    keyspace.RETIRED,
)
# Needed only by a book's first commit, and by the fields that most commits leave out.
_MORE_SHARD_KEYS = (
    keyspace.BOOKS,
    keyspace.LOBBY,
    keyspace.ROUNDS,
    keyspace.SIDE_RECORDS,
    keyspace.RETIRING,
)
_USUAL_KEYS = 2 + len(_SHARD_KEYS)
_CACHED_BOOKS = 16_384


class Commit(msgspec.Struct, gc=False):
    """The arguments of the commit function, in its order. A refusal has no record."""

    book: str
    expected_head: bytes
    stamp_ms: int
    # A shard that went back in time moves no money at all. One that has outrun the archive only
    # takes no risk, which is new money or a new bet. The log and players' books hold no money.
    exposure: Literal["", "money", "risk"] = ""
    request_id: bytes = b""
    # Empty if the request is only to be looked for, and not remembered.
    outcome: bytes = b""
    record: bytes = b""
    head: bytes = b""
    checksum: int = 0
    sequence: int = 0
    snapshot: bytes = b""
    wake_ms: int = 0
    tags: str = ""

    # Most commits set none of the rest, which is then not sent.
    permanent_id: bytes = b""
    # Whether to keep the outcome under `permanent_id`, or only to look there.
    is_permanent: int = 0
    not_before_ms: int = 0
    # After `Retired`: its count of retirements, and the book's head in the archive.
    looked_up: int = -1
    archived_head: bytes = b""
    # Whether it replaces the snapshot of a quarantined book.
    repairs: int = 0
    listing: Literal["", "list", "unlist"] = ""
    is_retirable: int = 0
    # An encoded `RoundRow`, if the record ends a round.
    round: bytes = b""
    round_ms: int = 0
    # For a seat's refused action: the seat, the table's draw, and the side record to keep.
    seat: int = 0
    draw: int = 0
    side_record: bytes = b""
    # An encoded `TableSummary`; empty if that is as it was.
    summary: bytes = b""


_USUAL_FIELDS = Commit.__struct_fields__.index("permanent_id")
_NOTHING_MORE = astuple(Commit("", b"", 0))[_USUAL_FIELDS:]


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


# Why a commit was not made. After a `Refusal`, that is unknown.
Setback: TypeAlias = Known | Stale | Retired | Halted | Skewed | Quarantined | Refusal
# A commit that was made gives the number of workers that are subscribed to its book.
Reply: TypeAlias = int | Setback


def checksum_of(record: bytes, head: bytes) -> int:
    """The head is the hash of the record's body alone, and says nothing of its signature."""
    return zlib.crc32(head, zlib.crc32(record))


class Commits:
    def __init__(self, router: Router, shards: int, clock: Clock) -> None:
        self._router = router
        self._shards = shards
        self._clock = clock
        self._shard_keys = [
            [key.encode() for key in keyspace.keys(shard, *_SHARD_KEYS, *_MORE_SHARD_KEYS)]
            for shard in range(shards)
        ]
        # Most commits are to a book that has just had one.
        self.channel = functools.lru_cache(_CACHED_BOOKS)(self._channel)
        self._keys_of = functools.lru_cache(_CACHED_BOOKS)(self._keys)

    def batches(self, items: list[T], commit_of: Callable[[T], Commit]) -> Iterable[list[T]]:
        """Those that can share a call, which on a cluster takes the keys of one slot only."""
        if not self._router.clustered:
            return [items] if items else []
        batches: dict[int | str, list[T]] = {}
        for item in items:
            commit = commit_of(item)
            shard = keyspace.shard_of(commit.book, self._shards)
            # A call that names a missing key stalls while its slot moves, so a new book goes alone.
            is_new = commit.expected_head in (b"", commit.archived_head)
            batches.setdefault(commit.book if is_new else shard, []).append(item)
        return batches.values()

    async def send(self, batch: Sequence[Commit]) -> list[Reply]:
        """Each commit is atomic, and stands or falls alone."""
        try:
            replies = await self._call(batch)
        except Refusal:
            return [unavailable() for _ in batch]
        return [reply if type(reply) is int else self._setback(reply) for reply in replies]

    def _call(self, batch: Sequence[Commit]) -> asyncio.Future[Any]:
        keys: list[bytes] = []
        args: list[Any] = []
        for commit in batch:
            fields, its_keys = astuple(commit), self._keys_of(commit.book)
            if commit.expected_head and fields[_USUAL_FIELDS:] == _NOTHING_MORE:
                fields, its_keys = fields[:_USUAL_FIELDS], its_keys[:_USUAL_KEYS]
            keys += its_keys
            args += (self.channel(commit.book), len(fields))
            args += fields
        return self._router.send("FCALL", _FUNCTION, len(keys), *keys, *args, guarded=True)

    def _setback(self, reply: Any) -> Setback:
        match reply:
            case [b"stale", snapshot]:
                return Stale(snapshot)
            case [b"known", snapshot, outcome, under]:
                return Known(snapshot, outcome, under == b"permanent")
            case [b"retired", snapshot, bytes(retirements)] if retirements.isdigit():
                return Retired(snapshot, int(retirements))
            case [b"halted", why]:
                return Halted(why.decode())
            case [b"skewed", now_ms]:
                self._clock.set(now_ms)
                return Skewed()
            case [b"quarantined"]:
                return Quarantined()
            case Exception():
                self._router.report(reply)
        return unavailable()

    def _channel(self, book: str) -> str:
        return keyspace.channel(keyspace.shard_of(book, self._shards), self._router.database, book)

    def _keys(self, book: str) -> tuple[bytes, ...]:
        shard = keyspace.shard_of(book, self._shards)
        own = keyspace.book_key(shard, book), keyspace.chain_key(shard, book)
        return (*map(str.encode, own), *self._shard_keys[shard])
