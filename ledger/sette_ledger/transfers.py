"""Moving money between books in three commits: send, receive, resolve.

The sender debits and keeps the transfer in its outbox. The receiver accepts or refuses it, once
and for good. The sender then clears or refunds it. Any worker can do any step.
"""

from sette import v1 as pb
from sette_book.refusal import Refusal
from sette_book.step import Step
from sette_ledger.accounts import CLEARING, SHORTFALL, TRANSIT, Accounts

# The worker that sent a transfer has this long to finish it before others join in.
RELAY_GRACE_MS = 2_000

RECOVERY_REASON = "the store was lost, or went back in time"


def send(
    accounts: Accounts, step: Step, account: str, transfer: pb.Transfer, transfer_id: str = ""
) -> None:
    """Debit `account` for a transfer whose kind, destination, owner and amount are set."""
    transfer.transfer_id = transfer_id or step.new_transfer_id()
    transfer.source = step.record.book
    transfer.currency = accounts.currency
    transfer.sent_ms = step.now_ms
    accounts.move(step, pb.ENTRY_KIND_SEND, account, TRANSIT, transfer.amount)
    accounts.outbox[transfer.transfer_id] = transfer.SerializeToString()
    step.emit(transfer_sent=transfer)


def accept(accounts: Accounts, step: Step, account: str, transfer: pb.Transfer) -> None:
    accounts.move(step, pb.ENTRY_KIND_RECEIVE, CLEARING, account, transfer.amount)
    step.emit(transfer_received=pb.TransferOutcome(transfer=transfer))


def refuse(step: Step, transfer: pb.Transfer, refusal: Refusal) -> None:
    """A record rather than an error, so that no later try can be accepted after the refund."""
    step.emit(
        transfer_received=pb.TransferOutcome(
            transfer=transfer, refusal=refusal.reason, detail=refusal.detail
        )
    )


def resolve(accounts: Accounts, step: Step, outcome: pb.TransferOutcome, refund_to: str) -> None:
    step.require(pb.ROLE_SERVICE)
    transfer = outcome.transfer
    sent = accounts.outbox.pop(transfer.transfer_id, None)
    if sent is None or pb.Transfer.FromString(sent) != transfer:
        raise Refusal(pb.REASON_UNKNOWN_TRANSFER, "the book is not waiting for this transfer")
    if outcome.refusal:
        accounts.move(step, pb.ENTRY_KIND_REFUND, TRANSIT, refund_to, transfer.amount)
    else:
        accounts.move(step, pb.ENTRY_KIND_CLEAR, TRANSIT, CLEARING, transfer.amount)
    step.emit(transfer_resolved=outcome)


def supply(accounts: Accounts, step: Step, account: str, outcome: pb.TransferOutcome) -> None:
    """Send and resolve at once a transfer that was answered, but whose sending is lost.

    What `account` lacks is the operator's loss, since no owner's account goes below zero.
    """
    transfer = outcome.transfer
    ours = (transfer.source, transfer.currency) == (step.record.book, accounts.currency)
    if not (ours and has_substance(transfer)):
        raise Refusal(pb.REASON_UNKNOWN_TRANSFER, "the transfer is not of this book's money")
    step.emit(transfer_sent=transfer)
    if not outcome.refusal:
        held = min(accounts[account], transfer.amount)
        accounts.move(step, pb.ENTRY_KIND_SEND, account, TRANSIT, held)
        if lacking := transfer.amount - held:
            accounts.move(step, pb.ENTRY_KIND_SHORTFALL, SHORTFALL, TRANSIT, lacking)
            borne = pb.Shortfall(
                transfer_id=transfer.transfer_id, owner_id=transfer.owner_id, amount=lacking
            )
            step.emit(shortfall=borne)
        accounts.move(step, pb.ENTRY_KIND_CLEAR, TRANSIT, CLEARING, transfer.amount)
    step.emit(transfer_resolved=outcome)


def has_substance(transfer: pb.Transfer) -> bool:
    """Only the end of a sitting is worth sending with no money."""
    ends_sitting = transfer.kind == pb.TRANSFER_KIND_CASH_OUT and transfer.HasField("sitting")
    return transfer.amount > 0 or (ends_sitting and not transfer.amount)


def relay_due_ms(accounts: Accounts) -> int:
    """When any worker should finish the oldest transfer; zero if there is none."""
    for oldest in accounts.outbox.values():
        return pb.Transfer.FromString(oldest).sent_ms + RELAY_GRACE_MS
    return 0
