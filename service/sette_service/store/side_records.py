"""What is kept beside the chains: refused actions, and who is behind an opaque id.

Both wait in Redis, sealed, until they are moved to the archive.
"""

import contextlib
from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from sette import v1 as pb
from sette_book.keys import BrokenSeal, KeyRing
from sette_book.refusal import Refusal
from sette_book.stored import Stored, StoredValue
from sette_game.state import Table
from sette_service.store import snapshots

UNREADABLE = (msgspec.DecodeError, UnicodeError, BrokenSeal, Refusal)

_PEOPLE = "people"


class Person(StoredValue, frozen=True):
    subject: str
    name: str = ""
    # Release 0.1.0 wrote neither of these, and ignores them.
    is_player: bool = False
    seen_ms: int = 0


class RefusalRecord(Stored, tag="refusal/1"):
    book: str
    round: int
    sealed: bytes


class PersonRecord(Stored, tag="person/1"):
    id: str
    sealed: bytes


class Sorted(NamedTuple):
    refusals: list[RefusalRecord]
    # Opaque ids and who is behind them, in the order given.
    people: list[tuple[str, Person]]
    # Damaged, or written by a newer release. They are kept as they are.
    unreadable: list[bytes]


decode = msgspec.msgpack.Decoder(RefusalRecord | PersonRecord).decode


def sort(keys: KeyRing, encoded: Iterable[bytes]) -> Sorted:
    found = Sorted([], [], [])
    for each in encoded:
        try:
            record = decode(each)
            if isinstance(record, RefusalRecord):
                refusal_in(keys, record.book, record.sealed)
                found.refusals.append(record)
            else:
                found.people.append((record.id, person_in(keys, record)))
        except UNREADABLE:
            found.unreadable.append(each)
    return found


def refused_action(
    table: Table, asked: pb.Record, reason: pb.Reason.ValueType
) -> pb.RefusedAction | None:
    """What to keep of an action that made no record; nothing if its sender has no seat."""
    seat, action = table.seat_of(asked.actor.id), asked.command.act
    if seat is None:
        return None
    refused = pb.RefusedAction(
        # A move that comes just too late belongs to the round that it was meant for.
        round=action.round if action.round == table.draw - 1 > 0 else table.draw,
        time_ms=asked.time_ms,
        after_sequence=asked.sequence - 1,
        seat=seat.number,
        player_id=seat.player_id,
        action=action,
        reason=reason,
    )
    refused.action.ClearField("cut")
    return refused


def of_refusal(keys: KeyRing, book: str, refused: pb.RefusedAction) -> bytes:
    blob = keys.seal(book, b"refusal", snapshots.pad(refused.SerializeToString()))
    return msgspec.msgpack.encode(RefusalRecord(book, refused.round, blob))


def refusal_in(keys: KeyRing, book: str, blob: bytes) -> pb.RefusedAction:
    return pb.RefusedAction.FromString(snapshots.unpad(keys.unseal(book, b"refusal", blob)))


def of_person(keys: KeyRing, opaque_id: str, person: Person) -> bytes:
    blob = keys.seal(_PEOPLE, opaque_id.encode(), msgspec.msgpack.encode(person))
    return msgspec.msgpack.encode(PersonRecord(opaque_id, blob))


def is_sighting(keys: KeyRing, encoded: bytes, opaque_id: str, until_ms: int) -> bool:
    """Whether it tells who is behind this id, and was made by then or cannot be read."""
    is_theirs = False
    with contextlib.suppress(*UNREADABLE):
        if isinstance(record := decode(encoded), PersonRecord) and record.id == opaque_id:
            is_theirs = True
            return person_in(keys, record).seen_ms <= until_ms
    return is_theirs


def person_in(keys: KeyRing, record: PersonRecord) -> Person:
    return msgspec.msgpack.decode(
        keys.unseal(_PEOPLE, record.id.encode(), record.sealed), type=Person
    )
