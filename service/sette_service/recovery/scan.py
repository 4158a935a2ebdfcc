"""Reading every book from the archive, and from Redis where that continues it. Nothing changes."""

import functools
import sqlite3
from collections.abc import AsyncIterator, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

import sqlalchemy as sql

from sette import v1 as pb
from sette_audit.matching import Stage, stages_in
from sette_audit.replay import state_after
from sette_audit.verdict import Fault
from sette_book import chain, names
from sette_book.keys import BrokenSeal, KeyRing
from sette_book.permanent_ids import permanent_id
from sette_book.refusal import Refusal
from sette_engine import records
from sette_engine.snapshot import Snapshot
from sette_service.archive import retired, schema, segments
from sette_service.archive.database import Archive
from sette_service.store import keyspace, restore, retirement, snapshots
from sette_service.store.snapshots import Outcome, fingerprint
from sette_service.store.store import Store

OLDER_ARCHIVE = (
    "the archive is older than Redis. Restore a later copy of it, or pass --refill with an "
    "exported trail, or failing that --accept-gap"
)
_PAGE = 256


@dataclass(slots=True)
class Book:
    name: str
    # "whole": Redis has all that the archive has, or has retired the book. "damaged": so it has,
    # but not in its snapshot. "ahead": it has dropped records that the archive no longer has, and
    # the snapshot is the archive's. Otherwise it lacks records, and if "forked" has others instead.
    found: Literal["whole", "damaged", "ahead", "behind", "forked"] = "behind"
    snapshot: Snapshot = field(default_factory=Snapshot)
    # Encoded `StoredRecord`s that the archive lacks: Redis's, then the recovery's own.
    unarchived: list[bytes] = field(default_factory=list)


class Ids:
    """The stages of all transfers, and all permanent ids. They can be many, so are on disk."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._run = database.execute
        self._run("CREATE TABLE stages (id, stage, outcome, PRIMARY KEY (id, stage))")
        self._run(
            "CREATE TABLE permanent (book, id, fingerprint, sequence, PRIMARY KEY (book, id))"
        )

    def add(self, record: pb.Record) -> None:
        for stage, outcome in stages_in(record):
            row = (outcome.transfer.transfer_id, stage, outcome.SerializeToString())
            self._run("REPLACE INTO stages VALUES (?, ?, ?)", row)
        for permanent, first in ids_used_by(record):
            made = (record.book, permanent, first.fingerprint, first.sequence)
            self._run("INSERT OR IGNORE INTO permanent VALUES (?, ?, ?, ?)", made)

    def stage(self, transfer: pb.Transfer, stage: Stage) -> pb.TransferOutcome | None:
        query = "SELECT outcome FROM stages WHERE id = ? AND stage = ?"
        found = self._run(query, (transfer.transfer_id, stage)).fetchone()
        return pb.TransferOutcome.FromString(found[0]) if found else None

    def lacking(self, stage: Stage, *, beside: Stage) -> list[pb.TransferOutcome]:
        """Transfers that have one stage and lack another, oldest first."""
        rows = self._run(
            "SELECT outcome FROM stages s WHERE stage = ?"
            " AND NOT EXISTS (SELECT 1 FROM stages WHERE (id, stage) = (s.id, ?))",
            (beside, stage),
        )
        found = (pb.TransferOutcome.FromString(outcome) for (outcome,) in rows)
        return sorted(found, key=lambda outcome: outcome.transfer.sent_ms)

    def outcome(self, book: str, permanent: bytes) -> Outcome | None:
        query = "SELECT fingerprint, sequence FROM permanent WHERE book = ? AND id = ?"
        found = self._run(query, (book, permanent)).fetchone()
        return _outcome(*found) if found else None

    def permanent(self, book: str) -> Iterator[tuple[bytes, Outcome]]:
        query = "SELECT id, fingerprint, sequence FROM permanent WHERE book = ?"
        return ((id_, _outcome(*outcome)) for id_, *outcome in self._run(query, (book,)))


def ids_used_by(record: pb.Record) -> Iterator[tuple[bytes, Outcome]]:
    """The record's permanent id, or for a gap those of the records that it stands for."""
    if permanent := permanent_id(record):
        yield permanent, Outcome(fingerprint(record.command), record.sequence)
    # A recovery's answer stands for the receipt, or a buy-in sent again would be received anew.
    for transfer in (outcome.transfer for outcome in record.command.recover.answers):
        yield (
            receipt_id(transfer),
            Outcome(fingerprint(pb.Command(receive=transfer)), record.sequence),
        )
    order = record.command.bridge_gap
    for lost in order.lost_ids:
        yield lost.id, _outcome(lost.fingerprint, 0)
    for transfer in (outcome.transfer for outcome in order.received):
        yield receipt_id(transfer), _outcome(fingerprint(pb.Command(receive=transfer)), 0)


def receipt_id(transfer: pb.Transfer) -> bytes:
    return permanent_id(pb.Record(command=pb.Command(receive=transfer)))


