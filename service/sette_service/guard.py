"""Keeping an eye on each primary: whether it has gone back in time, or is filling up."""

import asyncio
import contextlib

import structlog

from sette_book.refusal import Refusal
from sette_service.archive.archiver import Archiver
from sette_service.store import layout
from sette_service.store.primary import Primary
from sette_service.store.store import Store, parse_info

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
        self._full: set[Primary] = set()

    async def run(self) -> None:
        # A task for each, so that one which hangs does not keep another waiting.
        watched: set[Primary] = set()
        async with asyncio.TaskGroup() as group:
            while True:
                primaries = set(self._store.link.primaries.values())
                for primary in primaries - watched:
                    group.create_task(self._watch(primary))
                watched = primaries
                await asyncio.sleep(_INTERVAL_S)

    async def vouch(self) -> None:
        """Let commits through to every primary that is known not to be an older one."""
        await self._store.link.send("PING")  # Only then are the primaries known.
        await asyncio.gather(*map(self._vouch, self._store.link.primaries.values()))

    async def _watch(self, primary: Primary) -> None:
        while primary in self._store.link.primaries.values():
            for tick in range(_MEMORY_EVERY):
                with contextlib.suppress(Refusal):
                    await self._vouch(primary)
                    if tick == 0:
                        await self._weigh(primary)
                await asyncio.sleep(_INTERVAL_S)
        self._full.discard(primary)

    async def _vouch(self, primary: Primary) -> None:
        """A restart changes the run id and a promotion the replication id, so each run of a
        primary is checked once, by any worker."""
        # Until the map is whole, a promoted primary seems to have fewer shards than it has.
        if primary.vouched or not self._store.link.settled:
            return
        store, connection = self._store, primary.connections
        info = parse_info(await primary.send("INFO", "server", "replication"))
        run = f"{info['run_id']}:{info['master_replid']}".encode()
        keys = {
            shard: layout.key(shard, layout.CHECKED_RUN)
            for shard in range(store.shards)
            if store.link.primary_of(shard) is primary
        }
        runs = await asyncio.gather(*(store.link.send("GET", key) for key in keys.values()))
        if doubted := [shard for shard, seen in zip(keys, runs, strict=True) if seen != run]:
            await self._archiver.check(doubted)
            await asyncio.gather(*(store.call("note", [keys[shard]], run) for shard in doubted))
        shards = {n for n in range(store.shards) if store.link.primary_of(n) is primary}
        primary.vouched = connection == primary.connections and shards == keys.keys()

    async def _weigh(self, primary: Primary) -> None:
        memory = parse_info(await primary.send("INFO", "memory"))
        mark = self._memory_mark_bytes or int(memory["maxmemory"]) * MARK_OF_MAXMEMORY
        full = 0 < mark < int(memory["used_memory"])
        if full != (primary in self._full):
            log.warning("memory mark", passed=full, used_bytes=int(memory["used_memory"]))
        (self._full.add if full else self._full.discard)(primary)
        # One is enough, as any table may have to pay into a wallet there.
        self._store.memory_full = bool(self._full)
