"""Holding back new rounds while a primary is nearly full."""

import math

import structlog

from sette_service.runtime import ticks
from sette_service.store import health
from sette_service.store.pipeline import Primary
from sette_service.store.store import Store

# The rest is for live rounds to settle in.
MARK_OF_MAXMEMORY = 0.8
HIGHEST_MARK_OF_MAXMEMORY = 0.95
# Each change costs a record at every table, so play resumes only well under the mark.
RESUME_OF_MARK = 0.9
_INTERVAL_S = 1.2

log = structlog.get_logger()


class MemoryWatch:
    def __init__(self, store: Store, mark_bytes: int | None) -> None:
        self._store = store
        self._mark_bytes = mark_bytes
        self._full: set[Primary] = set()

    async def run(self) -> None:
        await health.poll_primaries(self._store, self._measure, lambda _: ticks.after(_INTERVAL_S))

    def mark_of(self, memory: health.Memory) -> int:
        """Zero if there is none."""
        if self._mark_bytes and memory.max_bytes:
            return min(self._mark_bytes, math.ceil(memory.max_bytes * HIGHEST_MARK_OF_MAXMEMORY))
        return self._mark_bytes or math.ceil(memory.max_bytes * MARK_OF_MAXMEMORY)

    async def _measure(self, primary: Primary) -> None:
        memory = await health.memory_of(primary)
        used_bytes, mark = memory.used_bytes, self.mark_of(memory)
        in_between = mark * RESUME_OF_MARK < used_bytes <= mark
        full = await health.is_full(
            self._store, primary, None if in_between else 0 < mark < used_bytes
        )
        if full != (primary in self._full):
            log.warning("memory mark", passed=full, used_bytes=used_bytes)
        (self._full.add if full else self._full.discard)(primary)
        self._full &= set(self._store.router.primaries.values())
        # One is enough, as any table may have to pay into a wallet there.
        self._store.memory_full = bool(self._full)
