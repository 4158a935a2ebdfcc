"""The report by which brands settle: what crossed to and from each, and what became of it."""

import enum
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import groupby

from sette import v1 as pb
from sette_audit.reports import movements, transactions
from sette_audit.reports.lines import Line, Movement, Scope
from sette_audit.reports.sheet import Holds, Row, Sheet
from sette_book.names import brand_of
from sette_ledger import platform_calls


class Period(enum.StrEnum):
    DAY = "day"
    MONTH = "month"


# What changes the money of a brand's players. Those in `_OUTGOING` are shown as positive.
_FLOWS = (
    *transactions.CROSSINGS,
    "from_brands",
    "from_house",
    "rake",
    "adjusted",
    "recovered",
    "between_books",
)
_OUTGOING = ("credited", "settled", "rake")
# Where that money is.
_HELD = ("in_wallets", "in_play", "pending")
_STANDING = ("opening", "closing", *_HELD, "in_doubt")
# Sorts before every period.
_EARLIER = ""

_FIGURES_NOTE = (
    "Debited and credited are a platform's bets, and its wins and rollbacks; for a brand with no "
    "platform, deposits and withdrawals. Closing is opening plus debited, less credited, settled "
    "and rake, plus the other changes. It is in wallets, in play or pending."
)
_DEBTS_NOTE = (
    "A brand owes another what its players lost to the other's, before rake. Rake is owed to the "
    "operator by the brand whose player paid it, and the house's result is between each brand and "
    "the house: neither is shared out among the brands."
)
_UNSEEN_NOTE = (
    "Between books is money that was on its way when the period began or ended, or that went to "
    "and came from tables which this trail lacks. Play at those is in no other column."
)


class _Account:
    """One brand in one currency: by period, each figure's change, and gains from other brands."""

    def __init__(self) -> None:
        self.changes: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.gains: defaultdict[str, Counter[str]] = defaultdict(Counter)


_Accounts = defaultdict[tuple[str, str], _Account]


def settlement(lines: Iterable[Line], scope: Scope, sheet: Sheet) -> None:
    if scope.transactions:
        transactions.transactions(lines, scope, sheet)
        return
    sheet.columns = {
        **dict.fromkeys(("period",) * bool(scope.by) + ("currency", "brand"), Holds.TEXT),
        **{
            # Balances of several periods have no total.
            figure: Holds.NUMBER if scope.by and figure in _STANDING else Holds.SUM
            for figure in ("opening", *_FLOWS, *_STANDING[1:])
        },
        "owes": Holds.NUMBER,
        "to_brand": Holds.TEXT,
    }
    sheet.notes += [_FIGURES_NOTE, _DEBTS_NOTE]
    accounts: _Accounts = defaultdict(_Account)
    for _, book in groupby(lines, lambda line: line.record.book):
        waiting: Counter[str] = Counter()
        for line in book:
            period = period_of(line, scope)
            waiting = _take_holdings(accounts, line, period, waiting)
            if period != _EARLIER:
                _take_flows(accounts, line, period)
                _book(line, scope, sheet)
    for (currency, brand), account in sorted(accounts.items()):
        if brand and scope.brand in ("", brand):
            _add_figures(sheet, scope, currency, brand, account)
        _add_debts(sheet, scope, currency, brand, account)
    if any(row["between_books"] for row in sheet.rows()):
        sheet.notes.append(_UNSEEN_NOTE)


def period_of(line: Line, scope: Scope) -> str:
    if not scope.spans(line):
        return _EARLIER
    if not scope.by:
        return "all"
    day = scope.day_of(line)
    return day.rpartition("-")[0] if scope.by == Period.MONTH else day


def _take_holdings(
    accounts: _Accounts, line: Line, period: str, waited: Counter[str]
) -> Counter[str]:
    """From the entries and the carried calls. Gives what waits on the platform after the record."""
    place = "in_wallets" if line.wallet_owner_id else "in_play"
    for owner_id, amount in line.owned_changes():
        accounts[line.currency, brand_of(owner_id or "")].changes[period][place] += amount
    if not line.wallet_owner_id:
        return waited
    calls = line.record.carried.platform.calls
    pending = platform_calls.in_wallet(calls)
    in_doubt = sum(call.amount for call in calls if not call.custody)
    waiting = Counter(pending=pending, in_wallets=-pending, in_doubt=in_doubt)
    changes = accounts[line.currency, brand_of(line.wallet_owner_id)].changes[period]
    changes.update(waiting)
    changes.subtract(waited)
    return waiting


