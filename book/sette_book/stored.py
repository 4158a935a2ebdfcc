"""What keeps a release from silently dropping a field that a later one wrote."""

import functools
from typing import Any

import msgspec
from google.protobuf.message import Message


class Stored(msgspec.Struct, array_like=True, forbid_unknown_fields=True, gc=False):
    """The base of every struct in a snapshot or a side record. Each is stored as an array, and one
    with more elements than this release knows fails to decode. None may be part of a cycle."""


class StoredValue(
    msgspec.Struct, array_like=True, forbid_unknown_fields=True, gc=False, frozen=True
):
    """The same, for a struct that never changes."""


_fields_of = functools.cache(msgspec.structs.fields)


def recorded_fields(value: StoredValue, first_released: int) -> dict[str, Any]:
    """The fields to write into a record. One that was added after the first so many is left out
    at its default, or replay would give an old record a field that it never had."""
    return {
        field.name: getattr(value, field.name)
        for n, field in enumerate(_fields_of(type(value)))
        if n < first_released or getattr(value, field.name) != field.default
    }


def has_unknown_fields(message: Message) -> bool:
    """It also strips them, so pass a message that is dropped if this is true."""
    size = message.ByteSize()
    message.DiscardUnknownFields()
    return message.ByteSize() != size
