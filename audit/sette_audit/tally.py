"""Joining replayed runs into books, and the books into a trial balance."""

import itertools
import sqlite3
from collections import Counter
from collections.abc import Iterable

from sette import v1 as pb
from sette_audit.difference import require_equal
from sette_audit.matching import Matcher, Stage
from sette_audit.replay import Run, is_at_stake
from sette_audit.verdict import Extent, Fault, Gap, InPlay, Recovery, TrialBalance, Verdict
from sette_game.state import RAKE
from sette_ledger.accounts import CLEARING, OUTSIDE, TRANSIT
from sette_ledger.wallet import WALLET


class Tally:
    def __init__(self, database: sqlite3.Connection, verdict: Verdict) -> None:
        self._verdict = verdict
        self._matcher = Matcher(database)
        self._run = database.execute
        self._run("CREATE TABLE heads (book UNIQUE, sequence, hash, first, opening_ms, head_ms)")
        # Of the book being read.
        self._first = Run("")
        self._last: Run | None = None
        self._balances: dict[str, TrialBalance] = {}
        self._in_play: list[InPlay] = []
        self._abandoned: list[InPlay] = []
        self._recoveries: dict[int, Recovery] = {}
        self._gaps: dict[int, Gap] = {}

    def add(self, run: Run) -> None:
        """Take the next run in file order."""
        if run.book:
            self._link(run)
        for mark in run.marks:
            self._matcher.add(run.book, mark, whole_book=not self._first.opening_hash)
        self._verdict.records += run.records
        self._verdict.rounds += run.rounds
        self._verdict.void_rounds += run.void_rounds
        if run.failure:
            raise Fault.of(run.failure)
        if run.currency:
            balance = self._balances.setdefault(run.currency, TrialBalance(run.currency))
            balance.deposited += run.deposited
            balance.withdrawn += run.withdrawn
            balance.shortfall += run.shortfall
            balance.gap += sum(record.net for _, record in run.gaps)
        for began_ms, record in run.gaps:
            self._gaps.setdefault(began_ms, Gap(began_ms)).add(record)
        self._abandoned += run.abandoned
        for part in run.recoveries:
            recovery = self._recoveries.setdefault(part.began_ms, Recovery(part.began_ms))
            recovery.records += part.records
            recovery.debits += part.debits
            recovery.answers += part.answers
            recovery.debited = dict(Counter(recovery.debited) + Counter(part.debited))
            recovery.credited = dict(Counter(recovery.credited) + Counter(part.credited))
        self._last = run

    def close_books(self) -> None:
        self._close_book()
        self._matcher.match(self._may_lack)

    def check_heads(self, manifest: Iterable[pb.BookHead]) -> None:
        rows = self._run("SELECT book, sequence, hash FROM heads ORDER BY rowid")
        for listed, row in itertools.zip_longest(manifest, rows):
            if listed is None:
                raise Fault("a book is missing from the manifest").at(row[0])
            if row is None or row[0] != listed.book:
                what = "the manifest lists a book that is missing or out of place"
                raise Fault(what, listed.book, row[0] if row else "").at(listed.book)
            head = pb.BookHead(book=row[0], sequence=row[1], hash=row[2])
            try:
                require_equal("the head in the manifest", listed, head)
            except Fault as fault:
                raise fault.at(head.book, record=head.sequence) from None

    def report(self) -> None:
        verdict = self._verdict
        verdict.in_transit = list(self._matcher.unresolved())
        if verdict.partial:
            rows = self._run("SELECT book, first, sequence FROM heads ORDER BY rowid")
            verdict.extents = [Extent(*row) for row in rows]
            verdict.crossings = list(self._matcher.crossings())
        else:
            for transfer in verdict.in_transit:
                if transfer.state != "accepted":
                    self._balances[transfer.currency].in_transit += transfer.amount
        verdict.trial_balance = [balance for _, balance in sorted(self._balances.items())]
        verdict.in_play, verdict.abandoned = self._in_play, self._abandoned
        verdict.recoveries = [recovery for _, recovery in sorted(self._recoveries.items())]
        verdict.gaps = [gap for _, gap in sorted(self._gaps.items())]

    def _may_lack(self, stage: Stage, transfer: pb.Transfer) -> bool:
        """A transfer bears the time of its sending, so a part that spans it must hold that."""
        if not self._verdict.partial:
            return False
        spanned = self._run(
            "SELECT 1 FROM heads WHERE book = :book AND opening_ms < :sent AND :sent < head_ms",
            {"book": transfer.source, "sent": transfer.sent_ms},
        )
        return stage != Stage.SENT or not spanned.fetchone()

    def _link(self, run: Run) -> None:
        last = self._last
        if last and last.book == run.book:
            if run.opening_hash != last.head_hash:
                what = "a segment does not open with the record before it"
                fault = Fault(what, last.head_hash, run.opening_hash)
                raise fault.at(run.book, record=last.head_sequence)
            return
        self._close_book()
        if self._run("SELECT 1 FROM heads WHERE book = ?", (run.book,)).fetchone():
            raise Fault("a book appears in two places").at(run.book)
        if run.opening_hash and not self._verdict.partial:
            raise Fault("the book's first records are missing").at(run.book, record=1)
        self._first = run
        self._verdict.books += 1

    def _close_book(self) -> None:
        last, self._last = self._last, None
        if last is None:
            return
        first = self._first
        head = (last.book, last.head_sequence, last.head_hash)
        extent = (first.head_sequence - first.records + 1, first.opening_ms, last.head_ms)
        self._run("INSERT INTO heads VALUES (?, ?, ?, ?, ?, ?)", (*head, *extent))
        if last.in_play:
            self._in_play.append(last.in_play)
        if not last.currency:
            return
        balance = self._balances[last.currency]
        if self._verdict.partial:
            # The far side of a transfer may be unseen, so each book counts what it knows itself.
            opening = first.opening_balances
            balance.opening += sum(held for name, held in opening.items() if name not in OUTSIDE)
            balance.transferred += opening.get(CLEARING, 0) - last.balances.get(CLEARING, 0)
            balance.in_transit += last.balances.get(TRANSIT, 0)
        for account, amount in last.balances.items():
            if account == WALLET:
                balance.wallets += amount
            elif account == RAKE:
                balance.rake += amount
            elif is_at_stake(account):
                balance.in_play += amount
            elif account != TRANSIT and account not in OUTSIDE:
                balance.stacks += amount
