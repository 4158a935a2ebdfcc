"""Rounds and revenue by the minute, counted from the archive so that play has no part in it."""

import asyncio
import bisect
import contextlib
import functools
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias

import msgspec
import sqlalchemy as sql
from google.protobuf.message import DecodeError

from sette import v1 as pb
from sette_audit import recall
from sette_book import names
from sette_book.refusal import Refusal
from sette_ledger.days import DAY_MS
from sette_service.archive import schema, segments
from sette_service.archive.database import Archive, upsert
from sette_service.archive.index import round_ended_by

MINUTE_MS = 60_000
KEPT_MS = 31 * DAY_MS
SEGMENTS_PER_STEP = 32
_IDLE_S = 2.0
# Its thread shares Python's lock with play, so it rests this many times as long as it has worked.
_REST = 9
_LAG_MS = MINUTE_MS

# By brand, minute and currency.
_Sums: TypeAlias = defaultdict[tuple[str, int, str], Counter[str]]


class _Cursor(NamedTuple):
    position: int
    from_ms: int


class _Step(NamedTuple):
    before: _Cursor | None
    after: _Cursor
    sums: _Sums
    cpu_s: float = 0
    has_more: bool = True


async def keep(archive: Archive, now_ms: Callable[[], int]) -> None:
    """Any number of workers may, since a step counts only if the cursor has not moved."""
    while True:
        rest_s = _IDLE_S
        with contextlib.suppress(Refusal):
            if step := await advance(archive, now_ms()):
                rest_s = step.cpu_s * _REST + (0 if step.has_more else _IDLE_S)
        await asyncio.sleep(rest_s)


async def advance(archive: Archive, now_ms: int) -> _Step | None:
    if step := await archive.read(functools.partial(_count, now_ms=now_ms)):
        await archive.write(functools.partial(_save, step=step, now_ms=now_ms))
    return step


def read(db: sql.Connection, brand: str, from_ms: int, period_ms: int) -> pb.GetOverviewResponse:
    response, kept = pb.GetOverviewResponse(), schema.takings.c
    if not _is_kept(db) or (cursor := _cursor(db)) is None:
        return response
    response.takings_from_ms = cursor.from_ms
    if waiting := segments.since(db, cursor.position, 1):
        [latest] = segments.since(db, segments.size(db) - 1, 1)
        if latest.last_ms - waiting[0].last_ms > _LAG_MS:
            response.takings_behind_ms = waiting[0].last_ms
    period = (kept.minute_ms - kept.minute_ms % period_ms).label("period")
    query = sql.select(period, kept.currency, sql.func.sum(kept.rounds), sql.func.sum(kept.revenue))
    query = query.where(kept.brand == brand, kept.minute_ms >= from_ms)
    order = sql.text("period"), kept.currency
    for began_ms, currency, rounds, revenue in db.execute(query.group_by(*order).order_by(*order)):
        response.takings.add(
            from_ms=began_ms, currency=currency, round_count=int(rounds), revenue=int(revenue)
        )
    return response


def _count(db: sql.Connection, now_ms: int) -> _Step | None:
    if not _is_kept(db):
        return None
    began_s, sums = time.thread_time(), _Sums(Counter)
    if (cursor := _cursor(db)) is None:
        return _Step(None, _first_cursor(db, now_ms - DAY_MS), sums)
    columns = schema.segments.c
    query = sql.select(columns.book, columns.records).where(columns.position >= cursor.position)
    found = db.execute(query.order_by(columns.position).limit(SEGMENTS_PER_STEP)).all()
    for book, packed in found:
        # Damage is for the monitor to report.
        with contextlib.suppress(DecodeError, msgspec.DecodeError):
            for summary in _rounds_in(db, book, packed) if names.is_table(book) else ():
                _add(sums, summary)
    after = cursor._replace(position=cursor.position + len(found))
    cpu_s, has_more = time.thread_time() - began_s, len(found) == SEGMENTS_PER_STEP
    return _Step(cursor, after, sums, cpu_s, has_more) if found else None


def _rounds_in(db: sql.Connection, book: str, packed: bytes) -> Iterator[pb.RoundSummary]:
    """Those that end in this segment. Most began in an earlier one."""
    index = schema.rounds.c
    for stored in map(pb.StoredRecord.FromString, segments.unpack(packed)):
        if stored.signature and (row := round_ended_by(recall.record_in(stored), 0)):
            same = index.table_id == row.table_id, index.round == row.round
            opening, encoded = db.scalar(sql.select(index.opening).where(*same)), list[bytes]()
            while opening and (
                more := segments.records(db, book, opening + len(encoded), row.last)
            ):
                encoded += more
            records = recall.read(map(pb.StoredRecord.FromString, encoded))
            yield recall.summarise(row.table_id, row.round, records)


def _add(sums: _Sums, summary: pb.RoundSummary) -> None:
    players = [seat for seat in summary.seats if seat.player_id != names.HOUSE]
    # What players lose to each other is no revenue, but the rake on it is.
    is_house_banked = len(players) < len(summary.seats)
    revenue = Counter[str]()
    for seat in players:
        for brand in ("", names.brand_of(seat.player_id)):
            revenue[brand] += -seat.net if is_house_banked else seat.rake
    minute_ms = summary.ended_ms - summary.ended_ms % MINUTE_MS
    for brand, amount in revenue.items():
        sums[brand, minute_ms, summary.currency].update(rounds=not summary.void, revenue=amount)


def _save(db: sql.Connection, step: _Step, now_ms: int) -> None:
    if _cursor(db) != step.before:
        return
    db.execute(sql.delete(schema.takings_cursor))
    db.execute(sql.insert(schema.takings_cursor).values(step.after._asdict()))
    kept, rows = schema.takings.c, []
    for (brand, minute_ms, currency), sums in step.sums.items():
        key = {"brand": brand, "minute_ms": minute_ms, "currency": currency}
        known = db.execute(sql.select(kept.rounds, kept.revenue).filter_by(**key)).first()
        rounds, revenue = known or (0, 0)
        rows.append(key | {"rounds": rounds + sums["rounds"], "revenue": revenue + sums["revenue"]})
        if known is None:
            old = kept.brand == brand, kept.minute_ms < now_ms - KEPT_MS
            db.execute(sql.delete(schema.takings).where(*old))
    upsert(db, schema.takings, rows, replace=True)


def _is_kept(db: sql.Connection) -> bool:
    """In an archive of release 0.1.0, the archiver has yet to add the tables."""
    return sql.inspect(db).has_table(schema.takings_cursor.name)


def _cursor(db: sql.Connection) -> _Cursor | None:
    row = db.execute(sql.select(schema.takings_cursor)).first()
    return _Cursor(*row) if row else None


def _first_cursor(db: sql.Connection, from_ms: int) -> _Cursor:
    """A long history is not gone through. Segments are in the order of time, near enough."""
    position = bisect.bisect_left(
        range(segments.size(db)), from_ms, key=lambda n: segments.since(db, n, 1)[0].last_ms
    )
    return _Cursor(position, from_ms)
