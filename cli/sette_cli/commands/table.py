"""`sette table`: opening, reading and controlling tables."""

from typing import Annotated

import typer

from sette import v1 as pb
from sette_cli.args import operating, players, table_settings
from sette_cli.args.operating import Amount, Reason, Who, currency_code, text
from sette_cli.args.remote import connected
from sette_cli.output import JsonOption, UnusableInput, print_json
from sette_cli.render import answers
from sette_cli.render.answers import answer
from sette_client import Client, SetteError

app = operating.group("Open, list, change, fund, pause and close tables, and act on their play.")

_TableId = Annotated[
    str, typer.Argument(metavar="TABLE", callback=text, help="The id of the table.")
]


@app.command()
@connected("operator")
@table_settings.taking_config
async def create(
    client: Client,
    config: pb.TableConfig,
    table_id: Annotated[
        str,
        typer.Argument(
            metavar="[TABLE]",
            callback=text,
            help="The id to give the table. Without it, the service makes one.",
        ),
    ] = "",
    allow_player_edge: table_settings.AllowPlayerEdge = False,
    reason: Reason = "",
    as_json: JsonOption = False,
) -> None:
    """Open a table.

    Any of the five clocks from --start-ms on is at least 50, or 0 for its default.
    """
    request = pb.CreateTableRequest(
        table_id=table_id, config=config, allow_player_edge=allow_player_edge, reason=reason
    )
    _show((await table_settings.send(client, request)).table, as_json)


@app.command()
@connected("operator")
@table_settings.taking_change
async def change(
    client: Client,
    settings: pb.ChangeSettings,
    table_id: _TableId,
    allow_player_edge: table_settings.AllowPlayerEdge = False,
    as_json: JsonOption = False,
) -> None:
    """Change a table's limits, clocks or name from its next round. The rest stays as it is."""
    request = pb.ChangeTableRequest(
        table_id=table_id, change=settings, allow_player_edge=allow_player_edge
    )
    _show((await table_settings.send(client, request)).table, as_json)


@app.command()
@connected("operator")
async def unseat(
    client: Client,
    table_id: _TableId,
    who: Who,
    reason: Reason,
    brand: operating.OfBrand = None,
    as_json: JsonOption = False,
) -> None:
    """Cash one player out, after any hand that they hold."""
    name = players.named(who, brand)
    request = pb.UnseatPlayerRequest(table_id=table_id, player=name, reason=reason)
    _show((await client.call(request)).table, as_json)


@app.command()
@connected("operator")
async def withdraw(
    client: Client, table_id: _TableId, amount: Amount, reason: Reason, as_json: JsonOption = False
) -> None:
    """Take money from the bank of a house-banked table back to the house's wallet."""
    request = pb.WithdrawHouseRequest(table_id=table_id, amount=amount, reason=reason)
    _show((await client.call(request)).table, as_json)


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
        ("Table", "Name", "Rules", "Bets", "Seats", "State", "Brands"),
        (
            (
                t.table_id,
                t.config.name,
                t.config.rules.preset,
                answers.bets(t.config),
                _seats(t),
                _state(t),
                answers.brands(t.config),
            )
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
async def close(
    client: Client, table_id: _TableId, reason: Reason = "", as_json: JsonOption = False
) -> None:
    """Close a table for good, after its live round, and return its money to the wallets."""
    _show(
        (await client.call(pb.CloseTableRequest(table_id=table_id, reason=reason))).table, as_json
    )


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
    client: Client,
    table_id: _TableId,
    amount: Amount,
    reason: Reason = "",
    as_json: JsonOption = False,
) -> None:
    """Add to the bank of a house-banked table from the house's wallet."""
    config = (await client.get_table(table_id)).table.config
    request = pb.FundHouseRequest(
        table_id=table_id, amount=amount, currency=config.currency, reason=reason
    )
    try:
        _show((await client.call(request)).table, as_json)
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
    heading = f"Table {table.table_id}{name}: {config.rules.preset}, bets {answers.bets(config)}"
    heading += ", in minor units"
    heading += f", for {answers.brands(config)}" if config.brands else ""
    answer(table, heading, f"Round {table.round}: {_state(table)}", as_json=False)
    if table.HasField("next_config"):
        answer(table, f"From the next round: bets {answers.bets(table.next_config)}", as_json=False)
    answers.print_rows(
        ("Seat", "Player", "Name", "Stack", "Notes"),
        ((s.seat, s.player_id, s.name, s.stack, _notes(table, s)) for s in table.seats),
        empty="Nobody is seated.",
    )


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
        "waits for a bank": seat.waits_for_bank,
    }
    return ", ".join(note for note, holds in notes.items() if holds)
