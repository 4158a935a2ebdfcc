"""Changing a table, unseating a player and taking house money back, while play goes on."""

import pytest

from sette import v1 as pb
from sette_cli.lab.offline import OPERATOR, SERVICE
from sette_engine import books
from sette_game import config
from tests.game import tables
from tests.game.tables import events, kinds, laid_out, play, refused


def change(table, **fields):
    return table.submit(OPERATOR, pb.Command(change=tables.change(**fields)))


def unseat(table, player, reason="abuse"):
    return table.submit(OPERATOR, pb.Command(unseat=pb.Unseat(player_id=player, reason=reason)))


def withdraw(table, amount, reason="surplus"):
    order = pb.WithdrawHouse(amount=amount, reason=reason)
    return table.submit(OPERATOR, pb.Command(withdraw_house=order))


def test_a_change_between_rounds_applies_at_once_and_is_recorded():
    table = laid_out()
    record = change(table, name="High", max_bet=500)
    [control], [told] = events(record, "controlled"), events(record, "settings_changed")
    assert (control.what, control.reason) == ("change_table", "test")
    assert (control.before, control.after) == (
        'name "offline", max_bet 100',
        'name "High", max_bet 500',
    )
    assert (told.config, told.after_round) == (table.table_view().config, False)
    play(table, "0 start", "1 bet 500")


def test_changes_during_a_round_add_up_are_shown_and_wait_for_its_end():
    table = laid_out(pack="6h 5s")
    play(table, "0 start")
    assert events(change(table, min_bet=50), "settings_changed")[0].after_round
    change(table, max_bet=60)
    view = table.table_view()
    assert (view.config.min_bet, view.next_config.min_bet, view.next_config.max_bet) == (10, 50, 60)
    record = play(table, "1 bet 10", "2 pass", "1 stand", "0 stand")
    assert events(record, "settings_changed")[0].config == view.next_config
    assert record.carried.table.config == view.next_config
    assert not table.table_view().HasField("next_config")


def test_running_clocks_follow_a_change_and_none_has_run_out_by_it():
    table = laid_out()
    play(table, "2 sit out")
    began_ms, decision = table.now_ms, table.state.decision
    table.now_ms += 20_000
    change(table, time_limits={"start_ms": 90_000, "away_ms": 1000})
    assert (table.state.deadline_ms, table.state.decision) == (began_ms + 90_000, decision)
    assert table.state.seats[2].away_until_ms == table.now_ms + 1000
    change(table, time_limits={"start_ms": 5000})
    assert table.state.deadline_ms == table.now_ms + 5000


def test_a_rest_follows_the_minimum_round_time():
    table = laid_out(min_round_ms=60_000)
    play(table, "0 start", "1 pass", "2 pass")
    change(table, min_round_ms=9000)
    assert (table.state.phase, table.state.deadline_ms) == (pb.PHASE_RESTING, table.now_ms + 9000)
    change(table, min_round_ms=0)
    assert table.state.phase == pb.PHASE_STARTING


def test_an_offer_over_the_new_greatest_price_lapses():
    table = laid_out(rules={"bank_sale": True})
    play(table, "0 offer 1 500")
    assert events(change(table, max_bank_price=499), "offer_ended")


def test_with_no_field_named_those_that_are_set_change():
    before = config.from_message("t", tables.config(rejoin_ms=5000))
    asked = pb.TableConfig(rejoin_ms=0, time_limits={"bet_ms": 700})
    after = config.changed(before, pb.ChangeSettings(config=asked))
    assert config.describe_change(before, after) == (
        "rejoin_ms 5000, time_limits.bet_ms 20000",
        "rejoin_ms 0, time_limits.bet_ms 700",
    )


