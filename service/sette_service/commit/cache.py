"""The books as this worker last knew them.

An outdated one costs a retry and never a wrong answer, since even a refusal is committed.
"""

from sette_engine.snapshot import Snapshot
from sette_service.commit.load import Loader
from sette_service.runtime.recent import Recent
from sette_service.store import snapshots

CACHED_BOOKS = 32_768


class Cache(Recent[str, bytes]):
    """Snapshots are kept encoded, so that no two commands share what the rules change."""

    def __init__(self, loader: Loader) -> None:
        super().__init__(CACHED_BOOKS)
        self._loader = loader

    def keep(self, book: str, snapshot: Snapshot) -> Snapshot:
        self.put(book, snapshots.encode(snapshot))
        return snapshot

    async def adopt(self, book: str, sealed: bytes | None) -> Snapshot:
        return self.keep(book, await self._loader.open(book, sealed))
