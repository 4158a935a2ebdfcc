"""`sette feed`: settled rounds, bank sales, wallet movements and shortfalls, as JSON lines."""

import asyncio
import os
import stat
import sys
from pathlib import Path
from typing import Annotated

import typer

from sette_cli.args.operating import brand_option
from sette_cli.args.remote import connected
from sette_cli.args.user_files import read_text
from sette_cli.output import UnusableInput, plain, print_json, stderr
from sette_cli.render.answers import as_object
from sette_client import Client, SetteError
from sette_service.auth.keyfiles import write_private

_PAUSE_AFTER_OUTAGE_S = 2


@connected("auditor")
async def command(
    client: Client,
    cursor_file: Annotated[
        Path | None,
        typer.Option(
            "--cursor",
            metavar="FILE",
            help="Resume from the position in this file, and keep the file up to date.",
        ),
    ] = None,
    follow: Annotated[
        bool, typer.Option("--follow", help="Keep running, and print new lines as they come.")
    ] = False,
    brand: Annotated[
        str | None, brand_option("Print only what concerns this brand's players.")
    ] = None,
    _as_json: Annotated[
        bool, typer.Option("--json", help="This changes nothing, since the lines are always JSON.")
    ] = False,
) -> None:
    """Print rounds, bank sales, wallet movements and shortfalls as JSON lines, in archive order.

    After a crash some lines may come again, with the same `id`. No line is ever left out.
    """
    cursor = _read(cursor_file) if cursor_file else ""
    while True:
        try:
            async for page in client.feed(cursor, follow=follow, brand=brand or ""):
                for item in page.items:
                    print_json(as_object(item))
                cursor = page.cursor
                if cursor_file:
                    _sync_output()
                    _save(cursor_file, cursor)
            return
        except SetteError as error:
            if error.reason in ("INVALID_PAGE_TOKEN", "MESSAGE_TOO_LARGE"):
                raise UnusableInput(
                    f"{cursor_file} holds no cursor of this archive; "
                    "name a new file to start from the beginning"
                ) from None
            if not (follow and error.retryable):
                raise
            stderr.print(plain(f"Still trying: {error}"))
            await asyncio.sleep(_PAUSE_AFTER_OUTAGE_S)


def _read(path: Path) -> str:
    if os.path.lexists(path):
        # Saving replaces the file, which must not happen to a device or a link.
        if not stat.S_ISREG(path.lstat().st_mode):
            raise UnusableInput(f"--cursor takes a regular file, which {path} is not")
        return read_text(path).strip()
    _save(path, "")  # so that a place which cannot be kept is found before anything is printed
    return ""


def _save(path: Path, cursor: str) -> None:
    try:
        write_private(path, f"{cursor}\n".encode())
    except OSError as error:
        raise UnusableInput(f"cannot write {path}: {error.strerror}") from None


def _sync_output() -> None:
    """After a loss of power, the cursor must not be ahead of a file that took the lines."""
    try:
        descriptor = sys.stdout.fileno()
    except OSError:
        return
    if stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.fsync(descriptor)
