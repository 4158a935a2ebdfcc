"""How much a report in the back office delays play on its worker. Run as `make bench-report`."""

import argparse
import asyncio
import contextlib
import statistics
from collections.abc import AsyncIterator
from typing import Any

import msgspec

from bench import figures
from sette import v1 as pb
from sette_cli import eventloop
from sette_cli.load import run
from sette_cli.load.plan import Plan
from sette_cli.load.session import seated
from sette_cli.output import print_json, stderr
from sette_client import Client

_COMMANDS_PER_S = 2
_LATENCIES = ("p50_ms", "p99_ms")


@contextlib.asynccontextmanager
async def _reporting(auditor: Client, stages: set[str]) -> AsyncIterator[None]:
    """One report follows another for as long as the block lasts. The last is waited for."""
    is_wanted = True

    async def report() -> None:
        while is_wanted:
            async for each in auditor.stream(pb.RunReportRequest(kind="revenue")):
                if is_wanted and each.progress.stage:
                    stages.add(each.progress.stage)

    reports = asyncio.create_task(report())
    try:
        yield
    finally:
        is_wanted = False
        await reports


async def compare(tables: int, seconds: float, repeats: int) -> dict[str, Any]:
    plan, rate, stages = Plan(tables=tables), tables * _COMMANDS_PER_S, set[str]()
    runs: dict[str, Any] = {name: {"steps": []} for name in ("alone", "reporting")}
    with run.own_stack(plan) as stack:
        async with seated(run.target_of(stack), plan, stack) as session:
            for _ in range(repeats):
                for name, each in runs.items():
                    beside = _reporting(session.room.operator, stages)
                    await session.warm_up(seconds / 2, rate)
                    async with beside if name == "reporting" else contextlib.nullcontext():
                        step = msgspec.to_builtins(await session.step(seconds, rate))
                    each["steps"].append(step)
                    stderr.print(figures.summary(name, step))
    line: dict[str, Any] = {"ok": figures.is_ok(runs), "stages": sorted(stages)}
    for field in _LATENCIES:
        alone, reporting = ([step[field] for step in each["steps"]] for each in runs.values())
        ratios = sorted(round(b / a, 2) for a, b in zip(alone, reporting, strict=True))
        line[field] = {name: round(figures.median(each, field), 1) for name, each in runs.items()}
        line[field] |= {"ratio": statistics.median(ratios), "range": [ratios[0], ratios[-1]]}
    return line


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=200)
    parser.add_argument("--seconds", type=float, default=10, help="Of each stretch.")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    if min(options.tables, options.seconds, options.repeats) <= 0:
        parser.error("--tables, --seconds and --repeats must be above 0")
    line = eventloop.run(compare(options.tables, options.seconds, options.repeats))
    print_json(line)
    return 0 if line["ok"] else 1


if __name__ == "__main__":
    raise SystemExit(main())
