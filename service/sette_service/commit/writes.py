"""What the commit function is given for a decision: its outcome, and a record or a refusal."""

from typing import Literal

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
from sette_service.store.commits import Commit, checksum_of
from sette_service.store.snapshots import Outcome, fingerprint

_NEW_MONEY = ("deposit", "buy_in", "adjust")


def exposure(book: str, command: pb.Command) -> Literal["", "money", "risk"]:
    if names.is_table(book):
        return "risk" if command.act.kind in NEW_RISKS else "money"
    if names.is_wallet(book):
        return "risk" if command.WhichOneof("kind") in _NEW_MONEY else "money"
    return ""


def add_outcome(commit: Commit, keys: KeyRing, record: pb.Record, refusal: Refusal | None) -> None:
    book, command = commit.book, record.command
    if request_id := record.request_id:
        commit.request_id = digest(book, record.actor.id, request_id)
    if (kind := command.WhichOneof("kind")) == "timeout":
        commit.not_before_ms = record.time_ms
    elif kind != "act":
        commit.permanent_id = permanent_id(record)
    if not (refusal or commit.permanent_id):
        commit.outcome = snapshots.plain_outcome(record.sequence)
        return
    outcome = Outcome(fingerprint(command), 0 if refusal else record.sequence)
    if refusal:
        outcome.reason, outcome.detail = refusal.reason, refusal.detail
    # A refusal that invites a retry is no outcome, and the service itself always tries again.
    if outcome.reason < pb.REASON_STORE_UNAVAILABLE and not (
        refusal and record.actor.role == pb.ROLE_SERVICE
    ):
        commit.outcome = snapshots.seal_outcome(keys, book, outcome)
        # A player could fill Redis with refusals, so only a payment's is kept for ever.
        if commit.permanent_id and (not refusal or is_payment(command)):
            commit.is_permanent = 1


def add_refusal(
    commit: Commit, keys: KeyRing, asked: pb.Record, before: Snapshot, reason: pb.Reason.ValueType
) -> None:
    """Keep a seat's refused action, for settling disputes."""
    table = before.table
    if table and (refused := side_records.refused_action(table, asked, reason)) is not None:
        commit.seat, commit.draw = refused.seat, table.draw
        commit.side_record = side_records.of_refusal(keys, commit.book, refused)


def add_record(commit: Commit, keys: KeyRing, record: pb.Record, snapshot: Snapshot) -> None:
    """Append a decided record, which moves the snapshot's head on."""
    opening = snapshot.opening
    stored = records.append(snapshot, record, keys)
    commit.record = stored.SerializeToString()
    commit.checksum = checksum_of(commit.record, snapshot.head)
    if snapshot.opening != opening and (ended := round_ended_by(record, opening)):
        commit.round, commit.round_ms = msgspec.msgpack.encode(ended), record.time_ms


def add_snapshot(
    commit: Commit, keys: KeyRing, snapshot: Snapshot, *, is_move: bool = False
) -> bytes:
    """Also gives the snapshot as it is cached. `is_move` is whether a seat played in a round."""
    plain = snapshots.encode(snapshot)
    commit.head, commit.sequence = snapshot.head, snapshot.sequence
    commit.snapshot = snapshots.seal_snapshot(keys, commit.book, plain)
    commit.wake_ms = indexes.wake_ms(snapshot)
    commit.listing = indexes.listing(snapshot)
    commit.tags = indexes.tags(snapshot)
    commit.is_retirable = int(indexes.is_retirable(snapshot))
    # Only the move that ends a round can change what a lobby shows.
    if not is_move or snapshot.opening == snapshot.sequence:
        commit.summary = indexes.summary(snapshot)
    return plain
