"""Seats and their stacks: sitting down, topping up, sitting out and leaving."""

from sette import v1 as pb
from sette_book.names import HOUSE, wallet_book
from sette_book.refusal import Refusal
from sette_book.step import Step
from sette_game import bank, lineup, play, pool_table
from sette_game.draws import TableStep
from sette_game.state import (
    COVER,
    Departure,
    Round,
    Seat,
    Sitting,
    Table,
    escrow_of,
    pending_of,
    stack_of,
)
from sette_ledger import limits, transfers
from sette_ledger.money import MAX_WALLET_AMOUNT

TIMEOUTS_TO_SIT_OUT = 3
# Every command decodes them, and every round's last record carries them.
MAX_DEPARTED = 32


def admit(table: Table, transfer: pb.Transfer, now_ms: int = 0) -> int:
    """The seat that a buy-in or top-up goes to. Refuses without changing anything.

    Without the time, `rejoin_ms` is not checked.
    """
    config = table.config
    pool_table.check_visible(table, transfer.owner_id)
    if table.closing:
        raise Refusal(pb.REASON_TABLE_CLOSED, "the table is closed")
    if transfer.currency != config.currency:
        raise Refusal(pb.REASON_WRONG_CURRENCY, f"the table plays in {config.currency}")
    seat = table.seat_of(transfer.owner_id)
    if transfer.kind == pb.TRANSFER_KIND_TOP_UP:
        return _admit_top_up(table, seat, transfer)
    pool_table.check_sent_by_pool(table, transfer)
    if seat is not None:
        raise Refusal(pb.REASON_ALREADY_SEATED, f"the player already has seat {seat.number}")
    if now_ms:
        check_rejoin(table, transfer.owner_id, transfer.amount, now_ms)
    if transfer.amount < config.min_buy_in:
        raise Refusal(pb.REASON_BELOW_MINIMUM, f"the least buy-in is {config.min_buy_in}")
    if transfer.amount > config.max_buy_in:
        raise Refusal(pb.REASON_ABOVE_MAXIMUM, f"the greatest buy-in is {config.max_buy_in}")
    return _free_seat(table, transfer.seat if transfer.HasField("seat") else None)


def check_rejoin(table: Table, player_id: str, amount: int, now_ms: int) -> None:
    if (gone := table.departed.get(player_id)) is None:
        return
    wait_ms = gone.left_ms + table.config.rejoin_ms - now_ms
    needed = min(gone.stack, table.config.max_buy_in)
    if wait_ms > 0 and amount < needed:
        detail = (
            f"the player left with {gone.stack}: bring {needed}, or wait {-(-wait_ms // 1000)} s"
        )
        raise Refusal(pb.REASON_REJOIN_SHORT, detail)


def forget_departed(table: Table, now_ms: int) -> None:
    since_ms = now_ms - table.config.rejoin_ms
    kept = [(player, gone) for player, gone in table.departed.items() if gone.left_ms > since_ms]
    table.departed = dict(kept[-MAX_DEPARTED:])


def receive(table: Table, step: Step, transfer: pb.Transfer) -> None:
    try:
        if step.record.facts.barred:
            raise limits.barred()
        number = admit(table, transfer, step.now_ms)
        _check_sitting(table.seats.get(number), transfer)
    except Refusal as refusal:
        transfers.refuse(step, transfer, refusal)
        return
    funded = pb.SeatFunded(seat=number, player_id=transfer.owner_id, amount=transfer.amount)
    if number in table.seats:
        account = pending_of(number) if table.round else stack_of(number)
        transfers.accept(table.accounts, step, account, transfer)
        step.emit(topped_up=funded)
        if transfer.owner_id == HOUSE:
            # If it is still short, that is a new shortage.
            table.short_since = 0
        else:
            welcome_back(table, step, table.seats[number])
    else:
        _seat_newcomer(table, Seat(number, transfer.owner_id, sitting=Sitting.of(transfer.sitting)))
        transfers.accept(table.accounts, step, stack_of(number), transfer)
        step.emit(seat_taken=funded)
    if table.phase == pb.PHASE_WAITING:
        # Whoever brings money gets the whole wait for a game.
        table.deadline_ms = 0


def sit_out(table: Table, step: Step, seat: Seat) -> None:
    seat.away_until_ms = step.now_ms + table.config.time_limits.away_ms
    seat.waits_for_bank = False
    announce(step, seat)
    _skip_betting(table, step, seat)


def sit_in(step: Step, seat: Seat) -> None:
    seat.away_until_ms = seat.timeouts = 0
    announce(step, seat)


def welcome_back(table: Table, step: Step, seat: Seat) -> None:
    """A player who shows that they are there gets the whole wait before they lose the seat."""
    if not table.config.keep_playing:
        return
    until_ms, seat.timeouts = step.now_ms + table.config.time_limits.away_ms, 0
    if seat.sitting_out:
        seat.away_until_ms = until_ms
    if table.phase == pb.PHASE_WAITING:
        table.deadline_ms = 0
    elif table.phase == pb.PHASE_STARTING and table.config.is_solo and table.deadline_ms:
        # The decision stays, since a bet may be on its way.
        table.deadline_ms = until_ms


