"""Every measure of docs/operators/performance.md. Run from the root, as `make bench`."""

import argparse
import json
import os
import platform
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import msgspec
import psutil

from bench import figures, references
from sette_cli.load.plan import Plan
from sette_cli.output import UnusableInput, print_json, stderr

# The runs that each measure needs.
MEASURES = {
    "play_vs_peer": ("play", "peer"),
    "stream_vs_peer": ("stream", "peer"),
    "unary_vs_floor": ("unary", "floor"),
    "verify_vs_play": ("play",),
    "cpu_4_workers_vs_1": ("unary", "scattered"),
    "cpu_2000_tables_vs_200": ("play", "crowded"),
    "paced_p99_ms": ("paced",),
    "memory": ("paced",),
    "archive": ("play", "archived"),
    "redis_level": ("soak",),
}
_ORDER = ("play", "peer", "stream", "archived", "unary", "floor", "scattered", "crowded")

# Node's compiler needs longer than Python to reach its pace.
_PEER_WARM_UP_S = 5
_PACED_INTERVAL_S = 2


def flags(options: argparse.Namespace) -> dict[str, str]:
    """Of `sette bench`, for each run of ours."""
    many = 10 * options.tables
    flat = f"--tables {options.tables} --seconds {options.seconds}"
    return {
        "play": f"{flat} --no-archive",
        "stream": f"{flat} --no-archive --way stream",
        "archived": flat,
        "unary": f"{flat} --no-archive --way unary",
        "scattered": f"{flat} --no-archive --way unary --workers 4 --scatter",
        "crowded": f"--tables {many} --seconds {options.seconds} --no-archive",
        "paced": f"--tables {many} --seconds {2 * options.seconds} "
        f"--rate {many // _PACED_INTERVAL_S}",
        "soak": f"--tables 20 --seconds {options.soak_seconds} --rate 40 --warm-up 0",
    }


@contextmanager
def _benching(arguments: str) -> Iterator[subprocess.Popen[bytes]]:
    command = [sys.executable, "-P", "-m", "sette_cli", "bench", "--json", *arguments.split()]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.terminate()


def _result(process: subprocess.Popen[bytes]) -> Any:
    result = json.loads(process.communicate()[0] or "{}")
    if "steps" not in result:
        raise UnusableInput(f"a run failed: {result.get('error', 'see above')}")
    return result


def make_runs(wanted: set[str], options: argparse.Namespace) -> dict[str, Any]:
    runs: dict[str, Any] = {}
    ours, shape = flags(options), {"tables": options.tables, "seconds": options.seconds}

    def make(name: str) -> None:
        stderr.print(f"{name}: {'sette bench ' + ours[name] if name in ours else 'a reference'}")
        began_s = time.monotonic()
        if name == "peer":
            step = references.peer(Plan(**shape, warm_up_s=_PEER_WARM_UP_S))
            runs[name] = msgspec.to_builtins(step)
        elif name == "floor":
            step = references.floor(Plan(**shape), runs["unary"]["sizes_bytes"])
            runs[name] = msgspec.to_builtins(step)
        else:
            with _benching(ours[name]) as process:
                runs[name] = _result(process)
        stderr.print(f"{_summary(name, runs[name])}; took {time.monotonic() - began_s:.0f} s")

    with ExitStack() as background:
        # It is light and long, so it runs beside the measures of CPU, but never that of latency.
        soak = background.enter_context(_benching(ours["soak"])) if "soak" in wanted else None
        for name in filter(wanted.__contains__, _ORDER):
            make(name)
        if soak:
            stderr.print(f"soak: waiting for sette bench {ours['soak']}")
            runs["soak"] = _result(soak)
    if "paced" in wanted:
        make("paced")
    return runs


def _summary(name: str, run: Any) -> str:
    step = figures.step(run)
    shown = ("commands_per_s", "worker_cpu_us", "redis_cpu_us", "generator_cpu_us", "p99_ms")
    numbers = ", ".join(f"{field} {step[field] or 0:,.0f}" for field in shown)
    return f"{name}: {numbers}, errors {figures.errors(run)}"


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
    parser.add_argument("--seconds", type=float, default=12, help="The paced run has twice this.")
    parser.add_argument("--soak-seconds", type=float, default=200)
    parser.add_argument("--out", type=Path, help="Also write the JSON line here.")
    options = parser.parse_args()
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    began_s = time.monotonic()
    try:
        if "peer" in (wanted := _wanted(options.only)):
            references.check_peer()
        runs = make_runs(wanted, options)
    except UnusableInput as error:
        stderr.print(f"bench: {error}")
        return 2
    ok = all(run.get("ok", True) and not figures.errors(run) for run in runs.values())
    about = {"machine": _machine(), "took_s": round(time.monotonic() - began_s), "runs": runs}
    line = {"version": 1, "ok": ok, **figures.figures(runs), **about}
    if options.out:
        options.out.parent.mkdir(parents=True, exist_ok=True)
        options.out.write_text(json.dumps(line) + "\n")
    print_json(line)
    return 0 if ok else 1


if __name__ == "__main__":
    sys.exit(main())
