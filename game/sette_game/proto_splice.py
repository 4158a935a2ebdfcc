"""Putting an encoded message inside another without decoding it.

A view would otherwise be decoded, copied and encoded again for each message around it.
"""

from collections.abc import Callable

_VARINT, _LENGTH_DELIMITED = 0, 2
# Longer than nearly every view.
_SHORT_BYTES = 2_048


def field(number: int) -> Callable[[bytes], bytes]:
    """What makes an encoded message into this field of its parent."""
    tag = _varint(number << 3 | _LENGTH_DELIMITED)
    prefixes = [tag + length for length in _SHORT]

    def wrap(message: bytes) -> bytes:
        size = len(message)
        return (prefixes[size] if size < _SHORT_BYTES else tag + _varint(size)) + message

    return wrap


def number_field(number: int) -> Callable[[int], bytes]:
    """The same, for a number that is not negative."""
    tag = _varint(number << 3 | _VARINT)
    return lambda value: tag + (_SHORT[value] if value < _SHORT_BYTES else _varint(value))


def _varint(number: int) -> bytes:
    digits = bytearray()
    while number > 0x7F:
        digits.append(number & 0x7F | 0x80)
        number >>= 7
    digits.append(number)
    return bytes(digits)


_SHORT = [_varint(number) for number in range(_SHORT_BYTES)]
