"""Putting a table's update together: the public part once, and a seat's own part on top.

The parts are encoded, and joined as bytes.
"""

from collections.abc import Iterable

from sette import v1 as pb
from sette_book import names
from sette_engine.snapshot import Snapshot
from sette_game import table as tables
from sette_game import views
from sette_game.state import Table
from sette_service.auth.tokens import Caller
from sette_service.commit.submit import Result
from sette_service.watch import proto_splice

_as_change = proto_splice.field(pb.Update.CHANGES_FIELD_NUMBER)
_as_table = proto_splice.field(pb.Update.TABLE_FIELD_NUMBER)
_as_seat = proto_splice.field(pb.Update.SEAT_FIELD_NUMBER)


def book_of(table_id: str) -> str:
    return names.table_book(names.check_id("table_id", table_id))


def table_in(book: str, snapshot: Snapshot) -> Table:
    if snapshot.table is None:
        raise tables.unknown_table(book)
    return snapshot.table


def public_view(book: str, snapshot: Snapshot, now_ms: int) -> pb.TableView:
    return views.table_view(table_in(book, snapshot), snapshot.sequence, now_ms, snapshot.labels)


def encode_view(book: str, snapshot: Snapshot) -> bytes:
    """Without the time, so that it can be kept."""
    return views.encode_table(table_in(book, snapshot), snapshot.sequence, snapshot.labels)


def encode_change(record: pb.Record) -> bytes:
    return _as_change(views.change_of(record).SerializeToString())


def encode_seat(caller: Caller, snapshot: Snapshot) -> bytes | None:
    # An operator's or auditor's token opens no hand, even if its subject is a player's.
    table = snapshot.table if caller.role == pb.ROLE_PLAYER else None
    return views.encode_seat(table, caller.id) if table else None


def encode_update(
    sequence: int, changes: Iterable[bytes], view: bytes, now_ms: int, seat: bytes | None = None
) -> bytes:
    return b"".join(
        (
            pb.Update(sequence=sequence).SerializeToString(),
            *changes,
            _as_table(view + pb.TableView(now_ms=now_ms).SerializeToString()),
            seat_part(seat),
        )
    )


def seat_part(seat: bytes | None) -> bytes:
    """What makes a public update a seat's own, when it is appended."""
    return b"" if seat is None else _as_seat(seat)


def present(caller: Caller, book: str, snapshot: Snapshot, now_ms: int) -> bytes:
    view, seat = encode_view(book, snapshot), encode_seat(caller, snapshot)
    return encode_update(snapshot.sequence, (), view, now_ms, seat)


def answer(caller: Caller, result: Result, now_ms: int) -> bytes:
    record, snapshot = result
    view, seat = encode_view(record.book, snapshot), encode_seat(caller, snapshot)
    # A retry's view may be ahead of its change, and a stream resumed from here must miss nothing.
    return encode_update(record.sequence, [encode_change(record)], view, now_ms, seat)
