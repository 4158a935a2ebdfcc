from datetime import UTC, datetime, timedelta

import pytest

from sette_cli.args.dates import format_time, period
from sette_cli.output import UnusableInput


def ms(iso):
    return int(datetime.fromisoformat(iso).replace(tzinfo=UTC).timestamp() * 1000)


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [
        *(
            (text, "2026-03-05", "2026-03-06")
            for text in (
                *("2026-03-05", "2026/3/5", "20260305", "5 March 2026", " 5TH  of march, 2026\r\n"),
                *("Thu, Mar 5 2026", "05-Mar-2026", "\ufeff2026\u201303\u201305", "2026 Mar 5"),
            )
        ),
        ("25/12/2026", "2026-12-25", "2026-12-26"),
        ("12/25/2026", "2026-12-25", "2026-12-26"),
        ("3.3.2026", "2026-03-03", "2026-03-04"),
        ("2026-03", "2026-03-01", "2026-04-01"),
        ("December 2026", "2026-12-01", "2027-01-01"),
        ("2026", "2026-01-01", "2027-01-01"),
    ],
)
def test_a_bare_date_runs_from_its_start_to_its_end(text, start, end):
    assert period(text, text, None) == (ms(start), ms(end))


@pytest.mark.parametrize(
    "text",
    [
        *("Mar 5 2026 15:00", "5 March 2026 at 3pm", "3:00 PM, 5 March 2026", "20260305T140000Z"),
        *("2026-03-05T14:00:00.000Z", "2026-03-05T09:00-05:00", "2026-03-05 19:30 +0530"),
        *("2026-03-05 16:00 UTC+2", "2026-03-05 14:00 utc", "Thu Mar 5 14:00:00 UTC 2026"),
    ],
)
def test_a_time_is_in_the_zone_unless_it_has_its_own_offset(text):
    assert period(text, None, "europe/rome") == (ms("2026-03-05 14:00"), 0)
    assert period(None, text, "+01:00") == (0, ms("2026-03-05 14:00"))


def test_a_day_on_which_the_clocks_change_has_its_true_length():
    assert period("2026-03-29", "2026-03-29", "Europe/Rome") == (
        ms("2026-03-28 23:00"),
        ms("2026-03-29 22:00"),
    )
    # Havana has no midnight that day.
    assert period("2026-03-08", None, "America/Havana")[0] == ms("2026-03-08 05:00")


def test_yesterday_and_today_are_the_last_two_days():
    before = datetime.now(UTC)
    start, end = period("Yesterday", "today", None)
    days = {before.date(), datetime.now(UTC).date()}
    assert start in {ms(str(day - timedelta(1))) for day in days}
    assert end in {ms(str(day + timedelta(1))) for day in days}


@pytest.mark.parametrize(
    ("since", "zone", "message"),
    [
        ("01/02/2026", None, "2 January 2026 or 1 February 2026"),
        ("01/02/03", None, "four digits.*3 February 2001 or 2 January 2003 or 1 February 2003"),
        ("5 March 26", None, "four digits.*26 March 2005 or 5 March 2026"),
        ("5 March", None, "four digits"),
        ("2026-10-25 02:30", "Europe/Rome", r"twice.*02:30:00\+02:00 or .*02:30:00\+01:00"),
        ("2026-03-29 02:30", "Europe/Rome", "never occurs"),
        ("2026-03-05 14:00 CST", None, "--zone"),
        ("Monday 5 March 2026", None, "is a Thursday"),
        ("2026-25-12", None, "no such day"),
        ("30 Feb 2026", None, "no such day"),
        ("2026-03-05", "IST", "unknown or ambiguous"),
        ("2026-03-05", "new york", "America/New_York"),
        *((text, None, "not a date") for text in ("", "soon", "14:00", "2026-03-05 25:00")),
        *((text, None, "not a date") for text in ("1772719200", "9" * 5000, "2026-03 14:00")),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_doubtful_date_is_refused_with_its_readings(since, zone, message):
    with pytest.raises(UnusableInput, match=message):
        period(since, None, zone)


@pytest.mark.parametrize(("since", "until"), [("2026-03-06", "2026-03-05"), (None, "1969")])
def test_an_empty_period_is_refused(since, until):
    with pytest.raises(UnusableInput, match="empty"):
        period(since, until, None)


@pytest.mark.parametrize("zone", [None, "Europe/Rome", "-03:30"])
def test_a_printed_time_reads_back(zone):
    twice_in_rome = ms("2026-10-25 01:30")
    assert period(format_time(twice_in_rome, zone), None, zone) == (twice_in_rome, 0)
