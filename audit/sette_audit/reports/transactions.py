"""The transactions behind a settlement, under the ids by which a platform or cashier knows them."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from sette import v1 as pb
from sette_audit.reports import movements
from sette_audit.reports.lines import Line, Movement, Scope
from sette_audit.reports.sheet import Holds, Row, Sheet
from sette_book.names import brand_of
from sette_ledger.accounts import CASHIER
from sette_ledger.platform_calls import NAMES, is_debit

# The ways in which money crosses between a brand and the books.
CROSSINGS = ("debited", "credited", "settled")

_OF_A_CASHIER = (movements.DEPOSIT, movements.WITHDRAWAL, movements.REVERSAL)
# An attempt that failed has none, since it is made again.
_OUTCOMES = {
    pb.PLATFORM_RESULT_ACCEPTED: "accepted",
    pb.PLATFORM_RESULT_REFUSED: "refused",
    pb.PLATFORM_RESULT_IN_DOUBT: "in doubt",
    pb.PLATFORM_RESULT_SETTLED: "settled",
}


def transactions(lines: Iterable[Line], scope: Scope, sheet: Sheet) -> None:
    sheet.columns = {
        "time": Holds.TIME,
        **dict.fromkeys(("currency", "brand"), Holds.TEXT),
        "player": Holds.PERSON,
        **dict.fromkeys(("what", "transaction", "outcome"), Holds.TEXT),
        "amount": Holds.NUMBER,
        **dict.fromkeys(CROSSINGS, Holds.SUM),
        **dict.fromkeys(("bet", "sitting", "table"), Holds.TEXT),
    }
    sheet.notes.append(
        "A bet in doubt is followed by its rollback, and neither moves money in these books. "
        "A call that was still pending at the end is listed at the time when it began."
    )
    wanted = (line for line in lines if _is_of_a_player(line, scope))
    for _, book in groupby(wanted, lambda line: line.record.book):
        for line in book:
            if scope.spans(line):
                for cells in _ended_in(line):
                    _add(sheet, line, line.record.time_ms, cells)
                book_crossings(line, scope, sheet)
        for call in line.record.carried.platform.calls:
            # A debit that has brought its money is listed as accepted.
            if not (is_debit(call) and call.custody):
                _add(sheet, line, call.since_ms, _of_call(call, "pending"))


def crossing_of(payment: Movement) -> str:
    if payment.what == movements.SETTLED:
        return "settled"
    return "debited" if payment.amount > 0 else "credited"


def book_crossings(line: Line, scope: Scope, sheet: Sheet) -> None:
    for entry in line.record.entries if _is_of_a_player(line, scope) else ():
        if entry.source == CASHIER:
            sheet.book(line.currency, "debited", entry.amount)
        elif entry.destination == CASHIER:
            is_settled = line.record.command.attend_call.settle
            sheet.book(line.currency, "settled" if is_settled else "credited", entry.amount)


def _is_of_a_player(line: Line, scope: Scope) -> bool:
    return bool(brand_of(line.wallet_owner_id)) and scope.in_brand(line.wallet_owner_id)


def _ended_in(line: Line) -> Iterator[Row]:
    paid = {each.detail: each for each in line.movements if each.what in movements.PAYMENTS}
    for reference, payment in paid.items():
        if payment.what in _OF_A_CASHIER:
            named: Row = {"what": payment.what, "transaction": reference, "outcome": "accepted"}
            yield named | {"amount": abs(payment.amount)} | _crossed(payment)
    for event in line.record.events:
        if outcome := _OUTCOMES.get(event.platform_answered.result):
            call = event.platform_answered.call
            yield _of_call(call, outcome) | _crossed(paid.get(call.transaction_id))


def _crossed(payment: Movement | None) -> Row:
    return {crossing_of(payment): abs(payment.amount)} if payment else {}


def _of_call(call: pb.PlatformCall, outcome: str) -> Row:
    return {
        "what": NAMES[call.kind],
        "transaction": call.transaction_id,
        "outcome": outcome,
        "amount": call.amount,
        "bet": call.bet_id,
        "sitting": call.sitting.sitting_id,
        "table": call.sitting.table_id or None,
    }


def _add(sheet: Sheet, line: Line, time_ms: int, cells: Row) -> None:
    owner_id = line.wallet_owner_id
    whose = {"currency": line.currency, "brand": brand_of(owner_id), "player": owner_id}
    sheet.add(time_ms, time=time_ms, **whose, **cells)