def _outcome(of_command: bytes, sequence: int) -> Outcome:
    if sequence:
        return Outcome(of_command, sequence)
    return Outcome(of_command, 0, pb.REASON_RECORD_LOST, "this was done, but its record is lost")


async def book_ends(store: Store, archive: Archive) -> dict[str, segments.End]:
    """Every book that either knows, with where its archived part ends."""
    rows = await archive.read(lambda db: db.execute(sql.select(schema.books)).all())
    ends, after = {book: segments.End(*end) for book, *end in rows}, ""
    while page := await store.books(keyspace.BOOKS, after, _PAGE):
        ends.update({book: segments.End() for book in page if book not in ends})
        after = page[-1]
    return ends


async def scan(
    store: Store,
    archive: Archive,
    keys: KeyRing,
    ids: Ids,
    name: str,
    end: segments.End,
    more: Sequence[bytes] = (),
) -> Book:
    """`more` are records from a trail, which follow the archive's. Raises `Fault` on damage."""
    book, tail = Book(name, unarchived=list(more)), list[pb.StoredRecord]()
    rebuilt, kept = book.snapshot, await store.book(name)
    try:
        live = snapshots.read(keys, name, kept.snapshot)
    except BrokenSeal:
        live = Snapshot()

    def follow(stored: pb.StoredRecord) -> None:
        record = _extend(rebuilt, stored, name)
        ids.add(record)
        if record.HasField("carried"):
            tail.clear()
        tail.append(stored)

    forked = False
    async for stored in archived(archive, name, end.sequence):
        follow(stored)
        forked |= live.sequence == rebuilt.sequence and live.head != rebuilt.head
    if rebuilt.head != end.head:
        raise Fault("the records end with another head", end.head, rebuilt.head).at(name)
    for encoded in more:
        follow(pb.StoredRecord.FromString(encoded))
    newer = await _continuation(store, name, rebuilt, live.head or kept.head)
    if isinstance(newer, list):
        book.unarchived += newer
        for encoded in newer:
            follow(pb.StoredRecord.FromString(encoded))
        # Format 1 stopped the log, whole or not, to hold all play.
        is_stopped = kept.stopped == keyspace.DAMAGED or (kept.has_diverged and name != names.LOG)
        if live.head == kept.head and not is_stopped:
            return Book(name, "whole", live, book.unarchived)
        book.found = "damaged"
        if live.state:
            book.snapshot = live
            return book
    elif newer == "ahead":
        book.found = "ahead"
    elif not (kept.head or kept.stopped) and await _has_retired(store, archive, name, end):
        book.found = "whole"
    else:
        book.found = "forked" if forked or live.sequence > end.sequence else "behind"
    if tail:
        public = {key.key_id: key.key for key in keys.public_keys}
        rebuilt.state, rebuilt.labels = state_after(name, tail, public), live.labels
        rebuilt.launches = live.launches
    return book


async def _has_retired(store: Store, archive: Archive, book: str, end: segments.End) -> bool:
    """Of a book that Redis lacks: whether it had been given the last segment, and dropped it."""
    # The filter also has every live book of which an id has retired.
    if await store.is_listed(book) or await retirement.count_if_retired(store, book) is None:
        return False
    if not end.sequence:
        return True
    position = await archive.read(lambda db: retired.last_positions(db, {book: end.head}).get(book))
    return position is not None and position < await restore.checked(store, book)


async def archived(archive: Archive, book: str, upto: int) -> AsyncIterator[pb.StoredRecord]:
    after = 0
    while after < upto:
        page = await archive.read(
            functools.partial(segments.records, book=book, after=after, upto=upto)
        )
        if not page:
            raise Fault("a record is missing").at(book, record=after + 1)
        for encoded in page:
            yield pb.StoredRecord.FromString(encoded)
        after += len(page)


def _extend(snapshot: Snapshot, stored: pb.StoredRecord, book: str) -> pb.Record:
    record = pb.Record.FromString(stored.body)
    if (record.sequence, record.previous_hash) != (snapshot.sequence + 1, snapshot.head):
        raise Fault("the chain is broken").at(book, record=snapshot.sequence + 1)
    records.advance(snapshot, record, chain.hash_of(stored.body))
    return record


async def _continuation(
    store: Store, book: str, end: Snapshot, head: bytes
) -> list[bytes] | Literal["ahead"] | None:
    """Redis's records after the archive's last; None unless they lead from it to Redis's head."""
    newer: list[bytes] = []
    reached = Snapshot(end.sequence, end.head)
    try:
        while page := (await store.records(book, reached.sequence, None, _PAGE))[0]:
            for encoded in page:
                _extend(reached, pb.StoredRecord.FromString(encoded), book)
            newer += page
        if reached.head == head:
            return newer
    except Fault:
        pass
    except Refusal as refusal:
        # A damaged record is as good as lost.
        if refusal.reason != pb.REASON_BOOK_QUARANTINED:
            raise
    trimmed = await store.trimmed(book)
    return "ahead" if trimmed and trimmed > end.sequence else None
