"""Views that are kept and rebuilt only in part, against views that are built whole."""

import copy
import random

import pytest

from sette import v1 as pb
from sette_cli.lab.offline import OPERATOR
from sette_game import views
from sette_game.views import Label, Views
from tests.game.crowd import Crowd
from tests.game.tables import change, laid_out, play

SEEDS = [pytest.param(seed, marks=[pytest.mark.slow] * (seed >= 4)) for seed in range(40)]


@pytest.mark.parametrize("seed", SEEDS)
def test_kept_views_equal_whole_ones_whichever_states_they_are_shown(seed):
    crowd, luck, labels, past = Crowd(seed), random.Random(seed), {}, []
    in_turn, at_random = Views(), Views()

    def check(kept, state, sequence, labels, share):
        if luck.random() < share:
            whole = views.encode_table(state, sequence, labels)
            assert kept.public(state, sequence, labels) == whole
        for seat in state.seats.values():
            if luck.random() < share:
                assert kept.own(state, seat) == views.encode_seat(state, seat.player_id)

    for sequence, _ in enumerate(crowd.deeds(300)):
        if luck.random() < 0.05:
            labels = {player: Label(luck.choice("ab")) for player in crowd.players()}
        past.append((copy.deepcopy(crowd.table.state), sequence, labels))
        check(in_turn, *past[-1], share=1)
        check(at_random, *luck.choice(past[-12:]), share=0.5)
    assert any(state.round for state, *_ in past)


def test_kept_views_follow_a_change_and_an_unseating_within_a_round():
    table, kept = laid_out(), Views()
    play(table, "0 start", "1 bet 10")
    unseat = pb.Unseat(player_id="player-1", reason="test")
    for command in (pb.Command(change=change(max_bet=50)), pb.Command(unseat=unseat)):
        before = kept.public(table.state, 1, {})
        table.submit(OPERATOR, command)
        assert kept.public(table.state, 1, {}) == views.encode_table(table.state, 1, {}) != before
