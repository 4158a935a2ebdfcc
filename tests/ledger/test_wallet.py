import copy

import pytest

from sette import v1 as pb
from sette_book.step import Step
from sette_ledger import statement, transfers, wallet
from sette_ledger.accounts import Accounts, Overdrawn
from sette_ledger.money import MAX_WALLET_AMOUNT
from tests.game.tables import refused

BOOK = "wallet/p1/EUR"
OPERATOR = pb.Actor(role=pb.ROLE_OPERATOR, id="o1")
OWNER = pb.Actor(role=pb.ROLE_PLAYER, id="p1")
SERVICE = pb.Actor(role=pb.ROLE_SERVICE)


class Purse:
    """A wallet that is restored from its last record alone before each command."""

    def __init__(self, amount):
        self.records, self.state = [], None
        self.do(OPERATOR, deposit=payment(amount))

    def do(self, actor, **command):
        number = len(self.records) + 1
        record = pb.Record(
            book=BOOK,
            sequence=number,
            time_ms=1000 * number,
            actor=actor,
            command=command,
            nonce=bytes([number]),
        )
        self.state = wallet.decide(copy.deepcopy(self.state), Step(record))
        assert wallet.restore(BOOK, record.carried) == self.state
        self.records.append(record)
        return record

    def send(self, amount):
        return self.do(OWNER, buy_in=buy_in(amount)).events[0].transfer_sent

    @property
    def balances(self):
        return self.state.accounts.balances


def payment(amount):
    return pb.Payment(amount=amount, reference="r")


def buy_in(amount):
    return pb.BuyIn(table_id="t1", amount=amount)


def test_a_statement_has_a_line_for_each_change_of_balance():
    purse = Purse(500)
    purse.do(OPERATOR, withdraw=payment(100))
    purse.do(SERVICE, resolve=pb.TransferOutcome(transfer=purse.send(150)))
    purse.do(SERVICE, receive=pb.Transfer(amount=170, currency="EUR"))
    lines = filter(None, map(statement.line_of, purse.records))
    assert [(line.amount, line.balance) for line in lines] == [
        (500, 500),
        (-100, 400),
        (-150, 250),
        (170, 420),
    ]
    assert purse.balances == {"cashier": -400, "clearing": -20, "wallet": 420}


def test_a_transfer_waits_in_transit_and_a_refused_one_is_refunded_once():
    purse = Purse(500)
    first, second = purse.send(200), purse.send(100)
    assert first.transfer_id != second.transfer_id
    assert (purse.balances["wallet"], purse.balances["transit"]) == (200, 300)
    due_ms = transfers.relay_due_ms(purse.state.accounts)
    assert due_ms == first.sent_ms + transfers.RELAY_GRACE_MS
    outcome = pb.TransferOutcome(transfer=first, refusal=pb.REASON_TABLE_FULL)
    purse.do(SERVICE, resolve=outcome)
    with refused("UNKNOWN_TRANSFER"):
        purse.do(SERVICE, resolve=outcome)
    assert (purse.balances["wallet"], purse.state.accounts.unresolved()) == (400, [second])


def test_an_altered_transfer_is_not_resolved():
    purse = Purse(500)
    transfer = purse.send(200)
    transfer.amount = 100
    with refused("UNKNOWN_TRANSFER"):
        purse.do(SERVICE, resolve=pb.TransferOutcome(transfer=transfer))


@pytest.mark.parametrize(
    ("amount", "reason"),
    [(0, "AMOUNT_NOT_POSITIVE"), (-1, "AMOUNT_NOT_POSITIVE"), (2**63 - 1, "AMOUNT_OVER_CAP")],
)
def test_an_absurd_amount_is_refused_by_name(amount, reason):
    purse = Purse(500)
    for kind in ("deposit", "withdraw"):
        with refused(reason):
            purse.do(OPERATOR, **{kind: payment(amount)})
    with refused(reason):
        purse.send(amount)


def test_a_wallet_gives_no_more_than_it_holds():
    purse = Purse(500)
    purse.send(400)
    with refused("WALLET_SHORT"):
        purse.do(OPERATOR, withdraw=payment(101))
    with refused("WALLET_SHORT"):
        purse.send(101)


def test_the_cap_stops_deposits_but_never_a_cash_out():
    purse = Purse(MAX_WALLET_AMOUNT)
    with refused("BALANCE_OVER_CAP"):
        purse.do(OPERATOR, deposit=payment(1))
    purse.do(SERVICE, receive=pb.Transfer(amount=1, currency="EUR"))
    assert purse.balances["wallet"] == MAX_WALLET_AMOUNT + 1


@pytest.mark.parametrize(
    ("actor", "command", "reason"),
    [
        (OWNER, {"deposit": payment(5)}, "WRONG_ROLE"),
        (OWNER, {"withdraw": payment(5)}, "WRONG_ROLE"),
        (OWNER, {"receive": pb.Transfer(amount=5)}, "WRONG_ROLE"),
        (OPERATOR, {"buy_in": buy_in(5)}, "WRONG_ROLE"),
        (pb.Actor(role=pb.ROLE_PLAYER, id="p2"), {"buy_in": buy_in(5)}, "NOT_YOURS"),
        (OPERATOR, {"deposit": pb.Payment(amount=5)}, "INVALID_ID"),
        (SERVICE, {"timeout": pb.Timeout()}, "MALFORMED_REQUEST"),
    ],
)
def test_only_the_right_caller_moves_a_wallets_money(actor, command, reason):
    with refused(reason):
        Purse(500).do(actor, **command)


@pytest.mark.parametrize("amount", [6, -1])
def test_no_entry_can_overdraw_an_account_or_run_backwards(amount):
    accounts = Accounts("EUR", {"stack/0": 5, "clearing": -5})
    with pytest.raises(Overdrawn):
        accounts.post("stack/0", "cover", amount)
    assert accounts["stack/0"] == 5
