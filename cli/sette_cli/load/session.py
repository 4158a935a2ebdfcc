"""Seated tables that play one measured stretch after another."""

import asyncio
import contextlib
import gc
import statistics
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from pathlib import Path

from sette import v1 as pb
from sette_cli.load import meters
from sette_cli.load.driving import Move, Tally, drive
from sette_cli.load.plan import SEATS, Plan, Target
from sette_cli.load.results import Memory, Proof, Result, Seating, Step, seating_of, step_of
from sette_cli.load.room import Room
from sette_cli.local.stack import Stack
from sette_cli.output import progress, stderr

_MEMORY_SAMPLES = 40


class Session:
    """With a `stack`, it also reads what can be read only from servers on this machine."""

    def __init__(self, room: Room, plan: Plan, stack: Stack | None) -> None:
        self.room = room
        self.steps: list[Step] = []
        self.warm_up_errors = Counter[str]()
        # Measured or not.
        self.commands = self.rounds = 0
        self._plan, self._stack = plan, stack
        self._pids = {"worker": stack.worker_pids, "redis": [stack.redis.pid]} if stack else {}
        self._idle_bytes = meters.resident_bytes(stack.worker_pids) if stack else 0
        self._seating: Seating | None = None
        self._memory: Memory | None = None
        self._sizes_bytes: dict[str, int] = {}
        self._levels: list[tuple[float, float]] = []
        self._began = time.perf_counter()

    async def seat(self, tables: int) -> None:
        """Open tables until there are this many, and spread the new ones over a round."""
        numbers = range(len(self.room.tables), tables)
        began = time.perf_counter()
        with (
            progress("Seating tables", len(numbers)) as advance,
            meters.metered(self._pids) as spent_s,
        ):
            await self.room.open_tables(numbers, advance)
        self._seating = seating_of(len(numbers) * SEATS, time.perf_counter() - began, spent_s)
        self.warm_up_errors += self._count(await self.room.stagger(numbers)).errors
        gc.freeze()
        self._began = time.perf_counter()

    async def play(self, seconds: float, rate: float | None) -> Tally:
        return self._count(await drive([table.move for table in self.room.tables], seconds, rate))

    async def warm_up(self, seconds: float, rate: float | None) -> None:
        self.warm_up_errors += (await self.play(seconds, rate)).errors

    async def step(self, seconds: float, rate: float | None) -> Step:
        began_s = time.perf_counter() - self._began
        moves = [table.move for table in self.room.tables]
        step, tally = await measure(moves, seconds, rate, self._pids)
        step.began_s = round(began_s, 1)
        self._count(tally)
        self.steps.append(step)
        return step

    async def follow_plan(self) -> None:
        plan = self._plan

        async def step(rate: float | None) -> None:
            pace = f"at {rate:,.0f} commands/s" if rate else "flat out"
            stderr.print(f"Measuring for {plan.seconds:g} s, {pace}", style="dim")
            await self.step(plan.seconds, rate)

        async with self.following_redis(max(plan.seconds / _MEMORY_SAMPLES, 1)):
            await self.warm_up(plan.warm_up_s, plan.rates[0])
            for rate in plan.rates:
                await step(rate)
            for share in plan.shares:
                await step(max(share * self.steps[0].commands_per_s, 1))

    @contextlib.asynccontextmanager
    async def following_redis(self, every_s: float) -> AsyncIterator[None]:
        async def follow(stack: Stack) -> None:
            with meters.connect(stack.redis.url) as store:
                while True:
                    used = await asyncio.to_thread(meters.used_bytes, store)
                    self._levels.append((round(time.perf_counter() - self._began, 1), used / 1000))
                    await asyncio.sleep(every_s)

        following = self._stack and asyncio.create_task(follow(self._stack))
        try:
            yield
        finally:
            if following:
                following.cancel()

    def weigh(self) -> None:
        """Read memory and stored sizes as they are now, for the result."""
        if not (stack := self._stack):
            return
        tables = self.room.tables
        grown = meters.resident_bytes(stack.worker_pids) - self._idle_bytes
        with meters.connect(stack.redis.url) as store:
            self._memory = Memory(
                worker_kb_per_table=grown / len(tables) / 1000,
                redis_kb_per_table=meters.live_bytes(store) / len(tables) / 1000,
                redis_kb_over_time=list(self._levels),
            )
            stored = meters.commit_sizes(store, [table.table_id for table in tables])
        answer = statistics.fmean(table.last.ByteSize() for table in tables)
        self._sizes_bytes = stored._asdict() | {"answer": round(answer)}

    async def export(self, trail: Path) -> None:
        # A deployment's whole history could be of any size.
        request = pb.ExportRequest(from_ms=0 if self._stack else self.room.opened_ms)
        with trail.open("wb") as file:
            async for response in self.room.operator.stream(request):
                file.write(response.chunk)

    def result(self, proof: Proof | None) -> Result:
        plan, own = self._plan, self._stack is not None
        clean = not self.warm_up_errors and all(s.commands and not s.errors for s in self.steps)
        return Result(
            ok=clean and (proof is None or proof.ok),
            way=plan.way.value,
            tables=len(self.room.tables),
            workers=plan.workers if own else None,
            archive=plan.archive if own else None,
            steps=list(self.steps),
            warm_up_errors=dict(self.warm_up_errors),
            memory=self._memory,
            sizes_bytes=self._sizes_bytes,
            trail=proof,
            seating=self._seating,
        )

    def _count(self, tally: Tally) -> Tally:
        self.commands += tally.commands
        self.rounds += tally.rounds
        return tally


@contextlib.asynccontextmanager
async def seated(target: Target, plan: Plan, stack: Stack | None) -> AsyncIterator[Session]:
    with _few_collections():
        async with Room(target, plan) as room:
            session = Session(room, plan, stack)
            await session.seat(plan.tables)
            yield session


async def measure(
    moves: Sequence[Move], seconds: float, rate: float | None, pids: Mapping[str, Sequence[int]]
) -> tuple[Step, Tally]:
    with meters.metered(pids) as spent_s:
        tally = await drive(moves, seconds, rate)
    return step_of(tally, rate, spent_s), tally


@contextlib.contextmanager
def _few_collections() -> Iterator[None]:
    """The generator's own pauses to walk thousands of seats would count as latency."""
    thresholds = gc.get_threshold()
    gc.set_threshold(100_000)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
        gc.unfreeze()
