"""Dates as people type them. A spelling with two readings is refused, never guessed."""

import calendar
import re
import unicodedata
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import cache
from typing import Annotated
from zoneinfo import ZoneInfo, available_timezones

import typer
from dateutil import parser  # type: ignore[import-untyped, unused-ignore]
from dateutil.relativedelta import relativedelta  # type: ignore[import-untyped, unused-ignore]

from sette_audit.text import spell_time
from sette_cli.output import UnusableInput

SinceOption = Annotated[
    str | None,
    typer.Option(
        "--since",
        metavar="WHEN",
        help="Start at this time, such as 2026-03-05, '5 March 2026 14:00', 2026-03 or yesterday.",
    ),
]
UntilOption = Annotated[
    str | None,
    typer.Option(
        "--until", metavar="WHEN", help="Stop at this time, or at the end of this day or month."
    ),
]
ZoneOption = Annotated[
    str | None,
    typer.Option(
        "--zone",
        metavar="ZONE",
        help="Use this time zone, such as Europe/Rome or +01:00.",
        show_default="UTC",
    ),
]

_MAX_CHARACTERS = 100
_EPOCH = datetime.fromtimestamp(0, UTC)
_MS = timedelta(milliseconds=1)
_UTC_NAMES = ("utc", "gmt", "z")
_OFFSET = r"(?:utc|gmt)? ?([+-])(\d{1,2})(?::?([0-5]\d))?"
_CLOCK = re.compile(
    r"(?:(?<![\d:+])\d{1,2}(?::\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]m)?| ?[ap]m)|(?<=\dt)\d{4,6})"
    rf"(?P<zone> ?(?:{_OFFSET}|(?:utc|gmt|z)\b))?"
)
_DAYS_AGO = {"today": 0, "yesterday": 1}
_WORDS = parser.parserinfo()


def period(since: str | None, until: str | None, zone: str | None) -> tuple[int, int]:
    """From and to, in ms; the end is excluded, and 0 is open. A bare `until` includes its day."""
    where = time_zone(zone)
    from_ms = 0 if since is None else _span("--since", since, where)[0]
    to_ms = 0 if until is None else _span("--until", until, where)[1]
    if until is not None and to_ms <= max(from_ms, 0):
        raise UnusableInput(
            f"the period is empty: it would start at {format_time(from_ms, zone)} "
            f"and end at {format_time(to_ms, zone)}"
        )
    return max(from_ms, 0), to_ms


def format_time(ms: int, zone: str | None = None) -> str:
    """To the second, with the offset, in a spelling that `period` reads back."""
    return spell_time(ms, time_zone(zone))


@cache
def time_zone(name: str | None) -> tzinfo:
    wanted = "utc" if name is None else _tidy(name)
    if wanted in _UTC_NAMES:
        return UTC
    if (offset := re.fullmatch(_OFFSET, wanted)) and int(offset[2]) < 24:
        ahead = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(ahead if offset[1] == "+" else -ahead)
    # Only places: IST is three zones, and whoever types EST in July does not mean the fixed one.
    wanted = wanted.replace(" ", "_")
    places = sorted(key for key in available_timezones() if "/" in key)
    for key in places:
        if key.lower() == wanted:
            return ZoneInfo(key)
    near = [key for key in places if key.lower().endswith(f"/{wanted}")] or ["Europe/Rome"]
    raise UnusableInput(
        f"the time zone {name!r} is unknown or ambiguous; give a place such as {near[0]}, "
        "an offset such as +01:00, or UTC"
    )


def _tidy(text: str) -> str:
    """Undo what a word processor does to spaces and hyphens."""
    text = re.sub("[\u2010-\u2015\u2212]", "-", unicodedata.normalize("NFKC", text))
    return " ".join(text.replace("\ufeff", "").lower().split())


def _span(option: str, text: str, zone: tzinfo) -> tuple[int, int]:
    """Where a year, month or day starts and ends. A time of day does both at once."""
    try:
        start, end = _read(_tidy(text), zone)
    except UnusableInput as error:
        raise UnusableInput(f"{option} {text!r}: {error}") from None
    except (ValueError, ArithmeticError):
        raise UnusableInput(
            f"{option} {text[:_MAX_CHARACTERS]!r} is not a date; "
            "write one such as 2026-03-05, 5 March 2026 14:00, 2026-03 or yesterday"
        ) from None
    return (start - _EPOCH) // _MS, (end - _EPOCH) // _MS


