"""From the runs of `make bench` to its figures. One whose runs were not made is left out."""

import contextlib
import itertools
import statistics
from collections.abc import Callable, Mapping, Sequence
from typing import Any

# By name, as JSON. Each that plays has `tables` and `steps`, as a `Result` has.
Runs = Mapping[str, Any]

# Request ids live this long, so Redis grows until then by design.
EXPIRY_S = 150
SETTLED_AFTER_S = EXPIRY_S + 10
MOST_P99_MS = 100
# A record waits 5 s by design, and after 10 s the archiver stops giving way to play.
MOST_ARCHIVE_LAG_S = 15


def errors(run: Any) -> int:
    counts = [run.get("warm_up_errors", {}), *(step["errors"] for step in run.get("steps", ()))]
    return sum(sum(each.values()) for each in counts)


def median(run: Any, field: str) -> float:
    return float(statistics.median(step[field] for step in run["steps"]))


def holds(run: Any) -> bool:
    return not errors(run) and keeps_up(run) and median(run, "p99_ms") < MOST_P99_MS


def keeps_up(run: Any) -> bool:
    """Play that is quick only while its archiving is put off could not go on."""
    lag_s = run.get("archive_lag_s", 0)
    return lag_s is not None and lag_s < MOST_ARCHIVE_LAG_S


def ladder(runs: Runs) -> list[Any]:
    """The paced runs, from the fewest tables to the most."""
    paced = (run for name, run in runs.items() if name.startswith("paced"))
    return sorted(paced, key=lambda run: run["tables"])


def is_ok(runs: Runs) -> bool:
    """The ladder is climbed until it fails, so errors on its other steps are a finding."""
    judged = (run for name, run in runs.items() if not name.startswith("paced_"))
    return all(run.get("ok", True) and not errors(run) for run in judged)


def drift(levels: Sequence[Sequence[float]]) -> list[float]:
    """The mean of the later half of the settled samples, over that of the earlier half."""
    settled = [kb for at_s, kb in levels if at_s >= SETTLED_AFTER_S]
    if not (half := len(settled) // 2):
        return []
    return [statistics.fmean(settled[half:]) / statistics.fmean(settled[:half])]


def summary(name: str, step: Any) -> str:
    shown = ("commands_per_s", "worker_cpu_us", "redis_cpu_us", "generator_cpu_us", "p99_ms")
    numbers = ", ".join(f"{field} {step[field] or 0:,.0f}" for field in shown)
    return f"{name}: {numbers}, errors {sum(step['errors'].values())}"


def figures(runs: Runs) -> dict[str, Any]:
    """The median of each figure's samples and, under `ranges`, the least and most of several."""
    found: dict[str, Any] = {}
    ranges = {}
    for name, formula in _formulas(runs).items():
        # A run that is missing, or that has no figure because it failed.
        with contextlib.suppress(KeyError, TypeError):
            samples = formula()
            found[name] = round(statistics.median(samples), 3) if samples else None
            if len(samples) > 1:
                ranges[name] = [round(min(samples), 3), round(max(samples), 3)]
    return found | {"ranges": ranges}


def _formulas(runs: Runs) -> dict[str, Callable[[], list[float]]]:
    def each(name: str, field: str = "cpu_us") -> list[float]:
        return [float(step[field]) for step in runs[name]["steps"]]

    def ratios(above: str, below: str, field: str = "cpu_us") -> list[float]:
        """Of stretches in the same turn, so that a change in the machine's speed cancels out."""
        return [a / b for a, b in zip(each(above, field), each(below, field), strict=True)]

    def paced_cpu_us(*, expiring: bool) -> list[float]:
        steps = runs["paced"]["steps"]
        return [step["cpu_us"] for step in steps if (step["began_s"] >= EXPIRY_S) == expiring]

    def memory(field: str, when: str = "memory") -> Any:
        return runs["paced"][when][field]

    def turns(name: str, field: str) -> list[float]:
        return [turn[field] for turn in runs[name]["turns"]]

    def growth(field: str) -> list[float]:
        pairs = zip(turns("lobby_crowded", field), turns("lobby", field), strict=True)
        # A tiny run can take less than one tick of the CPU's clock.
        return [crowded / usual for crowded, usual in pairs if usual]

    def hanging(field: str) -> list[float]:
        return ratios("platform_hanging", "platform_prompt", field)

    def drained(name: str) -> list[float]:
        return [drain["records_per_s"] for drain in runs[name]["drains"]]

    return {
        "browser_vs_peer": lambda: ratios("peer", "browser"),
        "play_vs_peer": lambda: ratios("peer", "play"),
        "stream_vs_peer": lambda: ratios("peer", "stream"),
        "unary_vs_floor": lambda: ratios("floor", "unary"),
        "verify_vs_play": lambda: [
            runs["play"]["trail"]["commands_per_cpu_s"] * us / 1e6 for us in each("play")
        ],
        "cpu_4_workers_vs_1": lambda: ratios("routed", "unary"),
        "cpu_4_scattered_vs_1": lambda: ratios("scattered", "unary"),
        "cpu_2000_tables_vs_200": lambda: ratios("crowded", "play"),
        "quick_seat_cpu_us": lambda: turns("lobby", "quick_seat_cpu_us"),
        "quick_seat_2000_vs_200": lambda: growth("quick_seat_cpu_us"),
        "lobby_page_cpu_us": lambda: turns("lobby", "page_cpu_us"),
        "lobby_page_2000_vs_200": lambda: growth("page_cpu_us"),
        "cash_out_p50_ms": lambda: [runs["cash_out"]["p50_ms"]],
        "cash_out_p99_ms": lambda: [runs["cash_out"]["p99_ms"]],
        "cpu_hanging_vs_prompt": lambda: hanging("cpu_us"),
        "p50_hanging_vs_prompt": lambda: hanging("p50_ms"),
        "p99_hanging_vs_prompt": lambda: hanging("p99_ms"),
        "paced_p99_ms": lambda: each("paced", "p99_ms"),
        "paced_errors": lambda: [errors(runs["paced"])],
        "tables_under_100_ms": lambda: _most_tables(ladder(runs)),
        "cpu_us_before_expiry": lambda: paced_cpu_us(expiring=False),
        "cpu_us_after_expiry": lambda: paced_cpu_us(expiring=True),
        "seating_s": lambda: [runs["paced"]["seating"]["seconds"]],
        "seating_cpu_us": lambda: [runs["paced"]["seating"]["cpu_us"]],
        "light_worker_cpu_us": lambda: each("soak", "worker_cpu_us"),
        "worker_kb_per_table": lambda: [memory("worker_kb_per_table")],
        "late_worker_kb_per_table": lambda: [memory("worker_kb_per_table", "late_memory")],
        "redis_kb_per_table": lambda: [memory("redis_kb_per_table")],
        "archive_cpu_us": lambda: [
            a - b for a, b in zip(each("archived"), each("play"), strict=True)
        ],
        "archive_share_of_play": lambda: [ratio - 1 for ratio in ratios("archived", "play")],
        "play_with_archive_vs_peer": lambda: ratios("peer", "archived"),
        "sqlite_records_per_s": lambda: drained("archiver_sqlite"),
        "postgres_records_per_s": lambda: drained("archiver_postgres"),
        "redis_level_kb": lambda: [memory("redis_kb_over_time")[-1][1]],
        "redis_level_drift": lambda: drift(memory("redis_kb_over_time")),
    }


def _most_tables(steps: Sequence[Any]) -> list[float]:
    if len(steps) < 2:
        raise KeyError("ladder")
    return [max((run["tables"] for run in itertools.takewhile(holds, steps)), default=0)]
