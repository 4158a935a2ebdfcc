"""Moving closed tables, empty wallets and permanent ids out of Redis: copy, commit, then drop.

Each step can be repeated, by any worker.
"""

import asyncio
import contextlib
import time
from dataclasses import dataclass

import sqlalchemy as sql

from sette_book.keys import BrokenSeal, KeyRing
from sette_book.refusal import Refusal
from sette_service.archive import retired
from sette_service.archive.archiver import Archiver
from sette_service.archive.database import Archive
from sette_service.runtime import ticks
from sette_service.store import indexes, keyspace, retirement, snapshots, troubles
from sette_service.store.backlog import Backlog
from sette_service.store.retirement import Inspected
from sette_service.store.store import Store
from sette_service.store.troubles import Troubles

BOOKS_PER_PASS = 256
BOOKS_PER_GENTLE_PASS = 64
GENTLE_FOR_S = 300.0
MAX_INTERVAL_S = 5.0
_REST_PER_WORK = 3


@dataclass(slots=True)
class _Plan:
    found: Inspected
    ids: dict[bytes, bytes]
    # Whether the book itself goes, if the archive has the same head.
    whole: bool = False
    # From when it counts as waiting again; None if nothing is left that could retire.
    again_ms: int | None = None


class Retirer:
    def __init__(
        self,
        store: Store,
        archive: Archive,
        archiver: Archiver,
        keys: KeyRing,
        reported: Troubles,
        after_s: float,
    ) -> None:
        self._store = store
        self._archive = archive
        self._archiver = archiver
        self._keys = keys
        self._reported = reported
        self._after_s = after_s

    async def run(self) -> None:
        compact_s = 0.0
        while True:
            await ticks.after(min(self._after_s, MAX_INTERVAL_S))
            with contextlib.suppress(Refusal):
                await self._retire_all_due()
                if self._archiver.has_turn and time.monotonic() >= compact_s:
                    compact_s = time.monotonic() + MAX_INTERVAL_S
                    await retirement.compact(self._store)

    async def _retire_all_due(self) -> None:
        """In small passes with rests between, which play hardly notices, unless it is too slow."""
        hurry_s = time.monotonic() + GENTLE_FOR_S
        while await self._may_run():
            is_gentle = (began_s := time.monotonic()) < hurry_s
            most = BOOKS_PER_GENTLE_PASS if is_gentle else BOOKS_PER_PASS
            if not await self.retire_once(self._after_s, most):
                return
            if is_gentle:
                await asyncio.sleep(_REST_PER_WORK * (time.monotonic() - began_s))

    async def retire_once(self, after_s: float, most: int = BOOKS_PER_PASS) -> bool:
        """One pass. Says whether it may have left work that is already due."""
        store, now_ms = self._store, self._store.clock.now_ms()
        before_ms, share = now_ms - int(after_s * 1000), -(-most // store.shards)
        due = await retirement.candidates(store, before_ms, share)
        if not any(due.values()):
            return False
        books = [book for some in due.values() for book in some]
        planned = await asyncio.gather(*(self._plan(book, before_ms, now_ms) for book in books))
        plans = [plan for plan in planned if plan]
        shards = (await Backlog(store).read(0, 0)).values()
        checked, counted = max(s.checked for s in shards), max(s.retirements for s in shards)
        number, positions = await self._archive.write(lambda db: _copy(db, plans, checked, counted))
        await asyncio.gather(
            *(
                retirement.retire(
                    store, plan.found, number, plan.ids, position=position, again_ms=plan.again_ms
                )
                for plan, position in zip(plans, positions, strict=True)
            )
        )
        return bool(plans) and (
            share in map(len, due.values()) or any(p.ids and p.found.has_more for p in plans)
        )

    async def _may_run(self) -> bool:
        """A worker that has been fenced out still answers reads, and knows of no retirement."""
        return self._archiver.has_turn and troubles.WORKER_FENCED not in await self._reported.read()

    async def _plan(self, book: str, before_ms: int, now_ms: int) -> _Plan | None:
        try:
            found = await retirement.inspect(self._store, book)
        except Refusal:
            return None
        later = _Plan(found, {}, again_ms=now_ms)
        if found.is_quarantined:
            return later
        try:
            snapshot = snapshots.read(self._keys, book, found.snapshot)
            # An id must not outlast the record that it names, as it would if Redis were lost.
            ids = {
                id_: sealed
                for id_, sealed in found.ids.items()
                if snapshots.unseal_outcome(self._keys, book, sealed).sequence <= found.archived
            }
        except BrokenSeal:
            await self._store.quarantine(book, "head", found.head, keyspace.DAMAGED)
            return later
        except Refusal:
            return later
        if found.has_more or len(ids) < len(found.ids):
            return _Plan(found, ids, again_ms=0 if ids and found.has_more else now_ms)
        if not indexes.is_retirable(snapshot):
            return _Plan(found, ids)
        if snapshot.time_ms > before_ms:
            return _Plan(found, ids, again_ms=snapshot.time_ms)
        return _Plan(found, ids, whole=snapshot.sequence == found.archived, again_ms=now_ms)


def _copy(
    db: sql.Connection, plans: list[_Plan], checked: int, counted: int
) -> tuple[int, list[int | None]]:
    """The number of this retirement, and the last segment of each book that can go."""
    if retired.is_older(db, checked, counted):
        raise retired.older()
    retired.keep_ids(db, ((p.found.book, *each) for p in plans for each in p.ids.items()))
    going = retired.last_positions(db, {p.found.book: p.found.head for p in plans if p.whole})
    return retired.count_one_more(db), [going.get(plan.found.book) for plan in plans]
