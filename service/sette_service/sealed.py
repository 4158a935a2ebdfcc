"""The two things that Redis holds sealed: a book's snapshot and a request's outcome."""

import msgspec

from sette import v1 as pb
from sette_audit.books import State
from sette_book.keys import KeyRing
from sette_book.refusal import Refusal
from sette_game.state import Table
from sette_game.views import Label

SNAPSHOT_VERSION = 1
OUTCOME_VERSION = 1

# Why a move was refused can betray a hidden card, so all such refusals are sealed at one length.
_REFUSAL_BLOCK_BYTES = 256


class Snapshot(msgspec.Struct, array_like=True):
    """A book at its head. The default is a book with no records."""

    sequence: int = 0
    head: bytes = b""
    time_ms: int = 0
    state: State | None = None
    # What stays out of the chain: the pending draw's seed, and the names of those seated.
    seed: bytes = b""
    labels: dict[str, Label] = {}
    # For a table: the record that published the pending commitment.
    opening: int = 0

    @property
    def table(self) -> Table | None:
        return self.state if isinstance(self.state, Table) else None


class Outcome(msgspec.Struct, array_like=True):
    """What a request came to: the record that it made, or else its refusal."""

    fingerprint: bytes
    sequence: int = 0
    reason: pb.Reason.ValueType = pb.REASON_UNSPECIFIED
    detail: str = ""


_encode = msgspec.msgpack.Encoder().encode
_decode_snapshot = msgspec.msgpack.Decoder(Snapshot).decode
_decode_outcome = msgspec.msgpack.Decoder(Outcome).decode


def encode(snapshot: Snapshot) -> bytes:
    return bytes([SNAPSHOT_VERSION]) + _encode(snapshot)


def decode(plain: bytes) -> Snapshot:
    """A private copy, which the rules may change."""
    return _decode_snapshot(_body(plain, SNAPSHOT_VERSION)) if plain else Snapshot()


def seal_snapshot(keys: KeyRing, book: str, plain: bytes) -> bytes:
    return keys.seal(book, b"snapshot", plain)


def unseal_snapshot(keys: KeyRing, book: str, sealed: bytes | None) -> bytes:
    return keys.unseal(book, b"snapshot", sealed) if sealed else b""


def seal_outcome(keys: KeyRing, book: str, outcome: Outcome) -> bytes:
    plain = bytes([OUTCOME_VERSION]) + _encode(outcome)
    return keys.seal(book, b"outcome", pad(plain) if outcome.reason else pad(plain, 1))


def unseal_outcome(keys: KeyRing, book: str, sealed: bytes) -> Outcome:
    return _decode_outcome(_body(unpad(keys.unseal(book, b"outcome", sealed)), OUTCOME_VERSION))


def pad(plain: bytes, block: int = _REFUSAL_BLOCK_BYTES) -> bytes:
    return plain + b"\x01" + bytes(-(len(plain) + 1) % block)


def unpad(padded: bytes) -> bytes:
    return padded.rstrip(b"\x00")[:-1]


def _body(plain: bytes, newest: int) -> bytes:
    if plain[0] > newest:
        raise Refusal(pb.REASON_WORKER_OUTDATED, "the book was written by a newer release")
    return plain[1:]
