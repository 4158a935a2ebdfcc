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
from sette_game.config import MAX_LIMIT_MS, MAX_SEATS, MIN_SEATS

app = operating.group("Open, list, show, fund, pause, resume and close tables, and void a round.")

_TableId = Annotated[str, typer.Argument(metavar="TABLE", callback=text, help="The table's id.")]


def _time_option(about: str) -> Any:
    return typer.Option(
        metavar="MS",
        min=0,
        max=MAX_LIMIT_MS,
        help=about,
        rich_help_panel="Time",
        show_default=False,
    )


@app.command()
@connected("operator")
async def create(
    client: Client,
    currency: Annotated[str, typer.Option(callback=currency_code, help="A code such as EUR.")],
    min_bet: Annotated[int, amount_option("In minor units.")],
    table_id: Annotated[
        str, typer.Argument(metavar="[TABLE]", callback=text, help="An id; else one is made.")
    ] = "",
    max_bet: game_options.MaxBetOption = None,
    source: game_options.RulesOption = "basic",
    changes: game_options.SetOption = None,
    name: Annotated[str, typer.Option(callback=text, help="Shown in the lobby.")] = "",
    seats: Annotated[int | None, typer.Option(min=MIN_SEATS, max=MAX_SEATS, help="Else 7.")] = None,
    min_buy_in: Annotated[int | None, amount_option("By default, 10 minimum bets.")] = None,
    max_buy_in: Annotated[int | None, amount_option("By default, 100 maximum bets.")] = None,
    max_bank_price: Annotated[int | None, amount_option("By default, 10 maximum bets.", 0)] = None,
    house_banked: Annotated[bool, typer.Option("--house-banked", help="The house banks.")] = False,
    allow_player_edge: Annotated[
        bool, typer.Option("--allow-player-edge", help="Even if the house would lose.")
    ] = False,
    min_round_ms: Annotated[int, _time_option("The least from one start to the next.")] = 0,
    start_ms: Annotated[int, _time_option("For the banker to start.")] = 0,
    bet_ms: Annotated[int, _time_option("For bets.")] = 0,
    turn_ms: Annotated[int, _time_option("For each decision.")] = 0,
    cut_ms: Annotated[int, _time_option("For cuts, before lots or a house round.")] = 0,
    away_ms: Annotated[int, _time_option("Before an idle seat is cashed out.")] = 0,
    as_json: JsonOption = False,
) -> None:
    """Open a table."""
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
    currency: Annotated[str, typer.Option(callback=currency_code, help="Only this one.")] = "",
    closed: Annotated[bool, typer.Option("--closed", help="Closed tables too.")] = False,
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
    """Close a table for good, after its live round, and send every stack home."""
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
        int, typer.Argument(metavar="ROUND", min=1, max=2**63, help="As `sette table show` has it.")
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
