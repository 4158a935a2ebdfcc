"""Naming the first field in which two messages differ."""

import itertools
from collections.abc import Iterator
from typing import Any

from google.protobuf import text_format
from google.protobuf.message import Message

from sette_audit.verdict import Fault


def require_equal(standard: str, expected: Message, found: Message) -> None:
    """`standard` says where `expected` comes from, such as `the replay`."""
    if expected != found:
        raise first_difference(standard, expected, found)


def first_difference(standard: str, expected: Message, found: Message) -> Fault:
    path, wanted, got = next(_differences("", expected, found), ("an unknown field", None, None))
    return Fault(f"{path.lstrip('.')} differs from {standard}", wanted, got)


def _differences(path: str, expected: Message, found: Message) -> Iterator[tuple[str, Any, Any]]:
    descriptor = expected.DESCRIPTOR
    if "kind" in descriptor.oneofs_by_name and (
        expected.WhichOneof("kind") != found.WhichOneof("kind")
    ):
        yield path, _show(None, expected), _show(None, found)
    for field in descriptor.fields:
        name = f"{path}.{field.name}"
        ours, theirs = _value(expected, field), _value(found, field)
        pairs = itertools.zip_longest(ours, theirs) if field.is_repeated else [(ours, theirs)]
        for index, (wanted, got) in enumerate(pairs):
            place = f"{name}[{index}]" if field.is_repeated else name
            if isinstance(wanted, Message) and isinstance(got, Message):
                yield from _differences(place, wanted, got)
            elif wanted != got:
                yield place, _show(field, wanted), _show(field, got)


# Protobuf's two implementations share no type for a field's descriptor, hence `Any`.
def _value(message: Message, field: Any) -> Any:
    absent = field.has_presence and not message.HasField(field.name)
    return None if absent else getattr(message, field.name)


def _show(field: Any, value: Any) -> Any:
    if value is None:
        return "nothing"
    if isinstance(value, Message):
        return "{" + text_format.MessageToString(value, as_one_line=True) + "}"
    if field.enum_type and value in field.enum_type.values_by_number:
        return field.enum_type.values_by_number[value].name
    return value
