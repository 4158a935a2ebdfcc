from random import Random

import pytest

from sette import v1 as pb
from sette_client import bots
from sette_game.rules import PRESETS
from tests.client.offline_play import EVERY_OPTION, BotTable


@pytest.mark.parametrize("seats", [2, 10])
@pytest.mark.parametrize("preset", PRESETS)
def test_bots_play_legally_and_never_stall_or_void_a_round(preset, seats):
    events = BotTable(pb.Rules(preset=preset), seed=1, seats=seats).play(10).events
    assert [e.round_ended.void for e in events if e.HasField("round_ended")] == [False] * 10


@pytest.mark.parametrize(
    ("seat", "totals", "kind"),
    [
        (1, (12, 14), pb.ACTION_KIND_DRAW),
        (1, (12, 8), pb.ACTION_KIND_STAND),
        (0, (13, 12), pb.ACTION_KIND_DRAW),
        (0, (6, 8), pb.ACTION_KIND_STAND),
    ],
)
def test_at_an_open_deal_a_bot_plays_against_what_it_sees(seat, totals, kind):
    update = pb.Update(table={"banker": 0, "config": {"rules": {"open_deal": True}}})
    update.table.hands.add(seat=1, stake=10, total_halves=totals[0])
    update.table.hands.add(seat=0, total_halves=totals[1])
    update.seat.hands.add(seat=seat, active=True, total_halves=totals[1 - seat])
    for offered in (pb.ACTION_KIND_DRAW, pb.ACTION_KIND_STAND):
        update.seat.legal_actions.add(action={"kind": offered})
    assert bots.choose(update, Random(0)).kind == kind


def test_bots_use_every_option_of_a_table():
    actions = BotTable(EVERY_OPTION, seed=2).play(100).actions
    kinds = {pb.ActionKind.Name(action.kind).removeprefix("ACTION_KIND_") for _, action in actions}
    assert kinds == {
        *("START", "BET", "PASS", "DRAW", "STAND", "SPLIT", "EXCHANGE", "CALL", "CUT"),
        *("OFFER", "ACCEPT", "DECLINE", "WITHDRAW_OFFER"),
    }
    draws = [action for _, action in actions if action.kind == pb.ACTION_KIND_DRAW]
    assert len({(draw.face_down, draw.HasField("amount")) for draw in draws}) == 4
    assert any(phase == pb.PHASE_STAKING and action.amount > 10 for phase, action in actions)


@pytest.mark.parametrize("seed", range(5))
def test_the_bank_is_sold_before_the_first_round(seed):
    events = BotTable(pb.Rules(bank_sale=True), seed).play(1).events
    assert [e.bank_moved.cause for e in events if e.HasField("bank_moved")][:2] == [
        pb.BANK_CAUSE_LOTS,
        pb.BANK_CAUSE_SOLD,
    ]


def test_a_bot_does_not_keep_the_table_waiting_for_a_person_to_buy_the_bank():
    def among_people(update, rng):
        for seat in update.table.seats:
            seat.bot = False
        return bots.choose(update, rng)

    events = BotTable(pb.Rules(bank_sale=True), seed=3).play(20, among_people).events
    assert not any(event.HasField("bank_offered") for event in events)


def test_the_same_seed_gives_the_same_play():
    first, again, other = (BotTable(EVERY_OPTION, seed).play(3).actions for seed in (4, 4, 5))
    assert first == again != other


def test_a_bot_that_was_sat_out_sits_in():
    table = BotTable(pb.Rules(), seed=6).table
    table.act("bot-0", pb.Action(kind=pb.ACTION_KIND_SIT_OUT))
    update = pb.Update(table=table.table_view(), seat=table.seat_view("bot-0"))
    assert bots.choose(update, Random(0)).kind == pb.ACTION_KIND_SIT_IN


def test_a_spectator_has_nothing_to_do():
    view = BotTable(pb.Rules(), seed=7).table.table_view()
    assert bots.choose(pb.Update(table=view), Random(0)) is None
