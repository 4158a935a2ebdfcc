"""Keeping the tables that are watched on this worker current, whichever worker commits."""

import asyncio
from collections import deque
from collections.abc import Callable

import msgspec
from google.protobuf.message import DecodeError

from sette import v1 as pb
from sette_book.keys import BrokenSeal, KeyRing
from sette_book.refusal import Refusal
from sette_engine.snapshot import Snapshot
from sette_service.archive.history import History
from sette_service.commit.submit import Books, Committed
from sette_service.runtime.tasks import Tasks
from sette_service.store import snapshots
from sette_service.store.store import Store
from sette_service.store.subscriber import Subscriber
from sette_service.store.topology import Client
from sette_service.watch import updates

RECENT_CHANGES = 8
MAX_CHANGES_PER_UPDATE = 200
POLL_S = 2.0


class News(msgspec.Struct, array_like=True):
    """What one worker publishes to the others."""

    sequence: int
    record: bytes
    sealed_snapshot: bytes


class WatchedTable:
    """One table as this worker last knew it, shared by all its watchers here."""

    def __init__(self, book: str) -> None:
        self.book = book
        # Called whenever there may be something new.
        self.listeners: set[Callable[[], None]] = set()
        self.snapshot = Snapshot()
        # The encoded changes that lead up to the snapshot, with no gap.
        self.recent: deque[bytes] = deque(maxlen=RECENT_CHANGES)
        self._view = b""
        self.polled_sequence = 0
        self.rewinds = 0
        self.ended: Refusal | None = None

    def advance(self, snapshot: Snapshot, record: pb.Record | None = None) -> None:
        known = self.snapshot
        if record is not None and known.sequence and record.sequence == known.sequence + 1:
            if record.previous_hash != known.head:
                self.rewind()
        elif snapshot.sequence == known.sequence and snapshot.head != known.head:
            self.rewind()
        elif snapshot.sequence <= known.sequence:
            return
        if record is None or snapshot.sequence != self.snapshot.sequence + 1:
            self.recent.clear()
        if record is not None:
            self.recent.append(updates.encode_change(record))
        self.snapshot, self._view = snapshot, b""
        self.notify()

    def rewind(self) -> None:
        """What was known here has been lost in a failover, and so has each watcher's place."""
        self.snapshot, self.rewinds = Snapshot(), self.rewinds + 1

    def notify(self) -> None:
        for listener in self.listeners:
            listener()

    def has_all_after(self, cursor: int) -> bool:
        return self.snapshot.sequence - cursor <= len(self.recent)

    def changes_after(self, cursor: int) -> list[bytes]:
        """For a cursor that `has_all_after`."""
        return list(self.recent)[len(self.recent) - (self.snapshot.sequence - cursor) :]

    def view(self) -> bytes:
        self._view = self._view or updates.encode_view(self.book, self.snapshot)
        return self._view

    def is_over(self) -> bool:
        """Whether a watcher who has seen everything is done. Raises if they must go elsewhere."""
        table = self.snapshot.table
        if table and table.phase == pb.PHASE_CLOSED and not table.accounts.outbox:
            return True
        if self.ended:
            raise Refusal(self.ended.reason, self.ended.detail)
        return False


