"""What a worker counts as it goes, for Prometheus. No label names a player, a table or a reason."""

import functools

from prometheus_client import Counter, Gauge, Histogram

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10)

_CALLS = Histogram(
    "sette_call_seconds",
    "Calls by how they ended: ok, refused, shed, unavailable or fault.",
    ["rpc", "outcome"],
    buckets=_SECONDS,
)
CONFLICTS = Counter("sette_conflicts", "Commits tried again because another worker came first.")
JOB_FAULTS = Counter("sette_job_faults", "Unexpected errors in background work.", ["job"])
TIMER_LAG = Histogram("sette_timer_lag_seconds", "How late time-outs fell.", buckets=_SECONDS)
STREAMS = Gauge("sette_streams", "Open watches, exports and Play streams.")
_PLATFORM_CALLS = Histogram(
    "sette_platform_call_seconds",
    "Calls to platforms by how they ended: ok, error, no_answer or bad_answer.",
    ["brand", "call", "outcome"],
    buckets=_SECONDS,
)

_OUTCOMES = {0: "ok", 7: "unavailable", 8: "shed", 9: "fault"}


def count_call(rpc: str, reason: int, seconds: float) -> None:
    _calls(rpc, reason // 100).observe(seconds)


def count_platform_call(brand: str, call: str, outcome: str, seconds: float) -> None:
    _PLATFORM_CALLS.labels(brand, call, outcome.lower()).observe(seconds)


@functools.cache
def _calls(rpc: str, hundreds: int) -> Histogram:
    return _CALLS.labels(rpc, _OUTCOMES.get(hundreds, "refused"))
