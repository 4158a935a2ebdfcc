"""Work that must outlive the call that began it."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

import structlog

from sette_book.refusal import Refusal
from sette_service.runtime import logs

T = TypeVar("T")

log = structlog.get_logger()


class Tasks:
    def __init__(self) -> None:
        self._running: set[asyncio.Task[Any]] = set()

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._finished)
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
            log.error("fault", fault=logs.fault(error))
