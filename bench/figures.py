"""From the runs of `make bench` to its figures. One whose runs were not made is left out."""

import contextlib
import statistics
from collections.abc import Callable, Mapping, Sequence
from typing import Any

# By name: a `Result` of `sette bench` or, for a reference, a `Step`, as JSON.
Runs = Mapping[str, Any]

# Request ids live for 150 s, so Redis grows until then by design.
SETTLED_AFTER_S = 160


def step(run: Any) -> Any:
    return run["steps"][0] if "steps" in run else run


def errors(run: Any) -> int:
    return int(sum(step(run)["errors"].values()) + sum(run.get("warm_up_errors", {}).values()))


def drift(levels: Sequence[Sequence[float]]) -> float | None:
    """The mean of the later half of the settled samples, over that of the earlier half."""
    settled = [kb for at_s, kb in levels if at_s >= SETTLED_AFTER_S]
    if not (half := len(settled) // 2):
        return None
    return statistics.fmean(settled[half:]) / statistics.fmean(settled[:half])


def figures(runs: Runs) -> dict[str, float | None]:
    def cpu_us(name: str) -> float:
        return float(step(runs[name])["cpu_us"])

    def replayed() -> float:
        return float(runs["play"]["trail"]["commands_per_cpu_s"])

    def levels() -> Any:
        return runs["soak"]["memory"]["redis_kb_over_time"]

    formulas: dict[str, Callable[[], float | None]] = {
        "play_vs_peer": lambda: cpu_us("peer") / cpu_us("play"),
        "stream_vs_peer": lambda: cpu_us("peer") / cpu_us("stream"),
        "unary_vs_floor": lambda: cpu_us("floor") / cpu_us("unary"),
        "verify_vs_play": lambda: replayed() * cpu_us("play") / 1e6,
        "cpu_4_workers_vs_1": lambda: cpu_us("scattered") / cpu_us("unary"),
        "cpu_2000_tables_vs_200": lambda: cpu_us("crowded") / cpu_us("play"),
        "paced_p99_ms": lambda: step(runs["paced"])["p99_ms"],
        "paced_errors": lambda: errors(runs["paced"]),
        "worker_kb_per_table": lambda: runs["paced"]["memory"]["worker_kb_per_table"],
        "redis_kb_per_table": lambda: runs["paced"]["memory"]["redis_kb_per_table"],
        "archive_cpu_us": lambda: cpu_us("archived") - cpu_us("play"),
        "archive_share_of_play": lambda: cpu_us("archived") / cpu_us("play") - 1,
        "play_with_archive_vs_peer": lambda: cpu_us("peer") / cpu_us("archived"),
        "redis_level_kb": lambda: levels()[-1][1],
        "redis_level_drift": lambda: drift(levels()),
    }
    found = {}
    for name, formula in formulas.items():
        # A run that is missing, or that has no figure because it failed.
        with contextlib.suppress(KeyError, TypeError):
            value = formula()
            found[name] = None if value is None else round(value, 3)
    return found
