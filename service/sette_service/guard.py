"""Keeping an eye on Redis: whether it has gone back in time, and whether it is filling up."""

import asyncio
import contextlib

import structlog

from sette_book.refusal import Refusal
from sette_service.archive.archiver import Archiver
from sette_service.store import layout
from sette_service.store.store import Store

# The rest is for live rounds to settle in.
MARK_OF_MAXMEMORY = 0.8
_INTERVAL_S = 0.1
_MEMORY_EVERY = 10

log = structlog.get_logger()


class Guard:
    def __init__(self, store: Store, archiver: Archiver, memory_mark_bytes: int | None) -> None:
        self._store = store
        self._archiver = archiver
        self._memory_mark_bytes = memory_mark_bytes

    async def run(self) -> None:
        while True:
            for tick in range(_MEMORY_EVERY):
                with contextlib.suppress(Refusal):
                    await self.vouch()
                    if tick == 0:
                        await self._weigh()
                await asyncio.sleep(_INTERVAL_S)

    async def vouch(self) -> None:
        """Let commits through a new connection, once this Redis is known not to be an older one.

        A restored or promoted Redis has a new run id, so each run is checked once, by any worker.
        """
        link = self._store.link
        if link.vouched:
            return
        run_id = (await self._store.info("server"))["run_id"].encode()
        connection = link.connections
        if await link.send("GET", layout.CHECKED_RUN) != run_id:
            await self._archiver.check()
            await self._store.call("note", [layout.CHECKED_RUN], run_id)
        link.vouched = connection == link.connections

    async def _weigh(self) -> None:
        memory = await self._store.info("memory")
        mark = self._memory_mark_bytes or int(memory["maxmemory"]) * MARK_OF_MAXMEMORY
        full = 0 < mark < int(memory["used_memory"])
        if full != self._store.memory_full:
            log.warning("memory mark", passed=full, used_bytes=int(memory["used_memory"]))
        self._store.memory_full = full
