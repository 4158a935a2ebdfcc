"""What the log and the players' books said at any time. It is kept on disk, as it grows."""

import itertools
import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

from sette import v1 as pb
from sette_audit.claims import FOR_EVER_MS, Version
from sette_audit.verdict import Excuse
from sette_book import names
from sette_ledger import standing
from sette_ledger.days import DAY_MS

# A fact is at most 3 s old, and the times of its record and of its source's are each up to 2 s off.
TOLERANCE_MS = 7_000
# A primary that has lost records still takes controls until it is recovered.
_UNRECOVERED_MS = DAY_MS


class Said(NamedTuple):
    """The facts that a book gave from one time to another."""

    from_ms: int
    to_ms: int
    # Zero before the book's first record.
    sequence: int
    facts: pb.Facts


class Sources:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._run = database.execute
        self._run("CREATE TABLE versions (book, sequence, time_ms, state, loss)")
        self._run("CREATE INDEX by_time ON versions (book, time_ms, sequence)")
        self._run("CREATE INDEX losses ON versions (book) WHERE loss IS NOT NULL")

    def add(self, book: str, version: Version) -> None:
        self._run("INSERT INTO versions VALUES (?, ?, ?, ?, ?)", (book, *version))

    def said(self, book: str, currency: str, from_ms: int, to_ms: int) -> Iterator[Said]:
        """In order, all that it said between these times, and perhaps a little more."""
        rows = self._run(
            "SELECT sequence, time_ms, state FROM versions WHERE book = ? AND time_ms >= ?"
            " ORDER BY time_ms, sequence",
            (book, from_ms),
        )
        chain = itertools.chain([self._before(book, from_ms)], rows, [(0, FOR_EVER_MS, b"")])
        for (sequence, start_ms, state), (_, end_ms, _) in itertools.pairwise(chain):
            if start_ms > to_ms:
                return
            carried = pb.Carried.FromString(state)
            if book == names.LOG:
                paused, changed_ms = carried.log.paused, carried.log.pause_changed_ms
                facts = pb.Facts(service_paused=paused, pause_changed_ms=changed_ms)
                yield Said(start_ms, end_ms, sequence, facts)
            else:
                yield from _of_player(carried, currency, sequence, start_ms, end_ms)

    def losses(self, book: str) -> Iterator[tuple[int, int, Excuse]]:
        """The times between which it may have had records that are lost, and why."""
        for time_ms, loss in self._run(
            "SELECT time_ms, loss FROM versions WHERE loss IS NOT NULL AND book IN (?, ?)"
            " AND (book = ? OR loss = 'recovery')",
            (book, names.LOG, book),
        ):
            _, last_ms, _ = self._before(book, time_ms - _UNRECOVERED_MS * (loss == "recovery"))
            yield last_ms, time_ms, loss

    def _before(self, book: str, time_ms: int) -> tuple[int, int, bytes]:
        return self._run(
            "SELECT sequence, time_ms, state FROM versions WHERE book = ? AND time_ms < ?"
            " ORDER BY time_ms DESC, sequence DESC LIMIT 1",
            (book, time_ms),
        ).fetchone() or (0, -FOR_EVER_MS, b"")


def _of_player(
    carried: pb.Carried, currency: str, sequence: int, start_ms: int, end_ms: int
) -> Iterator[Said]:
    """A suspension ends and a limit eases with no record.

    A worker that read this record may see such a change that falls just after the next one.
    """
    player, kept = standing.restore(carried), carried.standing
    due = {kept.until_ms, *(limit.eases_ms for limit in kept.limits if limit.currency == currency)}
    changes = sorted(time_ms for time_ms in due if start_ms < time_ms <= end_ms + TOLERANCE_MS)
    for from_ms, to_ms in itertools.pairwise([start_ms, *changes, end_ms]):
        facts = standing.as_facts(player.at(from_ms), currency, sequence)
        yield Said(min(from_ms, end_ms), min(to_ms, end_ms), sequence, facts)
