"""The options that set a table up or change it, which tables and pools share."""

import copy
import functools
import inspect
from collections.abc import Callable, Coroutine
from typing import Annotated, Any, get_args

import typer
from google.protobuf.message import Message

from sette import v1 as pb
from sette_cli.args import game_options
from sette_cli.args.operating import Reason, amount_option, brand_id, currency_code, text
from sette_cli.output import UnusableInput, plain, stderr
from sette_client import Client, SetteError
from sette_game.config import MAX_LIMIT_MS, MAX_SEATS, MIN_SEATS, TimeLimits

Command = Callable[..., Coroutine[Any, Any, None]]

AllowPlayerEdge = Annotated[
    bool,
    typer.Option(
        "--allow-player-edge",
        help="Go ahead even if the rules and limits favour the players over the house.",
    ),
]

_CLOCKS = TimeLimits.__struct_fields__
_USUAL = TimeLimits()


def _time(about: str, usual: object) -> Any:
    panel = "Time limits, in milliseconds"
    return typer.Option(
        metavar="MS",
        min=0,
        max=MAX_LIMIT_MS,
        help=about,
        rich_help_panel=panel,
        show_default=str(usual),
    )


def _changeable(
    max_bet: game_options.MaxBetOption = None,
    name: Annotated[
        str | None,
        typer.Option(help="Show this name in the lobby.", show_default="the id"),
    ] = None,
    min_buy_in: Annotated[
        int | None,
        amount_option(
            "Set the least that a player may bring to a seat.", show_default="10 minimum bets"
        ),
    ] = None,
    max_buy_in: Annotated[
        int | None,
        amount_option(
            "Set the largest stack that a buy-in may make.", show_default="100 maximum bets"
        ),
    ] = None,
    max_bank_price: Annotated[
        int | None,
        amount_option(
            "Set the highest price at which the bank may be sold.",
            0,
            show_default="10 maximum bets",
        ),
    ] = None,
    max_idle_rounds: Annotated[
        int | None,
        typer.Option(
            metavar="ROUNDS",
            min=0,
            max=1_000,
            help="Cash out a seat that neither bets nor banks in this many rounds. 0 is off.",
            show_default="off, but 10 in a shared pool",
        ),
    ] = None,
    rejoin_ms: Annotated[
        int | None,
        _time(
            "Make a player who returns within this time bring the stack that they left with.",
            "off, but 600000 in a shared pool",
        ),
    ] = None,
    min_round_ms: Annotated[
        int | None, _time("Leave at least this long between the starts of two rounds.", 0)
    ] = None,
    start_ms: Annotated[
        int | None, _time("Give the banker this long to start a round.", _USUAL.start_ms)
    ] = None,
    bet_ms: Annotated[
        int | None, _time("Give the players this long to bet.", _USUAL.bet_ms)
    ] = None,
    turn_ms: Annotated[
        int | None, _time("Give a player this long for each decision.", _USUAL.turn_ms)
    ] = None,
    cut_ms: Annotated[
        int | None,
        _time(
            "Wait this long for cuts before lots are drawn or the house starts a round.",
            _USUAL.cut_ms,
        ),
    ] = None,
    away_ms: Annotated[
        int | None, _time("Cash out a seat that has been idle for this long.", _USUAL.away_ms)
    ] = None,
) -> dict[str, Any]:
    """By field of `TableConfig` or of its `TimeLimits`, those that were given."""
    given = {field: value for field, value in locals().items() if value is not None}
    return given if name is None else given | {"name": text(name)}


def _config_of(given: dict[str, Any]) -> pb.TableConfig:
    clocks = {field: value for field, value in given.items() if field in _CLOCKS}
    rest = {field: value for field, value in given.items() if field not in _CLOCKS}
    return pb.TableConfig(time_limits=pb.TimeLimits(**clocks), **rest)


def _new_config(
    given: dict[str, Any],
    currency: Annotated[
        str,
        typer.Option(
            callback=currency_code, help="Play in this currency, such as EUR.", metavar="CODE"
        ),
    ],
    min_bet: Annotated[int, amount_option("Set the smallest bet, in minor units such as cents.")],
    source: game_options.RulesOption = "basic",
    changes: game_options.SetOption = None,
    seats: Annotated[
        int | None,
        typer.Option(
            min=MIN_SEATS,
            max=MAX_SEATS,
            help="Give a table this many seats, including the banker's.",
            show_default="7",
        ),
    ] = None,
    house_banked: Annotated[
        bool,
        typer.Option("--house-banked", help="Have the house hold the bank, instead of a player."),
    ] = False,
    brands: Annotated[
        list[str] | None,
        typer.Option(
            "--brand",
            metavar="BRAND",
            help="Admit only this brand's players. Repeat this for several brands.",
            show_default="the token's own, or else all",
        ),
    ] = None,
) -> pb.TableConfig:
    fixed = {
        "currency": currency,
        "seats": seats,
        "min_bet": min_bet,
        "max_bet": game_options.read_limits(min_bet, given.get("max_bet")).max_bet,
        "rules": game_options.read_rules(source, changes).message(),
        "house_banked": house_banked,
        "brands": list(map(brand_id, brands or ())),
    }
    return _config_of(given | fixed)


def _change(
    given: dict[str, Any],
    reason: Reason,
    min_bet: Annotated[
        int | None, amount_option("Set the smallest bet, in minor units such as cents.")
    ] = None,
) -> pb.ChangeSettings:
    given = given if min_bet is None else given | {"min_bet": min_bet}
    fields = [f"time_limits.{field}" if field in _CLOCKS else field for field in given]
    config = _config_of(given) if given else None
    return pb.ChangeSettings(config=config, fields=fields, reason=reason)


def _taking(build: Callable[..., object], *, shows_defaults: bool) -> Callable[[Command], Command]:
    """Give a command the options of `build` and `_changeable`, in place of its second argument."""
    own = list(inspect.signature(build).parameters.values())[1:]
    shared = list(inspect.signature(_changeable).parameters.values())
    if not shows_defaults:
        shared = list(map(_without_default, shared))

    def wrap(function: Command) -> Command:
        @functools.wraps(function)
        async def command(client: Any, **options: Any) -> None:
            given = _changeable(**{each.name: options.pop(each.name) for each in shared})
            built = build(given, **{each.name: options.pop(each.name) for each in own})
            await function(client, built, **options)

        client, _, *rest = inspect.signature(function).parameters.values()
        merged = sorted([*own, *shared, *rest], key=lambda each: each.default is not each.empty)
        command.__signature__ = inspect.Signature([client, *merged])  # type: ignore[attr-defined]
        return command

    return wrap


def _without_default(option: inspect.Parameter) -> inspect.Parameter:
    """What is left out of a change stays as it is."""
    kind, info = get_args(option.annotation)
    info = copy.copy(info)
    info.show_default = False
    return option.replace(annotation=Annotated[kind, info])


taking_config = _taking(_new_config, shows_defaults=True)
taking_change = _taking(_change, shows_defaults=False)


async def send(client: Client, request: Message) -> Any:
    """Send new settings, and pass on what the service has to say of them."""
    try:
        response = await client.call(request)
    except SetteError as error:
        if error.reason != "PLAYER_EDGE":
            raise
        advice = str(error).replace("set allow_player_edge", "pass --allow-player-edge")
        raise UnusableInput(advice) from None
    for warning in response.warnings:
        stderr.print(plain(f"sette: warning: {warning}"))
    return response
