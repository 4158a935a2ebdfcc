"""What can be checked of a round whose cards are still secret: that its money adds up."""

from sette import v1 as pb
from sette_audit.matching import Stage, stages_in
from sette_audit.verdict import Fault
from sette_ledger.accounts import CASHIER, CLEARING, TRANSIT, Accounts, Overdrawn

_DRAW_ENDINGS = frozenset({"round_ended", "lots_drawn", "draw_committed"})


def post(accounts: Accounts, record: pb.Record) -> None:
    """Post the entries as they stand. Money may enter or leave the table only by a transfer."""
    if record.HasField("carried") or any(
        event.WhichOneof("kind") in _DRAW_ENDINGS for event in record.events
    ):
        raise Fault("a draw ends, but its seed is not revealed")
    found = dict.fromkeys((CASHIER, CLEARING, TRANSIT), 0)
    expected = found.copy()
    for entry in record.entries:
        if entry.currency != accounts.currency:
            raise Fault("an entry is in another currency", accounts.currency, entry.currency)
        try:
            accounts.post(entry.source, entry.destination, entry.amount)
        except Overdrawn as error:
            raise Fault("an entry cannot be paid", "an amount that is there", error) from None
        for account, change in ((entry.source, -entry.amount), (entry.destination, entry.amount)):
            if account in found:
                found[account] += change
    for stage, outcome in stages_in(record):
        amount = outcome.transfer.amount
        if stage == Stage.SENT:
            _send(accounts, record.book, outcome.transfer)
            expected[TRANSIT] += amount
        elif stage == Stage.RESOLVED:
            _resolve(accounts, outcome)
            expected[TRANSIT] -= amount
            expected[CLEARING] += amount
        elif not outcome.refusal:
            expected[CLEARING] -= amount
    for account, change in expected.items():
        if found[account] != change:
            what = f"the entries of {account} differ from the record's transfers"
            raise Fault(what, change, found[account])


def _send(accounts: Accounts, book: str, transfer: pb.Transfer) -> None:
    if (transfer.source, transfer.currency) != (book, accounts.currency) or transfer.amount <= 0:
        found = f"{transfer.amount} {transfer.currency} from {transfer.source}"
        raise Fault(
            "a transfer is not of this book's money", f"{accounts.currency} from {book}", found
        )
    accounts.outbox[transfer.transfer_id] = transfer.SerializeToString()


def _resolve(accounts: Accounts, outcome: pb.TransferOutcome) -> None:
    sent = accounts.outbox.pop(outcome.transfer.transfer_id, None)
    if sent is None or pb.Transfer.FromString(sent) != outcome.transfer:
        found = outcome.transfer.transfer_id
        raise Fault("the book is not waiting for this transfer", "one in its outbox", found)
