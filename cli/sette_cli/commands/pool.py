"""`sette pool`: templates from which tables open and close with demand."""

from typing import Annotated

import typer

from sette import v1 as pb
from sette_cli.args import operating, table_settings
from sette_cli.args.operating import Reason, amount_option, text
from sette_cli.args.remote import connected
from sette_cli.output import JsonOption, print_json
from sette_cli.render import answers
from sette_cli.render.answers import answer
from sette_client import Client

app = operating.group("Run pools, whose tables open and close with demand.")

_PoolId = Annotated[str, typer.Argument(metavar="POOL", callback=text, help="The id of the pool.")]
_HOUSE_STACK = "Keep this much of the house's money at each table."


@app.command()
@connected("operator")
@table_settings.taking_config
async def create(
    client: Client,
    config: pb.TableConfig,
    pool_id: _PoolId,
    solo: Annotated[
        bool, typer.Option("--solo", help="Give each player a private table against the house.")
    ] = False,
    house_stack: Annotated[
        int | None,
        amount_option(_HOUSE_STACK, show_default="four greatest bets of every player"),
    ] = None,
    allow_player_edge: table_settings.AllowPlayerEdge = False,
    reason: Reason = "",
    as_json: JsonOption = False,
) -> None:
    """Open a pool. Players join it with `QuickSeat`.

    Tables that the house banks fund themselves from the house's wallet.
    """
    request = pb.CreatePoolRequest(
        pool_id=pool_id,
        config=config,
        solo=solo,
        house_stack=house_stack or 0,
        allow_player_edge=allow_player_edge,
        reason=reason,
    )
    response = await table_settings.send(client, request)
    answer(response, *_lines(response.pool), as_json=as_json)


@app.command("list")
@connected("auditor")
async def list_(
    client: Client,
    closed: Annotated[bool, typer.Option("--closed", help="List closed pools too.")] = False,
    as_json: JsonOption = False,
) -> None:
    """List the open pools."""
    views = await client.list_pools(include_closed=closed)
    if as_json:
        print_json({"ok": True, "pools": [answers.as_object(view) for view in views]})
        return
    answers.print_rows(
        ("Pool", "Name", "Game", "Bets", "Tables", "Players", "Brands"),
        (
            (
                view.pool.pool_id,
                view.pool.config.name,
                _game(view.pool),
                answers.bets(view.pool.config),
                view.table_count,
                view.player_count,
                answers.brands(view.pool.config),
            )
            for view in views
        ),
        empty="No pools.",
    )


@app.command()
@connected("auditor")
async def show(client: Client, pool_id: _PoolId, as_json: JsonOption = False) -> None:
    """Show a pool and its open tables."""
    response = await client.get_pool(pool_id)
    answer(response, *_lines(response.pool), as_json=as_json)
    if not as_json:
        answers.print_rows(
            ("Table", "Seats", "State"),
            (
                (t.table_id, f"{t.taken_count}/{t.config.seats}", "paused" if t.paused else "open")
                for t in response.tables
            ),
            empty="No table is open.",
        )


@app.command()
@connected("operator")
@table_settings.taking_change
async def change(
    client: Client,
    settings: pb.ChangeSettings,
    pool_id: _PoolId,
    house_stack: Annotated[int | None, amount_option(_HOUSE_STACK)] = None,
    allow_player_edge: table_settings.AllowPlayerEdge = False,
    as_json: JsonOption = False,
) -> None:
    """Change a pool's limits, clocks or name, and its tables' from their next round."""
    request = pb.ChangePoolRequest(
        pool_id=pool_id,
        change=settings,
        house_stack=house_stack or 0,
        allow_player_edge=allow_player_edge,
    )
    response = await table_settings.send(client, request)
    answer(response, *_lines(response.pool), as_json=as_json)


@app.command()
@connected("operator")
async def close(
    client: Client, pool_id: _PoolId, reason: Reason, as_json: JsonOption = False
) -> None:
    """Close a pool for good, and each of its tables after its live round."""
    response = await client.call(pb.ClosePoolRequest(pool_id=pool_id, reason=reason))
    answer(response, *_lines(response.pool), as_json=as_json)


def _lines(view: pb.PoolView) -> list[str]:
    pool, config = view.pool, view.pool.config
    name = "" if config.name == pool.pool_id else f" ({config.name})"
    house = f", and the house keeps {pool.house_stack} at each table" if pool.house_stack else ""
    return [
        f"Pool {pool.pool_id}{name}: {_game(pool)}, bets {answers.bets(config)}, in minor units",
        f"Buy-ins are {config.min_buy_in} to {config.max_buy_in}{house}.",
        *([f"It is for {answers.brands(config)}."] if config.brands else []),
        f"Open tables: {view.table_count}. Players at them: {view.player_count}.",
    ]


def _game(pool: pb.Pool) -> str:
    seats = f"{pool.config.seats} seats{', house-banked' * pool.config.house_banked}"
    return f"{pool.config.rules.preset}, {'solo' if pool.solo else seats}{', closed' * pool.closed}"
