"""`sette odds`: what a table's rules are worth, by exact enumeration."""

from rich import box
from rich.table import Table

from sette_cli.args import game_options as options
from sette_cli.output import JsonOption, print_json, stdout
from sette_game.odds import Odds, chart, price

_EFFECTS = {"exact": "priced exactly", "none": "changes nothing", "errs_low": "the figure errs low"}


def command(
    source: options.RulesOption = "basic",
    changes: options.SetOption = None,
    min_bet: options.MinBetOption = options.DEFAULT_MIN_BET,
    max_bet: options.MaxBetOption = None,
    player_stands_on: options.StandsOnOption = None,
    as_json: JsonOption = False,
) -> None:
    """Work out one player's expected gain against a banker who follows a fixed rule."""
    game = (
        options.read_rules(source, changes),
        options.read_limits(min_bet, max_bet),
        options.read_stands_on(player_stands_on),
    )
    odds = price(*game)
    if as_json:
        print_json(options.as_object(*game) | _as_object(odds))
        return
    stdout.print(options.describe(*game), style="bold")
    stdout.print(f"Player's gain     {odds.gain_percent:+.2f}% of the first bet")
    if not odds.exact:
        stdout.print(f"Ceiling           {odds.ceiling_percent:+.2f}%, allowing for what it misses")
    stdout.print(f"Return to player  {100 + odds.gain_percent:.2f}%")
    stdout.print(f"Player busts      {odds.bust_percent:.1f}% of rounds")
    if odds.notes:
        stdout.print()
    for note in odds.notes:
        stdout.print(f"{note.option}: {_EFFECTS[note.effect]}; {note.text}")
    if odds.strategy.stands_on is None:
        _show("First card", chart.first_cards(odds.strategy))
        _show("Later total", chart.totals(odds.strategy))
        stdout.print("P is a picture and W the wild: 3AP is a three, an ace and a picture.")


def _as_object(odds: Odds) -> dict[str, object]:
    return {
        "player_gain_percent": odds.gain_percent,
        "ceiling_percent": odds.ceiling_percent,
        "exact": odds.exact,
        "return_to_player_percent": 100 + odds.gain_percent,
        "player_bust_percent": odds.bust_percent,
        "notes": [note._asdict() for note in odds.notes],
        "strategy": {
            "first_cards": [row._asdict() for row in chart.first_cards(odds.strategy)],
            "totals": [row._asdict() for row in chart.totals(odds.strategy)],
        },
    }


def _show(heading: str, rows: list[chart.Row]) -> None:
    if not rows:
        return
    table = Table(heading, "Move", box=box.SIMPLE_HEAD)
    if any(row.exceptions for row in rows):
        table.add_column("Except")
    for row in rows:
        exceptions = [f"{move} with {' '.join(names)}" for move, names in row.exceptions.items()]
        table.add_row(row.hand, row.move, *(["; ".join(exceptions)] if exceptions else []))
    stdout.print(table, soft_wrap=False)
