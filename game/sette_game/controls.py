"""What the operator can do to a table, and what a table does with news from other books."""

from sette import v1 as pb
from sette_book import control
from sette_book.names import HOUSE
from sette_book.refusal import Refusal
from sette_game import bank, changes, config, draws, flow, play, seating, stakes
from sette_game.draws import TableStep
from sette_game.state import HOUSE_SEAT, Table, stack_of
from sette_ledger.money import MAX_WALLET_AMOUNT, check_amount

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
    _check_open(table)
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


def require_keeper(table: Table, step: TableStep) -> None:
    """The operator, or at a pool's table also the service."""
    step.require(pb.ROLE_OPERATOR, *([pb.ROLE_SERVICE] if table.config.pool else []))


def change(table: Table, step: TableStep, order: pb.ChangeSettings) -> None:
    require_keeper(table, step)
    if "pool" in order.fields or (not order.fields and order.config.HasField("pool")):
        step.require(pb.ROLE_SERVICE)
    _check_open(table)
    before = table.next_config or table.config
    after = config.changed(before, order)
    if before.pool and after.pool and after.pool.version < before.pool.version:
        raise Refusal(pb.REASON_NO_CHANGE, "the table has later settings of its pool")
    control.record(step, "change_table", order.reason, *config.describe_change(before, after))
    if table.round:
        table.next_config = after
        changes.announce(step, after, after_round=True)
        return
    old_ms = flow.limit_ms(table)
    changes.take_effect(table, step, after)
    if table.phase == pb.PHASE_RESTING:
        table.deadline_ms = table.next_round_ms
    else:
        new_ms = flow.limit_ms(table)
        table.deadline_ms = changes.moved(table.deadline_ms, step.now_ms, old_ms, new_ms)


def unseat(table: Table, step: TableStep, order: pb.Unseat) -> None:
    step.require(pb.ROLE_OPERATOR)
    seat = table.seat_of(order.player_id)
    if seat is None or seat.is_house:
        raise Refusal(pb.REASON_NOT_SEATED, "the player has no seat at this table")
    if seat.leaving or seat.unseated:
        raise Refusal(pb.REASON_NO_CHANGE, "the seat is leaving already")
    holds_hand, who = table.has_hand(seat.number), seat.player_id
    after = f"{who} leaves after round {table.draw}" if holds_hand else f"{who} cashed out"
    control.record(step, "unseat_player", order.reason, f"{who} at seat {seat.number}", after)
    if holds_hand:
        seat.unseated = True
        seating.announce(step, seat)
    else:
        seating.cash_out(table, step, seat, pb.LEAVE_CAUSE_REMOVED)


def withdraw_house(table: Table, step: TableStep, order: pb.WithdrawHouse) -> None:
    step.require(pb.ROLE_OPERATOR)
    _check_open(table)
    if not table.config.house_banked:
        raise Refusal(pb.REASON_NOT_HOUSE_BANKED, "the players bank at this table")
    amount, held = check_amount("amount", order.amount, MAX_WALLET_AMOUNT), table.stack(HOUSE_SEAT)
    if amount > (free := max(held - _kept_for_round(table), 0)):
        until = " until the round ends" if free < held else ""
        raise Refusal(pb.REASON_BANK_SHORT, f"the house can take back {free} at most{until}")
    before, after = (f"bank of {left} {table.config.currency}" for left in (held, held - amount))
    control.record(step, "withdraw_house", order.reason, before, after)
    seating.send_home(table, step, stack_of(HOUSE_SEAT), HOUSE, amount)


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


def _check_open(table: Table) -> None:
    if table.closing:
        raise Refusal(pb.REASON_TABLE_CLOSED, "the table is closed")


def _kept_for_round(table: Table) -> int:
    """Cover for a greatest bet from each seat yet to bet, and from each hand that may stake more.

    It must not depend on whose turn it is, which the replay of an abandoned round cannot know.
    """
    if (live := table.round) is None:
        return 0
    rules = table.config.rules
    bets = len(live.unanswered) if table.phase == pb.PHASE_BETTING else 0
    if rules.bet_after_card or rules.raise_on_draw or rules.split != "none":
        bets += len(live.open_hands)
    return bets * table.config.max_bet * rules.top_multiple


def _restart_clocks(table: Table, step: TableStep) -> None:
    """Whoever was being waited for between rounds gets their whole time again."""
    if not table.round:
        table.deadline_ms = 0
    for seat in table.seats.values():
        if seat.sitting_out:
            seat.away_until_ms = step.now_ms + table.config.time_limits.away_ms
