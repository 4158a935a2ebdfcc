"""Fills the results of docs/operators/performance.md from the JSON line of a whole `make bench`."""

import argparse
import json
import math
import operator
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from bench import figures

BEGIN, END = "<!-- bench/page.py writes from here -->", "<!-- to here -->"

_SIZED_TABLES = 100_000
_BUSY_SHARE = 0.6
_MEETS = {"at least": operator.ge, "at most": operator.le, "under": operator.lt}
# Name, meaning, and the target if there is one.
_FIGURES = (
    ("play_vs_peer", "Commands per CPU-second in `play`, divided by `peer`", "at least", 2),
    ("stream_vs_peer", "Commands per CPU-second in `stream`, divided by `peer`", "at least", 0.7),
    ("unary_vs_floor", "Commands per CPU-second, `unary` divided by `floor`", "at least", 0.65),
    ("verify_vs_play", "How many times as fast replay is as play, by CPU", "at least", 2),
    ("cpu_4_workers_vs_1", "CPU per command, `scattered` divided by `unary`", "at most", 1.3),
    ("cpu_2000_tables_vs_200", "CPU per command, `crowded` divided by `play`", "at most", 1.15),
    ("paced_p99_ms", "The 99th percentile of latency in `paced`", "under", 100),
    ("paced_errors", "Commands that failed in `paced`", "at most", 0),
    ("worker_kb_per_table", "Worker memory for each table", "under", 100),
    ("redis_kb_per_table", "Redis memory for each table", "under", 20),
    ("archive_cpu_us", "CPU per command in µs, `archived` minus `play`", "", 0),
    ("archive_share_of_play", "That difference as a share of `play`", "", 0),
    ("play_with_archive_vs_peer", "`play_vs_peer` with the archive's cost counted", "", 0),
    ("redis_level_kb", "All of Redis's memory at the end of `soak`", "", 0),
    ("redis_level_drift", "That memory late in `soak`, divided by its earlier level", "", 0),
)
_COLUMNS = {
    "commands_per_s": "Commands/s",
    "rounds_per_s": "Rounds/s",
    "p50_ms": "p50 ms",
    "p99_ms": "p99 ms",
    "max_ms": "Max ms",
    "worker_cpu_us": "Server µs",
    "redis_cpu_us": "Redis µs",
    "generator_cpu_us": "Generator µs",
    "reads": "Reads",
}


def filled(page: str, line: Any) -> str:
    if missing := [name for name, *_ in _FIGURES if line.get(name) is None]:
        raise ValueError(f"it lacks {', '.join(missing)}; run all of `make bench`")
    if failed := [
        n for n, run in line["runs"].items() if "trail" in run and not run["trail"]["ok"]
    ]:
        raise ValueError(f"the trail of {', '.join(failed)} did not verify")
    if BEGIN not in page or END not in page:
        raise ValueError("the page has lost its two marks")
    parts = [
        "## Results",
        f"From one `make bench`, of {line['took_s']} s, on {line['machine']}.",
        _table(["Figure", "Meaning", "Measured", "Target"], _figure_rows(line)),
        "These are the runs behind the figures. The µs columns give the CPU time for one command.",
        _table(["Run", "Tables", *_COLUMNS.values(), "Errors"], _run_rows(line["runs"])),
        f"## Sizing for {_SIZED_TABLES:,} tables: an extrapolation",
        *_sizing(line["runs"]["paced"]),
    ]
    return "\n\n".join([page.partition(BEGIN)[0] + BEGIN, *parts, END + page.partition(END)[2]])


def _figure_rows(line: Any) -> Iterable[list[str]]:
    for name, meaning, bound, target in _FIGURES:
        met = bound and ("met" if _MEETS[bound](line[name], target) else "**missed**")
        yield [f"`{name}`", meaning, _number(line[name]), bound and f"{bound} {target}: {met}"]


def _run_rows(runs: figures.Runs) -> Iterable[list[str]]:
    for name, run in runs.items():
        tables = run.get("tables", runs["play"]["tables"])
        numbers = [tables, *(figures.step(run)[field] for field in _COLUMNS), figures.errors(run)]
        yield [f"`{name}`", *map(_number, numbers)]


def _sizing(paced: Any) -> list[str]:
    step, memory, trail = figures.step(paced), paced["memory"], paced["trail"]
    scale = _SIZED_TABLES / paced["tables"]
    rate = step["rate"] * scale

    def cores(field: str) -> str:
        return _number(math.ceil(rate * step[field] / 1e6 / _BUSY_SHARE))

    def gb(field: str) -> str:
        return f"{_number(memory[field] * _SIZED_TABLES / 1e6)} GB"

    day_gb = trail["trail_bytes"] / trail["records"] * rate * 86_400 / 1e9
    rows = [
        ["Commands a second", _number(rate)],
        ["Workers, a core each", cores("worker_cpu_us")],
        ["Redis primaries, a core each", cores("redis_cpu_us")],
        ["Worker memory for tables, in all", gb("worker_kb_per_table")],
        ["Redis memory for tables and wallets", gb("redis_kb_per_table")],
        ["Exported trail, each day", f"{_number(day_gb)} GB"],
    ]
    basis = f"This is `paced` multiplied by {_number(scale)}, each core {_BUSY_SHARE:.0%} busy."
    return [
        f"**Nothing of this size has been run.** {basis}",
        _table(["Need", "Extrapolated"], rows),
    ]


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _table(heads: list[str], rows: Iterable[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [heads, ["---"] * len(heads), *rows])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="A file whose last line is the JSON.")
    parser.add_argument("page", type=Path)
    options = parser.parse_args()
    try:
        line = json.loads(options.results.read_bytes().strip().rpartition(b"\n")[2])
        options.page.write_text(filled(options.page.read_text("utf-8"), line), "utf-8")
    except (OSError, ValueError) as error:
        sys.exit(f"cannot fill {options.page} from {options.results}: {error}")


if __name__ == "__main__":
    main()
