"""What the operator can do to a table, and what a table does with news from other books."""

from sette import v1 as pb
from sette_book import control
from sette_book.refusal import Refusal
from sette_game import bank, draws, flow, play, seating, stakes
from sette_game.draws import TableStep
from sette_game.state import Table

# A table that is paused from outside begins to ask after this long, in case no notice comes.
ASK_AFTER_MS = 1_000


def is_news(table: Table, facts: pb.Facts) -> bool:
    """Workers learn of a pause at different moments, so older news than the table's is none."""
    later = facts.pause_changed_ms > table.pause_changed_ms
    return (later or facts.memory_full != table.memory_full) and not table.closing


def hear(table: Table, step: TableStep) -> bool:
    """Take in the record's facts before its command. Whether they were news."""
    facts = step.record.facts
    if not is_news(table, facts):
        return False
    if facts.pause_changed_ms > table.pause_changed_ms:
        table.service_paused, table.pause_changed_ms = facts.service_paused, facts.pause_changed_ms
    table.memory_full = facts.memory_full
    table.ask_ms = step.now_ms + ASK_AFTER_MS if table.service_paused or table.memory_full else 0
    # Also after a pause that came and went unheard, during which a start may have been refused.
    _restart_clocks(table, step)
    return True


def set_pause(table: Table, step: TableStep, order: pb.SetPause) -> None:
    control.record_pause(step, "table", order, was_paused=table.paused)
    if table.closing:
        raise Refusal(pb.REASON_TABLE_CLOSED, "the table is closed")
    table.paused = order.paused
    _restart_clocks(table, step)


def void_round(table: Table, step: TableStep, order: pb.VoidRound) -> None:
    step.require(pb.ROLE_OPERATOR)
    live = table.round
    if live is None or order.round != table.draw:
        playing = f"round {table.draw} is" if live else "no round is"
        raise Refusal(pb.REASON_WRONG_ROUND, f"round {order.round} is not live; {playing}")
    staked = f"{sum(hand.stake for hand in live.open_hands)} {table.config.currency}"
    before, after = f"live, {staked} at stake", f"void, {staked} returned"
    name = f"round {order.round}"
    control.record(step, "void_round", order.reason, f"{name} {before}", f"{name} {after}")
    # The seed gives every card away in any case.
    for hand in (*live.hands, live.banker_hand):
        play.show(step, hand)
    for hand in live.open_hands:
        stakes.pay(table, step, hand, pb.RESULT_VOID, 0)
    flow.end_round(table, step, void=True)


def renew_draw(table: Table, step: TableStep) -> None:
    """What the carried state does not hold ends with the draw."""
    step.require(pb.ROLE_SERVICE)
    if table.round or table.closing:
        raise Refusal(pb.REASON_WRONG_PHASE, "a draw is renewed only between rounds")
    bank.end_offer(table, step, pb.OFFER_END_LAPSED)
    table.deadline_renewed = False
    draws.end_draw(table, step)


def take_notice(table: Table, step: TableStep, notice: pb.Notice, *, heard: bool) -> None:
    step.require(pb.ROLE_SERVICE)
    seat = table.seat_of(notice.player_id)
    if seat and step.record.facts.barred and not seat.barred:
        seating.remove(table, step, seat)
    elif not heard:
        raise Refusal(pb.REASON_NO_CHANGE, "the table knows this already")


def _restart_clocks(table: Table, step: TableStep) -> None:
    """Whoever was being waited for between rounds gets their whole time again."""
    if not table.round:
        table.deadline_ms = 0
    for seat in table.seats.values():
        if seat.sitting_out:
            seat.away_until_ms = step.now_ms + table.config.time_limits.away_ms
