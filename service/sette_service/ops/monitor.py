"""Verifying the archive as it grows. It takes public keys and the archive, and nothing else."""

import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import msgspec
import sqlalchemy as sql
import structlog
from google.protobuf.message import DecodeError

from sette import v1 as pb
from sette_audit import checkpoint
from sette_audit.merkle import Frontier
from sette_audit.replay import replay
from sette_audit.verdict import Failure, Fault
from sette_book.keys import KEY_PURPOSE, key_id, verifies
from sette_service.archive import schema, segments
from sette_service.archive.database import Archive
from sette_service.archive.segments import Segment

SEGMENTS_PER_PASS = 512
# Where an alarm is filed that concerns no one book.
WHOLE_ARCHIVE = "archive"

_HASH_BYTES = 32
_LOOK_BACK = 32

log = structlog.get_logger()


class Cursor(NamedTuple):
    # The segments before this one have been verified.
    position: int = 0
    # The right edge of the Merkle tree over them, end to end.
    frontier: bytes = b""
    verified_ms: int = 0


class Pass(NamedTuple):
    # Segments, under the name that the command's JSON gives them.
    runs: int
    records: int
    rounds: int


async def verify_more(archive: Archive, keys: Mapping[str, bytes]) -> Pass:
    """Verify the next segments, then store their alarms and the cursor in one transaction."""
    cursor = await archive.read(read_cursor)
    new = await archive.read(lambda db: segments.since(db, cursor.position, SEGMENTS_PER_PASS))
    if not new:
        if (size := await archive.read(segments.size)) < cursor.position:
            fault = Fault("segments that were verified are gone", cursor.position, size)
            await archive.write(lambda db: _raise(db, [fault.failure]))
        return Pass(0, 0, 0)
    keys = await archive.read(lambda db: _with_successors(db, keys))
    frontier, failures = await archive.read(lambda db: _check_log(db, cursor, new, keys))
    by_book: dict[str, list[Segment]] = {}
    for segment in new:
        by_book.setdefault(segment.book, []).append(segment)
    records = rounds = 0
    for book, its_segments in by_book.items():
        try:
            counts = await _check_book(archive, its_segments, keys)
        except Fault as fault:
            failures.append(msgspec.structs.replace(fault.failure, book=book))
        else:
            records, rounds = records + counts.records, rounds + counts.rounds
    moved = Cursor(new[-1].position + 1, frontier, time.time_ns() // 1_000_000)

    def store(db: sql.Connection) -> None:
        _raise(db, failures)
        # Unless another monitor has been here first.
        if read_cursor(db) == cursor:
            db.execute(sql.delete(schema.monitor))
            db.execute(sql.insert(schema.monitor).values(moved._asdict()))

    await archive.write(store)
    return Pass(len(new), records, rounds)


def read_cursor(db: sql.Connection) -> Cursor:
    return Cursor(*db.execute(sql.select(schema.monitor)).first() or ())


def alarms(db: sql.Connection, most: int) -> list[pb.Alarm]:
    query = sql.select(schema.alarms).order_by(schema.alarms.c.raised_ms, schema.alarms.c.book)
    return [
        pb.Alarm(book=row.book, sequence=row.record, what=row.what, raised_ms=row.raised_ms)
        for row in db.execute(query.limit(most))
    ]


def alarm_count(db: sql.Connection) -> int:
    return db.scalar(sql.select(sql.func.count()).select_from(schema.alarms)) or 0


def start_over(db: sql.Connection) -> None:
    """The only way to clear an alarm: a fault that is still there raises it again."""
    db.execute(sql.delete(schema.monitor))
    db.execute(sql.delete(schema.alarms))


def _check_log(
    db: sql.Connection, cursor: Cursor, new: Sequence[Segment], keys: Mapping[str, bytes]
) -> tuple[bytes, list[Failure]]:
    """Wallets' records are not signed one by one, so only a checkpoint shows them rewritten."""
    edge = [
        cursor.frontier[at : at + _HASH_BYTES] for at in range(0, len(cursor.frontier), _HASH_BYTES)
    ]
    frontier, signed, failures = Frontier(cursor.position, edge), schema.checkpoints.c, []
    sizes = signed.size.between(cursor.position, new[-1].position + 1)
    notes = {row.size: row.note for row in db.execute(sql.select(schema.checkpoints).where(sizes))}

    def compare() -> None:
        if frontier.size in notes and (fault := _fault_in(notes[frontier.size], frontier, keys)):
            failures.append(fault.failure)

    compare()
    for segment in new:
        if segment.position != frontier.size:
            failures.append(Fault("a segment is missing", frontier.size, segment.position).failure)
        while frontier.size <= segment.position:
            frontier.append(checkpoint.leaf(segment.book, segment.last, segment.head))
        compare()
    return b"".join(frontier.hashes), failures


def _with_successors(db: sql.Connection, trusted: Mapping[str, bytes]) -> Mapping[str, bytes]:
    """Follow the rotations. The archive is not trusted, so a known key must endorse each."""
    keys, listed = dict(trusted), schema.keys.c
    query = sql.select(listed.public_key, listed.endorsement).order_by(listed.position)
    for key, endorsement in db.execute(query):
        if any(verifies(known, KEY_PURPOSE, key, endorsement) for known in keys.values()):
            keys[key_id(key)] = key
    return keys


def _fault_in(note: str, frontier: Frontier, keys: Mapping[str, bytes]) -> Fault | None:
    name = f"the checkpoint of size {frontier.size}"
    try:
        signed = checkpoint.parse(note)
    except ValueError:
        return Fault(f"{name} cannot be read")
    if not signed.signer(keys.values()):
        return Fault(f"{name} is signed by no known key")
    if signed.root != frontier.root():
        return Fault(f"the segments differ from {name}", signed.root, frontier.root())
    return None


async def _check_book(archive: Archive, new: list[Segment], keys: Mapping[str, bytes]) -> Pass:
    """A table's pending draw is replayed anew each time, until at last its seed is there."""
    book = new[0].book
    start, opening, records = await archive.read(lambda db: _read(db, new[0], new[-1].last))
    replayed = replay(book, opening, records, keys)
    if replayed.failure:
        raise Fault.of(replayed.failure)
    for segment in new:
        at = (segment.last - start - 1) * _HASH_BYTES
        if (found := bytes(replayed.hashes[at : at + _HASH_BYTES])) != segment.head:
            fault = Fault("a segment does not end with its head", segment.head, found)
            raise fault.at(book, record=segment.last)
    return Pass(len(new), replayed.records, replayed.rounds)


def _read(
    db: sql.Connection, first: Segment, upto: int
) -> tuple[int, pb.StoredRecord | None, list[pb.StoredRecord]]:
    """The last record before the segment where replay can start, its number, and the rest."""
    book, columns = first.book, schema.segments.c
    earlier = (columns.book == book, columns.last < first.last)
    start = db.scalar(sql.select(sql.func.max(columns.last)).where(*earlier)) or 0
    try:
        records = _between(db, book, start, upto)
        while start:
            for stored in reversed(_between(db, book, max(start - _LOOK_BACK, 0), start)):
                if pb.Record.FromString(stored.body).HasField("carried"):
                    return start, stored, records
                records.insert(0, stored)
                start -= 1
    except (DecodeError, msgspec.DecodeError):
        raise Fault("a segment is damaged, and cannot be read") from None
    return 0, None, records


def _between(db: sql.Connection, book: str, after: int, upto: int) -> list[pb.StoredRecord]:
    found: list[bytes] = []
    while after + len(found) < upto and (
        page := segments.records(db, book, after + len(found), upto)
    ):
        found += page
    if len(found) != upto - after:
        raise Fault(f"records {after + 1} to {upto} are not all there", upto - after, len(found))
    return [pb.StoredRecord.FromString(encoded) for encoded in found]


def _raise(db: sql.Connection, failures: Sequence[Failure]) -> None:
    """A book keeps its first alarm, of which later ones are mostly echoes."""
    raised = sql.select(schema.alarms.c.book)
    for failure in failures:
        book, what = failure.book or WHOLE_ARCHIVE, failure.what
        if db.scalar(raised.where(schema.alarms.c.book == book)):
            continue
        if failure.expected is not None:
            what += f" (expected {failure.expected}, found {failure.found})"
        log.error("verification failed", book=book, record=failure.record, what=what)
        row = {
            "book": book,
            "record": failure.record or 0,
            # PostgreSQL's text holds no zero byte.
            "what": what.replace("\0", "\\0"),
            "raised_ms": time.time_ns() // 1_000_000,
        }
        db.execute(sql.insert(schema.alarms), row)
