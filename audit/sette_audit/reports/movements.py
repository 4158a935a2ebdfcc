"""What each event says became of whose money, checked against the same record's entries."""

from collections import Counter
from collections.abc import Iterable, Iterator

from sette import v1 as pb
from sette_audit.reports.lines import Line, Movement
from sette_audit.reports.sheet import Unreconciled
from sette_book import permanent_ids
from sette_book.names import OPERATOR

DEPOSIT, WITHDRAWAL, REVERSAL = "deposit", "withdrawal", "deposit reversed"
HAND, BANK, VOID, RAKE, SALE = "hand", "hand as banker", "stake refunded", "rake", "bank sale"
GAP, SHORTFALL = "gap", "shortfall"
BET, WIN, ROLLBACK = "debited by platform", "credited by platform", "rolled back by platform"
SETTLED = "settled by operator"
# What crosses between a wallet and the cashier or a platform.
PAYMENTS = (DEPOSIT, WITHDRAWAL, REVERSAL, BET, WIN, ROLLBACK, SETTLED)
# What passes between two who sit at one table.
BETWEEN_PLAYERS = (HAND, BANK, SALE)

_BY_PLATFORM = {"bet": BET, "win": WIN, "rollback": ROLLBACK}


def reconciled(lines: Iterable[Line]) -> Iterator[Line]:
    """Fill in each line's movements. An event that moves money unknown to us fails here too."""
    for line in lines:
        if not line.is_opening:
            line.movements = [m for event in line.record.events for m in _movements(line, event)]
            if line.movements or line.record.entries:
                _check(line)
        yield line


def _spoken(constant: str, prefix: str) -> str:
    return constant.removeprefix(prefix).lower().replace("_", "-")


def _check(line: Line) -> None:
    told: Counter[str] = Counter()
    booked: Counter[str] = Counter()
    for movement in line.movements:
        told[movement.owner_id] += movement.amount
    for owner_id, amount in line.owned_postings():
        if owner_id:
            booked[owner_id] += amount
    for owner_id in sorted(told.keys() | booked.keys()):
        if told[owner_id] != booked[owner_id]:
            what = f"the gain of {owner_id} in record {line.record.sequence} of {line.record.book}"
            raise Unreconciled(what, told[owner_id], booked[owner_id])


def _movements(line: Line, event: pb.Event) -> Iterator[Movement]:
    owner_id = line.wallet_owner_id
    match event.WhichOneof("kind"):
        case "deposited":
            payment = event.deposited
            what = _BY_PLATFORM.get(payment.platform_call, DEPOSIT)
            yield Movement(owner_id, what, payment.amount, detail=payment.reference)
        case "withdrawn" if call := event.withdrawn.platform_call:
            what = SETTLED if line.record.command.attend_call.settle else _BY_PLATFORM[call]
            yield Movement(
                owner_id, what, -event.withdrawn.amount, detail=event.withdrawn.reference
            )
        case "withdrawn":
            payment = event.withdrawn
            reference = payment.reference.removeprefix(permanent_ids.REVERSAL)
            what = WITHDRAWAL if reference == payment.reference else REVERSAL
            yield Movement(owner_id, what, -payment.amount, detail=reference)
        case "transfer_sent":
            sent = event.transfer_sent
            yield _transfer(line, sent, "sent", -sent.amount, sent.destination)
        case "transfer_received" if not event.transfer_received.refusal:
            received = event.transfer_received.transfer
            yield _transfer(line, received, "received", received.amount, received.source)
        case "transfer_resolved" if event.transfer_resolved.refusal:
            refused = event.transfer_resolved.transfer
            yield _transfer(line, refused, "refunded", refused.amount, refused.destination)
        case "shortfall":
            borne = event.shortfall
            yield Movement(owner_id or borne.owner_id, SHORTFALL, borne.amount, OPERATOR)
        case "gap_bridged":
            gains = event.gap_bridged.gains
            yield from (Movement(g.owner_id, GAP, g.amount, detail="records lost") for g in gains)
        case "hand_settled":
            yield from _hand(line, event.hand_settled)
        case "offer_ended" if event.offer_ended.end == pb.OFFER_END_ACCEPTED:
            sale = event.offer_ended
            yield Movement(sale.seller_id, SALE, sale.offer.price, sale.buyer_id, "sold")
            yield Movement(sale.buyer_id, SALE, -sale.offer.price, sale.seller_id, "bought")


def _transfer(
    line: Line, transfer: pb.Transfer, stage: str, amount: int, far_book: str
) -> Movement:
    kind = _spoken(pb.TransferKind.Name(transfer.kind), "TRANSFER_KIND_")
    # An adjustment names the player even while it is in the house's wallet.
    owner_id = line.wallet_owner_id or transfer.owner_id
    return Movement(owner_id, f"{kind} {stage}", amount, detail=transfer.reference or far_book)


def _hand(line: Line, hand: pb.HandSettled) -> Iterator[Movement]:
    player_id, banker_id = line.seats[hand.seat], line.banker_id
    detail = f"stake {hand.stake}, {_spoken(pb.Result.Name(hand.result), 'RESULT_')}"
    if hand.result == pb.RESULT_VOID:
        yield Movement(player_id, VOID, 0, banker_id, detail)
        return
    yield Movement(player_id, HAND, hand.winnings, banker_id, detail)
    yield Movement(banker_id, BANK, -hand.winnings, player_id, detail)
    if hand.rake:
        winner_id = player_id if hand.winnings > 0 else banker_id
        yield Movement(winner_id, RAKE, -hand.rake, OPERATOR)
        yield Movement(OPERATOR, RAKE, hand.rake, winner_id)