def _read(text: str, zone: tzinfo) -> tuple[datetime, datetime]:
    if len(text) > _MAX_CHARACTERS:
        raise ValueError
    if text == "now":
        return (now := datetime.now(UTC)), now
    clock = _CLOCK.search(text)
    if clock is None:
        day, length = _day(text, zone)
        # Where the clocks change at midnight, fold 0 is still the day's first instant.
        return datetime.combine(day, time(), zone), datetime.combine(day + length, time(), zone)

    # The offset is read here because dateutil takes UTC+2 to be two hours behind.
    if clock["zone"]:
        zone = time_zone(clock["zone"])
    before = re.sub(r"(?:(?<=\d)t|\bat )$", "", text[: clock.start()])
    day, length = _day(f"{before} {text[clock.end() :]}".strip(" ,"), zone)
    if length != relativedelta(days=1):
        raise ValueError
    hour = parser.parse(f"{day}T{clock[0].removesuffix(clock['zone'] or '')}").time()
    moment = _only_instant(datetime.combine(day, hour, zone))
    return moment, moment


def _day(text: str, zone: tzinfo) -> tuple[date, relativedelta]:
    """The first day of the year, month or day that the text names, and how long that lasts."""
    if text in _DAYS_AGO:
        return datetime.now(zone).date() - timedelta(_DAYS_AGO[text]), relativedelta(days=1)
    words = re.findall(r"[^\W\d]+", text)
    for word in words:
        if not (_WORDS.month(word) or _WORDS.jump(word) or _WORDS.weekday(word) is not None):
            if re.search(rf"\d.* {word}$", text) and 2 <= len(word) <= 5:
                raise UnusableInput(f"{word!r} is not understood; a time zone goes in --zone")
            raise ValueError
    numbers = re.findall(r"\d+", text)
    if len(numbers) == 1 and len(numbers[0]) == 8:
        return date.fromisoformat(text), relativedelta(days=1)
    months = [str(month) for word in words if (month := _WORDS.month(word))]
    parts = len(numbers) + len(months)
    years = [number for number in numbers if len(number) == 4]
    rest = [int(number) for number in numbers if len(number) <= 2]
    if not 1 <= parts <= 3 or len(months) > 1 or len(years) > 1:
        raise ValueError
    if len(years) + len(rest) != len(numbers):
        raise ValueError
    if not years:
        raise UnusableInput(_without_year(text, parts))

    year = int(years[0])
    if not 1900 <= year <= 9000:
        raise ValueError
    rest = [int(month) for month in months] + rest
    if len(rest) < 2:
        return date(year, rest[0] if rest else 1, 1), relativedelta(months=1 if rest else 12)
    readings = set()
    for month, day in [rest] if months or numbers[0] == years[0] else [rest, rest[::-1]]:
        with suppress(ValueError):
            readings.add(date(year, month, day))
    if len(readings) > 1:
        raise UnusableInput(f"it could be {_either(readings)}; write it in one of those ways")
    if not readings:
        raise UnusableInput("the calendar has no such day")
    found = readings.pop()
    if any(_WORDS.weekday(word) not in (None, found.weekday()) for word in words):
        raise UnusableInput(f"{_either({found})} is a {calendar.day_name[found.weekday()]}")
    return found, relativedelta(days=1)


def _without_year(text: str, parts: int) -> str:
    readings = set()
    for day_first, year_first in [(False, False), (True, False), (False, True)]:
        with suppress(ValueError):
            readings.add(parser.parse(text, dayfirst=day_first, yearfirst=year_first).date())
    could_be = f", and could be {_either(readings)}" if readings and parts == 3 else ""
    return f"it needs a year of four digits{could_be}"


def _either(days: set[date]) -> str:
    return " or ".join(f"{day.day} {day:%B %Y}" for day in sorted(days))


def _only_instant(moment: datetime) -> datetime:
    other = moment.replace(fold=1)
    if moment.utcoffset() == other.utcoffset():
        return moment
    twice = moment.timestamp() < other.timestamp()
    raise UnusableInput(
        f"the clocks change, so that time {'occurs twice' if twice else 'never occurs'} in "
        f"{moment.tzinfo}; write {moment.isoformat(' ')} or {other.isoformat(' ')}"
    )
