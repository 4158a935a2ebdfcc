"""Assertions for programs, as the release's Python has no pytest."""

import contextlib

from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message

from sette_client import SetteError


def same(found, expected):
    """But for the time of reading, and fields that only a later release knows."""
    found, expected = _comparable(found), _comparable(expected)
    assert found == expected, f"\nfound:    {found}\nexpected: {expected}"


@contextlib.contextmanager
def refused(reason):
    try:
        yield
    except SetteError as error:
        same(error.reason, reason)
    else:
        raise AssertionError(f"it was not refused with {reason}")


def _comparable(value):
    match value:
        case Message():
            return _comparable(MessageToDict(value, preserving_proto_field_name=True))
        case dict():
            return {key: _comparable(each) for key, each in value.items() if key != "now_ms"}
        case list() | tuple():
            return [_comparable(each) for each in value]
    return value
