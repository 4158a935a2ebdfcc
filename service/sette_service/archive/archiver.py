"""Moving records from Redis to the archive: copy, commit, and only then trim.

Each step can be repeated, by any worker, so a crash between two of them loses and doubles nothing.
"""

import asyncio
import contextlib
import enum
import functools
import secrets
import time
from collections.abc import Awaitable, Callable, Iterable
from typing import TypeAlias, TypeVar

import msgspec
import sqlalchemy as sql
import structlog

from sette_book.keys import KeyRing
from sette_book.refusal import Refusal
from sette_service.archive import checkpoints, people, retired, schema, segments
from sette_service.archive.database import Archive, upsert
from sette_service.runtime import ticks
from sette_service.store import keyspace, side_records, troubles
from sette_service.store.backlog import Backlog, Waiting
from sette_service.store.router import unavailable
from sette_service.store.side_records import Sorted
from sette_service.store.store import Store
from sette_service.store.troubles import Troubles

T = TypeVar("T")

# Only to spare workers the same work: the archive's own lock is what keeps two from clashing.
LEASE_MS = 3_000
MAX_INTERVAL_S = 1.2
CHECKPOINT_INTERVAL_S = 2.0
# An even flow of short passes delays play least. Only an archiver that is behind, as a record has
# waited twice as long as it should, takes longer ones and does not rest between them.
BOOKS_PER_TICK = 192
BOOKS_PER_PASS = 512
_BEHIND_AFTER_WAITS = 2
RECORDS_PER_SEGMENT = 256
SEGMENTS_PER_TRIM = 512
RETRIED_PER_PASS = 64
SIDE_RECORDS_PER_SHARD = 32

log = structlog.get_logger()


class Load(enum.StrEnum):
    LIGHT = "light"
    BUSY = "busy"
    BEHIND = "behind"


# Given the last step's load, it takes the next step in another process, or else gives None.
Elsewhere: TypeAlias = Callable[[Load], Awaitable[Load | None]]


