"""JSON logs on standard error, one object a line."""

import asyncio
import atexit
import contextlib
import logging
import sys
import time
import traceback
from collections.abc import Hashable, MutableMapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec
import structlog

RATIONED_LINES = 20
RATION_S = 60.0
_LIBRARY_MESSAGE_CHARACTERS = 500

_encoder = msgspec.json.Encoder()


def configure(level: str) -> None:
    lines = _Lines()
    atexit.register(lines.flush)
    structlog.configure(
        processors=[
            _render,
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_: lines,
        cache_logger_on_first_use=True,
    )
    logging.basicConfig(level=logging.WARNING, handlers=[_ToStructlog()])


def _render(_logger: object, level: str, line: MutableMapping[str, Any]) -> bytes:
    """With `each`, a list of further fields, one call makes a line for each of them."""
    line["level"], line["time"] = level, datetime.now(UTC)
    if each := line.pop("each", None):
        return _encoder.encode_lines([own | line for own in each])[:-1]
    return _encoder.encode(line)


def fault(error: BaseException) -> str:
    """What was raised and where. Never the message, which could hold a hidden card."""
    frames = traceback.extract_tb(error.__traceback__)
    places = " < ".join(f"{Path(f.filename).name}:{f.lineno}" for f in reversed(frames))
    return f"{type(error).__name__} at {places}"


class Ration:
    """For lines that anyone can cause. There must be few kinds, as each is remembered."""

    def __init__(self) -> None:
        # By kind: when its period ends, and the lines asked for in it.
        self._periods: dict[Hashable, tuple[float, int]] = {}

    def fields(self, kind: Hashable) -> dict[str, int] | None:
        """None if the line is to be left out. The next that is not says how many were."""
        ends_s, asked = self._periods.get(kind, (0.0, 0))
        if (now_s := time.monotonic()) < ends_s:
            self._periods[kind] = ends_s, asked + 1
            return {} if asked < RATIONED_LINES else None
        self._periods[kind] = now_s + RATION_S, 1
        return {"skipped": asked - RATIONED_LINES} if asked > RATIONED_LINES else {}


class _Lines:
    """Writes all the lines of one turn of the event loop together."""

    def __init__(self) -> None:
        self._unwritten: list[bytes] = []

    def info(self, line: bytes) -> None:
        try:
            loop = asyncio.get_running_loop()
        except RuntimeError:
            self._write([line])
            return
        if not self._unwritten:
            loop.call_soon(self.flush)
        self._unwritten.append(line)

    debug = warning = error = critical = info

    def flush(self) -> None:
        lines, self._unwritten = self._unwritten, []
        self._write(lines)

    def _write(self, lines: list[bytes]) -> None:
        # A log that cannot be written must not stop play.
        with contextlib.suppress(OSError, ValueError):
            sys.stderr.buffer.write(b"".join(line + b"\n" for line in lines))
            sys.stderr.buffer.flush()


class _ToStructlog(logging.Handler):
    """Keeps the warnings of libraries in the same form. A bad request is enough to cause some."""

    def __init__(self) -> None:
        super().__init__()
        self._ration = Ration()

    def emit(self, record: logging.LogRecord) -> None:
        if (skipped := self._ration.fields((record.name, record.levelno))) is None:
            return
        error = record.exc_info[1] if record.exc_info else None
        details = {"fault": fault(error)} if error else {}
        message = record.getMessage().partition("\n")[0][:_LIBRARY_MESSAGE_CHARACTERS]
        structlog.get_logger().log(
            record.levelno, message, logger=record.name, **details, **skipped
        )
