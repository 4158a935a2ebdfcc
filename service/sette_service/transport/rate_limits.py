"""What one worker takes on, from one caller and in all. Past that it sheds."""

from collections import Counter

from sette import v1 as pb
from sette_book.refusal import Refusal
from sette_service.auth.tokens import Caller
from sette_service.runtime import metrics
from sette_service.runtime.buckets import Buckets

# A caller who has been quiet may send this many seconds' worth at once.
BURST_S = 5
# A back office speaks for all its players under one token.
STAFF_RATE_FACTOR = 50
MAX_CALLS_IN_FLIGHT = 8_192
MAX_STREAMS_PER_PLAYER = 64
MAX_PLAY_STREAMS_PER_PLAYER = 64
MAX_STREAMS = 100_000


class RateLimits:
    def __init__(self, calls_per_s: int) -> None:
        self.calls_in_flight = 0
        self._interval_s = 1 / calls_per_s if calls_per_s else 0
        self._buckets = Buckets(BURST_S)
        self._streams: Counter[str] = Counter()
        self._plays: Counter[str] = Counter()
        self._all_streams = 0

    def admit(self, caller: Caller) -> None:
        if self.calls_in_flight >= MAX_CALLS_IN_FLIGHT:
            raise Refusal(pb.REASON_OVERLOADED, "this worker has too many calls waiting")
        factor = 1 if caller.role == pb.ROLE_PLAYER else STAFF_RATE_FACTOR
        if not self._buckets.take(caller.id, self._interval_s / factor):
            raise Refusal(pb.REASON_RATE_LIMITED, "too many calls from this caller")

    def open_stream(self, caller: Caller | None) -> None:
        """A `Play` stream has no caller of its own; each watch on it has."""
        if self._all_streams >= MAX_STREAMS:
            raise Refusal(pb.REASON_TOO_MANY_STREAMS, f"a worker holds {MAX_STREAMS} streams")
        if caller and caller.role == pb.ROLE_PLAYER:
            if self._streams[caller.id] >= MAX_STREAMS_PER_PLAYER:
                detail = f"a player may hold {MAX_STREAMS_PER_PLAYER} streams on a worker"
                raise Refusal(pb.REASON_TOO_MANY_STREAMS, detail)
            self._streams[caller.id] += 1
        self._all_streams += 1
        metrics.STREAMS.inc()

    def close_stream(self, caller: Caller | None) -> None:
        if caller and caller.role == pb.ROLE_PLAYER:
            self._streams[caller.id] -= 1
            if not self._streams[caller.id]:
                del self._streams[caller.id]
        self._all_streams -= 1
        metrics.STREAMS.dec()

    def own_play(self, caller: Caller) -> None:
        """A `Play` stream counts against one caller, however many a gateway puts on it."""
        if caller.role == pb.ROLE_PLAYER:
            if self._plays[caller.id] >= MAX_PLAY_STREAMS_PER_PLAYER:
                detail = f"a player may hold {MAX_PLAY_STREAMS_PER_PLAYER} Play streams on a worker"
                raise Refusal(pb.REASON_TOO_MANY_STREAMS, detail)
            self._plays[caller.id] += 1

    def disown_play(self, caller: Caller) -> None:
        if caller.role == pb.ROLE_PLAYER:
            self._plays[caller.id] -= 1
            if not self._plays[caller.id]:
                del self._plays[caller.id]
