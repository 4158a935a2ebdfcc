"""Every chance that one person had to give value to another, kept on disk, and what stands out."""

import bisect
import itertools
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sette_audit.reports.collusion.evidence import Grades, evidence
from sette_audit.reports.collusion.ways import Way
from sette_book.names import HOUSE

ROUNDS_TO_READ = 5
# In place of a round's number, where there is none to read.
NO_ROUND = 0
# Less than this, which is two to one, is not worth a reader's time.
_LEAST_EVIDENCE = 0.3
# With this much, a pair's chances say nothing more of the giver's habit, or about bystanders.
_EXPLAINS = 2
# A way's `typical` shares count for as many people in the room.
_TYPICAL_PEOPLE = 10

_OF_GIVER = "FROM chances WHERE way = :way AND currency = :currency AND giver = :giver"
_WITH_TAKER = f"(SELECT number {_OF_GIVER} AND taker = :taker)"


class Place(NamedTuple):
    currency: str
    table_id: str
    round: int


class Gift(NamedTuple):
    taker_id: str
    # What was at stake, and how much of it was given.
    stake: float
    value: float


class Pair(NamedTuple):
    currency: str
    giver_id: str
    taker_id: str


class Finding(NamedTuple):
    way: Way
    pair: Pair
    evidence: float
    with_taker: list[int]
    with_others: list[int]
    # Beyond what the giver gives others from the same stakes.
    given: int
    # The table and number of the rounds in which most was given.
    rounds: list[tuple[str, int]]


class Chances:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._numbers = itertools.count()
        database.execute(
            "CREATE TABLE chances "
            "(way, giver, number, grade, currency, table_id, round, taker, stake, value)"
        )

    def add(self, way: Way, place: Place, giver_id: str, size: float, *gifts: Gift) -> None:
        """One chance. Only a banker's can benefit several players at once."""
        chance = (way.name, giver_id, next(self._numbers), bisect.bisect(way.bounds, size), *place)
        self._database.executemany(
            "INSERT INTO chances VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            ((*chance, *gift) for gift in gifts),
        )

    def findings(self, ways: Iterable[Way]) -> Iterator[Finding]:
        """Once all are added."""
        self._database.execute("CREATE INDEX by_giver ON chances (way, currency, giver)")
        for way in ways:
            query = "SELECT DISTINCT currency, giver FROM chances WHERE way = ?"
            found = self._database.execute(query, (way.name,)).fetchall()
            givers = [_Giver(self._database, way, *each) for each in found]
            # Each person counts once in the room's habit, however much they play.
            habits = [giver.habit() for giver in givers]
            assumed = [_TYPICAL_PEOPLE * share for share in way.typical]
            everyone = [sum(shares) for shares in zip(assumed, *habits, strict=True)]
            others = _TYPICAL_PEOPLE + len(givers) - 1
            for giver, habit in zip(givers, habits, strict=True):
                room = [(all_ - own) / others for all_, own in zip(everyone, habit, strict=True)]
                yield from giver.findings(room)


class _Giver(NamedTuple):
    """One person's chances in one way and currency."""

    database: sqlite3.Connection
    way: Way
    currency: str
    id: str

    def habit(self) -> Grades:
        counts = self._counts()
        return [count / sum(counts) for count in counts]

    def findings(self, room: Grades) -> Iterator[Finding]:
        while found := list(self._standing_out(room)):
            best = max(found, key=lambda finding: (finding.evidence, finding.given))
            if best.evidence < _EXPLAINS:
                yield from found
                return
            yield best
            self._run(f"DELETE {_OF_GIVER} AND number IN {_WITH_TAKER}", best.pair.taker_id)

    def _standing_out(self, room: Grades) -> Iterator[Finding]:
        whole = self._counts()
        takers: defaultdict[str, list[int]] = defaultdict(lambda: [0] * len(whole))
        query = f"SELECT taker, grade, count(*) {_OF_GIVER} GROUP BY taker, grade"
        for taker_id, grade, count in self._run(query):
            takers[taker_id][grade] = count
        for taker_id, own in takers.items():
            if taker_id == HOUSE or not any(own[1:]):
                continue
            others = [all_ - count for all_, count in zip(whole, own, strict=True)]
            if (weighed := evidence(own, others, room)) >= _LEAST_EVIDENCE:
                pair, given = Pair(self.currency, self.id, taker_id), self._given(taker_id)
                yield Finding(self.way, pair, weighed, own, others, given, self._rounds(taker_id))

    def _counts(self) -> list[int]:
        found = dict(self._run(f"SELECT grade, count(DISTINCT number) {_OF_GIVER} GROUP BY grade"))
        return [found.get(grade, 0) for grade in range(len(self.way.typical))]

    def _given(self, taker_id: str) -> int:
        sums = f"SELECT total(stake), total(value) {_OF_GIVER}"
        [(stake, value)] = self._run(f"{sums} AND taker = :taker", taker_id)
        [(elsewhere, lost)] = self._run(f"{sums} AND number NOT IN {_WITH_TAKER}", taker_id)
        usual = max(lost / elsewhere, 0) if elsewhere else 0
        return max(int(value - usual * stake), 0)

    def _rounds(self, taker_id: str) -> list[tuple[str, int]]:
        query = (
            f"SELECT table_id, round {_OF_GIVER} AND taker = :taker AND grade "
            f"AND round != {NO_ROUND} ORDER BY value DESC, number LIMIT {ROUNDS_TO_READ}"
        )
        return self._run(query, taker_id).fetchall()

    def _run(self, query: str, taker_id: str = "") -> sqlite3.Cursor:
        named = {"way": self.way.name, "currency": self.currency, "giver": self.id}
        return self.database.execute(query, named | {"taker": taker_id})
