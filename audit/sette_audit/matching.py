"""What no single run of records can show: ids used once, and transfers that agree across books."""

import enum
import sqlite3
from collections.abc import Callable, Iterator
from typing import NamedTuple

from sette import v1 as pb
from sette_audit.difference import require_equal
from sette_audit.verdict import Crossing, Fault, InTransit
from sette_book.permanent_ids import REVERSAL


class Stage(enum.IntEnum):
    """The three commits of a transfer, in order, then other uses of an id that lasts for ever."""

    SENT = 0
    RECEIVED = 1
    RESOLVED = 2
    PAID = 3
    # A buy-in's request id, or an adjustment's reference.
    ASKED = 4


_USES = {Stage.PAID: "reference is used", Stage.ASKED: "buy-in or adjustment is made"}


class Mark(NamedTuple):
    """A record's use of a transfer id or of a payment's reference."""

    stage: Stage
    name: str
    draw: int | None
    record: int
    # A `TransferOutcome`, or for a payment its `Command`.
    outcome: bytes = b""


def stages_in(record: pb.Record) -> Iterator[tuple[Stage, pb.TransferOutcome]]:
    for event in record.events:
        match event.WhichOneof("kind"):
            case "transfer_sent":
                yield Stage.SENT, pb.TransferOutcome(transfer=event.transfer_sent)
            case "transfer_received":
                yield Stage.RECEIVED, event.transfer_received
            case "transfer_resolved":
                yield Stage.RESOLVED, event.transfer_resolved
            case "gap_bridged":
                # Stated in full, so a gap excuses no stage that it does not name.
                order = record.command.bridge_gap
                yield from ((Stage.SENT, pb.TransferOutcome(transfer=sent)) for sent in order.sent)
                yield from ((Stage.RECEIVED, outcome) for outcome in order.received)
                yield from ((Stage.RESOLVED, outcome) for outcome in order.resolved)


class Matcher:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._run = database.execute
        # A reference is unique within its wallet, and a transfer id everywhere.
        self._run(
            "CREATE TABLE marks (stage, name, draw, record, outcome, book, scope,"
            " UNIQUE (scope, name, stage))"
        )

    def add(self, book: str, mark: Mark, *, whole_book: bool) -> None:
        scope = book if mark.stage >= Stage.PAID else ""
        if mark.stage == Stage.PAID and mark.name.startswith(REVERSAL):
            self._check_reversal(book, mark, whole_book=whole_book)
        try:
            self._run("INSERT INTO marks VALUES (?, ?, ?, ?, ?, ?, ?)", (*mark, book, scope))
        except sqlite3.IntegrityError:
            first_book, first_record = self._run(
                "SELECT book, record FROM marks WHERE (scope, name, stage) = (?, ?, ?)",
                (scope, mark.name, mark.stage),
            ).fetchone()
            used = _USES.get(mark.stage, f"transfer is {mark.stage.name.lower()}")
            found = f"{mark.name}, as in record {first_record} of {first_book}"
            fault = Fault(f"a {used} twice", "a new id", found)
            raise fault.at(book, mark.draw, mark.record) from None

    def match(self, may_lack: Callable[[Stage, pb.Transfer], bool]) -> None:
        """Once every book is in: each receipt repeats a sending, and each resolution a receipt.

        `may_lack` says whether a stage of a transfer can lie outside the trail.
        """
        for stage, name, draw, record, book, outcome, before in self._run(
            "SELECT m.stage, m.name, m.draw, m.record, m.book, m.outcome, b.outcome FROM marks m"
            " LEFT JOIN marks b ON (b.scope, b.name, b.stage) = ('', m.name, m.stage - 1)"
            " WHERE m.stage IN (?, ?) ORDER BY m.rowid",
            (Stage.RECEIVED, Stage.RESOLVED),
        ):
            if before is None and may_lack(Stage(stage - 1), _transfer_in(outcome)):
                continue
            try:
                _match(stage, name, outcome, before)
            except Fault as fault:
                raise fault.at(book, draw, record) from None

    def crossings(self) -> Iterator[Crossing]:
        for outcome, received in self._run(
            "SELECT outcome, max(stage = :received) AS received FROM marks WHERE scope = ''"
            " GROUP BY name HAVING NOT received OR count(*) = 1 ORDER BY min(rowid)",
            {"received": Stage.RECEIVED},
        ):
            transfer = _transfer_in(outcome)
            yield Crossing(*_terms(transfer), transfer.source if received else transfer.destination)

    def unresolved(self) -> Iterator[InTransit]:
        for sent, received in self._run(
            "SELECT m.outcome, r.outcome FROM marks m"
            " LEFT JOIN marks r ON (r.scope, r.name, r.stage) = ('', m.name, ?)"
            " WHERE m.stage = ? AND NOT EXISTS"
            " (SELECT 1 FROM marks WHERE (scope, name, stage) = ('', m.name, ?)) ORDER BY m.rowid",
            (Stage.RECEIVED, Stage.SENT, Stage.RESOLVED),
        ):
            outcome = pb.TransferOutcome.FromString(received or sent)
            answer = "refused" if outcome.refusal else "accepted"
            yield InTransit(*_terms(outcome.transfer), answer if received else "sent")

    def _check_reversal(self, book: str, mark: Mark, *, whole_book: bool) -> None:
        """That it is the only one follows from its own reference being used once."""
        reference = mark.name.removeprefix(REVERSAL)
        earlier = self._run(
            "SELECT outcome FROM marks WHERE (scope, name, stage) = (?, ?, ?)",
            (book, reference, Stage.PAID),
        ).fetchone()
        deposited = pb.Command.FromString(earlier[0]).deposit.amount if earlier else 0
        taken = pb.Command.FromString(mark.outcome).withdraw.amount
        if (earlier or whole_book) and deposited != taken:
            found = f"a deposit of {deposited}" if deposited else "none"
            fault = Fault("a reversal matches no deposit", f"{taken} under {reference}", found)
            raise fault.at(book, record=mark.record)


def _transfer_in(outcome: bytes) -> pb.Transfer:
    return pb.TransferOutcome.FromString(outcome).transfer


def _terms(sent: pb.Transfer) -> tuple[str, str, str, int, str]:
    return sent.transfer_id, sent.source, sent.destination, sent.amount, sent.currency


def _match(stage: Stage, name: str, outcome: bytes, before: bytes | None) -> None:
    if outcome == before:
        return
    found, expected = (pb.TransferOutcome.FromString(raw or b"") for raw in (outcome, before))
    transfer = found.transfer
    if stage == Stage.RECEIVED:
        if before is None:
            raise Fault("a transfer is received but never sent", f"{name} in {transfer.source}", "")
        require_equal("the transfer that was sent", expected.transfer, transfer)
    else:
        if before is None:
            sought = f"{name} in {transfer.destination}"
            raise Fault("a transfer is resolved but never received", sought, "")
        require_equal("the receiving book's answer", expected, found)
