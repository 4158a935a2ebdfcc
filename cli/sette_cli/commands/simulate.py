"""`sette simulate`: measure a game by playing it."""

import secrets
from typing import Annotated

import typer

from sette_cli.args import game_options as options
from sette_cli.lab.simulation import pool
from sette_cli.lab.simulation.rounds import MAX_BET, Setup
from sette_cli.lab.simulation.tally import Tally
from sette_cli.output import JsonOption, UnusableInput, print_json, progress, stdout
from sette_game.config import MAX_SEATS, MIN_SEATS

MAX_ROUNDS = 10**10
MAX_PROCESSES = 1024
CONFIDENCE = 0.95


def command(
    source: options.RulesOption = "basic",
    changes: options.SetOption = None,
    rounds: Annotated[
        int, typer.Option(metavar="N", min=1, max=MAX_ROUNDS, help="Play this many rounds.")
    ] = 100_000,
    seats: Annotated[
        int,
        typer.Option(
            metavar="N",
            min=MIN_SEATS,
            max=MAX_SEATS,
            help="Fill this many seats, including the banker's.",
        ),
    ] = MIN_SEATS,
    house_banked: Annotated[
        bool,
        typer.Option(
            "--house-banked/--player-banked",
            help="Choose whether the house or a player holds the bank.",
        ),
    ] = False,
    min_bet: options.MinBetOption = options.DEFAULT_MIN_BET,
    max_bet: options.MaxBetOption = None,
    player_stands_on: options.StandsOnOption = None,
    seed: Annotated[
        int | None,
        typer.Option(
            metavar="N", help="Repeat an earlier run exactly, from the seed that it printed."
        ),
    ] = None,
    processes: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=1,
            max=MAX_PROCESSES,
            help="Share the work among this many processes.",
            show_default="one for each core",
        ),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Play rounds through the real table logic and shuffle, and measure the return to player."""
    limits = options.read_limits(min_bet, max_bet)
    if limits.max_bet > MAX_BET:
        raise UnusableInput(f"--max-bet can be {MAX_BET} at most here, not {limits.max_bet}")
    game = (options.read_rules(source, changes), limits, options.read_stands_on(player_stands_on))
    setup = Setup(*game, seats, house_banked, secrets.randbits(48) if seed is None else seed)

    tally = Tally()
    with progress("Playing", rounds) as advance:
        for batch in pool.play(setup, rounds, processes or pool.cores()):
            tally += batch
            advance(batch.rounds)

    returned, margin = 100 + tally.gain_percent, tally.margin_percent(CONFIDENCE)
    interval = None if margin is None else (returned - margin, returned + margin)
    busts, passes = 100 * tally.busts / tally.bets, 100 * tally.bank_passes / tally.rounds
    mean_stake = tally.staked / tally.first_bets
    if as_json:
        figures = {
            "rounds": tally.rounds,
            "seats": seats,
            "house_banked": house_banked,
            "seed": setup.seed,
            "player_gain_percent": tally.gain_percent,
            "return_to_player_percent": returned,
            "return_interval_percent": interval,
            "confidence": CONFIDENCE,
            "staked_per_first_bet": mean_stake,
            "player_bust_percent": busts,
            "bank_pass_percent": passes,
        }
        print_json(options.as_object(*game) | figures)
        return
    span = "too few rounds for an interval"
    if interval:
        span = f"{CONFIDENCE:.0%} interval {interval[0]:.2f}% to {interval[1]:.2f}%"
    bank = "house-banked" if house_banked else "player-banked"
    stdout.print(options.describe(*game), style="bold")
    stdout.print(f"Rounds            {tally.rounds:,} at {seats} seats, {bank}, seed {setup.seed}")
    stdout.print(f"Player's gain     {tally.gain_percent:+.2f}% of the first bet")
    stdout.print(f"Return to player  {returned:.2f}% ({span})")
    stdout.print(f"Staked            {mean_stake:.2f} x the first bet")
    stdout.print(f"Player busts      {busts:.1f}% of rounds")
    stdout.print(f"The bank passes   {passes:.1f}% of rounds")
