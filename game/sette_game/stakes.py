"""The money of a round: stakes into escrow, cover from the bank, and settling both."""

from sette import v1 as pb
from sette_book.names import OPERATOR, wallet_book
from sette_book.step import Step
from sette_game import hands
from sette_game.state import COVER, RAKE, Hand, Table, escrow_of, stack_of
from sette_ledger import transfers

# Every table pays into one wallet, so sweeping each round would make that book a bottleneck.
SWEEP_INTERVAL_MS = 60_000


def stake(table: Table, step: Step, hand: Hand, whole_stake: int) -> pb.Staked:
    """Bring a hand's stake up to `whole_stake`, with cover for the most that it can win."""
    extra = whole_stake - hand.stake
    cover = extra * table.config.rules.top_multiple
    move = table.accounts.move
    move(step, pb.ENTRY_KIND_STAKE, stack_of(hand.seat), escrow_of(hand.seat), extra)
    move(step, pb.ENTRY_KIND_COVER, stack_of(table.live.banker), COVER, cover)
    hand.stake = whole_stake
    return pb.Staked(seat=hand.seat, hand=hand.index, stake=whole_stake)


def settle(table: Table, step: Step, hand: Hand) -> None:
    """Settle a hand against the banker's as it now is."""
    rules = table.config.rules
    rank = hands.rank(rules, hand.cards)
    multiple = hands.multiple(rules, rank, hands.rank(rules, table.live.banker_hand.cards))
    if rank == hands.BUST:
        result = pb.RESULT_BUST
    elif multiple == 0:
        result = pb.RESULT_STAND_OFF
    else:
        result = pb.RESULT_WON if multiple > 0 else pb.RESULT_LOST
    pay(table, step, hand, result, hands.payout(hand.stake, multiple))


def pay(table: Table, step: Step, hand: Hand, result: pb.Result.ValueType, winnings: int) -> None:
    """Empty the hand's escrow and cover. Negative winnings are the banker's."""
    rules, move = table.config.rules, table.accounts.move
    player, banker = stack_of(hand.seat), stack_of(table.live.banker)
    paid, rake = max(winnings, 0), hands.rake(rules, abs(winnings))
    if winnings < 0:
        move(step, pb.ENTRY_KIND_WINNINGS, escrow_of(hand.seat), banker, hand.stake)
    else:
        move(step, pb.ENTRY_KIND_RETURN, escrow_of(hand.seat), player, hand.stake)
    move(step, pb.ENTRY_KIND_WINNINGS, COVER, player, paid)
    move(step, pb.ENTRY_KIND_RETURN, COVER, banker, hand.stake * rules.top_multiple - paid)
    move(step, pb.ENTRY_KIND_RAKE, player if paid else banker, RAKE, rake)
    if (sitting := table.seats[hand.seat].sitting) and result != pb.RESULT_VOID:
        sitting.add(hand.stake, hand.stake + winnings, rake if paid else 0)
    if sitting := table.seats[table.live.banker].sitting:
        sitting.add(paid, paid - winnings, 0 if paid else rake)
    hand.result, hand.winnings, hand.finished = result, winnings, True
    step.emit(
        hand_settled=pb.HandSettled(
            seat=hand.seat,
            hand=hand.index,
            result=result,
            stake=hand.stake,
            winnings=winnings,
            rake=rake,
        )
    )


def sweep_rake(table: Table, step: Step) -> None:
    """Send the rake to the operator's wallet now and then, and whenever play stops."""
    rake = table.accounts[RAKE]
    playing = table.phase in (pb.PHASE_STARTING, pb.PHASE_RESTING)
    if not rake or (playing and step.now_ms < table.swept_ms + SWEEP_INTERVAL_MS):
        return
    table.swept_ms = step.now_ms
    transfer = pb.Transfer(
        kind=pb.TRANSFER_KIND_RAKE,
        destination=wallet_book(OPERATOR, table.config.currency),
        amount=rake,
        owner_id=OPERATOR,
    )
    transfers.send(table.accounts, step, RAKE, transfer)
