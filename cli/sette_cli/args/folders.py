"""Where commands look for keys and data when they are not told."""

from pathlib import Path
from typing import Annotated

import typer

DEFAULT_DATA = Path("sette-data")

DataOption = Annotated[
    Path,
    typer.Option(
        "--data",
        envvar="SETTE_DATA",
        metavar="DIR",
        help="Use this folder for the keys, the private Redis and the SQLite archive.",
        rich_help_panel="Folders",
    ),
]
KeysOption = Annotated[
    Path | None,
    typer.Option(
        "--keys",
        envvar="SETTE_KEYS",
        metavar="DIR",
        help="Use this folder for the keys.",
        rich_help_panel="Folders",
        show_default="keys in the --data folder",
    ),
]


def keys_folder(data: Path, keys: Path | None) -> Path:
    return keys or data / "keys"


def default_archive(data: Path) -> str:
    return str(data / "archive.sqlite")
