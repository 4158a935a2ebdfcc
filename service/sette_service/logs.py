"""JSON logs on standard error, one object a line."""

import logging
import sys
import traceback
from pathlib import Path

import msgspec
import structlog


def configure(level: str) -> None:
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso", key="time"),
            lambda _logger, _method, line: msgspec.json.encode(line),
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.BytesLoggerFactory(sys.stderr.buffer),
        cache_logger_on_first_use=True,
    )
    logging.basicConfig(level=logging.WARNING, handlers=[_ToStructlog()])


def fault(error: BaseException) -> str:
    """What was raised and where. Never the message, which could hold a hidden card."""
    frames = traceback.extract_tb(error.__traceback__)
    places = " < ".join(f"{Path(f.filename).name}:{f.lineno}" for f in reversed(frames))
    return f"{type(error).__name__} at {places}"


class _ToStructlog(logging.Handler):
    """Keeps the warnings of libraries in the same form."""

    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else None
        details = {"fault": fault(error)} if error else {}
        message = record.getMessage().partition("\n")[0]
        structlog.get_logger().log(record.levelno, message, logger=record.name, **details)
