"""`sette export`: write the books to a trail file."""

import os
import tempfile
from collections.abc import AsyncIterable
from pathlib import Path
from typing import Annotated

import typer

from sette_cli.output import JsonOption, UnusableInput, plain, print_json, progress, stdout
from sette_cli.remote import connected
from sette_client import Client


@connected("auditor")
async def command(
    client: Client,
    file: Annotated[Path, typer.Argument(help="Where to write the trail.")] = Path("trail.sette"),
    as_json: JsonOption = False,
) -> None:
    """Write every book to one signed trail file, for `sette verify`."""
    size = await save(client.export(), file)
    if as_json:
        print_json({"ok": True, "file": str(file), "bytes": size})
    else:
        stdout.print(f"Wrote {plain(str(file))}, {size:,} bytes.")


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
