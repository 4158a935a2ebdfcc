"""File locks, which the system frees when the last process holding one ends, however it ends."""

import sys
import time
from pathlib import Path
from typing import BinaryIO

from sette_cli.output import UnusableInput


def take_lock(path: Path, *, wait_s: float = 0) -> BinaryIO:
    """Return a file that holds the lock until closed, or raise `TimeoutError`."""
    if sys.platform == "win32":
        raise UnusableInput("a private Redis needs Linux, macOS or WSL; name one with --redis")
    import fcntl

    deadline = time.monotonic() + wait_s
    file = path.open("ab")
    try:
        while True:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return file
            except BlockingIOError:
                if time.monotonic() >= deadline:
                    raise TimeoutError(f"another process holds {path}") from None
                time.sleep(0.02)
    except BaseException:
        file.close()
        raise
