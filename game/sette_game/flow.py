"""The order of play. After every command the table moves on until it must wait for someone."""

from sette import v1 as pb
from sette_book.names import HOUSE
from sette_book.step import Step
from sette_game import bank, changes, draws, legal, lineup, play, pool_table, seating, stakes
from sette_game.draws import TableStep
from sette_game.state import HOUSE_SEAT, Hand, Round, Table, stack_of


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
    if table.config.keep_playing:
        _pass_for_the_penniless(table, step)


def limit_ms(table: Table) -> int:
    """How long the table waits in its present phase."""
    limits = table.config.time_limits
    match table.phase:
        case pb.PHASE_LOTS:
            return limits.cut_ms
        case pb.PHASE_STARTING if table.config.is_solo:
            return limits.away_ms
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
    if table.is_deserted and not table.closing:
        return min(limits.away_ms, pool_table.DESERTED_MS)
    return limits.away_ms if table.has_players else 0


def _pass_for_the_penniless(table: Table, step: Step) -> None:
    """It counts as a time-out, or a seat that was abandoned with nothing would never be freed."""
    for number, seat in sorted(table.seats.items()):
        if not (seat.sitting_out or table.can_bet(number)):
            table.live.timed_out.append(number)
            if not seat.waits_for_bank:
                play.pass_(table, step, number)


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
        # First, because a replay that lacks the seed stops at the deal.
        lineup.note_deal(table)
        play.deal(table, step)
        if table.config.rules.bet_after_card:
            live.unanswered = [hand.seat for hand in live.hands]
            _wait(table, step, pb.PHASE_STAKING)
    live.unanswered = [seat for seat in live.unanswered if not table.seats[seat].leaving]
    if live.unanswered and table.config.keep_playing:
        live.unanswered = [seat for seat in live.unanswered if legal.can_stake_more(table, seat)]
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
        if seat.leaving or seat.is_house:
            play.play_out(table, step)
        else:
            _keep_waiting(table, step, pb.PHASE_BANKING if banking else pb.PHASE_PLAYING)
            if not (table.config.keep_playing and legal.can_only_stand(table, seat)):
                return
            play.stand(step, hand)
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
    if table.config.is_solo and any(seat.is_going for seat in table.seats.values()):
        table.closing = True
    draws.end_draw(table, step)
    if not live.hands:
        lineup.make_way(table, live.players)
    for _, seat in sorted(table.seats.items()):
        seating.after_round(table, step, seat, live, void=void)
    if not (table.closing or void):
        # So that a newcomer who has to wait does not cost the winner the bank.
        lineup.arrange(table, step)
        bank.pass_to_winner(table, step, live.hands)


def _between_rounds(table: Table, step: TableStep) -> None:
    if table.next_config:
        changes.take_effect(table, step, table.next_config)
    if table.closing:
        _close(table, step)
        return
    if table.departed:
        seating.forget_departed(table, step.now_ms)
    if table.config.pool:
        seating.send_home(table, step, stack_of(HOUSE_SEAT), HOUSE, pool_table.surplus(table))
        pool_table.note_shortage(table, step.record.sequence)
    banker = table.banker
    if table.config.keep_playing and banker is not None and not bank.would_bank(table, banker):
        lineup.give_up_bank(table)
    lineup.arrange(table, step)
    if banker is not None and not bank.can_bank(table, banker):
        bank.pass_on(table, step)
    _keep_waiting(table, step, _next_phase(table, step.now_ms))
    if table.phase == pb.PHASE_WAITING:
        # Nobody is being kept from playing.
        table.heirs = []


def _next_phase(table: Table, now_ms: int) -> pb.Phase.ValueType:
    # A deserted table closes even in a pause, as nobody would tell it that the pause is over.
    if table.held and not table.is_deserted:
        return pb.PHASE_PAUSED
    if (banker := table.banker) is None:
        ready = any(table.others(seat) for seat in bank.eligible(table))
        return pb.PHASE_LOTS if ready else pb.PHASE_WAITING
    ready = bank.is_funded(table, banker) and not table.seats[banker].sitting_out
    if not (ready and _has_bettor(table, banker)):
        return pb.PHASE_WAITING
    return pb.PHASE_RESTING if now_ms < table.next_round_ms else pb.PHASE_STARTING


def _has_bettor(table: Table, banker: int) -> bool:
    others = table.others(banker)
    return any(map(table.can_bet, others)) if table.config.keep_playing else bool(others)


def _close(table: Table, step: TableStep) -> None:
    if table.commitment:
        draws.end_draw(table, step)
    for _, seat in sorted(table.seats.items()):
        seating.cash_out(table, step, seat, pb.LEAVE_CAUSE_TABLE_CLOSED)
    table.banker, table.heirs, table.departed = None, [], {}
    table.short_since = table.wary_deals = 0
    step.emit(table_closed=pb.TableClosed())
    _wait(table, step, pb.PHASE_CLOSED)


def _stacks(table: Table) -> list[pb.SeatFunded]:
    return [
        pb.SeatFunded(seat=seat, player_id=table.seats[seat].player_id, amount=table.stack(seat))
        for seat in (*table.live.players, table.live.banker)
    ]
