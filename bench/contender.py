"""One of the runs that take turns, in a process of its own with its servers and its bots.

Its first line of input is an `Entry`. Each further line is a number of seconds to measure, or
`END`. Every line is answered with a line of JSON: the run so far.
"""

import asyncio
import sys
from collections.abc import Awaitable, Callable
from typing import Any, Literal

import msgspec

from bench import references
from sette_cli import eventloop
from sette_cli.load import run
from sette_cli.load.plan import Plan
from sette_cli.load.results import Step
from sette_cli.load.session import seated
from sette_cli.output import stderr

END = "end"

_WAKING_S = 0.5
_WAKING_TRIES = 8


class Entry(msgspec.Struct, frozen=True):
    plan: Plan
    server: Literal["sette", "peer", "floor"] = "sette"
    # Whether to export the trail and verify it.
    prove: bool = False
    # For the floor.
    sizes_bytes: dict[str, int] = {}


async def _ours(entry: Entry) -> None:
    plan = entry.plan
    with run.own_stack(plan) as stack:
        async with seated(run.target_of(stack), plan, stack) as session:
            await session.warm_up(plan.warm_up_s, None)
            session.weigh()
            _say(session.result(None))
            while seconds := await _next_stretch():
                await _wake(lambda: session.play(_WAKING_S, None))
                await session.step(seconds, None)
                _say(session.result(None))
            if seconds is None:
                return
            proof = None
            if entry.prove:
                await session.export(trail := stack.folder / "trail.sette")
                proof = run.prove(trail, stack.public_key, session, own=True)
            _say(session.result(proof))


async def _reference(entry: Entry) -> None:
    plan, steps = entry.plan, list[Step]()
    is_peer = entry.server == "peer"
    async with (
        references.peer(plan) if is_peer else references.floor(plan, entry.sizes_bytes) as stretch
    ):
        await stretch(plan.warm_up_s)
        _say({})
        while seconds := await _next_stretch():
            await _wake(lambda: stretch(_WAKING_S))
            steps.append(await stretch(seconds))
            _say({"steps": steps})
        if seconds is not None:
            typical = sorted(steps, key=lambda step: step.cpu_us or 0)[len(steps) // 2]
            _say(msgspec.structs.asdict(typical) | {"tables": plan.tables, "steps": steps})


async def _next_stretch() -> float | None:
    """Zero for `END`, and None if the suite has gone."""
    line = (await asyncio.to_thread(sys.stdin.readline)).strip()
    return (0 if line == END else float(line)) if line else None


async def _wake(play: Callable[[], Awaitable[Any]]) -> None:
    """A worker that was frozen while it waited for Redis takes that for a time-out."""
    for _ in range(_WAKING_TRIES):
        if not (errors := (await play()).errors):
            return
        stderr.print(f"Errors on waking, not counted: {dict(errors)}", style="dim")


def _say(value: object) -> None:
    print(msgspec.json.encode(value).decode(), flush=True)


if __name__ == "__main__":
    given = msgspec.json.decode(sys.stdin.readline(), type=Entry)
    eventloop.run(_ours(given) if given.server == "sette" else _reference(given))
