"""Finding a sitting by any of its transactions."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import sqlalchemy as sql

from sette import v1 as pb
from sette_service.archive import schema


class Found(NamedTuple):
    wallet: str
    table_id: str
    from_ms: int
    # When its win was recorded; zero if it has none.
    closed_ms: int


def rows_in(record: pb.Record) -> Iterator[dict[str, Any]]:
    for call in (e.platform_called for e in record.events if e.HasField("platform_called")):
        yield {
            "transaction_id": call.transaction_id,
            "sitting_id": call.sitting.sitting_id,
            "book": record.book,
            "table_id": call.sitting.table_id,
            "kind": call.kind,
            "since_ms": call.since_ms,
        }


def find(db: sql.Connection, transaction_id: str) -> Found | None:
    columns = schema.platform_calls.c
    sitting_id = sql.select(columns.sitting_id).where(columns.transaction_id == transaction_id)
    query = sql.select(schema.platform_calls).where(columns.sitting_id.in_(sitting_id))
    if not (calls := db.execute(query.order_by(columns.since_ms)).all()):
        return None
    first = calls[0]
    wins = (call.since_ms for call in calls if call.kind == pb.PLATFORM_CALL_KIND_WIN)
    return Found(first.book, first.table_id, first.since_ms, max(wins, default=0))