@pytest.mark.parametrize(
    ("order", "reason", "named"),
    [
        (tables.change(currency="USD"), "INVALID_TABLE", "'currency' is fixed"),
        (tables.change(rules={"wild": "Kd"}), "INVALID_TABLE", "'rules' is fixed"),
        (pb.ChangeSettings(config={"seats": 3}), "INVALID_TABLE", "'seats' is fixed"),
        (pb.ChangeSettings(fields=["time_limits.x"]), "INVALID_TABLE", "no setting"),
        (pb.ChangeSettings(reason="test"), "MALFORMED_REQUEST", "no setting"),
        (pb.ChangeSettings(config={"max_bet": 50}), "MALFORMED_REQUEST", "reason"),
        (tables.change(min_bet=101), "INVALID_TABLE", "max_bet"),
        (tables.change(max_bet=-1), "AMOUNT_NOT_POSITIVE", "max_bet"),
        (tables.change(name=""), "INVALID_TABLE", "name"),
        (tables.change(max_idle_rounds=1001), "INVALID_TABLE", "0 to 1000"),
        (tables.change(rejoin_ms=-1), "INVALID_TABLE", "rejoin_ms"),
        (tables.change(max_bet=100), "NO_CHANGE", "already"),
        (tables.change(pool={"pool_id": "p"}), "WRONG_ROLE", "role"),
    ],
)
def test_a_wrong_change_is_refused_by_name(order, reason, named):
    with refused(reason) as caught:
        laid_out().submit(OPERATOR, pb.Command(change=order))
    assert named in caught.value.detail


@pytest.mark.parametrize("actor", [SERVICE, pb.Actor(role=pb.ROLE_PLAYER, id="player-1")])
def test_only_an_operator_has_these_controls(actor):
    table = laid_out(house_banked=True)
    for command in (
        pb.Command(change=tables.change(max_bet=50)),
        pb.Command(unseat=pb.Unseat(player_id="player-2", reason="test")),
        pb.Command(withdraw_house=pb.WithdrawHouse(amount=1, reason="test")),
        pb.Command(close_table=pb.CloseTable()),
    ):
        with refused("WRONG_ROLE"):
            table.submit(actor, command)


def test_an_unseated_player_plays_their_hand_as_they_like_and_is_then_cashed_out():
    table = laid_out(pack="2h 5s 4c", rules={"raise_on_draw": True})
    play(table, "0 start", "1 bet 10")
    assert events(unseat(table, "player-2"), "seat_left")[0].cause == pb.LEAVE_CAUSE_REMOVED
    assert events(unseat(table, "player-1"), "controlled")[0].what == "unseat_player"
    assert table.table_view().seats[1].leaving
    assert {"DRAW", "STAND"} <= kinds(table, 1)
    with refused("NO_CHANGE"):
        unseat(table, "player-1")
    with refused("SEAT_LEAVING"):
        table.top_up("player-1", 10)
    [left] = events(play(table, "1 draw raise 50", "1 stand", "0 stand"), "seat_left")
    assert (left.cause, table.taken["player-1"]) == (pb.LEAVE_CAUSE_REMOVED, 1050)


@pytest.mark.parametrize("player", ["house", "nobody"])
def test_only_a_seated_player_can_be_unseated(player):
    with refused("NOT_SEATED"):
        unseat(laid_out(house_banked=True), player)


def test_house_money_goes_back_but_never_what_the_round_needs():
    table = laid_out(house_banked=True)
    [control] = events(withdraw(table, 100), "controlled")
    assert (control.before, control.after) == ("bank of 1000 EUR", "bank of 900 EUR")
    play(table, "timeout", "1 bet 100")
    with refused("BANK_SHORT"):
        withdraw(table, 701)
    withdraw(table, 700)
    play(table, "2 bet 100")
    assert table.taken["house"] == 800


def test_a_wrong_withdrawal_is_refused_by_name():
    with refused("NOT_HOUSE_BANKED"):
        withdraw(laid_out(), 1)
    table = laid_out(house_banked=True)
    for amount, reason in ((0, "AMOUNT_NOT_POSITIVE"), (2**63 - 1, "AMOUNT_OVER_CAP")):
        with refused(reason):
            withdraw(table, amount)
    with refused("MALFORMED_REQUEST"):
        withdraw(table, 1, reason="")


@pytest.mark.parametrize("repair", ["recover", "gap"])
def test_a_change_and_an_unseating_outlast_a_round_that_is_lost(repair):
    table = laid_out(rejoin_ms=60_000)
    earlier = tables.fork(table)
    play(table, "0 start", "1 bet 10")
    change(table, max_bet=50)
    unseat(table, "player-1")
    if repair == "gap":
        table, command = earlier, pb.Command(bridge_gap=books.order_to_reach(table.state))
    else:
        command = pb.Command(recover=pb.Recover())
    record = table.submit(SERVICE, command)
    assert [left.cause for left in events(record, "seat_left")] == [pb.LEAVE_CAUSE_REMOVED]
    assert events(record, "settings_changed")[0].config.max_bet == 50
    restored = books.restore(table.book, record.carried)
    assert (restored.config.max_bet, restored.departed["player-1"].stack) == (50, 1000)
