"""What holds for any options, seats and commands. A failing run is named by its seed."""

import functools
import itertools
import math
import random
from collections import Counter

import msgspec
import pytest

from sette import v1 as pb
from sette_book.refusal import Refusal
from sette_cli.lab.offline import OPERATOR
from sette_engine import books
from sette_game import timeouts
from sette_game.cards import NAMES, PACK
from sette_game.draws import Draw
from sette_game.legal import Move
from sette_game.state import Table
from tests.game import literal
from tests.game.crowd import ABSURD, Crowd, action_for, takes_amount
from tests.game.tables import events, fork

SEEDS = range(60)
CASES = [pytest.param(seed, marks=[pytest.mark.slow] * (seed >= 15)) for seed in SEEDS]
DEEDS = 300


@functools.cache
def played(seed):
    return Crowd(seed).run(DEEDS)


@pytest.mark.slow
def test_the_runs_reach_the_rare_things():
    records = [record for seed in SEEDS for record in played(seed).records]
    happened = [event for record in records for event in record.events]
    kinds = {event.WhichOneof("kind") for event in happened}
    # Wallets and recoveries have tests of their own.
    of_others = {
        "deposited",
        "platform_called",
        "platform_answered",
        "withdrawn",
        "shortfall",
        "draw_abandoned",
        "gap_bridged",
    }
    # Random play never empties a pack; `test_empty_pack` does.
    assert set(pb.Event.DESCRIPTOR.fields_by_name) - kinds == {*of_others, "pack_reshuffled"}
    assert {record.command.act.kind for record in records} == set(pb.ActionKind.values())
    assert {event.bank_moved.cause for event in happened} == set(pb.BankCause.values())
    assert {event.offer_ended.end for event in happened} == set(pb.OfferEnd.values())
    assert {event.seat_left.cause for event in happened} == set(pb.LeaveCause.values())
    settled = [hand for record in records for hand in events(record, "hand_settled")]
    assert {hand.result for hand in settled} == set(pb.Result.values()[1:])
    controls = {"pause_table", "resume_table", "void_round", "change_table"}
    controls |= {"unseat_player", "withdraw_house"}
    assert {event.controlled.what for event in happened} == {"", *controls}
    for fact in ("service_paused", "memory_full", "barred"):
        assert any(getattr(record.facts, fact) for record in records)
    assert {record.carried.table.phase for record in records} > {pb.PHASE_PAUSED, pb.PHASE_RESTING}
    assert {hand.winnings // hand.stake for hand in settled} == {-1, 0, 1, 2, 3}
    assert any(hand.stake < hand.winnings < 2 * hand.stake for hand in settled)
    configs = [played(seed).table.state.config for seed in SEEDS]
    assert {config.seats for config in configs} == set(range(2, 11))
    assert {config.house_banked for config in configs} == {False, True}


@pytest.mark.parametrize("seed", CASES)
def test_money_is_conserved_and_every_stake_is_covered(seed):
    crowd = Crowd(seed)
    table, balances, read = crowd.table, Counter(), 0
    for _ in crowd.deeds(DEEDS):
        for entry in (entry for record in crowd.records[read:] for entry in record.entries):
            assert entry.amount > 0
            assert entry.currency == "EUR"
            balances[entry.source] -= entry.amount
            balances[entry.destination] += entry.amount
            assert entry.source == "clearing" or balances[entry.source] >= 0
        read, state = len(crowd.records), table.state
        assert {name: held for name, held in balances.items() if held} == state.accounts.balances
        assert (+balances).total() == table.brought.total() - table.taken.total()

        owed, rules = Counter(), state.config.rules
        top = 3 if rules.pair_of_sevens else 2 if rules.two_card_bonus or rules.royal_bonus else 1
        for hand in state.round.open_hands if state.round else ():
            owed[f"escrow/{hand.seat}"] += hand.stake
            owed["cover"] += top * hand.stake
        free = {"rake", *(f"stack/{seat}" for seat in state.seats)}
        free |= {f"pending/{seat}" for seat in state.seats if state.round}
        assert {name: held for name, held in (+balances).items() if name not in free} == owed


@pytest.mark.parametrize("seed", CASES)
def test_an_onlooker_can_work_out_every_payment_from_the_events(seed):
    crowd, stacks = played(seed), {}
    rules = crowd.table.state.config.rules
    for event in (event for record in crowd.records for event in record.events):
        kind = event.WhichOneof("kind")
        what = getattr(event, kind)
        if kind == "round_started":
            banker, stacks = what.banker, {seat.seat: seat.amount for seat in what.seats}
            cards = {seat: [[]] for seat in stacks}
        elif kind == "card_dealt":
            cards[what.seat][what.hand].append(what.card)
            assert what.card in NAMES or not rules.open_deal
        elif kind == "stood":
            against = None if what.seat == banker else cards[banker][0][0]
            assert literal.may_stand(rules, cards[what.seat][what.hand], against)
        elif kind == "hand_shown":
            cards[what.seat][what.hand] = list(what.cards)
        elif kind == "hand_split":
            cards[what.seat].insert(what.hand, [cards[what.seat][what.hand - 1].pop()])
        elif kind == "four_exchanged":
            del cards[what.seat][what.hand][0]
        elif kind == "hand_settled":
            if what.result == pb.RESULT_VOID:
                assert what.winnings == what.rake == 0
                continue
            against = [] if what.result == pb.RESULT_BUST else cards[banker][0]
            multiple = literal.winnings(rules, cards[what.seat][what.hand], against)
            won = math.floor(what.stake * multiple)
            assert what.winnings == won
            stacks[what.seat] += won
            stacks[banker] -= won
            stacks[what.seat if won > 0 else banker] -= abs(won) * rules.rake_bps // 10_000
        elif kind == "transfer_sent" and what.owner_id == "house" and stacks:
            stacks[banker] -= what.amount
        elif kind == "round_ended":
            assert all(seat.amount == stacks[seat.seat] for seat in what.seats)


def inputs_of(record):
    bare = pb.Record()
    bare.CopyFrom(record)
    for output in ("events", "entries", "carried"):
        bare.ClearField(output)
    return bare


def check_replay(records, seeds):
    """From every draw's boundary, through the two draws that follow."""
    boundaries = [n for n, record in enumerate(records) if record.carried.HasField("table")]
    assert len(boundaries) > 1
    for start, end in zip(boundaries, [*boundaries[2:], len(records), len(records)], strict=True):
        state = books.restore(records[start].book, records[start].carried)
        for n in range(start + 1, min(end + 1, len(records))):
            again = inputs_of(records[n])
            state = books.decide(state, again, Draw(seeds[n - 1], lambda n=n: seeds[n]))
            assert again == records[n]


@pytest.mark.parametrize("seed", CASES)
def test_replay_from_any_draw_gives_the_same_records(seed):
    check_replay(played(seed).records, played(seed).seeds)


def hands_of(state):
    return [*state.round.hands, state.round.banker_hand] if state.round else []


def other_cards(rng, before, after, viewer):
    """Another pack that the viewer cannot tell from the real one, by the rules, after a deed."""
    secret = list(after.round.pack)
    for hand in hands_of(after):
        if hand.seat != viewer:
            secret += itertools.compress(hand.cards, hand.face_down)
    swap = dict(zip(PACK, PACK, strict=True))
    for _ in range(50):
        swap.update(zip(secret, rng.sample(secret, len(secret)), strict=True))
        # The rules turn up a hand that ends, so it is public that a hidden one has not.
        if not any(
            literal.is_over(after.config.rules, [NAMES[swap[card]] for card in hand.cards])
            for hand in hands_of(before) + hands_of(after)
            if set(hand.cards) & set(secret)
        ):
            return swap
    return None


def with_cards(table, swap):
    twin, state = fork(table), msgspec.msgpack.decode(table.snapshot, type=Table)
    for cards in (state.round.pack, *(hand.cards for hand in hands_of(state))):
        cards[:] = [swap[card] for card in cards]
    twin.keep(state)
    twin.draw.pack = lambda state: [swap[card] for card in table.draw.pack(state)]
    return twin


def outcome(deed, table):
    try:
        return deed(table)
    except Refusal as refusal:
        return str(refusal)


@pytest.mark.parametrize("first", SEEDS[::5])
def test_games_that_differ_only_in_hidden_cards_look_the_same(first):
    rng, differed = random.Random(first), 0
    for crowd in map(Crowd, range(first, first + 5)):
        for deed in crowd.deeds(DEEDS // 2):
            before, real = crowd.table.state, fork(crowd.table)
            if not before.round:
                continue
            told = outcome(deed, real)
            if not real.state.round:
                continue
            viewer = rng.choice(list(real.state.seats.values()))
            swap = other_cards(rng, before, real.state, viewer.number)
            if swap is None:
                continue
            twin = with_cards(crowd.table, swap)
            # The seat whose turn it is may be told things about its own cards.
            if isinstance(told, str) and before.awaited() != [viewer.number]:
                continue
            assert outcome(deed, twin) == told
            assert twin.table_view() == real.table_view()
            assert twin.seat_view(viewer.player_id) == real.seat_view(viewer.player_id)
            assert len(twin.snapshot) == len(real.snapshot)
            differed += hands_of(twin.state) != hands_of(real.state)
    assert differed > 20


def is_accepted(table, player, action):
    return not isinstance(outcome(lambda twin: twin.act(player, action), fork(table)), str)


def check_legal_actions(table, player, moves):
    listed = {}
    for legal in table.seat_view(player).legal_actions:
        action = legal.action
        raises = action.kind == pb.ACTION_KIND_DRAW and legal.HasField("range")
        target = action.seat if action.HasField("seat") else None
        listed[Move(action.kind, action.face_down, raises, target, action.hand)] = legal.range
        if action.kind == pb.ACTION_KIND_CUT:
            action.cut.value = b"cut"
        assert is_accepted(table, player, action), action
    config = table.state.config
    for move in moves:
        span, amounts = listed.get(move), [None]
        if takes_amount(move) and span is None:
            amounts = [0, config.min_bet, config.min_bet + 1, config.max_bet]
        elif takes_amount(move):
            amounts = [span.min - 1, span.min, span.max, span.max + 1, *ABSURD]
        for amount in amounts:
            allowed = span is not None and (amount is None or span.min <= amount <= span.max)
            action = action_for(table.state, move, amount)
            assert is_accepted(table, player, action) == allowed, action


@pytest.mark.parametrize("seed", CASES)
def test_listed_actions_are_accepted_and_all_others_refused(seed):
    crowd, rng = Crowd(seed), random.Random(seed)
    for number, _ in enumerate(crowd.deeds(DEEDS)):
        state = crowd.table.state
        if number % 20 == 0 and not crowd.table.untold() and (players := crowd.players()):
            awaited = [state.seats[n].player_id for n in state.awaited()]
            for player in {rng.choice(players), *awaited[:1]} & set(players):
                check_legal_actions(crowd.table, player, crowd.moves)


def check_empties(table):
    """Time-outs alone end the round, then send every player's money home."""
    draw = table.state.draw
    for _ in range(table.state.config.seats + 4):
        if table.state.round and table.state.draw == draw:
            table.time_out()
    assert not (table.state.round and table.state.draw == draw)
    # Nobody tells the table that a pause from outside is over: it has to ask.
    table.pause_service(False)
    table.facts.memory_full = False
    if table.state.paused and not table.state.closing:
        table.submit(OPERATOR, pb.Command(set_pause=pb.SetPause(reason="test")))
    for _ in range(100):
        if timeouts.due_ms(table.state):
            table.time_out()
    assert books.wake_ms(table.state) == 0
    assert all(seat.is_house for seat in table.state.seats.values())
    kept = table.state.stack(0) if table.state.config.house_banked else 0
    assert table.brought.total() - table.taken.total() == kept


@pytest.mark.parametrize("seed", CASES)
def test_every_round_ends_and_every_table_empties_on_time_outs_alone(seed):
    crowd = Crowd(seed)
    for number, _ in enumerate(crowd.deeds(DEEDS)):
        assert books.wake_ms(crowd.table.state) or not crowd.players() or crowd.table.state.paused
        if number % 25 == 0:
            check_empties(fork(crowd.table))


@pytest.mark.parametrize("seed", CASES)
def test_a_pause_begins_nothing_and_costs_nobody_anything(seed):
    paused = playing = False
    for record in played(seed).records:
        kinds = {event.WhichOneof("kind") for event in record.events}
        if record.command.HasField("set_pause"):
            paused = record.command.set_pause.paused
        if paused or record.facts.service_paused or record.facts.memory_full:
            assert not kinds & {"round_started", "lots_drawn", "bank_offered"}
            assert pb.LEAVE_CAUSE_AWAY not in [left.cause for left in events(record, "seat_left")]
            # But for a pool's table that nobody is at, which closes.
            if record.command.HasField("timeout") and not playing and "table_closed" not in kinds:
                assert kinds <= {"pause_changed", "transfer_sent"}
        playing = (playing or "round_started" in kinds) and "round_ended" not in kinds


@pytest.mark.parametrize("seed", CASES)
def test_a_barred_player_stakes_nothing_more(seed):
    crowd, read = Crowd(seed), 0
    before = crowd.table.state
    for _ in crowd.deeds(DEEDS):
        flagged = {seat.player_id for seat in before.seats.values() if seat.barred}
        for record in crowd.records[read:]:
            if record.facts.barred or record.actor.id in flagged:
                risked = {pb.ENTRY_KIND_STAKE, pb.ENTRY_KIND_RECEIVE, pb.ENTRY_KIND_BANK_SALE}
                assert not risked & {entry.kind for entry in record.entries}
                assert not events(record, "round_started")
        read, before = len(crowd.records), crowd.table.state
        assert all(before.has_hand(n) for n, seat in before.seats.items() if seat.barred)


@pytest.mark.parametrize("seed", CASES)
def test_rounds_start_no_closer_than_the_minimum_round_time(seed):
    started_ms = least_ms = 0
    for record in played(seed).records:
        for event in record.events:
            if event.HasField("table_created"):
                setting_ms = event.table_created.min_round_ms
            elif event.HasField("settings_changed") and not event.settings_changed.after_round:
                setting_ms = event.settings_changed.config.min_round_ms
                least_ms = min(least_ms, setting_ms)
            elif event.HasField("round_started"):
                assert record.time_ms - started_ms >= least_ms
                started_ms, least_ms = record.time_ms, setting_ms
