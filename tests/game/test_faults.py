"""Faults that other game servers have shipped, tried on the rules alone."""

import itertools
import random

import pytest

from sette import v1 as pb
from sette_cli.lab.offline import OfflineTable
from sette_game.cards import PACK
from sette_rng import Stream
from tests.game.tables import InformedTable, config, laid_out, play, refused, seeded_draw
from tests.game.test_properties import check_empties


def test_a_short_bank_refuses_what_it_cannot_cover_and_pays_every_top_win():
    table = laid_out((150, 1000, 1000, 1000), "7d 7h Kd 5s 7s 7c Jh", rules={"preset": "italian"})
    play(table, "0 start")
    for seat, most in ((1, 30), (2, 10), (3, 10)):
        with refused("BANK_SHORT"):
            play(table, f"{seat} bet {most + 1}")
        play(table, f"{seat} bet {most}")
    play(table, "1 draw", "2 draw", "3 draw", "0 stand")
    assert [table.state.stack(seat) for seat in range(4)] == [0, 1090, 1030, 1030]


@pytest.mark.parametrize(
    ("amount", "reason"),
    [(0, "AMOUNT_NOT_POSITIVE"), (-1, "AMOUNT_NOT_POSITIVE"), (2**63 - 1, "AMOUNT_OVER_CAP")],
)
@pytest.mark.parametrize(
    ("steps", "absurd"),
    [
        (["0 start"], "1 bet"),
        (["0 start", "1 bet 10"], "1 draw raise"),
        (["0 start", "1 bet 10", "1 draw"], "1 split"),
    ],
)
def test_an_absurd_stake_is_refused_by_name(steps, absurd, amount, reason):
    table = laid_out((1000, 1000), "Jh 5s Qc", rules={"raise_on_draw": True, "split": "at_least"})
    play(table, *steps)
    with refused(reason):
        play(table, f"{absurd} {amount}")


def test_an_absurd_price_is_refused_by_name_and_a_free_bank_is_not():
    table = laid_out(rules={"bank_sale": True})
    for price, reason in ((-1, "AMOUNT_NOT_POSITIVE"), (2**63 - 1, "AMOUNT_OVER_CAP")):
        with refused(reason):
            play(table, f"0 offer 1 {price}")
    play(table, "0 offer 1 0", "1 accept")
    assert table.state.banker == 1


def test_nothing_public_before_the_reveal_gives_the_pack():
    records = []
    table = OfflineTable(config(), seeded_draw(random.Random(0)), on_record=records.append)
    table.sit("player-0", 1000)
    table.sit("player-1", 1000)
    play(table, "1 refuse bank", "timeout", "0 start", "1 bet 10")
    state, pack = table.state, table.draw.pack(table.state)
    views = [table.table_view(), table.seat_view("player-0"), table.seat_view("player-1")]
    public = b"".join(message.SerializeToString() for message in (*records, *views))

    def gives_the_pack(data):
        seeds = (data[start : start + 32] for start in range(len(data) - 31))
        return any(Stream(s, state.commitment, {}, "pack").shuffle(PACK) == pack for s in seeds)

    assert not gives_the_pack(public + table.snapshot)
    assert gives_the_pack(play(table, "1 stand", "0 stand").SerializeToString())


GAME = [
    *("0 offer 1 50", "1 accept", "1 start", "2 bet 10", "0 bet 10", "2 bet 20", "0 bet 10"),
    *("2 draw", "2 stand", "0 stand", "1 stand"),
]


@pytest.mark.parametrize("how", ["silence", "leave", "sit out"])
def test_play_goes_on_or_all_are_cashed_out_whoever_vanishes_whenever(how):
    phases = set()
    for played, seat in itertools.product(range(1, len(GAME) + 1), range(3)):
        table = laid_out(pack="2h 3s 5c Ad", rules={"preset": "brazilian"})
        play(table, *GAME[:played])
        phases.add(table.state.phase)
        if how != "silence":
            play(table, f"{seat} {how}")
        state = table.state
        assert state.awaited()
        assert all(not state.seats[number].leaving for number in state.awaited())
        check_empties(table)
    assert phases == set(range(pb.PHASE_STARTING, pb.PHASE_BANKING + 1))


def test_a_table_left_during_lots_cashes_out_whoever_stays():
    table = InformedTable(config(), seeded_draw(random.Random(0)))
    table.sit("player-0", 1000)
    table.sit("player-1", 1000)
    play(table, "0 leave")
    check_empties(table)
    assert table.taken["player-1"] == 1000
