"""Writes the results of a whole `make bench` into the performance page, its plot and the README."""

import argparse
import json
import math
import operator
import sys
import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from bench import figures, plot

BEGIN, END = "<!-- bench/page.py writes from here -->", "<!-- to here -->"
PLOT = "latency.svg"

_LEAST_REPEATS = 3
_SIZED_TABLES = 100_000
_BUSY_SHARE = 0.6
_MEETS = {"at least": operator.ge, "at most": operator.le, "under": operator.lt}


class _Figure(NamedTuple):
    name: str
    meaning: str
    bound: str = ""
    target: float = 0


_FIGURES = (
    _Figure("browser_vs_peer", "Commands per CPU-second, `browser` over `peer`", "at least", 0.7),
    _Figure("play_vs_peer", "The same, `play` over `peer`", "at least", 1.5),
    _Figure("stream_vs_peer", "The same, `stream` over `peer`", "at least", 0.6),
    _Figure("unary_vs_floor", "The same, `unary` over `floor`", "at least", 0.5),
    _Figure("verify_vs_play", "How many times as fast replay is as play, by CPU", "at least", 2),
    _Figure("cpu_4_workers_vs_1", "CPU per command, `routed` over `unary`", "at most", 1.15),
    _Figure("cpu_4_scattered_vs_1", "The same, `scattered` over `unary`"),
    _Figure("cpu_2000_tables_vs_200", "The same, `crowded` over `play`", "at most", 1.15),
    _Figure("quick_seat_cpu_us", "CPU for one `QuickSeat` in `lobby`"),
    _Figure("quick_seat_2000_vs_200", "The same, `lobby_crowded` over `lobby`", "at most", 1.5),
    _Figure("lobby_page_cpu_us", "CPU for one page of `ListLobby` in `lobby`"),
    _Figure("lobby_page_2000_vs_200", "The same, `lobby_crowded` over `lobby`", "at most", 1.5),
    _Figure("cash_out_p50_ms", "From Leave until a prompt platform has credited, the median"),
    _Figure("cash_out_p99_ms", "The same, the 99th percentile"),
    _Figure("cpu_hanging_vs_prompt", "CPU per command, `platform_hanging` over `platform_prompt`"),
    _Figure("p50_hanging_vs_prompt", "The same, for the median latency"),
    _Figure("p99_hanging_vs_prompt", "The same, for the 99th percentile of latency"),
    _Figure("paced_p99_ms", "The 99th percentile of latency in `paced`", "under", 100),
    _Figure("paced_errors", "Commands that failed in `paced`", "at most", 0),
    _Figure(
        "tables_under_100_ms", "The most tables with p99 under 100 ms, no errors", "at least", 3000
    ),
    _Figure("cpu_us_before_expiry", "CPU per command in `paced`, until request ids expire"),
    _Figure("cpu_us_after_expiry", "The same, once they are expiring"),
    _Figure("seating_s", "The time to seat the players of `paced`", "at most", 25),
    _Figure("seating_cpu_us", "CPU to seat one player"),
    _Figure("light_worker_cpu_us", "The worker's CPU per command in `soak`", "at most", 1350),
    _Figure("worker_kb_per_table", "Worker memory for each table, early in `paced`", "at most", 69),
    _Figure("late_worker_kb_per_table", "The same, at its end"),
    _Figure("redis_kb_per_table", "Redis memory for each table", "under", 20),
    _Figure("archive_cpu_us", "CPU per command, `archived` minus `play`"),
    _Figure("archive_share_of_play", "That difference as a share of `play`"),
    _Figure("play_with_archive_vs_peer", "`play_vs_peer` with the archive's cost counted"),
    _Figure("sqlite_records_per_s", "Records that one archiver moves to SQLite"),
    _Figure("postgres_records_per_s", "Records that one archiver moves to PostgreSQL"),
    _Figure("redis_level_kb", "All of Redis's memory at the end of `paced`"),
    _Figure("redis_level_drift", "That memory once ids are expiring, later half over earlier"),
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
    _check(line)
    return _between_marks(
        page,
        "## Results",
        f"From one `make bench`, of {line['took_s']} s, on {line['machine']}.",
        _table(["Figure", "Meaning", "Median", "Range", "Target"], _figure_rows(line)),
        f"![Latency against the number of tables, as in the `paced` rows below]({PLOT})",
        "These are the runs behind the figures. Each number is the median of the run's stretches, "
        "except that errors are added up. The µs columns give the CPU time for one command.",
        _table(["Run", "Tables", *_COLUMNS.values(), "Errors"], _run_rows(line["runs"])),
        f"## Sizing for {_SIZED_TABLES:,} tables: an extrapolation",
        *_sizing(line),
    )


def headlined(readme: str, line: Any) -> str:
    _check(line)
    runs, (least, most) = line["runs"], line["ranges"]["browser_vs_peer"]
    ours, peers = (_number(figures.median(runs[name], "cpu_us")) for name in ("browser", "peer"))
    if tables := line["tables_under_100_ms"]:
        load = f"carries {tables:,.0f} five-seat tables"
    else:
        load = f"cannot carry {figures.ladder(runs)[0]['tables']:,} five-seat tables"
    text = (
        f"With a WebSocket for each seat, as browsers play, sette handles "
        f"{line['browser_vs_peer']:.2f} times as many game actions per CPU-second as the game "
        f"server boardgame.io ({least:.2f} to {most:.2f} over {len(runs['peer']['steps'])} runs). "
        f"An action costs {ours} µs, on disk and in the audit trail but not yet archived, against "
        f"{peers} µs in memory. "
        f"A back end that shares one gRPC stream among its players gets {line['play_vs_peer']:.2f} "
        f"times as many. On such a stream one worker {load}, each with an action every 2 s, with "
        f"archiving on and 99% of actions done within {figures.MOST_P99_MS} ms, on "
        f"{line['machine'].partition(' (')[0]} that it shares with Redis and the load generator."
    )
    return _between_marks(readme, textwrap.fill(text, 105, break_on_hyphens=False))


def _check(line: Any) -> None:
    if missing := [figure.name for figure in _FIGURES if line.get(figure.name) is None]:
        raise ValueError(f"it lacks {', '.join(missing)}; run all of `make bench`")
    if len(line["runs"]["peer"]["steps"]) < _LEAST_REPEATS:
        raise ValueError(f"it has fewer than {_LEAST_REPEATS} repeats")
    trails = {name: run.get("trail") for name, run in line["runs"].items()}
    if failed := [name for name, trail in trails.items() if trail and not trail["ok"]]:
        raise ValueError(f"the trail of {', '.join(failed)} did not verify")


def _between_marks(page: str, *parts: str) -> str:
    if BEGIN not in page or END not in page:
        raise ValueError("a page has lost its two marks")
    return "\n\n".join([page.partition(BEGIN)[0] + BEGIN, *parts, END + page.partition(END)[2]])


def _figure_rows(line: Any) -> Iterable[list[str]]:
    for figure in _FIGURES:
        value, spread = line[figure.name], line["ranges"].get(figure.name, ())
        measured = [_number(value), " to ".join(map(_number, spread))]
        yield [f"`{figure.name}`", figure.meaning, *measured, _verdict(figure, value)]


def _verdict(figure: _Figure, value: float) -> str:
    if not figure.bound:
        return ""
    goal, gap = f"{figure.bound} {_number(figure.target)}", abs(value - figure.target)
    if _MEETS[figure.bound](value, figure.target):
        return f"{goal}: met"
    share = f" ({_number(100 * gap / figure.target)}%)" if figure.target else ""
    return f"{goal}: **missed** by {_number(gap)}{share}"


def _run_rows(runs: figures.Runs) -> Iterable[list[str]]:
    played = [name for name, run in runs.items() if "steps" in run]
    for name in sorted(played, key=lambda name: name.startswith("paced") * runs[name]["tables"]):
        run = runs[name]
        # A step in which no command finished has no cost for one.
        medians = [
            _number(figures.median(run, field)) if all(s["commands"] for s in run["steps"]) else ""
            for field in _COLUMNS
        ]
        yield [f"`{name}`", _number(run["tables"]), *medians, _number(figures.errors(run))]


def _sizing(line: Any) -> list[str]:
    paced, trail = line["runs"]["paced"], line["runs"]["play"]["trail"]
    scale = _SIZED_TABLES / paced["tables"]
    rate = figures.median(paced, "rate") * scale
    expiring = {"steps": [step for step in paced["steps"] if step["began_s"] >= figures.EXPIRY_S]}

    def cores(field: str) -> str:
        return _number(math.ceil(rate * figures.median(expiring, field) / 1e6 / _BUSY_SHARE))

    def gb(kb_per_table: float) -> str:
        return f"{_number(kb_per_table * _SIZED_TABLES / 1e6)} GB"

    def ceiling(database: str, figure: str) -> list[str]:
        most = line[figure] / rate * _SIZED_TABLES
        needed = math.ceil(_SIZED_TABLES / most / _BUSY_SHARE)
        return [database, _number(line[figure]), _number(most), _number(needed)]

    day_gb = trail["trail_bytes"] / trail["records"] * rate * 86_400 / 1e9
    rows = [
        ["Commands a second", _number(rate)],
        ["Workers, a core each", cores("worker_cpu_us")],
        ["Redis primaries, a core each", cores("redis_cpu_us")],
        ["Worker memory for tables, in all", gb(line["late_worker_kb_per_table"])],
        ["Redis memory for tables and wallets", gb(line["redis_kb_per_table"])],
        [
            "Redis memory with request ids and all else",
            gb(line["redis_level_kb"] / paced["tables"]),
        ],
        ["Exported trail, each day", f"{_number(day_gb)} GB"],
    ]
    basis = (
        f"**Nothing of this size has been run.** This is the end of `paced` multiplied by "
        f"{_number(scale)}, each core {_BUSY_SHARE:.0%} busy."
    )
    warning = (
        "**The archiver is the ceiling of one deployment.** Each command makes a record, and only "
        "one worker at a time copies records to the archive, so adding workers does not raise it. "
        "More tables than that need separate deployments, each with its own Redis and archive."
    )
    heads = ["Archive", "Records a second", "Most tables", f"Deployments, {_BUSY_SHARE:.0%} busy"]
    ceilings = [
        ceiling("SQLite", "sqlite_records_per_s"),
        ceiling("PostgreSQL", "postgres_records_per_s"),
    ]
    return [basis, _table(["Need", "Extrapolated"], rows), warning, _table(heads, ceilings)]


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _table(heads: list[str], rows: Iterable[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [heads, ["---"] * len(heads), *rows])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="A file whose last line is the JSON.")
    parser.add_argument("page", type=Path)
    parser.add_argument("readme", type=Path)
    options = parser.parse_args()
    try:
        line = json.loads(options.results.read_bytes().strip().rpartition(b"\n")[2])
        page = filled(options.page.read_text("utf-8"), line)
        readme = headlined(options.readme.read_text("utf-8"), line)
        plot.draw(line["runs"], options.page.with_name(PLOT))
        options.page.write_text(page, "utf-8")
        options.readme.write_text(readme, "utf-8")
    except (OSError, ValueError) as error:
        sys.exit(f"cannot fill {options.page} from {options.results}: {error}")


if __name__ == "__main__":
    main()
