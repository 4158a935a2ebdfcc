"""`sette status`: what needs attention."""

from typing import Annotated

import typer

from sette import v1 as pb
from sette_cli.attention import as_dict, print_status
from sette_cli.output import JsonOption, print_json
from sette_cli.remote import connected
from sette_client import Client


@connected("auditor")
async def command(
    client: Client,
    max_lag: Annotated[
        float, typer.Option(min=0.001, max=86_400, help="Seconds that the archive may lag.")
    ] = 60,
    as_json: JsonOption = False,
) -> None:
    """Show overdue tables, old transfers, stopped books, frozen wallets, archive lag and alarms.

    Exits with 1 if anything needs attention.
    """
    status = await client.call(pb.GetStatusRequest(max_lag_ms=round(max_lag * 1000)))
    if as_json:
        print_json({"ok": not status.attention, **as_dict(status)})
    else:
        print_status(status)
    if status.attention:
        raise typer.Exit(1)
