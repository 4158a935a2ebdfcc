"""`sette backup`: copy the private Redis, the SQLite archive and the keys into one file."""

import os
from pathlib import Path
from typing import Annotated

import typer

from sette_cli.args.archives import existing_archive
from sette_cli.args.dates import format_time
from sette_cli.args.folders import DEFAULT_DATA, DataOption, KeysOption, keys_folder
from sette_cli.backup import taking
from sette_cli.local.signals import unwind_on_signals
from sette_cli.output import JsonOption, UnusableInput, plain, print_json, stdout
from sette_service.runtime import logs
from sette_service.runtime.settings import CannotStart


def command(
    file: Annotated[Path, typer.Argument(help="The file to write the backup to.")],
    archive: Annotated[
        str | None,
        typer.Option(
            envvar="SETTE_ARCHIVE",
            metavar="FILE",
            help="Copy the archive in this SQLite file.",
            show_default="archive.sqlite in the --data folder",
        ),
    ] = None,
    data: DataOption = DEFAULT_DATA,
    keys: KeysOption = None,
    as_json: JsonOption = False,
) -> None:
    """Copy the private Redis, the SQLite archive and the keys into one file.

    Play can go on meanwhile. The file holds every secret, so only its owner can read it.
    """
    logs.configure("error")
    location = existing_archive(archive, data).removeprefix("sqlite:///")
    if "://" in location:
        raise UnusableInput(taking.ONLY_DEFAULT)
    named_redis = os.environ.get("SETTE_REDIS") or None
    try:
        with unwind_on_signals():
            taken_ms = taking.take(file, data, keys_folder(data, keys), Path(location), named_redis)
    except CannotStart as error:
        raise UnusableInput(str(error)) from None
    size = file.stat().st_size
    if as_json:
        print_json({"ok": True, "file": str(file), "bytes": size, "taken_ms": taken_ms})
    else:
        stdout.print(
            f"Wrote {plain(str(file))}, {size:,} bytes, with all play up to "
            f"{format_time(taken_ms)}.\nIt holds the secret keys, so keep it as safe as them."
        )
