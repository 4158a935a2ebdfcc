"""The archive's side of retirement: keeping permanent ids, and giving back ids and books."""

from collections.abc import Iterable, Mapping, Sequence

import msgspec
import sqlalchemy as sql
from google.protobuf.message import DecodeError

from sette import v1 as pb
from sette_audit.replay import state_after
from sette_audit.verdict import Fault
from sette_book import chain
from sette_book.keys import KeyRing
from sette_book.refusal import Refusal
from sette_engine import records
from sette_engine.snapshot import Snapshot
from sette_service.archive import schema, segments
from sette_service.archive.database import upsert
from sette_service.store.doubts import Doubt


def has_tables(db: sql.Connection) -> bool:
    return sql.inspect(db).has_table(schema.retirements.name)


def has_every_table(db: sql.Connection) -> bool:
    return set(schema.metadata.tables) <= set(sql.inspect(db).get_table_names())


def make_tables(db: sql.Connection) -> None:
    """Release 0.1.0 made an archive without some, and can still read one that has them."""
    lacks_indexes = not sql.inspect(db).has_table(schema.unindexed.name)
    schema.metadata.create_all(db)
    if lacks_indexes:
        db.execute(sql.insert(schema.unindexed).values(after=""))


def count(db: sql.Connection) -> int:
    return db.scalar(sql.select(schema.retirements.c["count"])) or 0


def count_one_more(db: sql.Connection) -> int:
    set_count(db, number := count(db) + 1)
    return number


def set_count(db: sql.Connection, number: int) -> None:
    db.execute(sql.delete(schema.retirements))
    db.execute(sql.insert(schema.retirements).values(count=number))


def is_older(db: sql.Connection, checked: int, retirements: int) -> bool:
    """Whether the archive lacks segments or retirements that Redis has counted."""
    return segments.size(db) < checked or count(db) < retirements


def older() -> Refusal:
    detail = "the archive is older than Redis; `sette status` tells the operator what to do"
    return Refusal(pb.REASON_ARCHIVE_UNAVAILABLE, detail)


def keep_ids(db: sql.Connection, ids: Iterable[tuple[str, bytes, bytes]]) -> None:
    """Each is a book, an id and a sealed outcome."""
    rows = [{"book": book, "id": id_, "outcome": outcome} for book, id_, outcome in ids]
    upsert(db, schema.permanent_ids, rows, replace=True)


def ids_of(db: sql.Connection, book: str, after: bytes, most: int) -> Sequence[bytes]:
    columns = schema.permanent_ids.c
    query = sql.select(columns.id).where(columns.book == book, columns.id > after)
    return db.scalars(query.order_by(columns.id).limit(most)).all()


def keep_doubt(db: sql.Connection, doubt: Doubt) -> None:
    upsert(db, schema.doubts, [doubt._asdict()], replace=True)


def doubts_at(db: sql.Connection, now_ms: int) -> list[Doubt]:
    if not has_tables(db):
        return []
    query = sql.select(schema.doubts).where(schema.doubts.c.until_ms > now_ms)
    return [Doubt(*row) for row in db.execute(query)]


def last_positions(db: sql.Connection, heads: Mapping[str, bytes]) -> dict[str, int]:
    """Of each book's last segment, if that ends with the head given."""
    books, segment = schema.books.c, schema.segments.c
    query = sql.select(segment.book, segment.head, segment.position).where(
        books.book.in_(heads), segment.book == books.book, segment.last == books.sequence
    )
    return {book: position for book, head, position in db.execute(query) if head == heads[book]}


def outcome(db: sql.Connection, book: str, permanent_id: bytes) -> bytes | None:
    columns = schema.permanent_ids.c
    query = sql.select(columns.outcome).where(columns.book == book, columns.id == permanent_id)
    sealed: bytes | None = db.scalar(query)
    return sealed


def end_of(db: sql.Connection, book: str) -> segments.End:
    row = db.execute(sql.select(schema.books).where(schema.books.c.book == book)).first()
    return segments.End(*row[1:]) if row else segments.End()


def snapshot(db: sql.Connection, book: str, keys: KeyRing) -> Snapshot:
    """A book that holds no secret, rebuilt from its last record that carries the state."""
    end = end_of(db, book)
    rebuilt, tail = Snapshot(), list[pb.StoredRecord]()
    if not end.sequence:
        return rebuilt
    after = (end.opening or end.sequence) - 1
    try:
        while page := segments.records(db, book, after + len(tail), end.sequence):
            tail += map(pb.StoredRecord.FromString, page)
        for stored in tail:
            records.advance(rebuilt, pb.Record.FromString(stored.body), chain.hash_of(stored.body))
        if rebuilt.head != end.head:
            raise Fault("the records end with another head")
        rebuilt.state = state_after(book, tail, {key.key_id: key.key for key in keys.public_keys})
    except (Fault, DecodeError, msgspec.DecodeError):
        raise Refusal(pb.REASON_BOOK_QUARANTINED, f"the archive's {book} is damaged") from None
    return rebuilt
