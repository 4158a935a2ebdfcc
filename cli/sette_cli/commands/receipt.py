"""`sette receipt`: save one round as a signed file."""

import re
import shlex
from pathlib import Path
from typing import Annotated

import typer

from sette import v1 as pb
from sette_cli.args.remote import connected
from sette_cli.args.rounds import RoundArgument, TableArgument, typed_id
from sette_cli.output import JsonOption, plain, print_json, stdout
from sette_cli.render.files import write
from sette_client import Client


@connected("auditor")
async def command(
    client: Client,
    table: TableArgument,
    round_: RoundArgument,
    file: Annotated[
        Path | None,
        typer.Argument(
            help="The file to write the receipt to.", show_default="receipt-TABLE-ROUND.sette"
        ),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Save one finished round as a signed file, which anyone can check without the service."""
    table_id = typed_id("TABLE", table)
    # A table's id may hold a slash, and must not choose the folder.
    file = file or Path(f"receipt-{re.sub(r'[^A-Za-z0-9_-]', '_', table_id)}-{round_}.sette")
    response = await client.call(pb.GetReceiptRequest(table_id=table_id, round=round_))
    size = await write(response.receipt, file)
    if as_json:
        print_json({"ok": True, "file": str(file), "bytes": size})
    else:
        show = shlex.join(["sette", "show", table_id, str(round_), "--trail", str(file)])
        stdout.print(f"Wrote {plain(str(file))}, {size:,} bytes. To read it: {plain(show)}")