class WatchHub:
    def __init__(
        self,
        client: Client,
        store: Store,
        books: Books,
        history: History,
        keys: KeyRing,
        tasks: Tasks,
    ) -> None:
        self._store = store
        self._books = books
        self._history = history
        self._keys = keys
        self._tasks = tasks
        self._client = client
        self._subscriber = Subscriber(client, self._hear)
        self.now_ms = store.clock.now_ms
        # By channel.
        self._tables: dict[str, WatchedTable] = {}

    def join(self, book: str, listener: Callable[[], None]) -> WatchedTable:
        channel = self._store.channel(book)
        if channel not in self._tables:
            self._tables[channel] = WatchedTable(book)
            self._subscriber.want(channel, True)
        self._tables[channel].listeners.add(listener)
        return self._tables[channel]

    def leave(self, watched: WatchedTable, listener: Callable[[], None]) -> None:
        watched.listeners.remove(listener)
        if not watched.listeners:
            channel = self._store.channel(watched.book)
            del self._tables[channel]
            self._subscriber.want(channel, False)

    async def first_cursor(self, watched: WatchedTable, after: int | None) -> int:
        await self._reload(watched)
        updates.table_in(watched.book, watched.snapshot)
        head = watched.snapshot.sequence
        if after is not None and after > head:
            raise Refusal(pb.REASON_SEQUENCE_AHEAD, f"the table is at {head}, not {after}")
        return head if after is None else after

    async def changes_after(self, watched: WatchedTable, cursor: int) -> list[bytes]:
        """Encoded changes, at most up to the table's head as it is now."""
        if watched.has_all_after(cursor):
            return watched.changes_after(cursor)
        upto = min(watched.snapshot.sequence, cursor + MAX_CHANGES_PER_UPDATE)
        records = await self._history.read(watched.book, cursor, upto)
        return list(map(updates.encode_change, records))

    def on_commit(self, committed: Committed) -> None:
        """Tell this worker's watchers, and other workers if any listen."""
        record = committed.record
        channel = self._store.channel(record.book)
        if watched := self._tables.get(channel):
            watched.advance(committed.snapshot, record)
        if committed.listeners > (channel in self._subscriber.confirmed):
            news = News(record.sequence, committed.commit.record, committed.commit.snapshot)
            self._store.publish(record.book, msgspec.msgpack.encode(news))

    def end_all(self, why: Refusal) -> None:
        for watched in self._tables.values():
            watched.ended = why
            watched.notify()

    async def run(self) -> None:
        # A new one, as this may be a restart after a fault.
        self._subscriber = Subscriber(self._client, self._hear)
        for channel in self._tables:
            self._subscriber.want(channel, True)
        async with asyncio.TaskGroup() as group:
            group.create_task(self._subscriber.run())
            while True:
                await asyncio.sleep(POLL_S)
                await self._poll_quiet_tables()

    def _hear(self, channel: str, message: bytes | None) -> None:
        watched = self._tables.get(channel)
        if watched is None:
            return
        if message is None:
            self._tasks.spawn(self._catch_up(watched))
            return
        try:
            news = msgspec.msgpack.decode(message, type=News)
            if news.sequence >= watched.snapshot.sequence:
                snapshot = snapshots.read(self._keys, watched.book, news.sealed_snapshot)
                body = pb.StoredRecord.FromString(news.record).body
                watched.advance(snapshot, pb.Record.FromString(body))
        except (Refusal, BrokenSeal, DecodeError, msgspec.DecodeError):
            self._tasks.spawn(self._catch_up(watched))

    async def _poll_quiet_tables(self) -> None:
        """The last message of all may be the one that was lost."""
        quiet = []
        for watched in self._tables.values():
            if watched.polled_sequence == watched.snapshot.sequence:
                quiet.append(self._tasks.spawn(self._catch_up(watched)))
                # Lets a watcher whose token has expired find out.
                watched.notify()
            watched.polled_sequence = watched.snapshot.sequence
        if quiet:
            await asyncio.wait(quiet)

    async def _reload(self, watched: WatchedTable) -> None:
        # A commit that comes during the read makes it old, but not older than this.
        before = watched.snapshot.sequence
        snapshot = await self._books.load(watched.book)
        # It has been repaired. A watcher who never reads would otherwise keep the refusal here.
        if watched.ended and watched.ended.reason != pb.REASON_SHUTTING_DOWN:
            watched.ended = None
        if snapshot.sequence < before:
            watched.rewind()
            watched.notify()
        watched.advance(snapshot)

    async def _catch_up(self, watched: WatchedTable) -> None:
        try:
            # The hash and not the sequence number, which can recur after a failover.
            if await self._store.head(watched.book) != watched.snapshot.head:
                await self._reload(watched)
        except Refusal as refusal:
            # Streams sit out a short outage, but not a worker that will never read the book.
            if refusal.reason not in (pb.REASON_STORE_UNAVAILABLE, pb.REASON_ARCHIVE_UNAVAILABLE):
                watched.ended = refusal
                watched.notify()
