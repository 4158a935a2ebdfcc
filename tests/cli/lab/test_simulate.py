"""`make agreement` runs the comparison with the exact figures at length."""

import json
import os
import statistics

import pytest
from typer.testing import CliRunner

from sette_cli.lab.simulation.tally import Tally
from sette_cli.main import app

LONG_BETS = int(os.environ.get("AGREEMENT_BETS", "0"))
EVERYTHING = (
    "--rules italian --set wild=7d --set split=at_least --set bet_after_card=true "
    "--set raise_on_draw=true --set exchange_four=true --set ties=stand_off --set rake_bps=500 "
    "--max-bet 3000"
)
OPEN = (
    "--rules casino --set banker_stands_on=6.5 --set exchange_four=true "
    "--set bet_after_card=true --set bank_passes_on=two_card --min-bet 5 --max-bet 8"
)
# A game, and the table that plays it.
GAMES = {
    "basic": ("--rules basic", 2, "--house-banked"),
    "italian": ("--rules italian", 4, "--player-banked"),
    "spanish": ("--rules spanish", 2, "--house-banked"),
    "brazilian": ("--rules brazilian", 2, "--player-banked"),
    "casino": ("--rules casino", 2, "--house-banked"),
    "open": (OPEN, 3, "--player-banked"),
    "fixed": ("--rules italian --player-stands-on 6.5", 3, "--house-banked"),
    "everything": (EVERYTHING, 3, "--house-banked"),
}


def run(line):
    return CliRunner().invoke(app, line.split())


def answer(line):
    return json.loads(run(f"{line} --json").stdout)


@pytest.mark.parametrize("name", GAMES)
@pytest.mark.slow
def test_simulation_agrees_with_the_exact_figures(name):
    game, seats, bank = GAMES[name]
    rounds = (LONG_BETS or 1000) // (seats - 1)
    table = f"--seats {seats} {bank} --rounds {rounds} --seed 1"
    found = answer(f"simulate {game} {table}" + ("" if LONG_BETS else " --processes 1"))
    exact = answer(f"odds {game}")
    low, high = found["return_interval_percent"]
    print(f"\n{name}: exact {exact['return_to_player_percent']:.2f}, found {low:.2f} to {high:.2f}")
    assert low < exact["return_to_player_percent"] < high
    bust = exact["player_bust_percent"]
    error = (bust * (100 - bust) / rounds) ** 0.5
    assert found["player_bust_percent"] == pytest.approx(bust, abs=3 * error)
    assert (found["bank_pass_percent"] > 0) == (bank == "--player-banked")


def test_a_seed_gives_the_same_run_on_any_number_of_processes():
    line = "simulate --rules spanish --rounds 300"
    first = answer(f"{line} --processes 1")
    assert answer(f"{line} --processes 2 --seed {first['seed']}") == first
    assert answer("simulate --rounds 1")["seed"] != first["seed"]


def test_a_full_table_of_reckless_players_mostly_busts():
    found = answer("simulate --seats 10 --player-stands-on 7.5 --rounds 60 --seed 1")
    assert found["rounds"] == 60
    assert found["player_bust_percent"] > 50


def test_the_interval_is_that_of_the_rounds_however_many_seats_share_them():
    gains = [30, -30, -30, 10] * 50
    tally = Tally(200, 600, 6000, gain=sum(gains), gain_squares=sum(g * g for g in gains))
    expected = 1.96 * statistics.stdev(gains) / 200**0.5 / 30 * 100
    assert tally.margin_percent(0.95) == pytest.approx(expected, rel=1e-4)


def test_a_few_rounds_give_no_interval():
    assert "too few rounds" in run("simulate --rounds 5").stdout


@pytest.mark.parametrize("option", ["--rounds 0", "--seats 11", "--max-bet 1000000000"])
def test_a_number_out_of_range_is_refused(option):
    result = run(f"simulate {option}")
    assert result.exit_code == 2
    assert "Traceback" not in result.stderr
