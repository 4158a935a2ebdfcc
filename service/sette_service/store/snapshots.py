"""The two things that Redis holds sealed: a book's snapshot and a request's outcome."""

import hashlib
from collections.abc import Callable
from typing import TypeVar

import msgspec

from sette import v1 as pb
from sette_book.keys import KeyRing
from sette_book.refusal import Refusal
from sette_book.stored import Stored, has_unknown_fields
from sette_engine import versions
from sette_engine.snapshot import Snapshot
from sette_ledger.standing import Player
from sette_ledger.wallet import Wallet

T = TypeVar("T")

# Release 0.1.0 drops fields that it does not know, and only this first byte keeps it from a book.
# So a change to anything in a snapshot, or a new rules version, needs a new version here.
# Version 2 also ends the watches on a worker that is fenced out, which hears of no commit.
SNAPSHOT_VERSION = 2
OUTCOME_VERSION = 1

# Why a move was refused can betray a hidden card, so all such refusals are sealed at one length.
_REFUSAL_BLOCK_BYTES = 256


class Outcome(Stored):
    """What a request came to: the record that it made, or else its refusal."""

    fingerprint: bytes
    sequence: int = 0
    reason: pb.Reason.ValueType = pb.REASON_UNSPECIFIED
    detail: str = ""


_encode = msgspec.msgpack.Encoder().encode
_decode_snapshot = msgspec.msgpack.Decoder(Snapshot).decode
_decode_outcome = msgspec.msgpack.Decoder(Outcome).decode


def fingerprint(command: pb.Command) -> bytes:
    if command.buy_in.pool_id:
        # The table and the seat were the service's choice, and no part of the request.
        asked = pb.BuyIn(pool_id=command.buy_in.pool_id, amount=command.buy_in.amount)
        command = pb.Command(buy_in=asked)
    return hashlib.sha256(command.SerializeToString(deterministic=True)).digest()[:16]


def encode(snapshot: Snapshot) -> bytes:
    return bytes([SNAPSHOT_VERSION]) + _encode(snapshot)


def decode(plain: bytes) -> Snapshot:
    """A private copy, which the rules may change."""
    return _read(_decode_snapshot, plain, SNAPSHOT_VERSION) if plain else Snapshot()


def seal_snapshot(keys: KeyRing, book: str, plain: bytes) -> bytes:
    return keys.seal(book, b"snapshot", plain)


def unseal_snapshot(keys: KeyRing, book: str, sealed: bytes | None) -> bytes:
    return keys.unseal(book, b"snapshot", sealed) if sealed else b""


def read(keys: KeyRing, book: str, sealed: bytes | None) -> Snapshot:
    """The one way in for a snapshot from Redis, which any release may have written."""
    snapshot = decode(unseal_snapshot(keys, book, sealed))
    if not versions.is_known(snapshot.rules_version) or _embeds_unknown_fields(snapshot):
        raise _outdated()
    return snapshot


def seal_outcome(keys: KeyRing, book: str, outcome: Outcome) -> bytes:
    plain = bytes([OUTCOME_VERSION]) + _encode(outcome)
    return keys.seal(book, b"outcome", pad(plain) if outcome.reason else pad(plain, 1))


def plain_outcome(sequence: int) -> bytes:
    """A success that is kept only for minutes. Its record says the rest, and holds no secret."""
    return b"%d" % sequence


def sequence_in(outcome: bytes) -> int:
    """Zero if the outcome is a sealed one."""
    return int(outcome) if outcome.isdigit() else 0


def unseal_outcome(keys: KeyRing, book: str, sealed: bytes) -> Outcome:
    return _read(_decode_outcome, unpad(keys.unseal(book, b"outcome", sealed)), OUTCOME_VERSION)


def pad(plain: bytes, block: int = _REFUSAL_BLOCK_BYTES) -> bytes:
    return plain + b"\x01" + bytes(-(len(plain) + 1) % block)


def unpad(padded: bytes) -> bytes:
    return padded.rstrip(b"\x00")[:-1]


def _read(decoder: Callable[[bytes], T], plain: bytes, newest: int) -> T:
    if plain[0] > newest:
        raise _outdated()
    try:
        return decoder(plain[1:])
    except msgspec.ValidationError:
        # The seal was whole, so this is not damage: another release wrote it.
        raise _outdated() from None


def _embeds_unknown_fields(snapshot: Snapshot) -> bool:
    """A player's standing, a wallet's calls and an outbox's transfers are kept encoded."""
    state = snapshot.state
    if isinstance(state, Player):
        return has_unknown_fields(pb.Standing.FromString(state.standing))
    if isinstance(state, Wallet) and state.platform and has_unknown_fields(state.dealings):
        return True
    return state is not None and any(map(has_unknown_fields, state.accounts.unresolved()))


def _outdated() -> Refusal:
    return Refusal(pb.REASON_WORKER_OUTDATED, "the book was written by a newer release")
