"""The flat-out runs. Those that are compared take turns, and all but one are frozen at any time."""

import dataclasses
import json
import sys
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any

import msgspec

from bench import figures
from bench.children import Child, started
from bench.contender import END, Entry
from sette_cli.load.plan import Plan, Way
from sette_cli.output import stderr

# These are multiples of the usual stretch.
_WARM_UP = 0.3
# Node's compiler needs longer than Python to reach its pace, and `unary` gives the floor its sizes.
_LONG_WARM_UP = 1
# With stretches of 5 s, this covers two copies of each table to the archive, or a crowded round.
_LONG_STRETCH = 2.4


def groups(tables: int, seconds: float) -> list[dict[str, Entry]]:
    """Each is in an order that puts the two runs of a ratio close together."""

    usual = Plan(tables=tables, seconds=seconds, warm_up_s=_WARM_UP * seconds, archive=False)

    def plan(**changes: Any) -> Plan:
        return dataclasses.replace(usual, **changes)

    long_s, warm_s = _LONG_STRETCH * seconds, _LONG_WARM_UP * seconds
    watched = {
        "stream": Entry(plan(way=Way.STREAM)),
        "browser": Entry(plan(way=Way.BROWSER), prove=True),
        "peer": Entry(plan(warm_up_s=warm_s), "peer"),
        "play": Entry(plan(), prove=True),
        "archived": Entry(plan(archive=True, seconds=long_s)),
        "crowded": Entry(plan(tables=10 * tables, seconds=long_s, warm_up_s=0)),
    }
    unwatched = {
        "routed": Entry(plan(way=Way.UNARY, workers=4)),
        "unary": Entry(plan(way=Way.UNARY, warm_up_s=warm_s)),
        "floor": Entry(plan(), "floor"),
        "scattered": Entry(plan(way=Way.UNARY, workers=4, scatter=True), prove=True),
    }
    return [watched, unwatched]


def take_turns(entries: Mapping[str, Entry], repeats: int) -> dict[str, Any]:
    runs: dict[str, Any] = {}
    children: dict[str, Child] = {}

    def ask(name: str, line: object) -> None:
        children[name].thaw()
        runs[name] = json.loads(children[name].ask(line))

    with ExitStack() as running:
        for name, entry in entries.items():
            stderr.print(f"{name}: starting")
            sizes = runs["unary"]["sizes_bytes"] if entry.server == "floor" else {}
            children[name] = running.enter_context(started(sys.executable, "-m", "bench.contender"))
            sized = msgspec.structs.replace(entry, sizes_bytes=sizes)
            ask(name, msgspec.json.encode(sized).decode())
            children[name].freeze()
        for _ in range(repeats):
            for name, entry in entries.items():
                ask(name, entry.plan.seconds)
                children[name].freeze()
                stderr.print(figures.summary(name, runs[name]["steps"][-1]))
        for name, child in children.items():
            ask(name, END)
            child.end()
    return runs
