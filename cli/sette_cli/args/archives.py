"""Naming an archive that must already exist."""

from pathlib import Path
from typing import Annotated

import typer

from sette_cli.args.folders import default_archive
from sette_cli.output import UnusableInput

ArchiveOption = Annotated[
    str | None,
    typer.Option(
        "--archive",
        envvar="SETTE_ARCHIVE",
        help="Read the archive in this SQLite file or at this PostgreSQL URL.",
        metavar="FILE|URL",
        show_default="archive.sqlite in the --data folder",
    ),
]


def existing_archive(archive: str | None, data: Path) -> str:
    """Opening a misspelt file would make an empty archive, in which nothing is ever wrong."""
    location = archive or default_archive(data)
    path = location.removeprefix("sqlite:///")
    if "://" not in path and not Path(path).is_file():
        raise UnusableInput(f"there is no archive at {path}; pass --archive or --data")
    return location
