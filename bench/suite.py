"""Every measure of docs/operators/performance.md. Run from the root, as `make bench`."""

import argparse
import json
import math
import os
import platform
import signal
import sys
import time
from pathlib import Path
from typing import Any

import psutil

from bench import archiving, figures, lobby, paced, platforms, references, turns
from sette_cli import eventloop
from sette_cli.output import UnusableInput, print_json, stderr

# The runs that each measure needs. `lasting` and `ladder` are `paced` carried further.
MEASURES = {
    "browser_vs_peer": ("browser", "peer"),
    "play_vs_peer": ("play", "peer"),
    "stream_vs_peer": ("stream", "peer"),
    "unary_vs_floor": ("unary", "floor"),
    "verify_vs_play": ("play",),
    "cpu_4_workers_vs_1": ("unary", "routed", "scattered"),
    "cpu_2000_tables_vs_200": ("play", "crowded"),
    "lobby": ("lobby",),
    "platform": ("platform",),
    "paced_p99_ms": ("paced",),
    "tables_under_100_ms": ("paced", "ladder"),
    "seating": ("paced",),
    "memory": ("paced",),
    "expiry": ("paced", "lasting"),
    "redis_level": ("paced", "lasting"),
    "light_worker_cpu_us": ("soak",),
    "archive": ("play", "archived"),
    "sqlite_records_per_s": ("archiver_sqlite",),
    "postgres_records_per_s": ("archiver_postgres",),
}


def make_runs(wanted: set[str], options: argparse.Namespace) -> dict[str, Any]:
    runs: dict[str, Any] = {}
    tables, seconds, repeats = options.tables, options.seconds, options.repeats
    for group in turns.groups(tables, seconds):
        runs |= turns.take_turns({n: entry for n, entry in group.items() if n in wanted}, repeats)
    if "lobby" in wanted:
        runs |= eventloop.run(lobby.compare(tables, repeats))
    if "platform" in wanted:
        runs |= eventloop.run(platforms.compare(tables, seconds, repeats))
    if "soak" in wanted:
        runs |= eventloop.run(paced.soak(1.5 * seconds, repeats))
    if "paced" in wanted:
        step_s = 3 * seconds
        steps = max(math.ceil(options.soak_seconds / step_s) * ("lasting" in wanted), repeats)
        runs |= eventloop.run(paced.paced(10 * tables, step_s, steps, climb="ladder" in wanted))
    for name in ("archiver_sqlite", "archiver_postgres"):
        if name in wanted:
            runs |= eventloop.run(archiving.drain(name, 4 * tables, repeats))
    return runs


def _machine() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    models = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    return (
        f"{cores} cores ({models[0] if models else platform.machine()}), "
        f"{psutil.virtual_memory().total / 1e9:.0f} GB, {platform.system()}, "
        f"Python {platform.python_version()}"
    )


def _wanted(only: str) -> set[str]:
    names = only.lower().replace(",", " ").split() or list(MEASURES)
    if unknown := [name for name in names if name not in MEASURES]:
        raise UnusableInput(f"there is no measure {unknown[0]!a}; there are {', '.join(MEASURES)}")
    return {run for name in names for run in MEASURES[name]}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help=f"Any of {', '.join(MEASURES)}.")
    parser.add_argument("--tables", type=int, default=200, help="Large runs have ten times this.")
    parser.add_argument("--seconds", type=float, default=5, help="Of the shortest stretch.")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--soak-seconds", type=float, default=180, help="How long `paced` lasts.")
    parser.add_argument("--out", type=Path, help="Also write the JSON line here.")
    options = parser.parse_args()
    if not all(0 < n < math.inf for n in (options.tables, options.seconds, options.repeats)):
        parser.error("--tables, --seconds and --repeats must be above 0")
    # Ctrl-C unwinds in good order, thawing and stopping the servers.
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    began_s = time.monotonic()
    try:
        if "peer" in (wanted := _wanted(options.only)):
            references.check_peer()
        runs = make_runs(wanted, options)
    except UnusableInput as error:
        stderr.print(f"bench: {error}")
        return 2
    ok = figures.is_ok(runs)
    about = {"machine": _machine(), "took_s": round(time.monotonic() - began_s), "runs": runs}
    line = {"version": 1, "ok": ok, **figures.figures(runs), **about}
    if options.out:
        options.out.parent.mkdir(parents=True, exist_ok=True)
        options.out.write_text(json.dumps(line) + "\n")
    print_json(line)
    return 0 if ok else 1


if __name__ == "__main__":
    sys.exit(main())
