"""What all books share in going on after records that the archive lost."""

from collections.abc import Callable, Mapping

from sette import v1 as pb
from sette_book.refusal import Refusal
from sette_book.step import Step
from sette_ledger.accounts import CLEARING, GAP, TRANSIT, Accounts
from sette_ledger.transfers import has_substance

REASON = "the archive lost records, and the operator went on without them"


def announce(step: Step, before: str, after: str, gains: Mapping[str, int] | None = None) -> None:
    """A gap is an event even if it changes nothing, unlike other controls."""
    step.require(pb.ROLE_SERVICE)
    bridged = pb.GapBridged(lost_records=step.record.command.bridge_gap.lost_records)
    for owner_id, amount in sorted((gains or {}).items()):
        if amount:
            bridged.gains.add(owner_id=owner_id, amount=amount)
    step.emit(gap_bridged=bridged)
    step.emit(
        controlled=pb.Controlled(what="accept_gap", reason=REASON, before=before, after=after)
    )


def balances_in(order: pb.BridgeGap, allowed: set[str]) -> dict[str, int]:
    balances = {balance.account: balance.amount for balance in order.state.balances}
    if not balances.keys() <= allowed or any(amount < 0 for amount in balances.values()):
        raise malformed("it sets an account that has no owner, or to less than nothing")
    return balances


def set_balance(accounts: Accounts, step: Step, account: str, amount: int) -> None:
    gain = amount - accounts[account]
    source, destination = (GAP, account) if gain > 0 else (account, GAP)
    accounts.move(step, pb.ENTRY_KIND_GAP, source, destination, abs(gain))


def supply_stages(
    accounts: Accounts, step: Step, could_send: Callable[[pb.Transfer], bool]
) -> None:
    """Book the lost stages of transfers, with the gap in place of their owners' accounts."""
    order, kind = step.record.command.bridge_gap, pb.ENTRY_KIND_GAP
    for transfer in order.sent:
        ours = (transfer.source, transfer.currency) == (step.record.book, accounts.currency)
        if not (ours and has_substance(transfer) and could_send(transfer)):
            raise Refusal(pb.REASON_NOT_YOURS, "the book could not have sent this transfer")
        accounts.move(step, kind, GAP, TRANSIT, transfer.amount)
        accounts.outbox[transfer.transfer_id] = transfer.SerializeToString()
    for outcome in order.received:
        if not outcome.refusal:
            accounts.move(step, kind, CLEARING, GAP, outcome.transfer.amount)
    for outcome in order.resolved:
        sent = accounts.outbox.pop(outcome.transfer.transfer_id, None)
        if sent is None or pb.Transfer.FromString(sent) != outcome.transfer:
            raise Refusal(pb.REASON_UNKNOWN_TRANSFER, "the book is not waiting for this transfer")
        accounts.move(
            step, kind, TRANSIT, GAP if outcome.refusal else CLEARING, outcome.transfer.amount
        )


def check_no_money(order: pb.BridgeGap) -> None:
    if order.sent or order.received or order.resolved or order.state.balances:
        raise malformed("the book holds no money")


def malformed(why: str) -> Refusal:
    return Refusal(pb.REASON_MALFORMED_REQUEST, f"the gap cannot be bridged so: {why}")
