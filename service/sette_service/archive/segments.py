"""Writing segments to the archive, and reading them back."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
import sqlalchemy as sql
from google.protobuf.message import DecodeError

from sette import v1 as pb
from sette_book import chain
from sette_service.archive import schema, sittings
from sette_service.archive.database import upsert
from sette_service.archive.index import RoundRow, round_ended_by

_SEGMENTS_PER_READ = 32

unpack = msgspec.msgpack.Decoder(list[bytes]).decode


class End(NamedTuple):
    """Where a book's archived part ends."""

    sequence: int = 0
    head: bytes = b""
    opening: int = 0


class Segment(NamedTuple):
    """Consecutive records of one book that were archived together. The records are left out."""

    position: int
    book: str
    last: int
    head: bytes
    last_ms: int


class Diverged(Exception):
    """Redis's records do not continue the archive's."""


def append(db: sql.Connection, chains: Mapping[str, Sequence[bytes]]) -> list[str]:
    """Add what is new of each book's records, and name the books whose records do not fit on."""
    known = db.execute(sql.select(schema.books).where(schema.books.c.book.in_(chains)))
    ends = {book: End(*end) for book, *end in known}
    position = size(db)
    rows: list[dict[str, Any]] = []
    books: list[dict[str, Any]] = []
    rounds: list[RoundRow] = []
    calls: list[dict[str, Any]] = []
    diverged = []
    for book, records in chains.items():
        before = ends.get(book, End())
        try:
            end, last_ms, ended, called = _follow(before, records)
        except (Diverged, DecodeError):
            diverged.append(book)
            continue
        if count := end.sequence - before.sequence:
            rows.append(
                {
                    "position": position + len(rows),
                    "book": book,
                    "first": before.sequence + 1,
                    "last": end.sequence,
                    "head": end.head,
                    "last_ms": last_ms,
                    "records": msgspec.msgpack.encode(records[-count:]),
                }
            )
            books.append({"book": book, **end._asdict()})
            rounds += ended
            calls += called
    if rows:
        db.execute(sql.insert(schema.segments), rows)
        upsert(db, schema.books, books, replace=True)
    if rounds:
        _index(db, rounds)
    upsert(db, schema.platform_calls, calls, replace=False)
    return diverged


def size(db: sql.Connection) -> int:
    last: int | None = db.scalar(sql.select(sql.func.max(schema.segments.c.position)))
    return 0 if last is None else last + 1


def since(db: sql.Connection, position: int, most: int) -> list[Segment]:
    columns = schema.segments.c
    query = sql.select(*(columns[name] for name in Segment._fields)).where(
        columns.position >= position
    )
    return [Segment(*row) for row in db.execute(query.order_by(columns.position).limit(most))]


def records(db: sql.Connection, book: str, after: int, upto: int) -> list[bytes]:
    """Encoded `StoredRecord`s from `after` on: at least one, if the archive has any."""
    columns = schema.segments.c
    # Or one round of a long book would be read with all the segments that follow it.
    ending = sql.select(sql.func.min(columns.last)).where(
        columns.book == book, columns.last >= upto
    )
    end = sql.func.coalesce(ending.correlate(None).scalar_subquery(), upto)
    query = sql.select(columns.first, columns.records).where(
        columns.book == book, columns.last > after, columns.last <= end
    )
    found: list[bytes] = []
    for first, packed in db.execute(query.order_by(columns.last).limit(_SEGMENTS_PER_READ)).all():
        if first > upto:
            break
        found += unpack(packed)[max(after + 1 - first, 0) : upto + 1 - first]
    return found


def _follow(
    end: End, records: Sequence[bytes]
) -> tuple[End, int, list[RoundRow], list[dict[str, Any]]]:
    sequence, head, opening = end
    time_ms, rounds, calls = 0, [], list[dict[str, Any]]()
    for encoded in records:
        stored = pb.StoredRecord.FromString(encoded)
        record = pb.Record.FromString(stored.body)
        # Archived already, by a worker that died before it could trim.
        if record.sequence <= end.sequence == sequence:
            continue
        if record.sequence != sequence + 1 or record.previous_hash != head:
            raise Diverged
        sequence, head, time_ms = record.sequence, chain.hash_of(stored.body), record.time_ms
        if stored.signature:
            if ended := round_ended_by(record, opening):
                rounds.append(ended)
            opening = sequence
        elif record.HasField("carried"):
            calls += sittings.rows_in(record)
    return End(sequence, head, opening), time_ms, rounds, calls


def _index(db: sql.Connection, rounds: list[RoundRow]) -> None:
    rows = [row._asdict() | {"players": " ".join(row.players)} for row in rounds]
    db.execute(sql.insert(schema.rounds), rows)
    seats = [
        {
            "player_id": player,
            "ended_ms": row.ended_ms,
            "table_id": row.table_id,
            "round": row.round,
        }
        for row in rounds
        for player in row.players
    ]
    upsert(db, schema.round_players, seats, replace=False)