def _take_flows(accounts: _Accounts, line: Line, period: str) -> None:
    for movement in line.movements:
        brand, other = brand_of(movement.owner_id), brand_of(movement.other_id or "")
        account = accounts[line.currency, brand]
        account.changes[period][_flow_of(movement)] += movement.amount
        if movement.what in movements.BETWEEN_PLAYERS and brand and other not in ("", brand):
            account.gains[period][other] += movement.amount


def _flow_of(movement: Movement) -> str:
    what = movement.what
    if what in movements.PAYMENTS:
        return transactions.crossing_of(movement)
    if what in movements.BETWEEN_PLAYERS:
        # Between two players of one brand, it cancels.
        return "from_brands" if brand_of(movement.other_id or "") else "from_house"
    if what in (movements.GAP, movements.SHORTFALL):
        return "recovered"
    if what == movements.RAKE:
        return "rake"
    return "adjusted" if what.startswith("adjustment") else "between_books"


def _book(line: Line, scope: Scope, sheet: Sheet) -> None:
    """What the entries make of each brand's figures."""
    transactions.book_crossings(line, scope, sheet)
    for entry in line.record.entries:
        if entry.kind in (pb.ENTRY_KIND_WINNINGS, pb.ENTRY_KIND_BANK_SALE, pb.ENTRY_KIND_RAKE):
            ends = (entry.source, entry.destination)
            giver, taker = (brand_of(line.owner_of(account) or "") for account in ends)
            for brand, other, gain in ((giver, taker, -entry.amount), (taker, giver, entry.amount)):
                if not brand or scope.brand not in ("", brand):
                    continue
                if entry.kind == pb.ENTRY_KIND_RAKE:
                    sheet.book(line.currency, "rake", -gain)
                else:
                    sheet.book(line.currency, f"{brand}'s gain from {other or 'the house'}", gain)


def _add_figures(sheet: Sheet, scope: Scope, currency: str, brand: str, account: _Account) -> None:
    held = account.changes.pop(_EARLIER, Counter())
    # A brand that lay still has a row too, for what it holds.
    still = {} if account.changes or not any(held.values()) else {"": Counter[str]()}
    for period, changes in sorted((account.changes | still).items()):
        opening = sum(held[place] for place in _HELD)
        held.update(changes)
        flows = {flow: -changes[flow] if flow in _OUTGOING else changes[flow] for flow in _FLOWS}
        closing = opening + sum(changes[flow] for flow in _FLOWS)
        places = {place: held[place] for place in (*_HELD, "in_doubt")}
        cells: Row = {"brand": brand, "opening": opening, **flows, "closing": closing, **places}
        _add(sheet, scope, period, currency, cells)
        for flow in ("debited", *_OUTGOING):
            sheet.book(currency, flow, 0)
        sheet.tell(currency, f"what {brand} holds", closing)
        sheet.book(currency, f"what {brand} holds", sum(held[place] for place in _HELD))
        sheet.tell(currency, f"{brand}'s gain from the house", changes["from_house"])
        for other, gain in account.gains[period].items():
            sheet.tell(currency, f"{brand}'s gain from {other}", gain)


def _add_debts(sheet: Sheet, scope: Scope, currency: str, brand: str, account: _Account) -> None:
    for period, gains in account.gains.items():
        for other, gain in sorted(gains.items()):
            if gain < 0 and scope.brand in ("", brand, other):
                cells: Row = {"brand": brand, "owes": -gain, "to_brand": other}
                _add(sheet, scope, period, currency, cells)


def _add(sheet: Sheet, scope: Scope, period: str, currency: str, cells: Row) -> None:
    when: Row = {"period": period or None} if scope.by else {}
    sheet.add(period if scope.by else "", currency, **when, currency=currency, **cells)
