"""What keeps a release from silently dropping a field that a later one wrote."""

import msgspec
from google.protobuf.message import Message


class Stored(msgspec.Struct, array_like=True, forbid_unknown_fields=True):
    """The base of every struct in a snapshot or a side record. Each is stored as an array, and one
    with more elements than this release knows fails to decode."""


class StoredValue(msgspec.Struct, array_like=True, forbid_unknown_fields=True, frozen=True):
    """The same, for a struct that never changes."""


def has_unknown_fields(message: Message) -> bool:
    """It also strips them, so pass a message that is dropped if this is true."""
    size = message.ByteSize()
    message.DiscardUnknownFields()
    return message.ByteSize() != size
