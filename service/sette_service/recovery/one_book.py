"""Repairs that are made while play goes on: one damaged book, and damaged side records."""

import contextlib

from sette import v1 as pb
from sette_book import names
from sette_book.refusal import Refusal
from sette_engine import records
from sette_service.archive import retired
from sette_service.archive.archiver import Archiver
from sette_service.archive.history import History
from sette_service.auth.tokens import SERVICE
from sette_service.commit import writes
from sette_service.commit.facts import Facts
from sette_service.commit.free_actions import Allowance
from sette_service.commit.load import Loader
from sette_service.commit.requests import Request
from sette_service.commit.submit import Books
from sette_service.jobs.rollback_guard import RollbackGuard
from sette_service.recovery.install import add_labels
from sette_service.recovery.report import Report
from sette_service.recovery.run import Site, opened
from sette_service.recovery.scan import Book, scan
from sette_service.runtime.settings import CannotStart, Settings
from sette_service.runtime.tasks import Tasks
from sette_service.store import keyspace, restore, side_records
from sette_service.store.backlog import Backlog
from sette_service.store.commits import Commit
from sette_service.store.troubles import Troubles

_REASON = "its state in Redis could not be read"
_SCANS = 5
_SIDE_RECORDS_PER_READ = 512


async def recover_book(settings: Settings, name: str, *, apply: bool) -> Report:
    """Rebuild a book from its chain. A table's live round is void, if its seed is lost."""
    async with opened(settings) as site:
        await _join_play(site)
        report = Report(site.store.clock.now_ms(), needed=False, unknown=())
        book, head = await _scan(site, name)
        report.last_record_ms = book.snapshot.time_ms
        if book.found == "whole":
            report.kept_books = 1
            return report
        report.needed, report.rebuilt_books = True, 1
        commit = await _rebuilt(site, book, head, report)
        if apply:
            await _install(site, book, commit)
            report.applied = True
        return report


async def drop_side_records(settings: Settings, *, apply: bool) -> int:
    """Of those that were set aside, the ones that this release and these keys cannot read."""
    async with opened(settings) as site:
        backlog, count = Backlog(site.store), 0
        for shard in range(site.store.shards):
            aside = await backlog.read_set_aside(shard, _SIDE_RECORDS_PER_READ)
            unreadable = side_records.sort(site.keys, aside).unreadable
            count += len(unreadable)
            if apply:
                await backlog.discard(shard, unreadable)
        return count


async def _join_play(site: Site) -> None:
    """Commit as a worker does, and so only where one has compared Redis with the archive."""
    store = site.store
    if site.laid_out != keyspace.STORE_VERSION:
        raise CannotStart("start a worker of this release first, or recover without --book")
    archiver = Archiver(store, site.archive, site.keys, Troubles(store), 0)
    # A primary that is down holds other books, or else this fails at its first use.
    with contextlib.suppress(Refusal):
        await RollbackGuard(store, archiver).verify_all()


async def _scan(site: Site, name: str) -> tuple[Book, bytes]:
    """Play and archiving go on, so a book that seems to lack records is read again.

    Also gives the head from before the reading, so that no commit during it is overwritten.
    """
    for _ in range(_SCANS):
        _, head, stopped = await site.store.book(name)
        end = await site.archive.read(lambda db: retired.end_of(db, name))
        with contextlib.suppress(CannotStart):
            book = await scan(site.store, site.archive, site.keys, site.ids, name, end)
            if not (book.snapshot.sequence or await site.store.head(name)):
                break
            if book.found in ("whole", "damaged") and stopped != keyspace.DIVERGED:
                return book, head
    else:
        raise CannotStart(
            f"records of {name} are lost, so other books may be affected too; stop the workers "
            "and recover without --book"
        )
    raise CannotStart(f"there is no book {name!a}")


async def _rebuilt(site: Site, book: Book, head: bytes, report: Report) -> Commit:
    snapshot, keys = book.snapshot, site.keys
    # The names may be on a primary that is down, and come back with each player's next move.
    with contextlib.suppress(Refusal):
        await add_labels(site.store, site.archive, keys, snapshot)
    commit = Commit(book.name, head, 0, repairs=1)
    if snapshot.table and snapshot.table.commitment and not snapshot.seed:
        order = pb.Command(recover=pb.Recover(began_ms=report.began_ms))
        record = records.begin(
            book.name, snapshot, pb.Actor(role=pb.ROLE_SERVICE), order, report.began_ms
        )
        records.decide(snapshot, record)
        report.add(record)
        writes.add_record(commit, keys, record, snapshot)
    writes.add_snapshot(commit, keys, snapshot)
    return commit


async def _install(site: Site, book: Book, commit: Commit) -> None:
    """All under quarantine, so that it can be interrupted and run again."""
    store, name = site.store, book.name
    changed = CannotStart(f"{name} changed meanwhile; run the command again")
    if not await store.quarantine(name, "head", commit.expected_head, keyspace.DAMAGED):
        raise changed
    await restore.repair_ids(store, site.keys, name, site.ids.outcome)
    commit.stamp_ms = store.clock.now_ms()
    [reply] = await store.commits.send([commit])
    if isinstance(reply, Refusal):
        raise reply
    if not isinstance(reply, int):
        raise changed
    await store.release(name, repaired=True)
    loader = Loader(store, History(store, site.archive), site.keys, Troubles(store))
    books = Books(
        store, loader, Facts(loader.load, store, site.settings), site.keys, Allowance(0), Tasks()
    )
    change = pb.Controlled(
        what="recover_book", reason=_REASON, before=f"{name} damaged", after=f"{name} rebuilt"
    )
    await books.submit(SERVICE, Request(names.LOG, pb.Command(note=change)))
