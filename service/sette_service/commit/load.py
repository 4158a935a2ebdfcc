"""Reading a book, from Redis or where it has retired. One that is damaged is set aside."""

import structlog

from sette import v1 as pb
from sette_book.keys import BrokenSeal, KeyRing
from sette_book.refusal import Refusal
from sette_engine.snapshot import Snapshot
from sette_service.archive import retired
from sette_service.archive.history import History
from sette_service.store import keyspace, retirement, snapshots, troubles
from sette_service.store.snapshots import Outcome
from sette_service.store.store import Store
from sette_service.store.troubles import Troubles

log = structlog.get_logger()


class Loader:
    def __init__(self, store: Store, history: History, keys: KeyRing, reported: Troubles) -> None:
        self._store = store
        self._history = history
        self._keys = keys
        self._reported = reported

    async def load(self, book: str) -> Snapshot:
        """The book as it is now, never from a cache, and never if that is known to be false."""
        stored = await self._store.book(book)
        if stored.has_diverged:
            raise diverged(book)
        if stored.snapshot:
            return await self.open(book, stored.snapshot)
        if stored.head:
            raise await self.set_aside(book, "snapshot", b"")
        if (count := await retirement.count_if_retired(self._store, book)) is None:
            return Snapshot()
        return await self.retired_book(book, count)

    async def recall(self, book: str, permanent_id: bytes) -> pb.Record | None:
        """The record that was made under a permanent id."""
        # Redis first: an id leaves it only once the archive has it.
        sealed = await self._store.permanent(book, permanent_id)
        if not sealed and (
            count := await retirement.count_if_retired(self._store, book, permanent_id)
        ):
            sealed = await self.retired_outcome(book, permanent_id, count)
        sequence = (await self.open_outcome(book, permanent_id, sealed)).sequence if sealed else 0
        return await self.record(book, sequence) if sequence else None

    async def record(self, book: str, sequence: int) -> pb.Record:
        [record] = await self._history.read(book, sequence - 1, sequence)
        return record

    async def retired_book(self, book: str, retirements: int) -> Snapshot:
        return await self._history.ask(
            retirements, lambda db: retired.snapshot(db, book, self._keys)
        )

    async def retired_outcome(
        self, book: str, permanent_id: bytes, retirements: int
    ) -> bytes | None:
        return await self._history.ask(
            retirements, lambda db: retired.outcome(db, book, permanent_id)
        )

    async def open(self, book: str, sealed: bytes | None) -> Snapshot:
        try:
            return snapshots.read(self._keys, book, sealed)
        except BrokenSeal:
            raise await self.set_aside(book, "snapshot", sealed or b"") from None
        except Refusal:
            self._reported.report(troubles.WORKER_OUTDATED, book)
            raise

    async def open_outcome(self, book: str, permanent_id: bytes, sealed: bytes) -> Outcome:
        try:
            return snapshots.unseal_outcome(self._keys, book, sealed)
        except BrokenSeal:
            raise await self.set_aside(book, b"id:" + permanent_id, sealed) from None

    async def set_aside(self, book: str, field: str | bytes, damaged: bytes) -> Refusal:
        """Quarantine the book if this field of it is still damaged, and give what to answer."""
        known = (await self._store.book(book)).stopped == keyspace.DAMAGED
        if not known and await self._store.quarantine(book, field, damaged, keyspace.DAMAGED):
            log.error("book quarantined", book=book, cause=keyspace.DAMAGED)
        detail = f"{book} is damaged; the operator must run `sette recover --book`"
        return Refusal(pb.REASON_BOOK_QUARANTINED, detail)


def diverged(book: str) -> Refusal:
    detail = f"Redis and the archive differ on {book}; the operator must run `sette recover`"
    return Refusal(pb.REASON_BOOK_QUARANTINED, detail)
