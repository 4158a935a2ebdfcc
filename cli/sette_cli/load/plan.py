"""What a run is to do, and to whom."""

import enum
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sette_client import Tls

SEATS = 5


class Way(enum.StrEnum):
    """How seats reach a worker."""

    # Many seats on one `Play` stream.
    PLAY = enum.auto()
    # A connection and a `Play` stream for each seat.
    STREAM = enum.auto()
    # Unary calls, and nobody watches.
    UNARY = enum.auto()
    # A WebSocket for each seat, as the browser table has.
    BROWSER = enum.auto()


@dataclass(frozen=True, kw_only=True)
class Plan:
    way: Way = Way.PLAY
    tables: int = 200
    seconds: float = 10
    warm_up_s: float = 2
    # Commands a second, for one measured step each. None is flat out.
    rates: Sequence[float | None] = (None,)
    # After the first step, more at these shares of the rate that it reached.
    shares: Sequence[float] = ()
    # Whether a table's seats use all the workers, rather than the one that the client picks.
    scatter: bool = False
    # Shared streams to each worker.
    streams: int = 1
    # These two are for a stack of the run's own.
    workers: int = 1
    archive: bool = True

    @property
    def connections(self) -> int:
        """Those that seats have to themselves."""
        return self.tables * SEATS if self.way in (Way.STREAM, Way.BROWSER) else 0


class Target(NamedTuple):
    addresses: Sequence[str]
    # From a role and a subject to a token.
    mint: Callable[[str, str], str]
    public_key: bytes | None
    tls: Tls | None = None
    web_urls: Sequence[str] = ()
