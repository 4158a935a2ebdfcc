"""The reports of what is held: the trial balance, and one player's statement."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable

from sette_audit.replay import is_at_stake
from sette_audit.reports import movements
from sette_audit.reports.lines import Line, Scope
from sette_audit.reports.sheet import Holds, Sheet, Unreconciled
from sette_book.names import HOUSE, OPERATOR
from sette_game.state import RAKE
from sette_ledger.accounts import CASHIER, CLEARING, GAP, SHORTFALL, TRANSIT
from sette_ledger.wallet import WALLET

_CASHIER, _BETWEEN = "cashier", "between books"
_WALLETS = {HOUSE: "house wallet", OPERATOR: "operator wallet"}
_HEADINGS = (
    _CASHIER,
    SHORTFALL,
    GAP,
    "player wallets",
    *_WALLETS.values(),
    "stacks",
    "in play",
    "rake at tables",
    _BETWEEN,
)
_OF_A_ROUND = (movements.HAND, movements.BANK, movements.VOID, movements.RAKE)


def trial_balance(lines: Iterable[Line], scope: Scope, sheet: Sheet) -> None:
    sheet.columns = {"currency": Holds.TEXT, "account": Holds.TEXT} | dict.fromkeys(
        ("opening", "in", "out", "closing"), Holds.SUM
    )
    sheet.notes.append(
        "The cashier is below zero by what was deposited, or came from platforms, and is here."
    )
    if scope.brand:
        sheet.notes.append(
            "These are the brand's wallets and the tables that are its alone. "
            "What went to shared tables and has not come back is between books."
        )
    accounts: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for _, book in itertools.groupby(filter(scope.owns, lines), lambda line: line.record.book):
        held: Counter[str] = Counter()
        for line in book:
            currency, counted = line.currency, scope.spans(line)
            for account, amount in line.changes():
                held[account] += amount
                column = "opening" if not counted else "in" if amount > 0 else "out"
                accounts[currency, _heading(line, account)][column] += amount
            _check_carried(line, held)
            for movement in line.movements if counted else ():
                if movement.what in movements.PAYMENTS:
                    sheet.tell(currency, "net deposits", movement.amount)

    for (currency, heading), sums in accounts.items():
        cells = {"opening": sums["opening"], "in": sums["in"], "out": -sums["out"]}
        order = _HEADINGS.index(heading)
        sheet.add(
            currency, order, currency=currency, account=heading, **cells, closing=sums.total()
        )
        sheet.book(currency, "closing", 0)
        if heading == _CASHIER:
            sheet.book(currency, "net deposits", -sums["in"] - sums["out"])


def statement(lines: Iterable[Line], scope: Scope, sheet: Sheet) -> None:
    sheet.columns = {
        "time": Holds.TIME,
        "currency": Holds.TEXT,
        "book": Holds.TEXT,
        "round": Holds.NUMBER,
        "what": Holds.TEXT,
        "detail": Holds.TEXT,
        "with": Holds.PERSON,
        "amount": Holds.SUM,
        "balance": Holds.NUMBER,
    }
    sheet.notes.append(
        "A balance is the player's money in that book, stakes in play included. "
        "A total is all that they held at the end, less any money between books."
    )
    for name, book in itertools.groupby(lines, lambda line: line.record.book):
        opening = balance = 0
        for line in book:
            place = {"currency": line.currency, "book": name}
            for owner_id, amount in line.owned_changes():
                if owner_id == scope.player_id:
                    sheet.book(line.currency, "amount", amount)
                    opening += amount if line.is_opening else 0
            for movement in line.movements:
                if movement.owner_id != scope.player_id:
                    continue
                if not scope.spans(line):
                    opening += movement.amount
                    continue
                balance += movement.amount
                sheet.add(
                    line.record.time_ms,
                    time=line.record.time_ms,
                    round=line.round if movement.what in _OF_A_ROUND else None,
                    what=movement.what,
                    detail=movement.detail,
                    amount=movement.amount,
                    balance=opening + balance,
                    **place | {"with": movement.other_id},
                )
        if opening:
            sheet.add(0, **place, what="brought forward", amount=opening, balance=opening)


def _check_carried(line: Line, held: Counter[str]) -> None:
    if line.record.HasField("carried"):
        carried = Counter({b.account: b.amount for b in line.record.carried.balances})
        for account in sorted(held.keys() | carried.keys()):
            if carried[account] != held[account]:
                what = f"{account} after record {line.record.sequence} of {line.record.book}"
                raise Unreconciled(what, carried[account], held[account])


def _heading(line: Line, account: str) -> str:
    if account == WALLET:
        return _WALLETS.get(line.wallet_owner_id, "player wallets")
    # Money that was accepted and not yet cleared is in both of these, and cancels.
    if account in (TRANSIT, CLEARING):
        return _BETWEEN
    if is_at_stake(account):
        return "in play"
    if account in (SHORTFALL, GAP):
        return account
    return {CASHIER: _CASHIER, RAKE: "rake at tables"}.get(account, "stacks")
