"""Holding each record's facts to the books that they came from.

Books may come in any order, so the claims wait on disk until all are in. A claim that many records
of a run make is looked up once.
"""

import sqlite3
from array import array
from collections.abc import Iterable, Sequence
from typing import TypeAlias

from sette import v1 as pb
from sette_audit.claims import FOR_EVER_MS, Claim, Claims
from sette_audit.difference import first_difference
from sette_audit.sources import TOLERANCE_MS, Said, Sources
from sette_audit.verdict import Excuse, Fault, UnprovedFacts, Verdict
from sette_book import names
from sette_engine import versions
from sette_ledger.days import DAY_MS

# Release 0.1.0 could miss a control that came while it listed the books. That took minutes at most.
_OLD_EXPORT_MS = 600_000
# Anyone with the key can plead a failure, so one control is excused on only so many days. What was
# lost had not been archived, and this allows for an archive that is down for two.
EXCUSED_DAYS = 3

Span: TypeAlias = tuple[int, int]


class FactCheck:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._run = database.execute
        self._run("CREATE TABLE claims (book, places, source, facts, excuse, excused_ms)")
        self._sources = Sources(database)
        self._rules_version = versions.FIRST
        self._held = 0
        self._unproved: dict[tuple[str, Excuse], UnprovedFacts] = {}
        # By source and the time at which a control came into force.
        self._excused_days: dict[tuple[str, int], set[int]] = {}

    def add(self, book: str, claims: Claims) -> None:
        self._rules_version = max(self._rules_version, claims.rules_version)
        for version in claims.history:
            self._sources.add(book, version)
        for claim, places in claims.made.items():
            row = (book, array("Q", places).tobytes(), *claim)
            self._run("INSERT INTO claims VALUES (?, ?, ?, ?, ?, ?)", row)

    def close(self, exported_ms: int) -> None:
        """Once every book is in. Raises `Fault` for a claim that is false and has no excuse."""
        for book, places, *claim in self._run("SELECT * FROM claims ORDER BY rowid"):
            self._check(book, Claim(*claim), array("Q", places), exported_ms)

    def report(self, verdict: Verdict) -> None:
        verdict.facts_checked, verdict.facts = True, self._held
        verdict.unproved_facts = [each for _, each in sorted(self._unproved.items())]

    def _check(self, book: str, claim: Claim, places: Sequence[int], exported_ms: int) -> None:
        times = places[::3]
        spans = self._spans(book, claim, times[0], times[-1])
        if any(_covers(span, times[0]) and _covers(span, times[-1]) for span in spans):
            self._held += len(times)
            return
        doubts = self._doubts(book, claim, times, exported_ms)
        controls = self._controls(book, claim.source) if doubts else []
        for time_ms, sequence, draw in zip(times, places[1::3], places[2::3], strict=True):
            if any(_covers(span, time_ms) for span in spans):
                self._held += 1
                continue
            why = next((why for span, why in doubts if _covers(span, time_ms)), None)
            if why and (why == "old_release" or self._spend_day(claim.source, controls, time_ms)):
                first = UnprovedFacts(claim.source, why, book, sequence, time_ms, time_ms)
                self._unproved.setdefault((claim.source, why), first).add(time_ms)
            else:
                raise self._fault(book, claim, time_ms).at(book, draw or None, sequence)

    def _spans(self, book: str, claim: Claim, from_ms: int, to_ms: int) -> list[Span]:
        """When the claim was true, around these times."""
        around = from_ms - TOLERANCE_MS, to_ms + TOLERANCE_MS
        timeline = self._sources.said(claim.source, _currency_of(book), *around)
        return _joined(said for said in timeline if _bears_out(said, claim))

    def _controls(self, book: str, source: str) -> list[Span]:
        """When the source held a pause, bar or limit for this book."""
        timeline = self._sources.said(source, _currency_of(book), -FOR_EVER_MS, FOR_EVER_MS)
        return _joined(filter(_is_control, timeline))

    def _spend_day(self, source: str, controls: list[Span], time_ms: int) -> bool:
        """False if the control then in force has been excused on too many days."""
        for start, end in controls:
            if start <= time_ms <= end:
                days = self._excused_days.setdefault((source, start), set())
                days.add(time_ms // DAY_MS)
                return len(days) <= EXCUSED_DAYS
        return True

    def _doubts(
        self, book: str, claim: Claim, times: Sequence[int], exported_ms: int
    ) -> list[tuple[Span, Excuse]]:
        """When an honest record could make the claim although the trail does not bear it out."""
        doubts: list[tuple[Span, Excuse]] = []
        if claim.excuse:
            earlier = self._spans(book, claim, times[0] - claim.excused_ms, times[-1])
            doubts += [((start, end + claim.excused_ms), claim.excuse) for start, end in earlier]
        doubts += [((start, end), why) for start, end, why in self._sources.losses(claim.source)]
        if self._rules_version == versions.FIRST:
            doubts.append(((exported_ms, exported_ms + _OLD_EXPORT_MS), "old_release"))
        return doubts

    def _fault(self, book: str, claim: Claim, time_ms: int) -> Fault:
        source = claim.source
        timeline = self._sources.said(source, _currency_of(book), time_ms, time_ms)
        said = next(said for said in timeline if said.to_ms >= time_ms)
        origin = f"record {said.sequence} of {source}" if said.sequence else f"{source}, then empty"
        if claim.facts is None:
            found = f"barred, as of {origin}"
            return Fault("a suspended or excluded player plays on", "free to play", found)
        stated = pb.Record(facts=pb.Facts.FromString(claim.facts))
        return first_difference(origin, pb.Record(facts=said.facts), stated)


def _bears_out(said: Said, claim: Claim) -> bool:
    if claim.facts is None:
        return not said.facts.barred
    return said.facts == pb.Facts.FromString(claim.facts)


def _is_control(said: Said) -> bool:
    return said.facts.service_paused or said.facts.barred or bool(said.facts.limits)


def _joined(timeline: Iterable[Said]) -> list[Span]:
    spans: list[Span] = []
    for said in timeline:
        goes_on = spans and spans[-1][1] == said.from_ms
        spans.append((spans.pop()[0] if goes_on else said.from_ms, said.to_ms))
    return spans


def _covers(span: Span, time_ms: int) -> bool:
    return span[0] - TOLERANCE_MS <= time_ms <= span[1] + TOLERANCE_MS


def _currency_of(book: str) -> str:
    """A table is told of no limits."""
    return names.owner_and_currency_of(book)[1] if names.is_wallet(book) else ""