def after_round(table: Table, step: TableStep, seat: Seat, ended: Round, *, void: bool) -> None:
    """Let the seat go, or count the round for or against it."""
    number, most_idle = seat.number, table.config.max_idle_rounds
    release_top_up(table, step, number)
    if seat.is_going:
        see_off(table, step, seat)
        return
    if most_idle and not void:
        if ended.hands_of(number):
            seat.idle_rounds = 0
        elif number not in ended.arrived:
            seat.idle_rounds += 1
        if seat.idle_rounds >= most_idle:
            cash_out(table, step, seat, pb.LEAVE_CAUSE_IDLE)
            return
    was_in = number in ended.players or number == ended.banker
    if number in ended.timed_out and (was_in or seat.waits_for_bank):
        count_timeout(table, step, seat)
    elif was_in:
        seat.timeouts = 0
        if seat.sitting_out and ended.hands_of(number):
            # Its time away ran while it was still playing.
            welcome_back(table, step, seat)


def count_timeout(table: Table, step: Step, seat: Seat) -> None:
    seat.timeouts += 1
    if seat.timeouts >= TIMEOUTS_TO_SIT_OUT and not seat.sitting_out:
        sit_out(table, step, seat)


def leave(table: Table, step: TableStep, seat: Seat) -> None:
    if table.has_hand(seat.number):
        seat.leaving = True
        announce(step, seat)
    else:
        cash_out(table, step, seat, pb.LEAVE_CAUSE_ASKED)


def remove(table: Table, step: TableStep, seat: Seat) -> None:
    """Unseat a barred player, who unlike one that leaves still plays the hands they hold."""
    if table.has_hand(seat.number):
        seat.barred = True
    else:
        cash_out(table, step, seat, pb.LEAVE_CAUSE_REMOVED)


def see_off(table: Table, step: TableStep, seat: Seat) -> None:
    """Cash out a seat that was only waiting for the round to end."""
    cash_out(table, step, seat, pb.LEAVE_CAUSE_ASKED if seat.leaving else pb.LEAVE_CAUSE_REMOVED)


def cash_out(table: Table, step: TableStep, seat: Seat, cause: pb.LeaveCause.ValueType) -> None:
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
    send_home(table, step, stack_of(number), seat.player_id, sitting=seat.sitting)
    if table.config.rejoin_ms and stack > table.config.min_buy_in:
        table.departed[seat.player_id] = Departure(stack, step.now_ms)
        forget_departed(table, step.now_ms)
    if table.is_deserted and not table.round:
        table.deadline_ms = 0
        # A record cannot reveal the draw that it began, so after a recovery the time-out closes it.
        table.closing |= table.config.is_solo and not step.draw_changed


def send_home(
    table: Table,
    step: Step,
    account: str,
    owner_id: str,
    part: int | None = None,
    *,
    sitting: Sitting | None = None,
) -> None:
    """All that the account holds, or a part of it. A platform is told even of an empty stack."""
    amount = table.accounts[account] if part is None else part
    if amount or sitting:
        transfer = pb.Transfer(
            kind=pb.TRANSFER_KIND_CASH_OUT,
            destination=wallet_book(owner_id, table.config.currency),
            amount=amount,
            owner_id=owner_id,
            sitting=sitting.message() if sitting else None,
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
            leaving=seat.leaving or seat.unseated,
        )
    )


def _seat_newcomer(table: Table, seat: Seat) -> None:
    table.seats[seat.number] = seat
    table.departed.pop(seat.player_id, None)
    lineup.join_queue(table, seat)
    if table.takes_cuts:
        # The cut of whoever sat here before must not use up the newcomer's.
        table.cuts.pop(seat.number, None)
    if table.round and table.config.max_idle_rounds:
        table.round.arrived = sorted({*table.round.arrived, seat.number})


def _skip_betting(table: Table, step: Step, seat: Seat) -> None:
    if table.round and table.phase == pb.PHASE_BETTING and seat.number in table.round.unanswered:
        play.pass_(table, step, seat.number)


def _check_sitting(seat: Seat | None, top_up: pb.Transfer) -> None:
    """A platform must get back under one sitting all that it paid under it."""
    if seat and top_up.sitting.sitting_id != (seat.sitting.sitting_id if seat.sitting else ""):
        raise Refusal(pb.REASON_NOT_SEATED, "the top-up is for a seat that has been left since")


def _admit_top_up(table: Table, seat: Seat | None, transfer: pb.Transfer) -> int:
    if seat is None and transfer.owner_id == HOUSE:
        raise Refusal(pb.REASON_NOT_HOUSE_BANKED, "the players bank at this table")
    if seat is None:
        raise Refusal(pb.REASON_NOT_SEATED, "the player has no seat at this table")
    if seat.leaving or seat.unseated:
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
