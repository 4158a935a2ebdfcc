"""Where a restore works until it has finished."""

import contextlib
import shutil
from collections.abc import Iterator
from pathlib import Path

from sette_cli.args.folders import keys_folder
from sette_cli.output import UnusableInput

_STAGE = "restoring"
# A new disk that is mounted as the folder has this.
_HARMLESS = {"lost+found"}


def refuse_unfinished(data: Path) -> None:
    """New keys and an empty Redis there would look like a service that has lost all its money."""
    if (data / _STAGE).exists() and not keys_folder(data, None).exists():
        raise UnusableInput(
            f"{data} holds a restore that has not finished; if it is no longer running, "
            "delete the folder and restore again"
        )


@contextlib.contextmanager
def within(data: Path) -> Iterator[Path]:
    """Within the folder, which may be a disk of its own."""
    refuse_unfinished(data)
    is_new = not data.exists()
    if not is_new:
        require_empty(data)
    data.mkdir(0o700, parents=True, exist_ok=True)
    stage = data / _STAGE
    stage.mkdir(0o700)  # Of two restores at once, one fails here.
    try:
        yield stage
    finally:
        shutil.rmtree(stage, ignore_errors=True)
        if is_new:
            with contextlib.suppress(OSError):
                data.rmdir()


def require_empty(data: Path) -> None:
    names = {path.name for path in data.iterdir()}
    if names - _HARMLESS - {_STAGE}:
        raise UnusableInput(
            f"{data} is not empty, and a restore replaces nothing; "
            "move it aside, or name a new folder with --data"
        )
