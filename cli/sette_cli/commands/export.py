"""`sette export`: write the books to a trail file."""

from contextlib import aclosing
from pathlib import Path
from typing import Annotated

import typer

from sette import v1 as pb
from sette_cli.args.dates import SinceOption, UntilOption, ZoneOption, period
from sette_cli.args.operating import brand_option
from sette_cli.args.remote import connected, own_brand
from sette_cli.args.rounds import typed_id
from sette_cli.output import JsonOption, plain, print_json, stdout
from sette_cli.render.files import save
from sette_client import Client


@connected("auditor")
async def command(
    client: Client,
    file: Annotated[Path, typer.Argument(help="The file to write the trail to.")] = Path(
        "trail.sette"
    ),
    table: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="Include only this table. Repeat this for several tables."),
    ] = None,
    brand: Annotated[
        str | None,
        brand_option("Include only this brand's players, and the tables that are its alone."),
    ] = None,
    since: SinceOption = None,
    until: UntilOption = None,
    zone: ZoneOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write the books to one signed trail file, for `sette verify`.

    With a table, a brand or a period the trail is partial. A period is widened so that no round,
    and no drawing of lots, is cut in two.
    """
    from_ms, to_ms = period(since, until, zone)
    table_ids = [typed_id("--table", table_id) for table_id in table or ()]
    request = pb.ExportRequest(table_ids=table_ids, from_ms=from_ms, to_ms=to_ms, brand=brand or "")
    # A brand's staff get only their part, whatever they ask for.
    partial = bool(request.ListFields() or await own_brand(client))
    async with aclosing(client.stream(request)) as responses:
        size = await save((response.chunk async for response in responses), file)
    if as_json:
        print_json({"ok": True, "file": str(file), "bytes": size, "partial": partial})
    else:
        stdout.print(f"Wrote {plain(str(file))}, {'a partial trail of ' * partial}{size:,} bytes.")
