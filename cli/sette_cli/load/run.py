"""One run: seat the bots, warm up, measure, then export the trail and prove it."""

import asyncio
import contextlib
import gc
import resource
import statistics
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from sette import v1 as pb
from sette_audit.verdict import Failure
from sette_audit.verify import verify
from sette_cli import eventloop
from sette_cli.load import meters
from sette_cli.load.driving import Move, Tally, drive
from sette_cli.load.plan import SEATS, Plan, Target, Way
from sette_cli.load.results import Memory, Proof, Result, Step, step_of
from sette_cli.load.room import Room
from sette_cli.local.stack import Stack
from sette_cli.output import UnusableInput, progress, stderr
from sette_service.runtime.settings import Settings

TOKEN_TTL_S = 86_400

_HELD_BACK_S = 3600
_SPARE_FILES = 256
_MEMORY_SAMPLES = 40


@dataclass
class _Findings:
    steps: list[Step] = field(default_factory=list)
    warm_up: Tally = field(default_factory=Tally)
    # Warm-up included.
    commands: int = 0
    rounds: int = 0
    memory: Memory | None = None
    sizes_bytes: dict[str, int] = field(default_factory=dict)


def on_own_stack(plan: Plan) -> Result:
    """With the defaults of `sette serve`, unless the plan holds the archive back."""
    allow_connections(plan.tables * SEATS if plan.way is Way.STREAM else 0)
    after_s = Settings.archive_after_s if plan.archive else _HELD_BACK_S
    with tempfile.TemporaryDirectory(prefix="sette-bench-") as scratch:
        trail = Path(scratch) / "trail.sette"
        with Stack(Path(scratch) / "data", plan.workers, archive_after_s=after_s) as stack:
            stderr.print(f"Worker pids: {' '.join(map(str, stack.worker_pids))}", style="dim")
            target = Target(
                stack.addresses,
                lambda role, subject: stack.token(role, subject, bot=True, ttl_s=TOKEN_TTL_S),
                stack.public_key,
            )
            found = eventloop.run(_play(target, plan, trail, stack))
            for worker in stack.workers:
                worker.kill()  # Draining would fill an archive that is about to be deleted.
        return _result(plan, found, _prove(trail, target, found, own=True), own=True)


def against(target: Target, plan: Plan) -> Result:
    allow_connections(plan.tables * SEATS if plan.way is Way.STREAM else 0)
    with tempfile.TemporaryDirectory(prefix="sette-bench-") as scratch:
        trail = Path(scratch) / "trail.sette"
        found = eventloop.run(_play(target, plan, trail, None))
        return _result(plan, found, _prove(trail, target, found, own=False), own=False)


async def measure(
    moves: Sequence[Move], seconds: float, rate: float | None, pids: Mapping[str, Sequence[int]]
) -> tuple[Step, Tally]:
    def clocks() -> dict[str, float]:
        return {who: meters.cpu_s(theirs) for who, theirs in pids.items()}

    before, own_before = clocks(), time.process_time()
    tally = await drive(moves, seconds, rate)
    spent_s = {"generator": time.process_time() - own_before}
    spent_s |= {who: after - before[who] for who, after in clocks().items()}
    return step_of(tally, rate, spent_s), tally


