"""Seats, lots, cuts, time and closing: what a single scenario cannot say."""

import random

import pytest

from sette import v1 as pb
from sette_cli.lab.offline import OPERATOR, SERVICE, OfflineTable
from sette_game import actions, stakes, timeouts
from sette_game.cards import NAMES
from sette_game.legal import Move
from sette_rng import Stream, commit
from tests.game.tables import config, events, laid_out, play, refused, seeded_draw

TIMEOUT = pb.Command(timeout=pb.Timeout())
ROUND = ("0 start", "1 bet 100", "2 pass", "1 stand", "0 stand")


def seated(*stacks, seed=0, **fields):
    table = OfflineTable(config(min_buy_in=1, **fields), seeded_draw(random.Random(seed)))
    for seat, stack in enumerate(stacks):
        table.sit(f"player-{seat}", stack)
    return table


def cut(table, player, value, commitment=None):
    given = pb.Cut(commitment=commitment or table.state.commitment, value=value)
    return table.act(player, pb.Action(kind=pb.ACTION_KIND_CUT, cut=given))


def test_lots_follow_from_seed_and_cuts_among_the_willing_and_able():
    chosen = set()
    for seed in range(12):
        table = seated(1000, 29, 1000, 30, seed=seed)
        play(table, "2 refuse bank")
        cut(table, "player-1", b"mine")
        commitment, record = table.state.commitment, table.time_out()
        (lots,), (revealed,) = events(record, "lots_drawn"), events(record, "seed_revealed")
        assert lots.eligible == [0, 3]
        assert commit("offline", 1, revealed.seed) == commitment
        pick = Stream(revealed.seed, commitment, {1: b"mine"}, "lots").below(2)
        assert table.state.banker == lots.seat == [0, 3][pick]
        assert events(record, "draw_committed")[0].draw == 2
        chosen.add(lots.seat)
    assert chosen == {0, 3}


def test_lots_wait_for_two_players_and_one_who_can_bank():
    assert seated(1000).state.phase == pb.PHASE_WAITING
    table = seated(5, 5)
    assert table.state.phase == pb.PHASE_WAITING
    table.top_up("player-1", 5)
    assert table.state.phase == pb.PHASE_LOTS


def test_the_pack_follows_from_the_seed_and_every_cut():
    table = seated(1000, 1000)
    play(table, "1 refuse bank", "timeout")
    commitment = table.state.commitment
    for seat, kind, amount in ((0, pb.ACTION_KIND_START, None), (1, pb.ACTION_KIND_BET, 10)):
        action = actions.action_for(table.state, Move(kind), amount)
        action.cut.CopyFrom(pb.Cut(commitment=commitment, value=b"cut %d" % seat))
        table.act(f"player-{seat}", action)
    (revealed,) = events(play(table, "1 stand", "0 stand"), "seed_revealed")
    cuts = {given.seat: given.value for given in revealed.cuts}
    assert cuts == {0: b"cut 0", 1: b"cut 1"}
    pack = Stream(revealed.seed, commitment, cuts, "pack").shuffle(NAMES)
    assert [hand.cards[0] for hand in table.table_view().hands] == pack[:2]


def test_a_seat_cuts_once_before_the_deal_against_the_pending_commitment():
    table = laid_out()
    for value in (b"", bytes(65)):
        with refused("INVALID_CUT"):
            cut(table, "player-1", value)
    with refused("WRONG_COMMITMENT"):
        cut(table, "player-1", b"x", commitment=bytes(32))
    cut(table, "player-1", bytes(64))
    with refused("CUT_CLOSED"):
        cut(table, "player-1", b"again")
    play(table, "0 start", "1 bet 10", "2 bet 10")
    with refused("CUT_CLOSED"):
        cut(table, "player-2", b"late")


def test_a_newcomer_may_cut_although_the_last_holder_of_the_seat_did():
    table = laid_out()
    cut(table, "player-2", b"theirs")
    play(table, "2 leave")
    table.sit("newcomer", 500, seat=2)
    assert not table.table_view().seats[2].has_cut
    cut(table, "newcomer", b"mine")
    (revealed,) = events(play(table, "0 start", "timeout"), "seed_revealed")
    assert [given.value for given in revealed.cuts] == [b"mine"]


