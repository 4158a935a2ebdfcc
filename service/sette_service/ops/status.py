"""The state of the whole deployment, gathered with a bounded amount of work."""

import asyncio

import msgspec
import sqlalchemy as sql

from sette import v1 as pb
from sette_book.refusal import Refusal
from sette_game import timeouts
from sette_service.archive import segments
from sette_service.jobs.timers import LEASE_MS
from sette_service.ops import monitor
from sette_service.services import Services
from sette_service.store import frozen_wallets, health

OVERDUE_MS = timeouts.OUTAGE_MS
OLD_TRANSFER_MS = 10_000
DEFAULT_MAX_LAG_MS = 60_000
MAX_LISTED = 100
MAX_BOOKS_READ = 4_096
_ARCHIVE_TIMEOUT_S = 2


async def gather(services: Services, max_lag_ms: int = DEFAULT_MAX_LAG_MS) -> pb.GetStatusResponse:
    """It never fails for want of Redis or of the archive, but says so."""
    status = pb.GetStatusResponse(now_ms=services.now_ms(), memory_full=services.store.memory_full)
    await asyncio.gather(_of_store(services, status), _of_archive(services, status))
    status.attention.extend(_problems(status, max_lag_ms))
    return status


async def _of_store(services: Services, status: pb.GetStatusResponse) -> None:
    store = services.store
    try:
        shards = await services.backlog.read(0, 0)
        stopped = await store.quarantined()
        status.frozen_wallet_count = await frozen_wallets.count(store)
        status.frozen_wallets.extend(await frozen_wallets.first(store, MAX_LISTED))
        status.memory_used_bytes = await _most_memory_bytes(services)
        await _of_due_books(services, status)
    except Refusal:
        status.store_down = True
        return
    oldest_ms = min((shard.oldest_ms for shard in shards if shard.oldest_ms), default=status.now_ms)
    status.archive_lag_ms = max(status.now_ms - oldest_ms, 0)
    status.unarchived_book_count = sum(shard.books for shard in shards)
    status.quarantined_count = len(stopped)
    for book, why in sorted(stopped.items())[:MAX_LISTED]:
        status.quarantined.add(book=book, detail=why)


async def _most_memory_bytes(services: Services) -> int:
    asked = map(health.memory_of, services.store.router.primaries.values())
    return max((memory.used_bytes for memory in await asyncio.gather(*asked)), default=0)


async def _of_due_books(services: Services, status: pb.GetStatusResponse) -> None:
    """Each lease puts a wake time off, so only its snapshot tells how long a book has been due."""
    store, share = services.store, -(-MAX_BOOKS_READ // services.store.shards)
    soon_ms = services.now_ms() + 2 * LEASE_MS
    shards = await asyncio.gather(*(store.due(n, soon_ms, share + 1) for n in range(store.shards)))
    status.sampled = any(len(due) > share for due in shards)
    loads = (services.books.load(book) for due in shards for book in due[:share])
    overdue, old = [], []
    for snapshot in await asyncio.gather(*loads):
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
        )

    try:
        status.MergeFrom(await asyncio.wait_for(services.archive.read(read), _ARCHIVE_TIMEOUT_S))
    except (Refusal, TimeoutError):
        status.archive_trouble = services.archive.trouble or "it does not answer"


def _problems(status: pb.GetStatusResponse, max_lag_ms: int) -> list[str]:
    troubles = {
        "Redis does not answer, or has lost its data": status.store_down,
        "the archive is down": status.archive_trouble,
        "the archive lags": status.archive_lag_ms > max_lag_ms,
        "Redis is over the memory mark": status.memory_full,
        "tables are overdue": status.overdue_table_count,
        "transfers are stuck": status.old_transfer_count,
        "books are quarantined": status.quarantined_count,
        "wallets are frozen": status.frozen_wallet_count,
        "archived records failed verification": status.alarm_count,
    }
    return [line for line, present in troubles.items() if present]
