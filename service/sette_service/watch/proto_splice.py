"""Putting an encoded message inside another without decoding it.

A view would otherwise be decoded, copied and encoded again for each message around it.
"""

import functools
from collections.abc import Callable

_LENGTH_DELIMITED = 2


def field(number: int) -> Callable[[bytes], bytes]:
    """What makes an encoded message into this field of its parent."""
    tag = _varint(number << 3 | _LENGTH_DELIMITED)
    return lambda message: tag + _varint(len(message)) + message


@functools.lru_cache(maxsize=4096)
def _varint(number: int) -> bytes:
    more, low = divmod(number, 0x80)
    return bytes([low | 0x80]) + _varint(more) if more else bytes([low])
