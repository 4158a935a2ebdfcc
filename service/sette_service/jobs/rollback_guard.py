"""Letting no commit through to a primary until it is known not to have gone back in time."""

import asyncio

from sette_service.archive.archiver import Archiver
from sette_service.store import health
from sette_service.store.pipeline import Primary
from sette_service.store.store import Store

_INTERVAL_S = 0.1


class RollbackGuard:
    def __init__(self, store: Store, archiver: Archiver) -> None:
        self._store = store
        self._archiver = archiver

    async def run(self) -> None:
        await health.poll_primaries(self._store, self._verify, _until_doubted)

    async def verify_all(self) -> None:
        await self._store.read_clock()  # Only after an answer are the primaries known.
        await asyncio.gather(*map(self._verify, self._store.router.primaries.values()))

    async def _verify(self, primary: Primary) -> None:
        """Each incarnation of a primary is compared with the archive once, by any worker."""
        store, connection = self._store, primary.connections
        # Until the map is whole, a promoted primary seems to have fewer shards than it has.
        if primary.verified or not store.router.settled:
            return
        incarnation = await health.incarnation_of(primary)
        shards = store.shards_on(primary)
        if doubted := await health.unverified(store, shards, incarnation):
            await self._archiver.check(doubted)
            await health.mark_verified(store, doubted, incarnation)
        primary.verified = connection == primary.connections and shards == store.shards_on(primary)


async def _until_doubted(primary: Primary) -> None:
    await primary.doubted.wait()
    await asyncio.sleep(_INTERVAL_S)
