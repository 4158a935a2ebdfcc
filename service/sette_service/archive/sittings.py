"""Finding a sitting by any of its transactions."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import sqlalchemy as sql

from sette import v1 as pb
from sette_ledger.mirror import rollback_id_of
from sette_service.archive import schema


class Found(NamedTuple):
    wallet: str
    # Empty if the player never sat at one.
    table_id: str
    from_ms: int
    # When its win was recorded; zero if it has none.
    closed_ms: int


def rows_in(record: pb.Record) -> Iterator[dict[str, Any]]:
    """A bet that was refused gets the row that its rollback would have had."""
    for event in record.events:
        if event.HasField("platform_called"):
            yield _row(record, event.platform_called, event.platform_called.transaction_id)
        elif event.platform_answered.result == pb.PLATFORM_RESULT_REFUSED:
            bet = event.platform_answered.call
            yield _row(record, bet, rollback_id_of(bet.transaction_id))


def find(db: sql.Connection, transaction_id: str) -> Found | None:
    columns = schema.platform_calls.c
    sitting_id = sql.select(columns.sitting_id).where(columns.transaction_id == transaction_id)
    query = sql.select(schema.platform_calls).where(columns.sitting_id.in_(sitting_id))
    if not (calls := db.execute(query.order_by(columns.since_ms)).all()):
        return None
    first = calls[0]
    never_sat = rollback_id_of(first.sitting_id) in (call.transaction_id for call in calls)
    wins = (call.since_ms for call in calls if call.kind == pb.PLATFORM_CALL_KIND_WIN)
    table_id = "" if never_sat else first.table_id
    return Found(first.book, table_id, first.since_ms, max(wins, default=0))


def _row(record: pb.Record, call: pb.PlatformCall, transaction_id: str) -> dict[str, Any]:
    return {
        "transaction_id": transaction_id,
        "sitting_id": call.sitting.sitting_id,
        "book": record.book,
        "table_id": call.sitting.table_id,
        "kind": call.kind,
        "since_ms": call.since_ms,
    }
