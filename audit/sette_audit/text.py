"""Text that is safe to show, and times as people read them."""

import unicodedata
from datetime import UTC, datetime, timedelta, tzinfo

# Controls, invisible formatting (such as a change of direction), surrogates and line breaks.
_ESCAPED_CATEGORIES = frozenset({"Cc", "Cf", "Cs", "Zl", "Zp"})
_EPOCH = datetime.fromtimestamp(0, UTC)


def plain(text: str) -> str:
    """Escape whatever could steer a terminal or break the line."""
    return "".join(
        ascii(char)[1:-1] if unicodedata.category(char) in _ESCAPED_CATEGORIES else char
        for char in text
    )


def spell_time(time_ms: int, zone: tzinfo) -> str:
    """To the second, with the offset."""
    moment = (_EPOCH + timedelta(milliseconds=time_ms)).astimezone(zone)
    return moment.isoformat(" ", "seconds").replace("+00:00", " UTC")
