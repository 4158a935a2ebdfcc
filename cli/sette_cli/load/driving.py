"""Sending commands flat out or on a schedule, and keeping account of them."""

import asyncio
import math
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from sette_client import SetteError

# How long past its end a stretch waits for what is late, before calling it an error.
GRACE_S = 10.0
_PAUSE_AFTER_ERROR_S = 0.05
# Allowed for starting each table's task, which would otherwise make the first commands late.
_START_S = 30e-6


@dataclass
class Tally:
    commands: int = 0
    rounds: int = 0
    # Calls that only looked at a table.
    reads: int = 0
    errors: Counter[str] = field(default_factory=Counter)
    # Of every command that was due, whatever became of it.
    latencies_s: list[float] = field(default_factory=list)
    seconds: float = 0


# Plays one command at one table, and adds any rounds and reads to the tally.
Move: TypeAlias = Callable[[Tally], Awaitable[None]]


class Latency(NamedTuple):
    p50_ms: float | None
    p99_ms: float | None
    max_ms: float | None


def percentile(ascending: Sequence[float], percent: int) -> float:
    """By nearest rank, so it is always a value that was seen."""
    return ascending[max(math.ceil(len(ascending) * percent / 100), 1) - 1]


def latency_of(latencies_s: Sequence[float]) -> Latency:
    if not (ascending := sorted(latencies_s)):
        return Latency(None, None, None)
    return Latency(*(1000 * percentile(ascending, percent) for percent in (50, 99, 100)))


def schedule(table: int, tables: int, rate: float, seconds: float) -> list[float]:
    """When one table's commands are due. The tables take turns, evenly spaced."""
    return [turn / rate for turn in range(table, math.ceil(seconds * rate), tables)]


async def drive(
    moves: Sequence[Move], seconds: float, rate: float | None, grace_s: float = GRACE_S
) -> Tally:
    """One stretch of play, with at most one command in flight at each table.

    It begins and ends with none in flight, so the work done meanwhile is that of its commands.
    """
    tally, tables = Tally(), len(moves)
    schedules = [schedule(n, tables, rate, seconds) for n in range(tables)] if rate else []
    began = time.perf_counter() + len(schedules) * _START_S
    tasks = [
        asyncio.create_task(
            _paced(move, tally, began, schedules[n])
            if rate
            else _flat_out(move, tally, began + seconds)
        )
        for n, move in enumerate(moves)
    ]
    try:
        done, _ = await asyncio.wait(tasks, timeout=seconds + grace_s)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
    for task in done:
        task.result()
    await asyncio.sleep(max(began + seconds - time.perf_counter(), 0))
    tally.seconds = time.perf_counter() - began
    return tally


async def _flat_out(move: Move, tally: Tally, until: float) -> None:
    while (now := time.perf_counter()) < until:
        try:
            await attempt(move, tally, now)
        except asyncio.CancelledError:
            _give_up(tally, [now])
            raise


async def _paced(move: Move, tally: Tally, began: float, offsets_s: Sequence[float]) -> None:
    """The schedule never slips: a command that waits behind a slow one is late by that wait."""
    for turn, offset_s in enumerate(offsets_s):
        try:
            # The loop's timers may fire a little early.
            while (early_s := began + offset_s - time.perf_counter()) > 0:  # noqa: ASYNC110
                await asyncio.sleep(max(early_s, 0.001))
            await attempt(move, tally, began + offset_s)
        except asyncio.CancelledError:
            _give_up(tally, [began + later_s for later_s in offsets_s[turn:]])
            raise


async def attempt(move: Move, tally: Tally, due: float) -> None:
    try:
        await move(tally)
    except SetteError as error:
        await asyncio.sleep(max(error.retry_after_s, _PAUSE_AFTER_ERROR_S))
        tally.errors[error.reason] += 1
    else:
        tally.commands += 1
    tally.latencies_s.append(time.perf_counter() - due)


def _give_up(tally: Tally, dues: Sequence[float]) -> None:
    now = time.perf_counter()
    tally.errors["UNFINISHED"] += len(dues)
    tally.latencies_s += [now - due for due in dues]
