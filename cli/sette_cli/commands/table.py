"""`sette table`: opening, reading and controlling tables."""

from typing import Annotated, Any

import typer

from sette import v1 as pb
from sette_cli.args import game_options, operating
from sette_cli.args.operating import Amount, Reason, amount_option, currency_code, text
from sette_cli.args.remote import connected
from sette_cli.output import JsonOption, UnusableInput, print_json
from sette_cli.render import answers
from sette_cli.render.answers import answer
from sette_client import Client, SetteError
from sette_game.config import MAX_LIMIT_MS, MAX_SEATS, MIN_SEATS, TimeLimits

app = operating.group("Open, list, show, fund, pause, resume and close tables, and void a round.")

_USUAL = TimeLimits()
_TableId = Annotated[
    str, typer.Argument(metavar="TABLE", callback=text, help="The id of the table.")
]


def _time_option(about: str, usual_ms: int) -> Any:
    return typer.Option(
        metavar="MS",
        min=0,
        max=MAX_LIMIT_MS,
        help=about,
        rich_help_panel="Time limits, in milliseconds",
        # The flag's own default is 0, which leaves the choice to the service.
        show_default=str(usual_ms),
    )


@app.command()
@connected("operator")
async def create(
    client: Client,
    currency: Annotated[
        str,
        typer.Option(
            callback=currency_code, help="Play in this currency, such as EUR.", metavar="CODE"
        ),
    ],
    min_bet: Annotated[int, amount_option("Set the smallest bet, in minor units such as cents.")],
    table_id: Annotated[
        str,
        typer.Argument(
            metavar="[TABLE]",
            callback=text,
            help="The id to give the table. Without it, the service makes one.",
        ),
    ] = "",
    max_bet: game_options.MaxBetOption = None,
    source: game_options.RulesOption = "basic",
    changes: game_options.SetOption = None,
    name: Annotated[
        str,
        typer.Option(
            callback=text, help="Show this name in the lobby.", show_default="the table's id"
        ),
    ] = "",
    seats: Annotated[
        int | None,
        typer.Option(
            min=MIN_SEATS,
            max=MAX_SEATS,
            help="Give the table this many seats, including the banker's.",
            show_default="7",
        ),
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
    house_banked: Annotated[
        bool,
        typer.Option("--house-banked", help="Have the house hold the bank, instead of a player."),
    ] = False,
    allow_player_edge: Annotated[
        bool,
        typer.Option(
            "--allow-player-edge",
            help="Open the table even if its rules favour the players over the house.",
        ),
    ] = False,
    min_round_ms: Annotated[
        int, _time_option("Leave at least this long between the starts of two rounds.", 0)
    ] = 0,
    start_ms: Annotated[
        int, _time_option("Give the banker this long to start a round.", _USUAL.start_ms)
    ] = 0,
    bet_ms: Annotated[int, _time_option("Give the players this long to bet.", _USUAL.bet_ms)] = 0,
    turn_ms: Annotated[
        int, _time_option("Give a player this long for each decision.", _USUAL.turn_ms)
    ] = 0,
    cut_ms: Annotated[
        int,
        _time_option(
            "Wait this long for cuts before lots are drawn or the house starts a round.",
            _USUAL.cut_ms,
        ),
    ] = 0,
    away_ms: Annotated[
        int, _time_option("Cash out a seat that has been idle for this long.", _USUAL.away_ms)
    ] = 0,
    as_json: JsonOption = False,
) -> None:
    """Open a table.

    A time limit of 0 means its default. Any other, except --min-round-ms, must be at least 50.
    """
    config = pb.TableConfig(
        name=name,
        currency=currency,
        seats=seats or 0,
        min_bet=min_bet,
        max_bet=game_options.read_limits(min_bet, max_bet).max_bet,
        min_buy_in=min_buy_in or 0,
        max_buy_in=max_buy_in or 0,
        max_bank_price=max_bank_price,
        time_limits=pb.TimeLimits(
            start_ms=start_ms, bet_ms=bet_ms, turn_ms=turn_ms, cut_ms=cut_ms, away_ms=away_ms
        ),
        rules=game_options.read_rules(source, changes).message(),
        house_banked=house_banked,
        min_round_ms=min_round_ms,
    )
    try:
        table = await client.create_table(config, table_id, allow_player_edge=allow_player_edge)
    except SetteError as error:
        if error.reason != "PLAYER_EDGE":
            raise
        advice = str(error).replace("set allow_player_edge", "pass --allow-player-edge")
        raise UnusableInput(advice) from None
    _show(table, as_json)


@app.command("list")
@connected("auditor")
async def list_(
    client: Client,
    currency: Annotated[
        str,
        typer.Option(
            callback=currency_code,
            help="List only the tables in this currency, such as EUR.",
            metavar="CODE",
        ),
    ] = "",
    closed: Annotated[bool, typer.Option("--closed", help="List closed tables too.")] = False,
    as_json: JsonOption = False,
) -> None:
    """List the open tables."""
    tables = await client.list_tables(currency=currency, include_closed=closed)
    if as_json:
        print_json({"ok": True, "tables": [answers.as_object(table) for table in tables]})
        return
    answers.print_rows(
        ("Table", "Name", "Rules", "Bets", "Seats", "State"),
        (
            (t.table_id, t.config.name, t.config.rules.preset, _bets(t), _seats(t), _state(t))
            for t in tables
        ),
        empty="No tables.",
    )


@app.command()
@connected("auditor")
async def show(client: Client, table_id: _TableId, as_json: JsonOption = False) -> None:
    """Show a table as a spectator sees it."""
    _show((await client.get_table(table_id)).table, as_json)


@app.command()
@connected("operator")
async def close(client: Client, table_id: _TableId, as_json: JsonOption = False) -> None:
    """Close a table for good, after its live round, and return its money to the wallets."""
    _show(await client.close_table(table_id), as_json)


@app.command()
@connected("operator")
async def pause(
    client: Client, table_id: _TableId, reason: Reason, as_json: JsonOption = False
) -> None:
    """Let the live round end, and begin no more."""
    request = pb.SetTablePauseRequest(table_id=table_id, paused=True, reason=reason)
    _show((await client.call(request)).table, as_json)


@app.command()
@connected("operator")
async def resume(
    client: Client, table_id: _TableId, reason: Reason, as_json: JsonOption = False
) -> None:
    """End a table's pause."""
    request = pb.SetTablePauseRequest(table_id=table_id, paused=False, reason=reason)
    _show((await client.call(request)).table, as_json)


@app.command()
@connected("operator")
async def void(
    client: Client,
    table_id: _TableId,
    number: Annotated[
        int,
        typer.Argument(
            metavar="ROUND",
            min=1,
            max=2**63,
            help="The number of the live round, as `sette table show` gives it.",
        ),
    ],
    reason: Reason,
    as_json: JsonOption = False,
) -> None:
    """End a live round: settled hands stay, other stakes go back, and the seed is revealed."""
    request = pb.VoidLiveRoundRequest(table_id=table_id, round=number, reason=reason)
    response = await client.call(request)
    lines = [f"Round {number} is void."]
    for event in response.change.events:
        if event.HasField("hand_settled"):
            lines.append(f"  seat {event.hand_settled.seat} has {event.hand_settled.stake} back")
        elif event.HasField("seed_revealed"):
            lines.append(f"  seed {event.seed_revealed.seed.hex()}")
    answer(response, *lines, as_json=as_json)


@app.command()
@connected("operator")
async def fund(
    client: Client, table_id: _TableId, amount: Amount, as_json: JsonOption = False
) -> None:
    """Add to the bank of a house-banked table from the house's wallet."""
    config = (await client.get_table(table_id)).table.config
    try:
        _show(await client.fund_house(table_id, amount, config.currency), as_json)
    except SetteError as error:
        if error.reason != "WALLET_SHORT":
            raise
        raise UnusableInput(f"{error}; see `sette wallet deposit house --id`") from None


def _show(table: pb.TableView, as_json: bool) -> None:
    if as_json:
        print_json({"ok": True, "table": answers.as_object(table)})
        return
    config = table.config
    name = "" if config.name == table.table_id else f" ({config.name})"
    heading = f"Table {table.table_id}{name}: {config.rules.preset}, bets {_bets(table)}"
    heading += ", in minor units"
    answer(table, heading, f"Round {table.round}: {_state(table)}", as_json=False)
    answers.print_rows(
        ("Seat", "Player", "Name", "Stack", "Notes"),
        ((s.seat, s.player_id, s.name, s.stack, _notes(table, s)) for s in table.seats),
        empty="Nobody is seated.",
    )


def _bets(table: pb.TableView) -> str:
    return f"{table.config.min_bet} to {table.config.max_bet} {table.config.currency}"


def _seats(table: pb.TableView) -> str:
    return f"{len(table.seats)}/{table.config.seats}"


def _state(table: pb.TableView) -> str:
    phase = pb.Phase.Name(table.phase).removeprefix("PHASE_").lower()
    if table.closing:
        return f"{phase}, then closed"
    return f"{phase}, then paused" if table.paused and table.phase != pb.PHASE_PAUSED else phase


def _notes(table: pb.TableView, seat: pb.Seat) -> str:
    notes = {
        "banker": table.HasField("banker") and table.banker == seat.seat,
        "awaited": seat.seat in table.awaited,
        "sitting out": seat.sitting_out,
        "leaving": seat.leaving,
    }
    return ", ".join(note for note, holds in notes.items() if holds)
