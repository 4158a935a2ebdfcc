"""`sette odds`: what a table's rules are worth, by exact enumeration."""

from collections.abc import Callable
from typing import TypeAlias

from rich import box
from rich.table import Table

from sette_cli.args import game_options as options
from sette_cli.output import JsonOption, print_json, stdout
from sette_game.odds import Odds, chart, price
from sette_game.odds.pack import Kinds
from sette_game.odds.strategy import Strategy

_EFFECTS = {"exact": "priced exactly", "none": "changes nothing", "errs_low": "the figure errs low"}

_Chart: TypeAlias = Callable[[Strategy, Kinds], list[chart.Row]]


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
        stdout.print(f"Ceiling           {odds.ceiling_percent:+.2f}%, which no play can beat")
    stdout.print(f"Return to player  {100 + odds.gain_percent:.4f}%")
    stdout.print(f"Player busts      {odds.bust_percent:.1f}% of rounds")
    if odds.notes:
        stdout.print()
    for note in odds.notes:
        stdout.print(f"{note.option}: {_EFFECTS[note.effect]}; {note.text}")
    if odds.strategy.stands_on is None:
        show = _show_grid if odds.strategy.rules.open_deal else _show
        show("First card", _rows(odds.strategy, chart.first_cards))
        show("Later total", _rows(odds.strategy, chart.totals))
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
            "first_cards": _as_objects(_rows(odds.strategy, chart.first_cards)),
            "totals": _as_objects(_rows(odds.strategy, chart.totals)),
        },
    }


def _rows(strategy: Strategy, rows_of: _Chart) -> dict[str, list[chart.Row]]:
    """By the banker's first card, whose name is empty if it is face down."""
    return {name: rows_of(strategy, card) for name, card in chart.bankers_cards(strategy).items()}


def _as_objects(charts: dict[str, list[chart.Row]]) -> list[dict[str, object]]:
    return [
        row._asdict() | ({"against": against} if against else {})
        for against, rows in charts.items()
        for row in rows
    ]


def _show(heading: str, charts: dict[str, list[chart.Row]]) -> None:
    [rows] = charts.values()
    if not rows:
        return
    table = Table(heading, "Move", box=box.SIMPLE_HEAD)
    if any(row.exceptions for row in rows):
        table.add_column("Except")
    for row in rows:
        table.add_row(row.hand, row.move, *([_exceptions(row)] if row.exceptions else []))
    stdout.print(table, soft_wrap=False)


def _show_grid(heading: str, charts: dict[str, list[chart.Row]]) -> None:
    table = Table(heading, *charts, box=box.SIMPLE_HEAD, title="Against the banker's first card")
    table.collapse_padding = True
    moves = [
        {row.hand: row.move + "*" * bool(row.exceptions) for row in c} for c in charts.values()
    ]
    for hand in dict.fromkeys(hand for column in moves for hand in column):
        table.add_row(hand, *(column.get(hand, "") for column in moves))
    stdout.print(table, soft_wrap=False)
    for against, rows in charts.items():
        for row in rows:
            if row.exceptions:
                stdout.print(f"* On {row.hand} against {against}, {_exceptions(row)}.")


def _exceptions(row: chart.Row) -> str:
    return "; ".join(f"{move} with {' '.join(names)}" for move, names in row.exceptions.items())
