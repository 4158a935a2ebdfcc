"""The paced runs, in which each table has a command every two seconds and the archive is on."""

import contextlib
from collections.abc import AsyncIterator
from typing import Any

import msgspec

from bench import figures
from sette import v1 as pb
from sette_cli.load import run
from sette_cli.load.plan import Plan
from sette_cli.load.session import Session, seated
from sette_cli.output import stderr
from sette_client import SetteError
from sette_service.runtime.settings import Settings

_INTERVAL_S = 2
_REDIS_SAMPLE_S = 2
_SOAK_TABLES, _SOAK_RATE = 20, 40
# In quarters of the tables of `paced`.
_BELOW = (2, 3)
_ABOVE = range(5, 11)
_STRETCHES = 3


async def soak(seconds: float, repeats: int) -> dict[str, Any]:
    async with _session(_SOAK_TABLES) as session:
        await session.warm_up(_warm_up_s(seconds), _SOAK_RATE)
        for _ in range(repeats):
            await _step("soak", session, seconds, _SOAK_RATE)
        return {"soak": _run_of(session)}


async def paced(tables: int, seconds: float, steps: int, *, climb: bool) -> dict[str, Any]:
    """To `climb` is to go on to other numbers of tables. No step has a table that stands idle."""
    async with _session(tables) as session:
        async with session.following_redis(_REDIS_SAMPLE_S):
            await session.warm_up(_warm_up_s(seconds), tables / _INTERVAL_S)
            for number in range(steps):
                await _step("paced", session, seconds, tables / _INTERVAL_S)
                if number == 0:
                    session.weigh()
                    early = _run_of(session)["memory"]
        lag = await _archive_lag(session)
        session.weigh()
        late = _run_of(session) | lag
        levels = {"redis_kb_over_time": late["memory"]["redis_kb_over_time"]}
        runs = {"paced": late | {"memory": early | levels, "late_memory": late["memory"]}}
        holds = figures.holds(runs["paced"])
        if climb and holds:
            runs |= await _climb(session, [tables * n // 4 for n in _ABOVE], seconds)
    if climb:
        # If `paced` held, one lower step is enough for the plot.
        counts = [max(tables * n // 4, 1) for n in (_BELOW[:1] if holds else _BELOW)]
        async with _session(counts[0]) as session:
            runs |= await _climb(session, counts, seconds)
    return runs


async def _climb(session: Session, counts: list[int], seconds: float) -> dict[str, Any]:
    runs = {}
    for tables in counts:
        name, rate = f"paced_{tables}", tables / _INTERVAL_S
        if tables > len(session.room.tables):
            session.warm_up_errors.clear()
            await session.seat(tables)
        session.steps.clear()
        await session.warm_up(_warm_up_s(seconds), rate)
        for _ in range(_STRETCHES):
            await _step(name, session, seconds * 2 / 3, rate)
        runs[name] = _run_of(session) | {"memory": None} | await _archive_lag(session)
        if not figures.holds(runs[name]):
            break
    return runs


@contextlib.asynccontextmanager
async def _session(tables: int) -> AsyncIterator[Session]:
    plan = Plan(tables=tables)
    with run.own_stack(plan) as stack:
        async with seated(run.target_of(stack), plan, stack) as session:
            yield session


def _warm_up_s(seconds: float) -> float:
    """Until what seating stored has been archived, unless this is only a short trial."""
    return min(Settings.archive_after_s + _INTERVAL_S, seconds)


async def _step(name: str, session: Session, seconds: float, rate: float) -> None:
    stderr.print(figures.summary(name, msgspec.to_builtins(await session.step(seconds, rate))))


async def _archive_lag(session: Session) -> dict[str, Any]:
    """None if the worker is too busy to say."""
    lag_s = None
    with contextlib.suppress(SetteError):
        lag_s = (await session.room.operator.call(pb.GetStatusRequest())).archive_lag_ms / 1000
    stderr.print(f"archive_lag_s {lag_s}")
    return {"archive_lag_s": lag_s}


def _run_of(session: Session) -> dict[str, Any]:
    return dict(msgspec.to_builtins(session.result(None)))