def test_a_cut_that_shaped_the_pack_outlasts_its_seat():
    table = laid_out()
    cut(table, "player-2", b"theirs")
    play(table, "0 start", "1 bet 10", "2 pass", "2 leave")
    table.sit("newcomer", 500, seat=2)
    (revealed,) = events(play(table, "1 stand", "0 stand"), "seed_revealed")
    assert [given.value for given in revealed.cuts] == [b"theirs"]


def test_a_late_copy_of_a_move_cannot_answer_the_next_decision_or_round():
    table = laid_out((1000, 1000), "Ah 5s 2c")
    play(table, "0 start", "1 bet 10")
    draw = actions.action_for(table.state, Move(pb.ACTION_KIND_DRAW))
    table.act("player-1", draw)
    with refused("DECISION_OVER"):
        table.act("player-1", draw)
    play(table, "1 stand", "0 stand")
    with refused("WRONG_ROUND"):
        table.act("player-1", draw)


def test_an_acceptance_of_a_replaced_offer_buys_nothing():
    table = laid_out(rules={"bank_sale": True})
    deadline_ms = table.state.deadline_ms
    table.now_ms += 1000
    play(table, "0 offer 1 5")
    accept = actions.action_for(table.state, Move(pb.ACTION_KIND_ACCEPT))
    play(table, "0 offer 1 500")
    with refused("NO_SUCH_OFFER"):
        table.act("player-1", accept)
    assert table.state.deadline_ms == deadline_ms


def test_a_time_out_fires_once_and_the_next_seat_keeps_its_whole_time():
    table = laid_out()
    play(table, "0 start", "1 bet 10", "2 bet 10")
    table.now_ms = table.state.deadline_ms - 1
    with refused("NOT_DUE"):
        table.submit(SERVICE, TIMEOUT)
    table.time_out()
    with refused("NOT_DUE"):
        table.submit(SERVICE, TIMEOUT)
    assert (table.state.awaited(), table.state.deadline_ms) == ([2], table.now_ms + 20_000)


def test_a_bystander_cannot_restart_the_clock():
    table = laid_out()
    play(table, "0 start", "1 bet 10", "2 bet 10")
    before = table.state
    table.now_ms += 5000
    play(table, "2 sit out", "2 sit in", "2 leave")
    table.sit("newcomer", 500)
    assert (table.state.deadline_ms, table.state.decision) == (before.deadline_ms, before.decision)


def test_a_deadline_missed_in_an_outage_is_renewed_once():
    table = laid_out()
    play(table, "0 start", "1 bet 10", "2 bet 10")
    decision = table.state.decision
    assert events(table.time_out(late_ms=60_000), "deadline_renewed")[0].late_ms == 60_000
    assert (table.state.decision, table.state.deadline_ms) == (decision, table.now_ms + 20_000)
    assert events(table.time_out(late_ms=60_000), "timed_out")[0].seats == [1]
    assert events(table.time_out(late_ms=timeouts.OUTAGE_MS), "timed_out")[0].seats == [2]


def test_three_time_outs_running_sit_a_player_out_and_later_cash_them_out():
    table = laid_out(time_limits={"away_ms": 1000})
    silent = ("0 start", "1 pass", "timeout")
    play(table, *silent, *silent, "0 start", "1 pass", "2 pass", *silent, *silent)
    assert not table.state.seats[2].sitting_out
    play(table, *silent)
    assert table.state.seats[2].sitting_out
    (left,) = events(table.time_out(), "seat_left")
    assert (left.seat, left.cause, table.taken["player-2"]) == (2, pb.LEAVE_CAUSE_AWAY, 1000)
    assert table.state.banker == 0


def test_money_stays_at_the_table_until_a_leavers_hand_is_settled():
    table = laid_out(pack="2h 6s 5c")
    play(table, "0 start", "1 bet 10", "2 bet 50", "2 leave", "0 leave")
    assert not table.taken
    assert (table.state.accounts["escrow/2"], table.state.accounts["cover"]) == (50, 60)
    with refused("SEAT_LEAVING"):
        table.top_up("player-2", 10)
    play(table, "1 stand")
    assert table.taken == {"player-0": 960, "player-2": 1050}


