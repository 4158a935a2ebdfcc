"""The state of the whole deployment, gathered with a bounded amount of work."""

import asyncio
import contextlib

import msgspec
import sqlalchemy as sql

from sette import v1 as pb
from sette_book import names
from sette_book.refusal import Refusal
from sette_engine.snapshot import Snapshot
from sette_game import timeouts
from sette_service.archive import segments
from sette_service.jobs.timers import LEASE_MS
from sette_service.ops import monitor, pending, problems, room, witnesses
from sette_service.services import Services
from sette_service.store import frozen_wallets, health, indexes, tagged, troubles
from sette_service.store.backlog import Waiting

OVERDUE_MS = timeouts.OUTAGE_MS
OLD_TRANSFER_MS = 10_000
DEFAULT_MAX_LAG_MS = 60_000
MAX_LISTED = 100
MAX_BOOKS_READ = 4_096
_ARCHIVE_TIMEOUT_S = 2


async def gather(services: Services, max_lag_ms: int = DEFAULT_MAX_LAG_MS) -> pb.GetStatusResponse:
    """It never fails for want of Redis or of the archive, but says so."""
    status = pb.GetStatusResponse(now_ms=services.now_ms(), memory_full=services.store.memory_full)
    _, _, reported = await asyncio.gather(
        _of_store(services, status), _of_archive(services, status), services.troubles.read()
    )
    if unwritable := not status.archive_trouble and await _try_writing(services):
        reported[troubles.ARCHIVE_UNWRITABLE] = [unwritable]
    if causes := await health.why_no_commits(services.store):
        reported[problems.REDIS_UNWRITABLE] = causes
    forecast_ms = await room.add_days_left(services, status)
    found = problems.find(
        status, reported, services.settings, max_lag_ms=max_lag_ms, forecast_ms=forecast_ms
    )
    status.problems.extend(found)
    status.attention.extend(problem.what for problem in found if not problem.warning)
    return status


async def _of_store(services: Services, status: pb.GetStatusResponse) -> None:
    store = services.store
    try:
        backlogs = await services.backlog.read(0, 0)
        await _of_due_books(services, status)
        await pending.add_to(services, status)
        stopped = await store.quarantined()
        status.frozen_wallet_count = await frozen_wallets.count(store)
        status.frozen_wallets.extend(await frozen_wallets.first(store, MAX_LISTED, whole=False))
        unfunded = await tagged.books(store, indexes.UNFUNDED, MAX_LISTED)
        status.unfunded_table_count = await tagged.count(store, indexes.UNFUNDED)
        paused = await tagged.books(store, indexes.PAUSED, MAX_LISTED)
        status.paused_table_count = await tagged.count(store, indexes.PAUSED)
    except Refusal:
        status.store_down, status.down_shard_count = True, store.shards
        return
    status.unfunded_tables.extend(map(names.table_id_of, unfunded))
    status.paused_tables.extend(map(names.table_id_of, paused))
    status.quarantined_count = len(stopped)
    for book, why in sorted(stopped.items())[:MAX_LISTED]:
        status.quarantined.add(book=book, detail=why)
    status.down_shard_count = store.shards - len(backlogs)
    status.store_down = status.down_shard_count > 0
    _of_backlogs(list(backlogs.values()), status)
    rooms = await room.of_primaries(services)
    status.redis_room.CopyFrom(room.tightest(rooms))
    status.memory_used_bytes = max((each.used_bytes for each in rooms), default=0)
    with contextlib.suppress(Refusal):
        status.empty_house_wallets.extend(await services.pools.currencies_short())
    with contextlib.suppress(Refusal):
        await services.facts.read_log()
    status.service_paused = services.facts.of_service().service_paused
    with contextlib.suppress(Refusal, TimeoutError):
        async with asyncio.timeout(_ARCHIVE_TIMEOUT_S):
            status.archive_older = await services.archiver.is_outrun(backlogs)


def _of_backlogs(shards: list[Waiting], status: pb.GetStatusResponse) -> None:
    oldest_ms = min((shard.oldest_ms for shard in shards if shard.oldest_ms), default=status.now_ms)
    status.archive_lag_ms = max(status.now_ms - oldest_ms, 0)
    status.unarchived_book_count = sum(shard.books for shard in shards)
    status.rewound_shard_count = sum(shard.rewound for shard in shards)
    status.archive_older = any(shard.outrun for shard in shards)
    status.set_aside_count = sum(shard.set_aside for shard in shards)


async def _of_due_books(services: Services, status: pb.GetStatusResponse) -> None:
    """Each lease puts a wake time off, so only its snapshot tells how long a book has been due."""
    store, share = services.store, -(-MAX_BOOKS_READ // services.store.shards)
    soon_ms = services.now_ms() + 2 * LEASE_MS
    shards = await store.due(soon_ms, share + 1)
    status.sampled = any(len(due) > share for due in shards)

    async def load(book: str) -> Snapshot:
        """A book that cannot be read is reported by the attempt."""
        with contextlib.suppress(Refusal):
            return await services.books.load(book)
        return Snapshot()

    overdue, old = [], []
    for snapshot in await asyncio.gather(*(load(book) for due in shards for book in due[:share])):
        if snapshot.state:
            unresolved = snapshot.state.accounts.unresolved()
            old += [t for t in unresolved if status.now_ms - t.sent_ms > OLD_TRANSFER_MS]
        if table := snapshot.table:
            # A paused table is always due to ask whether it still is.
            due_ms = timeouts.due_ms(msgspec.structs.replace(table, ask_ms=0))
            if due_ms and (late_ms := status.now_ms - due_ms) > OVERDUE_MS:
                overdue.append(pb.OverdueTable(table_id=table.table_id, late_ms=late_ms))
    status.overdue_table_count, status.old_transfer_count = len(overdue), len(old)
    status.overdue_tables.extend(sorted(overdue, key=lambda t: -t.late_ms)[:MAX_LISTED])
    status.old_transfers.extend(sorted(old, key=lambda t: t.sent_ms)[:MAX_LISTED])


async def _of_archive(services: Services, status: pb.GetStatusResponse) -> None:
    def read(db: sql.Connection) -> pb.GetStatusResponse:
        cursor = monitor.read_cursor(db)
        return pb.GetStatusResponse(
            alarms=monitor.alarms(db, MAX_LISTED),
            alarm_count=monitor.alarm_count(db),
            unverified_run_count=max(segments.size(db) - cursor.position, 0),
            verified_ms=cursor.verified_ms,
            witnesses=witnesses.read(services, db),
        )

    try:
        async with asyncio.timeout(_ARCHIVE_TIMEOUT_S):
            status.MergeFrom(await services.archive.read(read))
            status.archive_room.CopyFrom(await room.of_archive(services))
    except (Refusal, TimeoutError):
        status.archive_trouble = services.archive.trouble or "it does not answer"


async def _try_writing(services: Services) -> str:
    """Why a write fails, even if no record waits. One that is only slow shows as lag."""
    try:
        async with asyncio.timeout(_ARCHIVE_TIMEOUT_S):
            await services.archive.write(lambda _: None)
    except Refusal as refusal:
        return services.archive.trouble or refusal.detail
    except TimeoutError:
        pass
    return ""
