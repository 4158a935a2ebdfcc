"""Reading a book, from Redis or where it has retired. One that is damaged is set aside."""

import structlog

from sette import v1 as pb
from sette_book.keys import BrokenSeal, KeyRing
from sette_book.permanent_ids import permanent_id
from sette_book.refusal import Refusal
from sette_engine.snapshot import Snapshot
from sette_service.archive import retired
from sette_service.archive.history import History
from sette_service.store import doubts, indexes, keyspace, retirement, snapshots, troubles
from sette_service.store.snapshots import Outcome
from sette_service.store.store import Store, StoredBook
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
        return await self._from_stored(book, await self._store.book(book))

    async def load_if_open(self, book: str) -> tuple[Snapshot, bool]:
        """As `load`, and whether the book takes commands."""
        stored = await self._store.book(book)
        return await self._from_stored(book, stored), not stored.stopped

    async def _from_stored(self, book: str, stored: StoredBook) -> Snapshot:
        if stored.has_diverged:
            raise diverged(book)
        if stored.snapshot:
            return await self.open(book, stored.snapshot)
        if stored.head:
            raise await self.set_aside(book, "snapshot", b"")
        if (count := await retirement.count_if_retired(self._store, book)) is None:
            return Snapshot()
        return await self.retired_book(book, count)

    async def recall(self, book: str, sought: bytes, not_before_ms: int = 0) -> pb.Record | None:
        """The record that was made under a permanent id, which was not in use before that time."""
        # Redis first: an id leaves it only once the archive has it.
        sealed = await self._store.permanent(book, sought)
        if not sealed and (count := await retirement.count_if_retired(self._store, book, sought)):
            sealed = await self.retired_outcome(book, sought, count)
            if not sealed:
                await self.refuse_if_lost(book, sought, not_before_ms)
        first = await self.open_outcome(book, sought, sealed) if sealed else Outcome(b"")
        if first.reason == pb.REASON_RECORD_LOST:
            raise Refusal(first.reason, first.detail)
        return await self.record(book, first.sequence) if first.sequence else None

    async def refuse_if_lost(self, book: str, sought: bytes, not_before_ms: int = 0) -> None:
        """Of an id that the archive lacks: it may have been in a gap."""
        if await doubts.may_be_lost(self._store, book, sought, not_before_ms):
            detail = "the id may have been used in records that are lost; check your own records"
            raise Refusal(pb.REASON_RECORD_LOST, detail)

    async def record(self, book: str, sequence: int) -> pb.Record:
        [record] = await self._history.read(book, sequence - 1, sequence)
        return record

    async def retired_book(self, book: str, retirements: int) -> Snapshot:
        found = await self._history.ask(
            retirements, lambda db: retired.snapshot(db, book, self._keys)
        )
        if found.state is None or indexes.is_retirable(found):
            return found
        # It cannot have retired like this. Either it has come back since, or Redis has lost it.
        if await self._store.head(book):
            raise Refusal(pb.REASON_CONTENDED, "the book is changing; send the same request again")
        raise await self.set_aside(book, "head", b"")

    async def retired_outcome(self, book: str, sought: bytes, retirements: int) -> bytes | None:
        sealed = await self._history.ask(retirements, lambda db: retired.outcome(db, book, sought))
        try:
            if sealed:
                snapshots.unseal_outcome(self._keys, book, sealed)
        except BrokenSeal:
            log.error("a permanent id in the archive is damaged", book=book)
            return snapshots.seal_outcome(self._keys, book, await self._in_chain(book, sought))
        return sealed

    async def _in_chain(self, book: str, sought: bytes) -> Outcome:
        async for stored in self._history.records(book, 0, None):
            if permanent_id(record := pb.Record.FromString(stored.body)) == sought:
                return Outcome(snapshots.fingerprint(record.command), record.sequence)
        # A refused payment. Its reference stays used up, as no command has this fingerprint.
        return Outcome(b"")

    async def open(self, book: str, sealed: bytes | None) -> Snapshot:
        try:
            return snapshots.read(self._keys, book, sealed)
        except BrokenSeal:
            raise await self.set_aside(book, "snapshot", sealed or b"") from None
        except Refusal:
            self._reported.report(troubles.WORKER_OUTDATED, book)
            raise

    async def open_outcome(self, book: str, sought: bytes, sealed: bytes) -> Outcome:
        try:
            return snapshots.unseal_outcome(self._keys, book, sealed)
        except BrokenSeal:
            raise await self.set_aside(book, b"id:" + sought, sealed) from None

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
