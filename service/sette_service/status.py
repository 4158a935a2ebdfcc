"""What needs an operator's attention, gathered with a bounded amount of work."""

import asyncio

import msgspec
import sqlalchemy as sql

from sette import v1 as pb
from sette_book.refusal import Refusal
from sette_game import timeouts
from sette_service import frozen, monitor
from sette_service.archive import runs
from sette_service.core import Core
from sette_service.store import layout
from sette_service.store.store import parse_info
from sette_service.timers import LEASE_MS

OVERDUE_MS = timeouts.OUTAGE_MS
OLD_TRANSFER_MS = 10_000
DEFAULT_MAX_LAG_MS = 60_000
MAX_LISTED = 100
MAX_BOOKS_READ = 4_096
_ARCHIVE_TIMEOUT_S = 2


async def gather(core: Core, max_lag_ms: int = DEFAULT_MAX_LAG_MS) -> pb.GetStatusResponse:
    """It never fails for want of Redis or of the archive, but says so."""
    status = pb.GetStatusResponse(now_ms=core.now_ms(), memory_full=core.store.memory_full)
    await asyncio.gather(_of_store(core, status), _of_archive(core, status))
    status.attention.extend(_attention(status, max_lag_ms))
    return status


async def _of_store(core: Core, status: pb.GetStatusResponse) -> None:
    store = core.store
    try:
        shards = await core.backlog.survey(0, 0)
        stopped = await store.quarantined()
        status.frozen_wallet_count = await frozen.count(store)
        status.frozen_wallets.extend(await frozen.first(store, MAX_LISTED))
        status.memory_used_bytes = await _most_memory_bytes(core)
        await _of_due_books(core, status)
    except Refusal:
        status.store_down = True
        return
    oldest_ms = min((shard.oldest_ms for shard in shards if shard.oldest_ms), default=status.now_ms)
    status.archive_lag_ms = max(status.now_ms - oldest_ms, 0)
    status.unarchived_book_count = sum(shard.books for shard in shards)
    status.quarantined_count = len(stopped)
    for book, why in sorted(stopped.items())[:MAX_LISTED]:
        status.quarantined.add(book=book, detail=why)


async def _most_memory_bytes(core: Core) -> int:
    asked = (primary.send("INFO", "memory") for primary in core.store.link.primaries.values())
    infos = map(parse_info, await asyncio.gather(*asked))
    return max((int(info["used_memory"]) for info in infos), default=0)


async def _of_due_books(core: Core, status: pb.GetStatusResponse) -> None:
    """Each lease puts a wake time off, so only its snapshot tells how long a book has been due."""
    store, share = core.store, -(-MAX_BOOKS_READ // core.store.shards)
    soon = (0, core.now_ms() + 2 * LEASE_MS, "BYSCORE", "LIMIT", 0, share + 1)
    keys = (layout.key(shard, layout.WAKES) for shard in range(store.shards))
    shards = await asyncio.gather(*(store.link.send("ZRANGE", key, *soon) for key in keys))
    status.sampled = any(len(due) > share for due in shards)
    loads = (core.books.load(book.decode()) for due in shards for book in due[:share])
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


async def _of_archive(core: Core, status: pb.GetStatusResponse) -> None:
    def read(db: sql.Connection) -> pb.GetStatusResponse:
        cursor = monitor.read_cursor(db)
        return pb.GetStatusResponse(
            alarms=monitor.alarms(db, MAX_LISTED),
            alarm_count=monitor.alarm_count(db),
            unverified_run_count=max(runs.size(db) - cursor.position, 0),
            verified_ms=cursor.verified_ms,
        )

    try:
        status.MergeFrom(await asyncio.wait_for(core.archive.read(read), _ARCHIVE_TIMEOUT_S))
    except (Refusal, TimeoutError):
        status.archive_trouble = core.archive.trouble or "it does not answer"


def _attention(status: pb.GetStatusResponse, max_lag_ms: int) -> list[str]:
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
