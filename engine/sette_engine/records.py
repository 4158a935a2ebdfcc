"""Making a book's next record: write its inputs, decide it, and move the head on to it."""

import secrets

from sette import v1 as pb
from sette_book import chain
from sette_book.keys import KeyRing
from sette_book.step import NONCE_BYTES
from sette_engine import books, versions
from sette_engine.snapshot import Snapshot
from sette_game.draws import Draw


def begin(
    book: str,
    snapshot: Snapshot,
    actor: pb.Actor,
    command: pb.Command,
    now_ms: int,
    *,
    request_id: str = "",
    facts: pb.Facts | None = None,
    nonce: bytes = b"",
) -> pb.Record:
    """The record that would follow the snapshot, with only its inputs."""
    return pb.Record(
        format_version=chain.FORMAT_VERSION,
        # A table keeps the rules that its players sat down to. Other books never end, and move on.
        rules_version=snapshot.rules_version if snapshot.table else versions.newest(),
        book=book,
        sequence=snapshot.sequence + 1,
        previous_hash=snapshot.head,
        time_ms=max(now_ms, snapshot.time_ms),
        actor=actor,
        request_id=request_id,
        command=command,
        facts=facts,
        nonce=nonce or secrets.token_bytes(NONCE_BYTES),
    )


def decide(snapshot: Snapshot, record: pb.Record, draw: Draw | None = None) -> None:
    """Complete the record and change the snapshot's state. After a `Refusal`, drop both."""
    draw = draw or Draw(snapshot.seed)
    snapshot.state = books.decide(snapshot.state, record, draw)
    snapshot.seed = draw.seed


def append(snapshot: Snapshot, record: pb.Record, keys: KeyRing) -> pb.StoredRecord:
    """Encode and sign a decided record, and make it the head."""
    stored, head = chain.store(record, keys)
    advance(snapshot, record, head)
    return stored


def advance(snapshot: Snapshot, record: pb.Record, head: bytes) -> None:
    snapshot.sequence, snapshot.head, snapshot.time_ms = record.sequence, head, record.time_ms
    snapshot.rules_version = record.rules_version
    if chain.needs_signature(record):
        snapshot.opening = record.sequence
