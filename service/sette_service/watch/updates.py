"""Putting a table's update together: the public part once, and a seat's own part on top.

The parts are encoded, and joined as bytes.
"""

import functools
from collections.abc import Iterable

from sette import v1 as pb
from sette_book import names
from sette_engine.snapshot import Snapshot
from sette_game import proto_splice, views
from sette_game import table as tables
from sette_game.state import Table
from sette_game.views import Views
from sette_service.auth.tokens import Caller
from sette_service.commit.requests import Result

_as_change = proto_splice.field(pb.Update.CHANGES_FIELD_NUMBER)
_as_table = proto_splice.field(pb.Update.TABLE_FIELD_NUMBER)
_as_seat = proto_splice.field(pb.Update.SEAT_FIELD_NUMBER)
_as_sequence = proto_splice.number_field(pb.Update.SEQUENCE_FIELD_NUMBER)
# A batch's updates share a few.
_as_now = functools.lru_cache(8)(proto_splice.number_field(pb.TableView.NOW_MS_FIELD_NUMBER))


@functools.lru_cache(maxsize=16_384)
def book_of(table_id: str) -> str:
    return names.table_book(names.check_id("table_id", table_id))


def table_in(book: str, snapshot: Snapshot) -> Table:
    if snapshot.table is None:
        raise tables.unknown_table(book)
    return snapshot.table


def table_for(caller: Caller, book: str, snapshot: Snapshot) -> Table:
    table = table_in(book, snapshot)
    if not may_see(caller, table.config.pool.owner_id if table.config.pool else ""):
        raise tables.unknown_table(book)
    return table


def may_see(caller: Caller, owner_id: str) -> bool:
    """To the other players, a solo table does not exist."""
    return caller.role != pb.ROLE_PLAYER or owner_id in ("", caller.id)


def public_view(book: str, snapshot: Snapshot, now_ms: int) -> pb.TableView:
    return views.table_view(table_in(book, snapshot), snapshot.sequence, now_ms, snapshot.labels)


@functools.lru_cache(maxsize=4_096)
def views_of(book: str) -> Views:
    """So that even a table which nobody watches has its views rebuilt only where they change."""
    return Views()


def encode_view(kept: Views, book: str, snapshot: Snapshot) -> bytes:
    """Without the time, so that it can be kept."""
    return kept.public(table_in(book, snapshot), snapshot.sequence, snapshot.labels)


def encode_change(record: pb.Record) -> bytes:
    return _as_change(views.change_of(record).SerializeToString())


def player_id_of(caller: Caller) -> str:
    """An operator's or auditor's token opens no hand, even if its subject is a player's."""
    return caller.id if caller.role == pb.ROLE_PLAYER else ""


def encode_update(sequence: int, changes: Iterable[bytes], view: bytes, now_ms: int) -> bytes:
    return b"".join((_as_sequence(sequence), *changes, _as_table(view + _as_now(now_ms))))


def seat_part(seat: bytes | None) -> bytes:
    """What makes a public update a seat's own, when it is appended."""
    return b"" if seat is None else _as_seat(seat)


def present(caller: Caller, book: str, snapshot: Snapshot, now_ms: int) -> bytes:
    return _for_caller(caller, book, snapshot, snapshot.sequence, (), now_ms)


def answer(caller: Caller, result: Result, now_ms: int) -> bytes:
    record, snapshot = result
    # A retry's view may be ahead of its change, and a stream resumed from here must miss nothing.
    changes = (encode_change(record),)
    return _for_caller(caller, record.book, snapshot, record.sequence, changes, now_ms)


def _for_caller(
    caller: Caller,
    book: str,
    snapshot: Snapshot,
    sequence: int,
    changes: Iterable[bytes],
    now_ms: int,
) -> bytes:
    table = table_for(caller, book, snapshot)
    kept, seat = views_of(book), table.seat_of(player_id_of(caller))
    update = encode_update(sequence, changes, encode_view(kept, book, snapshot), now_ms)
    return update + _as_seat(kept.own(table, seat)) if seat else update
