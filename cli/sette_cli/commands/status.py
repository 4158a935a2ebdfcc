"""`sette status`: what needs attention."""

from typing import Annotated

import typer

from sette import v1 as pb
from sette_cli.args.remote import connected
from sette_cli.output import JsonOption, print_json
from sette_cli.render.answers import as_object
from sette_cli.render.status import print_status
from sette_client import Client


@connected("auditor")
async def command(
    client: Client,
    max_lag: Annotated[
        float,
        typer.Option(
            min=0.001,
            max=86_400,
            help="Report a problem if the archive is further behind than this.",
            metavar="SECONDS",
        ),
    ] = 60,
    as_json: JsonOption = False,
) -> None:
    """Show whether anything in the service needs attention.

    It looks for overdue tables, old transfers, quarantined books, frozen wallets, archive lag and
    alarms. Exits with 1 if anything needs attention.
    """
    status = await client.call(pb.GetStatusRequest(max_lag_ms=round(max_lag * 1000)))
    if as_json:
        for transfer in status.old_transfers:
            transfer.seat = transfer.seat  # The key is there even if no seat was asked for.
        print_json({"ok": not status.attention, **as_object(status, numeric=True)})
    else:
        print_status(status)
    if status.attention:
        raise typer.Exit(1)
