"""What is kept beside the chains: refused actions, and who is behind an opaque id.

Both wait in Redis, sealed, until they are moved to the archive.
"""

import msgspec

from sette import v1 as pb
from sette_book.keys import KeyRing
from sette_game.state import Table
from sette_service import sealed

_PEOPLE = "people"


class Person(msgspec.Struct, frozen=True, array_like=True):
    subject: str
    name: str = ""


class RefusalNote(msgspec.Struct, array_like=True, tag="refusal/1"):
    book: str
    round: int
    sealed: bytes


class PersonNote(msgspec.Struct, array_like=True, tag="person/1"):
    id: str
    sealed: bytes


decode = msgspec.msgpack.Decoder(RefusalNote | PersonNote).decode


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
    blob = keys.seal(book, b"refusal", sealed.pad(refused.SerializeToString()))
    return msgspec.msgpack.encode(RefusalNote(book, refused.round, blob))


def refusal_in(keys: KeyRing, book: str, blob: bytes) -> pb.RefusedAction:
    return pb.RefusedAction.FromString(sealed.unpad(keys.unseal(book, b"refusal", blob)))


def of_person(keys: KeyRing, opaque_id: str, person: Person) -> bytes:
    blob = keys.seal(_PEOPLE, opaque_id.encode(), msgspec.msgpack.encode(person))
    return msgspec.msgpack.encode(PersonNote(opaque_id, blob))


def person_in(keys: KeyRing, note: PersonNote) -> Person:
    return msgspec.msgpack.decode(keys.unseal(_PEOPLE, note.id.encode(), note.sealed), type=Person)
