"""Seats and their stacks: sitting down, topping up, sitting out and leaving."""

from sette import v1 as pb
from sette_book.names import HOUSE, wallet_book
from sette_book.refusal import Refusal
from sette_book.step import Step
from sette_game import bank, play
from sette_game.state import COVER, Seat, Table, escrow_of, pending_of, stack_of
from sette_ledger import limits, transfers
from sette_ledger.money import MAX_WALLET_AMOUNT

TIMEOUTS_TO_SIT_OUT = 3


def admit(table: Table, transfer: pb.Transfer) -> int:
    """The seat that a buy-in or top-up goes to. Refuses without changing anything."""
    config = table.config
    if table.closing:
        raise Refusal(pb.REASON_TABLE_CLOSED, "the table is closed")
    if transfer.currency != config.currency:
        raise Refusal(pb.REASON_WRONG_CURRENCY, f"the table plays in {config.currency}")
    seat = table.seat_of(transfer.owner_id)
    if transfer.kind == pb.TRANSFER_KIND_TOP_UP:
        return _admit_top_up(table, seat, transfer)
    if seat is not None:
        raise Refusal(pb.REASON_ALREADY_SEATED, f"the player already has seat {seat.number}")
    if transfer.amount < config.min_buy_in:
        raise Refusal(pb.REASON_BELOW_MINIMUM, f"the least buy-in is {config.min_buy_in}")
    if transfer.amount > config.max_buy_in:
        raise Refusal(pb.REASON_ABOVE_MAXIMUM, f"the greatest buy-in is {config.max_buy_in}")
    return _free_seat(table, transfer.seat if transfer.HasField("seat") else None)


def receive(table: Table, step: Step, transfer: pb.Transfer) -> None:
    try:
        if step.record.facts.barred:
            raise limits.barred()
        number = admit(table, transfer)
    except Refusal as refusal:
        transfers.refuse(step, transfer, refusal)
        return
    funded = pb.SeatFunded(seat=number, player_id=transfer.owner_id, amount=transfer.amount)
    if number in table.seats:
        account = pending_of(number) if table.round else stack_of(number)
        transfers.accept(table.accounts, step, account, transfer)
        step.emit(topped_up=funded)
    else:
        table.seats[number] = Seat(number, transfer.owner_id)
        if table.takes_cuts:
            # The cut of whoever sat here before must not use up the newcomer's.
            table.cuts.pop(number, None)
        transfers.accept(table.accounts, step, stack_of(number), transfer)
        step.emit(seat_taken=funded)
    if table.phase == pb.PHASE_WAITING:
        # Whoever brings money gets the whole wait for a game.
        table.deadline_ms = 0


def sit_out(table: Table, step: Step, seat: Seat) -> None:
    seat.away_until_ms = step.now_ms + table.config.time_limits.away_ms
    announce(step, seat)
    _skip_betting(table, step, seat)


def sit_in(step: Step, seat: Seat) -> None:
    seat.away_until_ms = seat.timeouts = 0
    announce(step, seat)


def count_timeout(table: Table, step: Step, seat: Seat) -> None:
    seat.timeouts += 1
    if seat.timeouts >= TIMEOUTS_TO_SIT_OUT and not seat.sitting_out:
        sit_out(table, step, seat)


def leave(table: Table, step: Step, seat: Seat) -> None:
    if table.has_hand(seat.number):
        seat.leaving = True
        announce(step, seat)
    else:
        cash_out(table, step, seat, pb.LEAVE_CAUSE_ASKED)


def remove(table: Table, step: Step, seat: Seat) -> None:
    """Unseat a barred player, who unlike one that leaves still plays the hands they hold."""
    if table.has_hand(seat.number):
        seat.barred = True
    else:
        cash_out(table, step, seat, pb.LEAVE_CAUSE_REMOVED)


def cash_out(table: Table, step: Step, seat: Seat, cause: pb.LeaveCause.ValueType) -> None:
    """Free a seat that has no hand in play, and send its stack home."""
    number = seat.number
    _skip_betting(table, step, seat)
    if table.round and number in table.round.players:
        table.round.players.remove(number)
        table.round.left.append(seat.player_id)
    if table.offer and number in (table.offer.seller, table.offer.buyer):
        bank.end_offer(table, step, pb.OFFER_END_LAPSED)
    release_top_up(table, step, number)
    stack = table.stack(number)
    del table.seats[number]
    table.shown = [hand for hand in table.shown if hand.seat != number]
    step.emit(
        seat_left=pb.SeatLeft(seat=number, player_id=seat.player_id, stack=stack, cause=cause)
    )
    send_home(table, step, stack_of(number), seat.player_id)


def send_home(table: Table, step: Step, account: str, owner_id: str) -> None:
    if amount := table.accounts[account]:
        transfer = pb.Transfer(
            kind=pb.TRANSFER_KIND_CASH_OUT,
            destination=wallet_book(owner_id, table.config.currency),
            amount=amount,
            owner_id=owner_id,
        )
        transfers.send(table.accounts, step, account, transfer)


def release_top_up(table: Table, step: Step, seat: int) -> None:
    pending = table.accounts[pending_of(seat)]
    table.accounts.move(step, pb.ENTRY_KIND_TOP_UP, pending_of(seat), stack_of(seat), pending)


def announce(step: Step, seat: Seat) -> None:
    step.emit(
        seat_changed=pb.SeatChanged(
            seat=seat.number,
            sitting_out=seat.sitting_out,
            refuses_bank=seat.refuses_bank,
            leaving=seat.leaving,
        )
    )


def _skip_betting(table: Table, step: Step, seat: Seat) -> None:
    if table.round and table.phase == pb.PHASE_BETTING and seat.number in table.round.unanswered:
        play.pass_(table, step, seat.number)


def _admit_top_up(table: Table, seat: Seat | None, transfer: pb.Transfer) -> int:
    if seat is None and transfer.owner_id == HOUSE:
        raise Refusal(pb.REASON_NOT_HOUSE_BANKED, "the players bank at this table")
    if seat is None:
        raise Refusal(pb.REASON_NOT_SEATED, "the player has no seat at this table")
    if seat.leaving:
        raise Refusal(pb.REASON_SEAT_LEAVING, "the seat is leaving")
    accounts = [stack_of(seat.number), escrow_of(seat.number), pending_of(seat.number)]
    if seat.number == table.banker:
        accounts.append(COVER)
    cap = MAX_WALLET_AMOUNT if seat.is_house else table.config.max_buy_in
    room = cap - sum(table.accounts[account] for account in accounts)
    if transfer.amount > room:
        raise Refusal(pb.REASON_ABOVE_MAXIMUM, f"the seat may add {max(room, 0)} at most")
    return seat.number


def _free_seat(table: Table, wanted: int | None) -> int:
    numbers = range(table.config.seats)
    free = [number for number in numbers if number not in table.seats]
    if wanted is not None and wanted not in numbers:
        raise Refusal(pb.REASON_WRONG_SEAT, f"the seats are 0 to {numbers[-1]}, not {wanted}")
    if not free:
        raise Refusal(pb.REASON_TABLE_FULL, "every seat is taken")
    if wanted is not None and wanted not in free:
        raise Refusal(pb.REASON_SEAT_TAKEN, f"seat {wanted} is taken")
    return free[0] if wanted is None else wanted
