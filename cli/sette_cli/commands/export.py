"""`sette export`: write the books to a trail file."""

import os
import tempfile
from collections.abc import AsyncIterable
from contextlib import aclosing
from pathlib import Path
from typing import Annotated

import typer

from sette import v1 as pb
from sette_book import names
from sette_book.refusal import Refusal
from sette_cli.dates import SinceOption, UntilOption, ZoneOption, period
from sette_cli.output import JsonOption, UnusableInput, plain, print_json, progress, stdout
from sette_cli.remote import connected
from sette_client import Client


@connected("auditor")
async def command(
    client: Client,
    file: Annotated[Path, typer.Argument(help="Where to write the trail.")] = Path("trail.sette"),
    table: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Only this table. May be repeated.")
    ] = None,
    since: SinceOption = None,
    until: UntilOption = None,
    zone: ZoneOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write the books to one signed trail file, for `sette verify`.

    With a table or a period the trail is partial. A period is widened to whole draws.
    """
    from_ms, to_ms = period(since, until, zone)
    table_ids = [_table_id(table_id) for table_id in table or ()]
    request = pb.ExportRequest(table_ids=table_ids, from_ms=from_ms, to_ms=to_ms)
    partial = bool(request.ListFields())
    async with aclosing(client.stream(request)) as responses:
        size = await save((response.chunk async for response in responses), file)
    if as_json:
        print_json({"ok": True, "file": str(file), "bytes": size, "partial": partial})
    else:
        stdout.print(f"Wrote {plain(str(file))}, {'a partial trail of ' * partial}{size:,} bytes.")


def _table_id(typed: str) -> str:
    try:
        return names.check_id("--table", typed.strip())
    except Refusal as refusal:
        raise UnusableInput(refusal.detail) from None


async def save(chunks: AsyncIterable[bytes], file: Path) -> int:
    """The file appears only when it is whole, so a broken export never replaces a good one."""
    try:
        with (
            tempfile.TemporaryDirectory(dir=file.parent, prefix=".sette-") as scratch,
            (part := Path(scratch) / "part").open("wb") as output,
            progress("Bytes", None) as advance,
        ):
            async for chunk in chunks:
                advance(output.write(chunk))
            output.flush()
            os.fsync(output.fileno())
            part.replace(file)
            return output.tell()
    except OSError as error:
        raise UnusableInput(f"cannot write {file}: {error.strerror}") from None