class Archiver:
    def __init__(
        self, store: Store, archive: Archive, keys: KeyRing, reported: Troubles, after_s: float
    ) -> None:
        # Whether this is the worker that archives.
        self.has_turn = False
        self._store = store
        self._backlog = Backlog(store)
        self._archive = archive
        self._keys = keys
        self._reported = reported
        self._after_s = after_s
        self._name = secrets.token_hex(8)
        self._has_tables = False
        self._is_busy = self._is_behind = False
        self._checkpoint_due_s = 0.0

    async def run(self, elsewhere: Elsewhere | None = None) -> None:
        load = Load.LIGHT
        while True:
            last, load = load, Load.LIGHT
            with contextlib.suppress(Refusal):
                self.has_turn = await self._claim_turn()
                if self.has_turn:
                    load = (elsewhere and await elsewhere(last)) or await self.step()
            if load != Load.BEHIND:
                interval_s = ticks.TICK_S if load == Load.BUSY else MAX_INTERVAL_S
                await ticks.after(min(self._after_s, interval_s))

    async def step(self) -> Load:
        """One pass, and a checkpoint if one is due."""
        most = BOOKS_PER_PASS if self._is_behind else BOOKS_PER_TICK
        more = await self.archive_once(self._after_s, most)
        if time.monotonic() >= self._checkpoint_due_s:
            await checkpoints.advance(self._archive, self._keys)
            self._checkpoint_due_s = time.monotonic() + min(CHECKPOINT_INTERVAL_S, self._after_s)
        if more and self._is_behind:
            return Load.BEHIND
        return Load.BUSY if self._is_busy else Load.LIGHT

    async def flush(self) -> None:
        """Archive what waits, however young, in a bounded number of passes."""
        for _ in range(100):
            if not await self.archive_once(0):
                return

    async def archive_once(self, after_s: float, most: int | None = None) -> bool:
        """One pass. Says whether it left work that is already due."""
        share = -(-(most or BOOKS_PER_PASS) // self._store.shards)
        connections = self._connections()
        backlogs = await self._backlog.read(
            int(after_s * 1000), share, side_records=SIDE_RECORDS_PER_SHARD
        )
        if await self.is_outrun(backlogs):
            raise retired.older()
        await self._retry_set_aside(backlogs)
        shards = backlogs.values()
        books = [book for shard in shards for book in shard.due]
        self._is_busy = sum(shard.books for shard in shards) > BOOKS_PER_TICK // 2
        behind_ms = self._store.clock.now_ms() - _BEHIND_AFTER_WAITS * after_s * 1000
        self._is_behind = any(0 < shard.oldest_ms < behind_ms for shard in shards)
        if not (books or any(shard.side_records for shard in shards)):
            return False
        waiting = await self._readable(backlogs)
        chains = await self._store.untrimmed_of_each(books, RECORDS_PER_SEGMENT)
        await asyncio.gather(*(self._stop_if_damaged(b) for b, page in chains.items() if not page))
        checked = max(shard.checked for shard in shards)
        for book in await self._write(lambda db: self._copy(db, checked, chains, waiting)):
            await self._backlog.stop(book)
            log.error("book stopped: Redis and the archive differ", book=book)
        await self._trim(backlogs, connections)
        has_more_aside = any(len(shard.side_records) == SIDE_RECORDS_PER_SHARD for shard in shards)
        self._is_behind |= has_more_aside
        return (
            has_more_aside
            or any(len(shard.due) == share for shard in shards)
            or any(len(page) == RECORDS_PER_SEGMENT for page in chains.values())
        )

    async def check(self, shards: list[int]) -> None:
        """Stop every book of these shards of which Redis lacks what the archive has."""
        connections = self._connections()
        backlogs = await self._backlog.read(0, 0, shards)
        if len(backlogs) < len(shards):
            raise unavailable()
        await self._trim(backlogs, connections)

    async def is_outrun(self, backlogs: dict[int, Waiting]) -> bool:
        """Whether the archive is older than Redis. For as long as it is, the shards are halted."""
        if not self._has_tables:
            if not await self._archive.read(retired.has_every_table):
                await self._write(retired.make_tables)
            self._has_tables = True
        checked = max(shard.checked for shard in backlogs.values())
        counted = max(shard.retirements for shard in backlogs.values())
        older = await self._archive.read(lambda db: retired.is_older(db, checked, counted))
        # Unless all shards answered, the one that knows better may be missing.
        if older or len(backlogs) == self._store.shards:
            wrong = [n for n, shard in backlogs.items() if shard.outrun != older]
            await asyncio.gather(
                *(self._backlog.halt(n, keyspace.OUTRUN, halted=older) for n in wrong)
            )
            if wrong and older:
                log.error("the archive is older than Redis")
            return older
        return any(shard.outrun for shard in backlogs.values())

    async def _claim_turn(self) -> bool:
        try:
            return await self._backlog.claim(self._name, LEASE_MS)
        except Refusal:
            # The primary that holds the lease is down, and the others still fill up.
            return self._store.router.up

    async def _write(self, work: Callable[[sql.Connection], T]) -> T:
        try:
            result = await self._archive.write(work)
        except Refusal as refusal:
            self._reported.report(
                troubles.ARCHIVE_UNWRITABLE, self._archive.trouble or refusal.detail
            )
            raise
        self._reported.withdraw(troubles.ARCHIVE_UNWRITABLE)
        return result

    async def _stop_if_damaged(self, book: str) -> None:
        with contextlib.suppress(Refusal):
            if await self._store.starts_damaged(book):
                await self._backlog.stop(book)
                log.error("book stopped: a record is damaged", book=book)

    async def _retry_set_aside(self, backlogs: dict[int, Waiting]) -> None:
        """This worker may have a key or a release that the one before lacked."""
        for shard in (n for n, backlog in backlogs.items() if backlog.set_aside > 0):
            aside = await self._backlog.read_set_aside(shard, RETRIED_PER_PASS)
            unreadable = side_records.sort(self._keys, aside).unreadable
            await self._backlog.take_back(shard, set(aside) - set(unreadable))

    def _connections(self) -> list[object]:
        return [self._store.router.connection_to(shard) for shard in range(self._store.shards)]

    async def _readable(self, backlogs: dict[int, Waiting]) -> Sorted:
        """Set the other side records aside, and take them out of `backlogs`, which are dropped."""
        found = Sorted([], [], [])
        for shard, backlog in backlogs.items():
            refusals, persons, unreadable = side_records.sort(self._keys, backlog.side_records)
            found.refusals.extend(refusals)
            found.people.extend(persons)
            if unreadable:
                await self._backlog.set_aside(shard, unreadable)
                log.error("side records set aside", shard=shard, count=len(unreadable))
                backlog.side_records[:] = [s for s in backlog.side_records if s not in unreadable]
        return found

    def _copy(
        self, db: sql.Connection, checked: int, chains: dict[str, list[bytes]], waiting: Sorted
    ) -> list[str]:
        if segments.size(db) < checked:
            # Appending would fork the log of heads, and bury the gap.
            raise retired.older()
        refused = list(map(msgspec.structs.asdict, waiting.refusals))
        signers = [
            {"position": n, "public_key": public.key, "endorsement": public.endorsement}
            for n, public in enumerate(self._keys.public_keys)
        ]
        upsert(db, schema.keys, signers, replace=False)
        upsert(db, schema.refusals, refused, replace=False)
        people.save(db, waiting.people)
        return segments.append(db, chains)

    async def _trim(self, shards: dict[int, Waiting], connections: list[object]) -> None:
        """Trim by the archive's own account, which also finishes what a dead worker began."""
        position = min(shard.checked for shard in shards.values())
        while True:
            read = functools.partial(segments.since, position=position, most=SEGMENTS_PER_TRIM)
            page = await self._archive.read(read)
            done = [segment for segment in page if self._store.shard_of(segment.book) in shards]
            matched = await asyncio.gather(*(self._backlog.trim(*segment) for segment in done))
            differing = {s.book for s, same in zip(done, matched, strict=True) if not same}
            for book in differing:
                log.error("book stopped: Redis and the archive differ", book=book)
            await self._halt_primaries_of(differing)
            position += len(page)
            if len(page) < SEGMENTS_PER_TRIM:
                break
        # After a reconnection this may be another Redis, of which nothing has been checked.
        same = [n for n in shards if connections[n] == self._store.router.connection_to(n)]
        if same:
            archived = ((n, shards[n].side_records) for n in same if shards[n].side_records)
            discards = (self._backlog.discard(*each) for each in archived)
            await asyncio.gather(self._backlog.settle(same, position), *discards)

    async def _halt_primaries_of(self, books: Iterable[str]) -> None:
        """They have gone back in time, so any table there may hold a seed that was revealed."""
        store = self._store
        shards = set(map(store.shard_of, books))
        for primary in filter(None, set(map(store.router.primary_of, shards))):
            shards.update(store.shards_on(primary))
        await asyncio.gather(*(self._backlog.halt(shard, keyspace.REWOUND) for shard in shards))
