"""How records are linked and signed."""

import hashlib

from sette import v1 as pb
from sette_book.keys import KeyRing

FORMAT_VERSION = 1
# The first version of the rules. Later ones are added in `sette_engine.versions`.
RULES_VERSION = 1

RECORD_PURPOSE = "record"


def hash_of(body: bytes) -> bytes:
    """Always of the stored bytes: protobuf does not promise to encode a message the same twice."""
    return hashlib.sha256(body).digest()


def needs_signature(record: pb.Record) -> bool:
    """Whether the record ends or begins a draw, and so is a player's receipt."""
    return record.HasField("carried") and record.carried.HasField("table")


def store(record: pb.Record, keys: KeyRing) -> tuple[pb.StoredRecord, bytes]:
    """The record as it is kept, and its hash."""
    stored = pb.StoredRecord(body=record.SerializeToString())
    digest = hash_of(stored.body)
    if needs_signature(record):
        stored.key_id, stored.signature = keys.sign(RECORD_PURPOSE, digest)
    return stored, digest
