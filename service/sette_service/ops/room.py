"""How much room is left in Redis and for the archive, and how long it will last."""

import asyncio
import contextlib
import shutil
from pathlib import Path
from typing import NamedTuple

import msgspec
import sqlalchemy as sql

from sette import v1 as pb
from sette_book.refusal import Refusal
from sette_ledger.days import DAY_MS
from sette_service.services import Services
from sette_service.store import health, keyspace

SAMPLE_EVERY_MS = 600_000
# Over less than this, growth is mostly that of a worker's start.
MIN_SPAN_MS = 60_000


class Sample(NamedTuple):
    taken_ms: int
    redis_bytes: int
    archive_bytes: int


async def keep_sampling(services: Services) -> None:
    while True:
        with contextlib.suppress(Refusal):
            now_ms, samples = services.now_ms(), await _samples(services)
            if not samples or now_ms - samples[-1].taken_ms >= SAMPLE_EVERY_MS:
                redis, archive = tightest(await of_primaries(services)), await of_archive(services)
                samples.append(Sample(now_ms, redis.used_bytes, archive.used_bytes))
                await services.store.put(keyspace.ROOM, msgspec.json.encode(samples))
        await asyncio.sleep(MIN_SPAN_MS / 1000)


async def of_primaries(services: Services) -> list[pb.Room]:
    rooms = []
    for primary in list(services.store.router.primaries.values()):
        with contextlib.suppress(Refusal):
            memory = await health.memory_of(primary)
            mark = services.memory_watch.mark_of(memory)
            left = max(mark - memory.used_bytes, 0) if mark else None
            rooms.append(pb.Room(used_bytes=memory.used_bytes, left_bytes=left))
    return rooms


def tightest(rooms: list[pb.Room]) -> pb.Room:
    """The one that has least left, or if none has a mark, the one that holds most."""
    # One without a mark comes first, so that the lack is seen.
    return min(
        rooms,
        key=lambda r: (r.HasField("left_bytes"), r.left_bytes, -r.used_bytes),
        default=pb.Room(),
    )


async def of_archive(services: Services) -> pb.Room:
    used, free = await services.archive.read(_size_and_free_bytes)
    capacity = services.settings.archive_capacity_bytes
    limits = [free] if free is not None else []
    limits += [max(capacity - used, 0)] if capacity else []
    return pb.Room(used_bytes=used, left_bytes=min(limits, default=None))


async def add_days_left(services: Services, status: pb.GetStatusResponse) -> int:
    """Gives the time over which the growth was measured."""
    first = next(iter(await _samples(services)), None)
    if first is None or (span_ms := status.now_ms - first.taken_ms) < MIN_SPAN_MS:
        return 0
    for room, before in (
        (status.redis_room, first.redis_bytes),
        (status.archive_room, first.archive_bytes),
    ):
        if room.HasField("left_bytes") and (grown := room.used_bytes - before) > 0:
            room.days_left = round(room.left_bytes / grown * span_ms / DAY_MS, 2)
    return span_ms


async def _samples(services: Services) -> list[Sample]:
    """Of the last day, oldest first."""
    with contextlib.suppress(Refusal, msgspec.DecodeError):
        stored = msgspec.json.decode(
            await services.store.get(keyspace.ROOM) or b"", type=list[Sample]
        )
        return [sample for sample in stored if services.now_ms() - sample.taken_ms <= DAY_MS]
    return []


def _size_and_free_bytes(db: sql.Connection) -> tuple[int, int | None]:
    """PostgreSQL does not tell what its disk has free."""
    if db.dialect.name != "sqlite":
        return db.scalar(
            sql.select(sql.func.pg_database_size(sql.func.current_database()))
        ) or 0, None
    pages, size = (
        db.exec_driver_sql(f"PRAGMA {name}").scalar_one() for name in ("page_count", "page_size")
    )
    try:
        return pages * size, shutil.disk_usage(Path(db.engine.url.database or "").parent).free
    except OSError:
        return pages * size, None
