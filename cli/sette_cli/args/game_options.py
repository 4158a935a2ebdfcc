"""The options by which a command is told a game: rules, limits and how the player plays."""

from pathlib import Path
from typing import Annotated

import msgspec
import typer

from sette_book.refusal import Refusal
from sette_cli.args.amounts import minor_units
from sette_cli.args.user_files import known_keys, read_toml
from sette_cli.output import UnusableInput
from sette_game import rules
from sette_game.odds import Limits
from sette_game.rules import Rules
from sette_ledger.money import MAX_TABLE_AMOUNT

FORMAT_VERSION = 1
# Large enough that rake, which rounds down, is not rounded away.
DEFAULT_MIN_BET = 1000
DEFAULT_SPREAD = 10

RulesOption = Annotated[
    str,
    typer.Option(
        "--rules",
        metavar="PRESET|FILE",
        help=f"Play by a preset ({', '.join(rules.PRESETS)}) or by a TOML file of rules.",
    ),
]
SetOption = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="OPTION=VALUE",
        help="Change one rule, as in wild=Kd. Repeat this to change several.",
    ),
]
MinBetOption = Annotated[
    int,
    typer.Option(
        metavar="AMOUNT",
        parser=minor_units(1, MAX_TABLE_AMOUNT),
        help="Set the smallest bet, in minor units such as cents.",
    ),
]
MaxBetOption = Annotated[
    int | None,
    typer.Option(
        metavar="AMOUNT",
        parser=minor_units(1, MAX_TABLE_AMOUNT),
        help="Set the largest bet.",
        show_default=f"{DEFAULT_SPREAD} minimum bets",
    ),
]
StandsOnOption = Annotated[
    str | None,
    typer.Option(
        metavar="TOTAL",
        help="Have the player bet the minimum and draw below this total, from 0.5 to 7.5.",
        show_default="the best play",
    ),
]


def read_rules(source: str, changes: list[str] | None) -> Rules:
    base = _base_rules(source)
    typed: dict[str, object] = {}
    for change in changes or []:
        option, equals, value = change.partition("=")
        if not equals:
            raise UnusableInput(f"--set takes OPTION=VALUE, such as wild=Kd, not {change[:40]!r}")
        if option in typed:
            raise UnusableInput(f"--set: {option[:40]} is given twice")
        typed[option] = value
    changed = _settle(typed, "--set", base)
    if "preset" in known_keys(typed, rules.CHOICES):
        raise UnusableInput("--set: name the preset with --rules")
    return changed


def read_limits(min_bet: int, max_bet: int | None) -> Limits:
    limits = Limits(min_bet, max_bet or min(min_bet * DEFAULT_SPREAD, MAX_TABLE_AMOUNT))
    if limits.min_bet > limits.max_bet:
        raise UnusableInput(f"--max-bet {max_bet} is under --min-bet {min_bet}")
    return limits


def read_stands_on(typed: str | None) -> float | None:
    if typed is None:
        return None
    try:
        return rules.from_options({"banker_stands_on": typed}).banker_stands_on
    except Refusal:
        detail = f"--player-stands-on must be 0.5 to 7.5 in halves, not {typed[:40]!r}"
        raise UnusableInput(detail) from None


def describe(game: Rules, limits: Limits, stands_on: float | None) -> str:
    preset = msgspec.structs.asdict(rules.PRESETS[game.preset])
    changes = [
        f"{option}={rules.spell(value)}"
        for option, value in msgspec.structs.asdict(game).items()
        if value != preset[option]
    ]
    play = f"the player stands on {rules.spell(stands_on)}" if stands_on else "best play"
    return (
        f"{' '.join([game.preset, *changes])}; bets {limits.min_bet} to {limits.max_bet}; "
        f"the banker stands on {rules.spell(game.banker_stands_on)}; {play}"
    )


def as_object(game: Rules, limits: Limits, stands_on: float | None) -> dict[str, object]:
    options = msgspec.structs.asdict(game)
    return {"rules": options, **limits._asdict(), "player_stands_on": stands_on}


def _base_rules(source: str) -> Rules:
    if preset := rules.PRESETS.get(source.strip().lower()):
        return preset
    path = Path(source)
    if source.strip().isalpha() and len(source) < 100 and not path.exists():
        presets = ", ".join(rules.PRESETS)
        raise UnusableInput(f"--rules must be one of {presets} or a file, not {source!r}")
    try:
        options = known_keys(read_toml(path), (*rules.CHOICES, "version"))
    except ValueError as error:
        raise UnusableInput(f"{path}: {error}") from None
    if options.pop("version", FORMAT_VERSION) != FORMAT_VERSION:
        raise UnusableInput(f"{path}: version must be {FORMAT_VERSION}")
    if not options:
        raise UnusableInput(f"{path}: the file names no preset and no option")
    return _settle(options, str(path), Rules())


def _settle(options: dict[str, object], where: str, base: Rules) -> Rules:
    try:
        return rules.from_options(options, base)
    except Refusal as refusal:
        raise UnusableInput(f"{where}: {refusal.detail}") from None
