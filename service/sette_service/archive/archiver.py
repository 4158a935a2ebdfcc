"""Moving records from Redis to the archive: copy, commit, and only then trim.

Each step can be repeated, by any worker, so a crash between two of them loses and doubles nothing.
"""

import asyncio
import contextlib
import secrets
import time
from collections.abc import Iterable

import sqlalchemy as sql
import structlog

from sette_book import names
from sette_book.keys import KeyRing
from sette_book.refusal import Refusal
from sette_service import checkpoints, directory, notes
from sette_service.archive import runs, schema
from sette_service.archive.database import Archive, upsert
from sette_service.settings import CannotStart
from sette_service.store.backlog import Backlog, Waiting
from sette_service.store.link import unavailable
from sette_service.store.store import Store

# Only to spare workers the same work: the archive's own lock is what keeps two from clashing.
LEASE_MS = 3_000
MAX_INTERVAL_S = 1.0
CHECKPOINT_INTERVAL_S = 2.0
# Small enough that one pass never holds up play for long.
BOOKS_PER_PASS = 512
RECORDS_PER_RUN = 256
RUNS_PER_TRIM = 512

log = structlog.get_logger()


class Archiver:
    def __init__(
        self, store: Store, backlog: Backlog, archive: Archive, keys: KeyRing, after_s: float
    ) -> None:
        self._store = store
        self._backlog = backlog
        self._archive = archive
        self._keys = keys
        self._after_s = after_s
        self._name = secrets.token_hex(8)

    async def run(self) -> None:
        checkpoint_due = 0.0
        while True:
            with contextlib.suppress(Refusal):
                if await self._has_turn():
                    more = await self.archive_once(self._after_s)
                    if time.monotonic() >= checkpoint_due:
                        await checkpoints.advance(self._archive, self._keys)
                        checkpoint_due = time.monotonic() + min(
                            CHECKPOINT_INTERVAL_S, self._after_s
                        )
                    if more:
                        continue
            await asyncio.sleep(min(self._after_s, MAX_INTERVAL_S))

    async def flush(self) -> None:
        """Archive what waits, however young, in a bounded number of passes."""
        for _ in range(100):
            if not await self.archive_once(0):
                return

    async def archive_once(self, after_s: float) -> bool:
        """One pass. Says whether it left work that is already due."""
        share = -(-BOOKS_PER_PASS // self._store.shards)
        connections = self._connections()
        surveyed = await self._survey(range(self._store.shards), int(after_s * 1000), share)
        if not (shards := surveyed.values()):
            raise unavailable()
        books = [book for shard in shards for book in shard.due]
        waiting = [note for shard in shards for note in shard.notes]
        if not (books or waiting):
            return False
        pages = await asyncio.gather(*(self._store.untrimmed(b, RECORDS_PER_RUN) for b in books))
        chains = dict(zip(books, pages, strict=True))
        checked = max(shard.checked for shard in shards)
        for book in await self._archive.write(lambda db: self._copy(db, checked, chains, waiting)):
            await self._backlog.stop(book)
            log.error("book stopped: Redis and the archive differ", book=book)
        await self._trim(surveyed, connections)
        return any(share in (len(shard.due), len(shard.notes)) for shard in shards) or any(
            len(page) == RECORDS_PER_RUN for page in pages
        )

    async def check(self, shards: list[int]) -> None:
        """Stop every book of these shards of which Redis lacks what the archive has."""
        connections = self._connections()
        surveyed = await self._survey(shards, 0, 0)
        if len(surveyed) < len(shards):
            raise unavailable()
        await self._trim(surveyed, connections)

    async def _has_turn(self) -> bool:
        try:
            return await self._backlog.claim(self._name, LEASE_MS)
        except Refusal:
            # The primary that holds the lease is down, and the others still fill up.
            return self._store.link.up

    def _connections(self) -> list[object]:
        return [self._store.link.connection_to(shard) for shard in range(self._store.shards)]

    async def _survey(self, shards: Iterable[int], age_ms: int, most: int) -> dict[int, Waiting]:
        """Of those that answer."""
        found = {}

        async def one(shard: int) -> None:
            with contextlib.suppress(Refusal):
                found[shard] = await self._backlog.survey_shard(shard, age_ms, most)

        await asyncio.gather(*map(one, shards))
        return found

    def _copy(
        self, db: sql.Connection, checked: int, chains: dict[str, list[bytes]], waiting: list[bytes]
    ) -> list[str]:
        if (size := runs.size(db)) < checked:
            # Appending would fork the log of heads, and bury the gap.
            raise CannotStart(f"the archive is older than Redis: it has {size} of {checked} runs")
        decoded = [notes.decode(note) for note in waiting]
        refused = [
            {"book": note.book, "round": note.round, "sealed": note.sealed}
            for note in decoded
            if isinstance(note, notes.RefusalNote)
        ]
        signers = [
            {"position": n, "public_key": public.key, "endorsement": public.endorsement}
            for n, public in enumerate(self._keys.public_keys)
        ]
        upsert(db, schema.keys, signers, replace=False)
        upsert(db, schema.refusals, refused, replace=False)
        directory.save(db, [n for n in decoded if isinstance(n, notes.PersonNote)], self._keys)
        return runs.append(db, chains)

    async def _trim(self, shards: dict[int, Waiting], connections: list[object]) -> None:
        """Trim by the archive's own account, which also finishes what a dead worker began."""
        position = min(shard.checked for shard in shards.values())
        while True:
            page = await self._archive.read(lambda db: runs.since(db, position, RUNS_PER_TRIM))  # noqa: B023
            done = [run for run in page if self._store.shard_of(run.book) in shards]
            matched = await asyncio.gather(*(self._backlog.trim(*run[1:]) for run in done))
            for book in {run.book for run, same in zip(done, matched, strict=True) if not same}:
                log.error("book stopped: Redis and the archive differ", book=book)
            if not all(matched):
                # Redis has gone back in time, so any table's seed may be one that was revealed.
                # While the log is stopped, nobody can start or bet.
                await self._backlog.stop(names.LOG)
            position += len(page)
            if len(page) < RUNS_PER_TRIM:
                break
        # After a reconnection this may be another Redis, of which nothing has been checked.
        same = [n for n in shards if connections[n] == self._store.link.connection_to(n)]
        await asyncio.gather(*(self._backlog.settle(n, position, shards[n].notes) for n in same))
