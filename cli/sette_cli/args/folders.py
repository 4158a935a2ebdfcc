"""Where commands look for keys and data when they are not told."""

from pathlib import Path
from typing import Annotated

import typer

DEFAULT_DATA = Path("sette-data")

DataOption = Annotated[
    Path,
    typer.Option("--data", envvar="SETTE_DATA", metavar="DIR", help="The data folder."),
]
KeysOption = Annotated[
    Path | None,
    typer.Option(
        "--keys",
        envvar="SETTE_KEYS",
        metavar="DIR",
        help="The folder of keys.",
        show_default="DATA/keys",
    ),
]


def keys_folder(data: Path, keys: Path | None) -> Path:
    return keys or data / "keys"


def default_archive(data: Path) -> str:
    return str(data / "archive.sqlite")