def allow_connections(count: int) -> None:
    """Raise the limit on open files, which the processes started from here inherit."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    needed = count + _SPARE_FILES
    if soft != resource.RLIM_INFINITY and soft < needed:
        try:
            resource.setrlimit(resource.RLIMIT_NOFILE, (needed, hard))
        except (ValueError, OSError):
            raise UnusableInput(
                f"{count} connections need {needed} open files; raise `ulimit -n`"
            ) from None


async def _play(target: Target, plan: Plan, trail: Path, stack: Stack | None) -> _Findings:
    found = _Findings()
    idle_bytes = meters.resident_bytes(stack.worker_pids) if stack else 0
    async with Room(target, plan) as room:
        with progress("Seating tables", plan.tables) as advance:
            await room.open_tables(advance)
        with _few_collections():
            if stack:
                await _steps_on(stack, room, plan, found, idle_bytes)
            else:
                await _steps(room, plan, found, {})
        if not stack:
            with progress("Closing tables", plan.tables) as advance:
                await room.close_tables(advance)
        # A deployment's whole history could be of any size.
        request = pb.ExportRequest(from_ms=0 if stack else room.opened_ms)
        with trail.open("wb") as file:
            async for response in room.operator.stream(request):
                file.write(response.chunk)
    return found


async def _steps(
    room: Room, plan: Plan, found: _Findings, pids: Mapping[str, Sequence[int]]
) -> None:
    moves = [table.move for table in room.tables]

    async def step(rate: float | None) -> None:
        pace = f"at {rate:,.0f} commands/s" if rate else "flat out"
        stderr.print(f"Measuring for {plan.seconds:g} s, {pace}", style="dim")
        measured, tally = await measure(moves, plan.seconds, rate, pids)
        found.steps.append(measured)
        found.commands += tally.commands
        found.rounds += tally.rounds

    found.warm_up = await drive(moves, plan.warm_up_s, plan.rates[0])
    found.commands, found.rounds = found.warm_up.commands, found.warm_up.rounds
    for rate in plan.rates:
        await step(rate)
    for share in plan.shares:
        await step(max(share * found.steps[0].commands_per_s, 1))


async def _steps_on(stack: Stack, room: Room, plan: Plan, found: _Findings, idle: int) -> None:
    """As `_steps`, with what can be read only from a stack on this machine."""
    levels: list[tuple[float, float]] = []

    async def follow_redis() -> None:
        began = time.perf_counter()
        while True:
            used = await asyncio.to_thread(meters.used_bytes, store)
            levels.append((round(time.perf_counter() - began, 1), used / 1000))
            await asyncio.sleep(max(plan.seconds / _MEMORY_SAMPLES, 1))

    with meters.connect(stack.redis.url) as store:
        following = asyncio.create_task(follow_redis())
        try:
            pids = {"worker": stack.worker_pids, "redis": [stack.redis.pid]}
            await _steps(room, plan, found, pids)
        finally:
            following.cancel()
        grown = meters.resident_bytes(stack.worker_pids) - idle
        found.memory = Memory(
            worker_kb_per_table=grown / plan.tables / 1000,
            redis_kb_per_table=meters.live_bytes(store) / plan.tables / 1000,
            redis_kb_over_time=levels,
        )
        stored = meters.commit_sizes(store, [table.table_id for table in room.tables])
    answer = statistics.fmean(table.last.ByteSize() for table in room.tables)
    found.sizes_bytes = stored._asdict() | {"answer": round(answer)}


@contextlib.contextmanager
def _few_collections() -> Iterator[None]:
    """The generator's own pauses to walk thousands of seats would count as latency."""
    thresholds = gc.get_threshold()
    gc.freeze()
    gc.set_threshold(100_000)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
        gc.unfreeze()


def _prove(trail: Path, target: Target, found: _Findings, *, own: bool) -> Proof:
    size = trail.stat().st_size
    gc.collect()  # The seats are garbage by now, and no part of the replay's cost.
    with progress("Verifying bytes", size) as advance:
        began_s = time.process_time()
        verdict = verify(trail, target.public_key, progress=advance, jobs=1)
        cpu_s = time.process_time() - began_s
    failure = verdict.failure
    if verdict.ok and verdict.rounds < found.rounds:
        failure = Failure("the trail lacks rounds", str(found.rounds), str(verdict.rounds))
    replayed = found.commands - sum(live.unreplayed_records for live in verdict.in_play)
    return Proof(
        ok=failure is None,
        failure=failure,
        trail_bytes=size,
        records=verdict.records,
        rounds=verdict.rounds,
        cpu_s=cpu_s,
        # Another's trail may hold other people's play.
        commands_per_cpu_s=replayed / cpu_s if own and failure is None else None,
    )


def _result(plan: Plan, found: _Findings, proof: Proof, *, own: bool) -> Result:
    clean = not found.warm_up.errors and all(s.commands and not s.errors for s in found.steps)
    return Result(
        ok=proof.ok and clean,
        way=plan.way.value,
        tables=plan.tables,
        workers=plan.workers if own else None,
        archive=plan.archive if own else None,
        steps=found.steps,
        warm_up_errors=dict(found.warm_up.errors),
        memory=found.memory,
        sizes_bytes=found.sizes_bytes,
        trail=proof,
    )
