"""How other commands learn the URL of a private Redis, whose password is in no file.

Its owner tells it to whoever connects to a socket in the folder, which only that user can open.
"""

import contextlib
import os
import socket
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path

_NAME = "owner.sock"
# A socket's path has at most 103 bytes on macOS, and 107 on Linux.
_MAX_PATH_BYTES = 100
_RETRY_S = 0.05
_TIMEOUT_S = 10


class UrlSocket:
    """For the holder of the folder's lock."""

    def __init__(self, folder: Path, url: str) -> None:
        self._path = folder / _NAME
        self._closed = threading.Event()
        self._socket = socket.socket(socket.AF_UNIX)
        try:
            self._path.unlink(missing_ok=True)
            with _short_path(folder) as path:
                self._socket.bind(path)
            self._path.chmod(0o600)
            self._socket.listen()
        except OSError:
            # Some shared file systems have no sockets, which is no reason not to serve.
            self.close()
            return
        threading.Thread(target=self._tell_callers, args=(url,), daemon=True).start()

    def close(self) -> None:
        self._closed.set()
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)  # On Linux, closing does not end an `accept`.
        self._socket.close()
        with contextlib.suppress(OSError):
            self._path.unlink()

    def _tell_callers(self, url: str) -> None:
        while not self._closed.is_set():
            try:
                with self._socket.accept()[0] as caller:
                    caller.sendall(url.encode())
            except OSError:
                self._closed.wait(_RETRY_S)


def ask(folder: Path) -> str:
    """The URL, or nothing if no owner answers."""
    with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX) as line:
        line.settimeout(_TIMEOUT_S)
        with _short_path(folder) as path:
            line.connect(path)
        with line.makefile("rb") as answer:
            return answer.read().decode()
    return ""


@contextlib.contextmanager
def _short_path(folder: Path) -> Iterator[str]:
    if len(os.fsencode(folder / _NAME)) <= _MAX_PATH_BYTES:
        yield str(folder / _NAME)
        return
    with tempfile.TemporaryDirectory(prefix="sette-") as scratch:
        (link := Path(scratch) / "to").symlink_to(folder.absolute())
        yield str(link / _NAME)
