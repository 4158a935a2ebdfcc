"""What happens when time runs out."""

from sette import v1 as pb
from sette_book.refusal import Refusal
from sette_game import bank, flow, lineup, play, seating
from sette_game.draws import TableStep
from sette_game.state import Seat, Table

# A deadline found later than this was missed by the service, not by the player.
OUTAGE_MS = 5_000


def due_ms(table: Table) -> int:
    """When the next time-out falls; zero if none will."""
    times = [table.deadline_ms] if table.deadline_ms else []
    for seat in _away(table):
        times.append(seat.away_until_ms)
    if table.ask_ms and table.phase == pb.PHASE_PAUSED and table.has_players:
        # This stays due, and is refused without a record, until the facts change.
        times.append(table.ask_ms)
    return min(times) if times else 0


def expire(table: Table, step: TableStep, *, heard: bool) -> None:
    """`heard` is whether the step brought news of a pause, which is worth a record by itself."""
    idle = [seat for seat in _away(table) if seat.away_until_ms <= step.now_ms]
    passed = 0 < table.deadline_ms <= step.now_ms
    if not (idle or passed or heard):
        raise Refusal(pb.REASON_NOT_DUE, "no deadline has passed")
    for seat in idle:
        seating.cash_out(table, step, seat, pb.LEAVE_CAUSE_AWAY)
    # The last player at a pool's table takes its deadline with them.
    if not (passed and table.deadline_ms) or table.phase == pb.PHASE_RESTING:
        return
    if table.is_deserted:
        table.closing = True
        return
    late_ms = step.now_ms - table.deadline_ms
    if late_ms > OUTAGE_MS and not table.deadline_renewed:
        table.deadline_ms, table.deadline_renewed = step.now_ms + flow.limit_ms(table), True
        step.emit(deadline_renewed=pb.DeadlineRenewed(late_ms=late_ms))
        return
    table.deadline_ms = 0
    if table.round:
        _expire_in_round(table, step)
    else:
        _expire_between_rounds(table, step)


def _expire_in_round(table: Table, step: TableStep) -> None:
    silent = list(table.awaited())
    table.live.timed_out += silent
    step.emit(timed_out=pb.TimedOut(seats=silent))
    if table.phase == pb.PHASE_BETTING:
        for seat in silent:
            play.pass_(table, step, seat)
    elif table.phase == pb.PHASE_STAKING:
        table.live.unanswered = []
    else:
        play.play_out(table, step)


def _expire_between_rounds(table: Table, step: TableStep) -> None:
    if table.phase == pb.PHASE_LOTS:
        bank.draw_lots(table, step)
    elif table.phase == pb.PHASE_WAITING or table.banker is None or table.config.is_solo:
        for _, seat in sorted(table.seats.items()):
            has_own_clock = seat.sitting_out and table.config.keep_playing
            if not (seat.is_house or has_own_clock):
                seating.cash_out(table, step, seat, pb.LEAVE_CAUSE_AWAY)
    elif table.config.house_banked:
        flow.start_round(table, step, table.banker)
    else:
        step.emit(timed_out=pb.TimedOut(seats=[table.banker]))
        seating.count_timeout(table, step, table.seats[table.banker])
        if table.config.keep_playing:
            lineup.give_up_bank(table)
        else:
            bank.pass_on(table, step)


def _away(table: Table) -> list[Seat]:
    """Seats that sit out and can be cashed out, which one with a hand in play cannot."""
    away = [seat for seat in table.seats.values() if seat.away_until_ms]
    if not away or table.held:
        return []
    return sorted((s for s in away if not table.has_hand(s.number)), key=lambda seat: seat.number)
