"""A platform's own books: its players' balances, and the transactions that a game has made.

Amounts are as on the wire, in hundred-thousandths of the major unit.
"""

import secrets
from dataclasses import dataclass, field
from typing import Any

OK = "RS_OK"


@dataclass
class Account:
    user: str
    currency: str
    balance: int
    # The most that one bet may be; zero for no limit.
    bet_limit: int = 0
    disabled: bool = False


@dataclass
class Session:
    account: Account
    # An expired token still serves for wins and rollbacks.
    expired: bool = False


@dataclass
class Transaction:
    kind: str
    account: Account
    # The request without its `request_uuid`, by which a repeat is told from a conflict.
    content: dict[str, Any]
    # What it added to the balance.
    change: int = 0


@dataclass
class Books:
    accounts: dict[str, Account] = field(default_factory=dict)
    sessions: dict[str, Session] = field(default_factory=dict)
    transactions: dict[str, Transaction] = field(default_factory=dict)
    # The ids of bets, also of those that never came, so that none can come late.
    rolled_back: set[str] = field(default_factory=set)

    def open_account(self, user: str, currency: str, balance: int) -> Account:
        account = self.accounts[user] = Account(user, currency, balance)
        return account

    def sign_in(self, user: str) -> str:
        self.sessions[token := secrets.token_urlsafe(24)] = Session(self.accounts[user])
        return token

    def answer(self, call: str, asked: dict[str, Any]) -> dict[str, Any]:
        """`call` is `balance`, `bet`, `win` or `rollback`."""
        session = self.sessions.get(str(asked.get("token")))
        if session is None:
            return {"status": "RS_ERROR_INVALID_TOKEN"}
        try:
            status = self._decide(call, asked, session)
        except KeyError:
            return {"status": "RS_ERROR_WRONG_SYNTAX"}
        account = session.account
        return {
            "status": status if status == OK else f"RS_ERROR_{status}",
            "user": account.user,
            "request_uuid": asked.get("request_uuid"),
            "currency": account.currency,
            "balance": account.balance,
        }

    def open_rounds(self) -> set[str]:
        """Those with a bet that stands and no call that has closed them."""
        made = [(id_, each.content) for id_, each in self.transactions.items()]
        bets = (c for id_, c in made if self.transactions[id_].kind == "bet")
        begun = {c["round"] for c in bets if c["transaction_uuid"] not in self.rolled_back}
        return begun - {content["round"] for _, content in made if content["round_closed"]}

    def _decide(self, call: str, asked: dict[str, Any], session: Session) -> str:
        account = session.account
        if call == "balance":
            return _bar(session) or OK
        id_, content = asked["transaction_uuid"], {**asked, "request_uuid": None}
        if not isinstance(id_, str) or not isinstance(asked["round_closed"], bool):
            return "WRONG_TYPES"
        if earlier := self.transactions.get(id_):
            is_repeat = (earlier.kind, earlier.content) == (call, content)
            return OK if is_repeat else "DUPLICATE_TRANSACTION"
        made = Transaction(call, account, content)
        status = self._roll_back(made) if call == "rollback" else self._move(made, session)
        if status == OK:
            self.transactions[id_] = made
            account.balance += made.change
        return status

    def _move(self, made: Transaction, session: Session) -> str:
        asked, account = made.content, made.account
        if type(amount := asked["amount"]) is not int or amount < 0:
            return "WRONG_TYPES"
        if asked["currency"] != account.currency:
            return "WRONG_CURRENCY"
        bet_id = str(
            asked["transaction_uuid" if made.kind == "bet" else "reference_transaction_uuid"]
        )
        if bet_id in self.rolled_back:
            return "TRANSACTION_ROLLED_BACK"
        if made.kind == "win":
            made.change = amount
            return OK if self._bet(bet_id, account) else "TRANSACTION_DOES_NOT_EXIST"
        made.change = -amount
        if 0 < account.bet_limit < amount:
            return "LIMIT_REACHED"
        return _bar(session) or (OK if amount <= account.balance else "NOT_ENOUGH_MONEY")

    def _roll_back(self, made: Transaction) -> str:
        bet_id = str(made.content["reference_transaction_uuid"])
        bet, is_first = self._bet(bet_id, made.account), bet_id not in self.rolled_back
        self.rolled_back.add(bet_id)
        if bet is None:
            return "TRANSACTION_DOES_NOT_EXIST"
        made.change = -bet.change if is_first else 0
        return OK

    def _bet(self, bet_id: str, account: Account) -> Transaction | None:
        found = self.transactions.get(bet_id)
        return found if found and found.kind == "bet" and found.account is account else None


def _bar(session: Session) -> str:
    return "USER_DISABLED" if session.account.disabled else "TOKEN_EXPIRED" * session.expired
