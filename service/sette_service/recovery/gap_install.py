"""Writing an accepted gap: first its plan, then the archive, then Redis.

The plan holds the new seeds, and the fence erases what it was decided from. So a run that follows
an interrupted one decides nothing, and repeats these writes.
"""

import asyncio
import functools
from collections import defaultdict
from collections.abc import Mapping

import msgspec
import sqlalchemy as sql

from sette import v1 as pb
from sette_book import names
from sette_book.stored import Stored
from sette_service.archive import retired, segments
from sette_service.archive.index import RoundRow
from sette_service.recovery import refill
from sette_service.recovery.install import BOOKS_PER_STEP, add_labels
from sette_service.recovery.report import Accepted
from sette_service.recovery.run import Site
from sette_service.recovery.scan import ids_used_by
from sette_service.runtime.settings import CannotStart
from sette_service.store import doubts, planned, restore, retirement, snapshots
from sette_service.store.backlog import Backlog

_PURPOSE = b"planned"


class Planned(Stored):
    """What is to be written for one book."""

    # Encoded `StoredRecord`s: those from a trail or Redis, and the gap's own.
    earlier: list[bytes]
    new: list[bytes]
    head: bytes
    # Encoded; empty if Redis is to be left as it is.
    snapshot: bytes


class Summary(Stored):
    report: Accepted
    doubted: list[int]
    retirements: int
    # The books whose sequences now name other records.
    bridged: list[str]


async def write_plan(site: Site, books: Mapping[str, Planned], summary: Summary) -> None:
    await planned.discard(site.store)
    for book, plan in books.items():
        sealed = site.keys.seal(book, _PURPOSE, msgspec.msgpack.encode(plan))
        await planned.put(site.store, book, sealed)
    await planned.seal(site.store, msgspec.msgpack.encode(summary))


async def under_way(site: Site) -> Summary | None:
    encoded = await planned.under_way(site.store)
    return msgspec.msgpack.decode(encoded, type=Summary) if encoded else None


async def carry_out(site: Site, summary: Summary) -> None:
    store, report = site.store, summary.report
    await restore.fence(store, site.identity)
    # The log's is the first of the gap's records, and the feed's ids change from there on.
    books = sorted(await planned.books(store), key=lambda book: (book != names.LOG, book))
    steps = [books[at : at + BOOKS_PER_STEP] for at in range(0, len(books), BOOKS_PER_STEP)]
    for append in (_append_earlier, _append_new):
        for some in steps:
            plans = {book: await _read(site, book) for book in some}
            await site.archive.write(functools.partial(append, plans))
    await refill.sign_log(site)
    await refill.restore_ids(site, summary.retirements)
    for shard in summary.doubted:
        doubt = await doubts.of_shard(store, shard, report.gap.began_ms, report.doubt_until_ms)
        await site.archive.write(functools.partial(retired.keep_doubt, doubt=doubt))
        await doubts.begin(store, doubt)
    await restore.forget_requests(store, summary.bridged)
    rounds = await _waiting_rounds(site)
    for some in steps:
        await asyncio.gather(*(write_book(site, summary, book, rounds[book]) for book in some))
    if not report.needs_recovery:
        await restore.mark_caught_up(store, await site.archive.read(segments.size))
        await restore.reopen(store, site.identity)
    await planned.discard(store)


async def write_book(site: Site, summary: Summary, book: str, rounds: list[bytes]) -> None:
    store, plan = site.store, await _read(site, book)
    records = (pb.Record.FromString(pb.StoredRecord.FromString(each).body) for each in plan.new)
    for record in records:
        if lost := [id_ for id_, _ in ids_used_by(record)]:
            await retirement.remember(store, book, summary.retirements, lost)
            await restore.drop_ids(store, book, lost)
    if plan.snapshot:
        snapshot = snapshots.decode(plan.snapshot)
        await add_labels(store, site.archive, site.keys, snapshot)
        await restore.mark_archived(store, book, rounds)
        await restore.write_book(store, site.keys, book, snapshot)


async def _read(site: Site, book: str) -> Planned:
    plain = site.keys.unseal(book, _PURPOSE, await planned.get(site.store, book))
    return msgspec.msgpack.decode(plain, type=Planned)


def _append_earlier(plans: Mapping[str, Planned], db: sql.Connection) -> None:
    segments.append(db, {book: plan.earlier for book, plan in plans.items()})


def _append_new(plans: Mapping[str, Planned], db: sql.Connection) -> None:
    segments.append(db, {book: plan.new for book, plan in plans.items()})
    for book, plan in plans.items():
        if retired.end_of(db, book).head != plan.head:
            raise CannotStart(f"its {book} is not the one for which the gap was accepted")


async def _waiting_rounds(site: Site) -> defaultdict[str, list[bytes]]:
    by_book = defaultdict(list)
    for encoded in await Backlog(site.store).rounds(None):
        try:
            row = msgspec.msgpack.decode(encoded, type=RoundRow)
        except (msgspec.DecodeError, UnicodeError):
            continue
        by_book[names.table_book(row.table_id)].append(encoded)
    return by_book
