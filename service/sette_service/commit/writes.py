"""What the commit function is given for a decision: its outcome, and a record or a refusal."""

from typing import Any, Literal

import msgspec

from sette import v1 as pb
from sette_book import names
from sette_book.keys import KeyRing
from sette_book.permanent_ids import digest, is_payment, permanent_id
from sette_book.refusal import Refusal
from sette_engine import records
from sette_engine.snapshot import Snapshot
from sette_game.legal import NEW_RISKS
from sette_service.archive.index import round_ended_by
from sette_service.store import indexes, side_records, snapshots
from sette_service.store.snapshots import Outcome, fingerprint
from sette_service.store.store import (
    Commit,
    checksum_of,
)

_NEW_MONEY = ("deposit", "buy_in", "adjust")


def of_outcome(keys: KeyRing, record: pb.Record, refusal: Refusal | None, now_ms: int) -> Commit:
    book, command, request_id = record.book, record.command, record.request_id
    outcome = Outcome(fingerprint(command), 0 if refusal else record.sequence)
    if refusal:
        outcome.reason, outcome.detail = refusal.reason, refusal.detail
    # A refusal that invites a retry is no outcome.
    is_final = outcome.reason < pb.REASON_STORE_UNAVAILABLE
    permanent = permanent_id(record)
    return Commit(
        expected_head=record.previous_hash,
        stamp_ms=now_ms,
        not_before_ms=record.time_ms if command.HasField("timeout") else 0,
        request_id=digest(book, record.actor.id, request_id) if request_id else b"",
        permanent_id=permanent,
        # A player could fill Redis with refusals, so only a payment's is kept for ever.
        is_permanent=int(bool(permanent) and is_final and (not refusal or is_payment(command))),
        outcome=snapshots.seal_outcome(keys, book, outcome) if is_final else b"",
        exposure=_exposure(book, command),
    )


def with_refusal(
    commit: Commit, keys: KeyRing, asked: pb.Record, before: Snapshot, reason: pb.Reason.ValueType
) -> Commit:
    """Keep a seat's refused action, for settling disputes."""
    table = before.table
    if table is None or (refused := side_records.refused_action(table, asked, reason)) is None:
        return commit
    encoded = side_records.of_refusal(keys, asked.book, refused)
    return commit._replace(seat=refused.seat, draw=table.draw, side_record=encoded)


def with_record(
    commit: Commit, keys: KeyRing, record: pb.Record, snapshot: Snapshot
) -> tuple[Commit, bytes]:
    """Append a decided record. Also gives the snapshot as it is cached."""
    opening = snapshot.opening
    stored = records.append(snapshot, record, keys)
    ended = round_ended_by(record, opening) if stored.signature else None
    encoded = stored.SerializeToString()
    return with_snapshot(
        commit,
        keys,
        record.book,
        snapshot,
        record=encoded,
        checksum=checksum_of(encoded, snapshot.head),
        round=msgspec.msgpack.encode(ended) if ended else b"",
        round_ms=record.time_ms,
    )


def with_snapshot(
    commit: Commit, keys: KeyRing, book: str, snapshot: Snapshot, **more: Any
) -> tuple[Commit, bytes]:
    plain = snapshots.encode(snapshot)
    return commit._replace(
        head=snapshot.head,
        sequence=snapshot.sequence,
        snapshot=snapshots.seal_snapshot(keys, book, plain),
        wake_ms=indexes.wake_ms(snapshot),
        listing=indexes.listing(snapshot),
        tags=indexes.tags(snapshot),
        is_retirable=int(indexes.is_retirable(snapshot)),
        **more,
    ), plain


def _exposure(book: str, command: pb.Command) -> Literal["", "money", "risk"]:
    if names.is_table(book):
        return "risk" if command.act.kind in NEW_RISKS else "money"
    if names.is_wallet(book):
        return "risk" if command.WhichOneof("kind") in _NEW_MONEY else "money"
    return ""
