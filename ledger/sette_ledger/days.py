"""The UTC calendar as arithmetic, since the rules import nothing that holds a clock."""

DAY_MS = 86_400_000

_MONTH_DAYS = (31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30)


def date_of(time_ms: int) -> tuple[int, int, int]:
    """Year, month and day."""
    days = time_ms // DAY_MS
    year = 1970 + days // 366
    while _new_year(year + 1) <= days:
        year += 1
    days -= _new_year(year)
    leap = _new_year(year + 1) - _new_year(year) == 366
    for month, usual in enumerate(_MONTH_DAYS, 1):
        length = usual + (leap and month == 2)
        if days < length:
            return year, month, days + 1
        days -= length
    return year, 12, days + 1


def spell(time_ms: int) -> str:
    year, month, day = date_of(time_ms)
    minutes, second = divmod(time_ms % DAY_MS // 1000, 60)
    return f"{year}-{month:02}-{day:02} {minutes // 60:02}:{minutes % 60:02}:{second:02} UTC"


def _new_year(year: int) -> int:
    """The days from 1970 to the first of January."""
    leap_days = (year - 1969) // 4 - (year - 1901) // 100 + (year - 1601) // 400
    return 365 * (year - 1970) + leap_days
