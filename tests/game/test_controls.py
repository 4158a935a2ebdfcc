"""Pauses, voids, barred players and the minimum round time, at one table."""

import pytest

from sette import v1 as pb
from sette_cli.lab.offline import OPERATOR, SERVICE
from sette_game import timeouts
from tests.game.tables import events, fork, kinds, laid_out, play, refused

PACK = "2d 3d 4d 7h 5s Ks"


def set_pause(table, paused, reason="maintenance"):
    return table.submit(OPERATOR, pb.Command(set_pause=pb.SetPause(paused=paused, reason=reason)))


def void(table, number=None, actor=OPERATOR):
    order = pb.VoidRound(round=number or table.state.draw, reason="a fault")
    return table.submit(actor, pb.Command(void_round=order))


def tell(table, player=""):
    return table.submit(SERVICE, pb.Command(notice=pb.Notice(player_id=player)))


def bar(table, seat):
    table.barred.add(f"player-{seat}")
    return tell(table, f"player-{seat}")


def dealt(**fields):
    table = laid_out(pack=PACK, **fields)
    play(table, "0 start", "1 bet 10", "2 bet 10")
    return table


def test_a_paused_table_ends_its_round_and_then_stops_every_clock():
    table = dealt()
    [control] = events(set_pause(table, True), "controlled")
    assert (control.what, control.before, control.after) == ("pause_table", "running", "paused")
    assert table.table_view().paused
    play(table, "1 stand", "2 stand", "0 stand", "2 sit_out")
    assert (table.state.phase, timeouts.due_ms(table.state)) == (pb.PHASE_PAUSED, 0)
    assert "START" not in kinds(table, 0)
    with refused("PAUSED"):
        play(table, "0 start")

    table.now_ms += 10**8
    set_pause(table, False)
    assert (table.state.banker, table.state.deadline_ms) == (0, table.now_ms + 30_000)
    assert table.state.seats[2].away_until_ms == table.now_ms + 300_000


def test_a_player_can_leave_a_paused_table():
    table = laid_out()
    set_pause(table, True)
    play(table, "0 leave")
    assert (table.taken["player-0"], table.state.banker) == (1000, 1)


def test_a_control_needs_a_reason_and_must_change_something():
    with refused("MALFORMED_REQUEST"):
        set_pause(laid_out(), True, " ")
    with refused("INVALID_TEXT"):
        set_pause(laid_out(), True, "\x1b[2J")
    with refused("NO_CHANGE"):
        set_pause(laid_out(), False)


@pytest.mark.parametrize("fact", ["service_paused", "memory_full"])
def test_a_table_that_is_never_told_learns_of_a_pause_and_of_its_end_by_its_timer(fact):
    table = laid_out()
    if fact == "service_paused":
        table.pause_service(True)
    else:
        table.facts.memory_full = True
    with refused("PAUSED"):
        play(table, "0 start")
    assert [event.WhichOneof("kind") for event in table.time_out().events] == ["pause_changed"]
    with refused("NOT_DUE"):
        table.time_out()
    table.pause_service(False)
    table.facts.memory_full = False
    table.time_out()
    assert (table.state.banker, table.state.deadline_ms) == (0, table.now_ms + 30_000)


def test_a_pause_that_came_and_went_unheard_does_not_cost_the_bank():
    table = laid_out()
    table.pause_service(True)
    table.pause_service(False)
    assert not events(table.time_out(), "timed_out")
    assert (table.state.banker, table.state.deadline_ms) == (0, table.now_ms + 30_000)


def test_a_worker_with_old_news_cannot_undo_a_pause():
    table = laid_out()
    behind = fork(table).facts
    table.pause_service(True)
    tell(table)
    table.facts = behind
    with refused("PAUSED"):
        play(table, "0 start")


def test_a_tables_own_pause_outlasts_the_services():
    table = laid_out()
    table.pause_service(True)
    set_pause(table, True)
    table.pause_service(False)
    tell(table)
    assert table.state.phase == pb.PHASE_PAUSED


def test_a_void_keeps_settled_hands_and_returns_the_other_stakes():
    table = dealt()
    play(table, "1 draw")
    seed, record = table.draw.seed, void(table)
    assert [table.state.stack(seat) for seat in range(3)] == [1010, 990, 1000]
    assert [(h.seat, h.result) for h in events(record, "hand_settled")] == [(2, pb.RESULT_VOID)]
    assert events(record, "round_ended")[0].void
    assert events(record, "seed_revealed")[0].seed == seed
    assert (table.state.banker, table.state.phase) == (0, pb.PHASE_STARTING)


def test_only_an_operator_voids_and_only_the_live_round_named():
    table = dealt()
    with refused("WRONG_ROLE"):
        void(table, actor=pb.Actor(role=pb.ROLE_PLAYER, id="player-1"))
    number = table.state.draw
    void(table)
    with refused("WRONG_ROUND"):
        void(table)
    play(table, "0 start")
    with refused("WRONG_ROUND"):
        void(table, number)


def test_a_barred_player_plays_out_the_hand_is_paid_and_is_cashed_out():
    table = dealt(rules={"raise_on_draw": True})
    play(table, "1 stand")
    bar(table, 2)
    assert {"DRAW", "STAND", "LEAVE"} <= kinds(table, 2)
    assert not any(a.HasField("range") for a in table.seat_view("player-2").legal_actions)
    record = play(table, "2 stand", "0 draw")
    assert [left.cause for left in events(record, "seat_left")] == [pb.LEAVE_CAUSE_REMOVED]
    assert table.taken["player-2"] == 1010


def test_the_table_does_not_wait_for_a_barred_players_bet():
    table = laid_out(pack=PACK)
    play(table, "0 start", "1 bet 10")
    bar(table, 2)
    assert (table.state.phase, table.taken["player-2"]) == (pb.PHASE_PLAYING, 1000)
    with refused("PLAYER_BARRED"):
        table.sit("player-2", 500)


def test_after_the_card_a_barred_player_may_confirm_the_minimum_and_no_more():
    table = dealt(rules={"bet_after_card": True})
    table.barred.add("player-1")
    with refused("ABOVE_MAXIMUM"):
        play(table, "1 bet 11")
    assert not play(table, "1 bet 10").entries


def test_the_bankers_time_begins_when_the_minimum_round_time_is_over():
    table = dealt(min_round_ms=60_000)
    started_ms = table.now_ms
    play(table, "1 stand", "2 stand", "0 stand")
    assert (table.state.phase, table.state.deadline_ms) == (pb.PHASE_RESTING, started_ms + 60_000)
    assert "START" not in kinds(table, 0)
    assert not table.time_out(late_ms=6000).events
    assert (table.state.banker, table.state.deadline_ms) == (0, table.now_ms + 30_000)
    with refused("INVALID_TABLE"):
        laid_out(min_round_ms=-1)
