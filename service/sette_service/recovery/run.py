"""A recovery from end to end."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Callable
from typing import NamedTuple

import msgspec
import sqlalchemy as sql
from google.protobuf.message import DecodeError

from sette_audit.scratch import scratch_database
from sette_audit.verdict import Fault
from sette_book import names
from sette_book.keys import BrokenSeal, KeyRing, key_id
from sette_book.refusal import Refusal
from sette_service.archive import retired, schema, segments, used_keys
from sette_service.archive.archiver import MAX_INTERVAL_S
from sette_service.archive.database import Archive
from sette_service.auth import keyfiles
from sette_service.recovery.install import install
from sette_service.recovery.repair import Repair
from sette_service.recovery.report import Report
from sette_service.recovery.scan import OLDER_ARCHIVE, Book, Ids, book_ends, scan
from sette_service.runtime.settings import CannotStart, Settings
from sette_service.store import identity, keyspace, planned, preflight, restore
from sette_service.store.identity import Identity
from sette_service.store.router import Router
from sette_service.store.store import Store

# A worker tries for the archiver's lease at least this often.
LISTEN_S = 1.5 * MAX_INTERVAL_S
_TIMEOUT_S = 30


async def recover(
    settings: Settings,
    *,
    apply: bool,
    force: bool = False,
    progress: Callable[[int], None] = lambda _: None,
) -> Report:
    """`force` recovers a Redis that lacks nothing the archive has. Raises `CannotStart`."""
    async with opened(settings) as site:
        store, archive, keys, ids = site.store, site.archive, site.keys, site.ids
        await refuse_workers(store)
        await refuse_half_accepted_gap(store)
        await _refuse_older_archive(store, archive)
        books, report = await _scan_all(store, archive, keys, ids, progress)
        intact = site.laid_out and await restore.has_every_shard(store)
        report.needed = not intact or bool(report.rebuilt_books)
        if report.needed or force:
            Repair(books, ids, keys, report).decide_all()
            if apply:
                await install(store, archive, keys, ids, list(books.values()), site.identity)
                report.applied = True
        return report


class Site(NamedTuple):
    store: Store
    archive: Archive
    keys: KeyRing
    ids: Ids
    # What this Redis is to be, and the format in which it is laid out, or 0 if it is not.
    identity: Identity
    laid_out: int
    settings: Settings


@contextlib.asynccontextmanager
async def opened(settings: Settings) -> AsyncIterator[Site]:
    """The stores, with no worker. Whatever goes wrong with them in the block is `CannotStart`."""
    keys = keyfiles.read_ring(settings.keys)
    with contextlib.closing(Archive(settings.archive)) as archive, scratch_database() as database:
        try:
            async with preflight.connected(settings, _TIMEOUT_S, settings.replicas) as (
                client,
                router,
            ):
                await preflight.check_redis(client, router, settings)
                ours, laid_out = await _identify(router, archive, keys, settings)
                store = Store(router, ours.shards)
                await used_keys.check_ring(store, archive, keys)
                yield Site(store, archive, keys, Ids(database), ours, laid_out, settings)
        except Refusal as refusal:
            cause = f"the archive: {archive.trouble}" if archive.trouble else refusal
            raise CannotStart(f"the recovery stopped, and can be run again ({cause})") from None
        except BrokenSeal:
            raise CannotStart("Redis holds a book that these keys do not open") from None
        except (Fault, DecodeError, msgspec.DecodeError) as fault:
            place = f" in {fault.failure.book}" if isinstance(fault, Fault) else ""
            raise CannotStart(f"the archive is damaged{place}: {fault}") from None


async def _identify(
    router: Router, archive: Archive, keys: KeyRing, settings: Settings
) -> tuple[Identity, int]:
    if not await archive.open():
        raise CannotStart("no worker has ever used this archive; check --archive")
    person = await archive.read(lambda db: db.execute(sql.select(schema.people).limit(1)).first())
    if person and keys.opaque_id(person.subject, names.brand_of(person.id)) != person.id:
        raise CannotStart("the archive was written under other keys; pass those with --keys")
    stored = await identity.read(router)
    known = stored or await identity.read(router, keyspace.RECOVERING)
    shards = known.shards if known else settings.shards
    ours = Identity(keyspace.STORE_VERSION, shards, key_id(keys.file.naming), archive.archive_id)
    identity.check(known or ours, ours)
    return ours, stored.version if stored else 0


async def refuse_workers(store: Store) -> None:
    """A dead worker's lease only runs down, while a live one takes or renews it."""
    left_ms = await restore.archiver_lease_ms(store)
    until_s = time.monotonic() + LISTEN_S
    while time.monotonic() < until_s:
        await asyncio.sleep(0.02)
        before_ms, left_ms = left_ms, await restore.archiver_lease_ms(store)
        if left_ms > before_ms:
            raise CannotStart("a worker is running on this Redis; stop them all first")


async def refuse_half_accepted_gap(store: Store) -> None:
    if await planned.under_way(store):
        raise CannotStart(
            "a gap is half accepted; finish with `sette recover --accept-gap --apply`"
        )


async def _refuse_older_archive(store: Store, archive: Archive) -> None:
    """A book that retired in the time that the archive lacks would come back as it was before."""
    checked, counted = await restore.counts(store)

    def is_older(db: sql.Connection) -> bool:
        if retired.has_tables(db):
            return retired.is_older(db, checked, counted)
        return bool(counted) or segments.size(db) < checked

    if await archive.read(is_older):
        raise CannotStart(OLDER_ARCHIVE)


async def _scan_all(
    store: Store, archive: Archive, keys: KeyRing, ids: Ids, progress: Callable[[int], None]
) -> tuple[dict[str, Book], Report]:
    books = {}
    for name, end in sorted((await book_ends(store, archive)).items()):
        books[name] = await scan(store, archive, keys, ids, name, end)
        if books[name].found == "ahead":
            raise CannotStart(OLDER_ARCHIVE)
        progress(1)
    await store.read_clock()
    report = Report(store.clock.now_ms())
    report.kept_books = sum(book.found == "whole" for book in books.values())
    report.rebuilt_books = len(books) - report.kept_books
    report.forked_books = [name for name, book in books.items() if book.found == "forked"]
    report.last_record_ms = max((book.snapshot.time_ms for book in books.values()), default=0)
    return books, report