def test_a_top_up_or_a_newcomer_during_a_round_counts_from_the_next():
    table = laid_out((1000, 15, 1000))
    play(table, "0 start")
    table.top_up("player-1", 500)
    table.sit("player-3", 500)
    assert table.table_view().seats[1].pending == 500
    with refused("STACK_SHORT"):
        play(table, "1 bet 16")
    with refused("NOT_YOUR_TURN"):
        play(table, "3 bet 10")
    play(table, "timeout", "0 start", "1 bet 100", "3 bet 10")
    assert table.state.stack(1) == 415


@pytest.mark.parametrize(
    ("reason", "deed"),
    [
        ("ALREADY_SEATED", lambda table: table.sit("player-1", 500)),
        ("SEAT_TAKEN", lambda table: table.sit("new", 500, seat=1)),
        ("WRONG_SEAT", lambda table: table.sit("new", 500, seat=4)),
        ("BELOW_MINIMUM", lambda table: table.sit("new", 99)),
        ("ABOVE_MAXIMUM", lambda table: table.sit("new", 10_001)),
        ("ABOVE_MAXIMUM", lambda table: table.top_up("player-1", 9001)),
        ("NOT_SEATED", lambda table: table.top_up("new", 500)),
        ("NOT_HOUSE_BANKED", lambda table: table.top_up("house", 500)),
        ("TABLE_FULL", lambda table: [table.sit(name, 500) for name in ("fourth", "fifth")]),
    ],
)
def test_a_refused_buy_in_is_recorded_and_moves_no_money(reason, deed):
    table, records = laid_out(seats=4), []
    table.on_record = records.append
    with refused(reason):
        deed(table)
    assert not records[-1].entries


def test_closing_waits_for_the_round_then_reveals_the_seed_and_pays_everyone():
    table = laid_out(pack="6h 5s", rules={"rake_bps": 500})
    play(table, *ROUND[:3])
    assert events(table.close(), "table_closed")[0].after_round
    assert not table.taken
    record = play(table, *ROUND[3:])
    assert len(events(record, "seed_revealed")) == 1
    assert not events(record, "draw_committed")
    assert table.taken == {"player-0": 900, "player-1": 1095, "player-2": 1000, "operator": 5}
    assert not table.state.accounts.balances
    for deed in (table.close, lambda: table.sit("late", 500), lambda: play(table, "0 start")):
        with refused("TABLE_CLOSED"):
            deed()


def test_closing_an_idle_table_reveals_its_pending_seed():
    table = seated(1000)
    commitment = table.state.commitment
    assert commit("offline", 1, events(table.close(), "seed_revealed")[0].seed) == commitment
    assert timeouts.due_ms(table.state) == 0


def test_rake_is_swept_once_a_minute_and_when_play_stops():
    table = laid_out(pack="6h 5s", rules={"rake_bps": 500})
    play(table, *ROUND)
    assert table.taken["operator"] == 0
    table.now_ms += stakes.SWEEP_INTERVAL_MS
    play(table, *ROUND, *ROUND)
    assert table.taken["operator"] == 10
    play(table, "1 leave", "2 leave")
    assert table.taken["operator"] == 15


def test_the_house_waits_for_funds_starts_by_itself_and_is_paid_out_at_closing():
    table = seated(house_banked=True)
    table.sit("player-1", 500)
    assert table.state.phase == pb.PHASE_WAITING
    table.top_up("house", 10**9)
    assert events(table.time_out(), "round_started")[0].banker == 0
    with refused("NOT_SEATED"):
        cut(table, "house", b"x")
    assert events(play(table, "1 bet 10", "1 stand"), "round_ended")
    table.close()
    assert table.taken["house"] + table.taken["player-1"] == 10**9 + 500


def test_a_command_needs_its_role_and_only_its_own_fields():
    table, player = laid_out(), pb.Actor(role=pb.ROLE_PLAYER, id="player-0")
    for actor, command in (
        (player, TIMEOUT),
        (player, pb.Command(close_table=pb.CloseTable())),
        (player, pb.Command(receive=pb.Transfer(amount=5))),
        (OPERATOR, pb.Command(act=pb.Action(kind=pb.ACTION_KIND_LEAVE))),
    ):
        with refused("WRONG_ROLE"):
            table.submit(actor, command)
    for action in (pb.Action(), pb.Action(kind=99), pb.Action(kind=pb.ACTION_KIND_LEAVE, amount=1)):
        with refused("MALFORMED_REQUEST"):
            table.act("player-0", action)
    with refused("TABLE_EXISTS"):
        table.submit(OPERATOR, pb.Command(create_table=config()))
