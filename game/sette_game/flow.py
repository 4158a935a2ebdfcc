"""The order of play. After every command the table moves on until it must wait for someone."""

from sette import v1 as pb
from sette_book.step import Step
from sette_game import bank, draws, play, seating, stakes
from sette_game.draws import TableStep
from sette_game.state import Hand, Round, Table


def advance(table: Table, step: TableStep) -> None:
    if table.round:
        _play_on(table, step, table.round)
    if not table.round and table.phase != pb.PHASE_CLOSED:
        _between_rounds(table, step)
        stakes.sweep_rake(table, step)


def start_round(table: Table, step: Step, banker: int) -> None:
    bank.end_offer(table, step, pb.OFFER_END_LAPSED)
    players = table.others(banker)
    table.round = Round(banker, players, list(players), Hand(banker))
    table.shown = []
    if table.config.min_round_ms:
        table.next_round_ms = step.now_ms + table.config.min_round_ms
    step.emit(round_started=pb.RoundStarted(round=table.draw, banker=banker, seats=_stacks(table)))
    _wait(table, step, pb.PHASE_BETTING)


def limit_ms(table: Table) -> int:
    """How long the table waits in its present phase."""
    limits = table.config.time_limits
    match table.phase:
        case pb.PHASE_LOTS:
            return limits.cut_ms
        case pb.PHASE_STARTING:
            return limits.cut_ms if table.config.house_banked else limits.start_ms
        case pb.PHASE_BETTING | pb.PHASE_STAKING:
            return limits.bet_ms
        case pb.PHASE_PLAYING | pb.PHASE_BANKING:
            return limits.turn_ms
        case pb.PHASE_PAUSED:
            return 0
        case pb.PHASE_RESTING:
            return table.config.min_round_ms
    return limits.away_ms if table.has_players else 0


def _wait(table: Table, step: Step, phase: pb.Phase.ValueType) -> None:
    table.phase, table.decision, table.deadline_renewed = phase, step.record.sequence, False
    limit = limit_ms(table)
    table.deadline_ms = step.now_ms + limit if limit else 0
    if phase == pb.PHASE_RESTING:
        table.deadline_ms = table.next_round_ms


def _keep_waiting(table: Table, step: Step, phase: pb.Phase.ValueType) -> None:
    """Only a new phase or a move by the awaited seat restarts the clock; a bystander cannot."""
    if phase != table.phase or not table.deadline_ms or not limit_ms(table):
        _wait(table, step, phase)


def _play_on(table: Table, step: TableStep, live: Round) -> None:
    if table.phase == pb.PHASE_BETTING:
        if live.unanswered:
            return
        if not live.hands:
            end_round(table, step, void=True)
            return
        play.deal(table, step)
        table.bank_just_sold = False
        if table.config.rules.bet_after_card:
            live.unanswered = [hand.seat for hand in live.hands]
            _wait(table, step, pb.PHASE_STAKING)
    live.unanswered = [seat for seat in live.unanswered if not table.seats[seat].leaving]
    if not live.unanswered:
        _take_turns(table, step, live)


def _take_turns(table: Table, step: TableStep, live: Round) -> None:
    while True:
        hand = live.active_hand
        banking = hand is live.banker_hand
        if banking:
            play.show(step, hand)
            if hand.finished or not live.open_hands:
                break
        seat = table.seats[hand.seat]
        if not (seat.leaving or seat.is_house):
            _keep_waiting(table, step, pb.PHASE_BANKING if banking else pb.PHASE_PLAYING)
            return
        play.play_out(table, step)
        table.deadline_ms = 0
    for hand in live.open_hands:
        play.call(table, step, hand)
    end_round(table, step, void=False)


def announce_end(table: Table, step: Step, *, void: bool) -> None:
    ended = pb.RoundEnded(round=table.draw, void=void, seats=_stacks(table), left=table.live.left)
    step.emit(round_ended=ended)


def end_round(table: Table, step: TableStep, *, void: bool) -> None:
    live = table.live
    announce_end(table, step, void=void)
    table.round, table.deadline_ms = None, 0
    table.shown = [hand for hand in (*live.hands, live.banker_hand) if hand.cards]
    draws.end_draw(table, step)
    for number, seat in sorted(table.seats.items()):
        seating.release_top_up(table, step, number)
        if seat.leaving:
            seating.cash_out(table, step, seat, pb.LEAVE_CAUSE_ASKED)
        elif seat.barred:
            seating.cash_out(table, step, seat, pb.LEAVE_CAUSE_REMOVED)
        elif number in live.players or number == live.banker:
            if number in live.timed_out:
                seating.count_timeout(table, step, seat)
            else:
                seat.timeouts = 0
    if not (table.closing or void):
        bank.pass_to_winner(table, step, live.hands)


def _between_rounds(table: Table, step: TableStep) -> None:
    if table.closing:
        _close(table, step)
        return
    if table.banker is not None and not bank.can_bank(table, table.banker):
        bank.pass_on(table, step)
    banker = table.banker
    if table.held:
        phase = pb.PHASE_PAUSED
    elif banker is None:
        ready = any(table.others(seat) for seat in bank.eligible(table))
        phase = pb.PHASE_LOTS if ready else pb.PHASE_WAITING
    else:
        ready = bank.is_funded(table, banker) and not table.seats[banker].sitting_out
        phase = pb.PHASE_STARTING if ready and table.others(banker) else pb.PHASE_WAITING
        if phase == pb.PHASE_STARTING and step.now_ms < table.next_round_ms:
            phase = pb.PHASE_RESTING
    _keep_waiting(table, step, phase)


def _close(table: Table, step: TableStep) -> None:
    if table.commitment:
        draws.end_draw(table, step)
    for _, seat in sorted(table.seats.items()):
        seating.cash_out(table, step, seat, pb.LEAVE_CAUSE_TABLE_CLOSED)
    table.banker = None
    step.emit(table_closed=pb.TableClosed())
    _wait(table, step, pb.PHASE_CLOSED)


def _stacks(table: Table) -> list[pb.SeatFunded]:
    return [
        pb.SeatFunded(seat=seat, player_id=table.seats[seat].player_id, amount=table.stack(seat))
        for seat in (*table.live.players, table.live.banker)
    ]
