"""Work that must outlive the call that began it, and jobs that must outlive their faults."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar

import structlog

from sette_book.refusal import Refusal
from sette_service.runtime import logs, metrics

T = TypeVar("T")

FIRST_PAUSE_S = 0.25
MAX_PAUSE_S = 8.0

log = structlog.get_logger()


async def supervise(
    name: str, job: Callable[[], Awaitable[None]], on_fault: Callable[[str], None] = lambda _: None
) -> None:
    """Run a job until it returns. After a fault it starts again, later each time."""
    pause_s = FIRST_PAUSE_S
    while True:
        began_s = time.monotonic()
        try:
            return await asyncio.ensure_future(job())
        except Exception as error:
            on_fault(f"{name}: {count_fault(name, error)}")
        # A job that meets a fault as it is cancelled raises the fault instead.
        if (task := asyncio.current_task()) and task.cancelling():
            raise asyncio.CancelledError
        if time.monotonic() - began_s > MAX_PAUSE_S:
            pause_s = FIRST_PAUSE_S
        await asyncio.sleep(pause_s)
        pause_s = min(2 * pause_s, MAX_PAUSE_S)


def count_fault(job: str, error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    fault = logs.fault(error)
    log.error("fault", job=job, fault=fault)
    metrics.JOB_FAULTS.labels(job).inc()
    return fault


class Tasks:
    def __init__(self) -> None:
        self._running: set[asyncio.Task[Any]] = set()

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._finished)
        return task

    def hold(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """As `spawn`, but a fault is for the caller to report."""
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        return task

    async def drain(self, timeout_s: float) -> None:
        """Wait for all work, then cancel what is left: another worker's timers will finish it."""
        try:
            async with asyncio.timeout(timeout_s):
                while self._running:
                    await asyncio.wait(self._running)
        except TimeoutError:
            for task in self._running:
                task.cancel()

    def _finished(self, task: asyncio.Task[Any]) -> None:
        self._running.discard(task)
        error = None if task.cancelled() else task.exception()
        if error is not None and not isinstance(error, Refusal):
            count_fault("task", error)
