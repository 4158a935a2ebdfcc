"""Keeping the tables that are watched on this worker current, whichever worker commits."""

import asyncio
from collections.abc import Callable

import msgspec
from google.protobuf.message import DecodeError

from sette import v1 as pb
from sette_book.keys import BrokenSeal, KeyRing
from sette_book.refusal import Refusal
from sette_service.archive.history import History
from sette_service.auth.tokens import Caller
from sette_service.commit.requests import Decision
from sette_service.commit.submit import Books
from sette_service.runtime import ticks
from sette_service.runtime.tasks import Tasks
from sette_service.store import snapshots
from sette_service.store.store import Store
from sette_service.store.subscriber import Subscriber
from sette_service.store.topology import Client
from sette_service.watch import updates
from sette_service.watch.watched_table import WatchedTable

MAX_CHANGES_PER_UPDATE = 200
POLL_S = 2.0
_POLLED_AT_ONCE = 256


class News(msgspec.Struct, array_like=True):
    """What one worker publishes to the others."""

    sequence: int
    record: bytes
    sealed_snapshot: bytes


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

    def join(
        self, book: str, listener: Callable[[], None], on_quiet: Callable[[], None] | None = None
    ) -> WatchedTable:
        channel = self._store.channel(book)
        if channel not in self._tables:
            self._tables[channel] = WatchedTable(book)
            self._subscriber.want(channel, True)
        self._tables[channel].listeners[listener] = on_quiet or listener
        return self._tables[channel]

    def leave(self, watched: WatchedTable, listener: Callable[[], None]) -> None:
        del watched.listeners[listener]
        if not watched.listeners:
            channel = self._store.channel(watched.book)
            del self._tables[channel]
            self._subscriber.want(channel, False)

    async def first_cursor(self, watched: WatchedTable, caller: Caller, after: int | None) -> int:
        await self._reload(watched)
        updates.table_for(caller, watched.book, watched.snapshot)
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

    def on_commit(self, made: list[Decision]) -> None:
        """Tell this worker's watchers, and other workers if any listen."""
        advanced = []
        for decision in made:
            commit = decision.commit
            channel = self._store.channel(commit.book)
            if watched := self._tables.get(channel):
                watched.advance(decision.snapshot, decision.record)
                advanced.append(watched)
            if decision.listeners > (channel in self._subscriber.confirmed):
                news = News(commit.sequence, commit.record, commit.snapshot)
                self._store.publish(commit.book, msgspec.msgpack.encode(news))
        # All in a row costs less than each between two writes to a socket.
        for watched in advanced:
            watched.view()
        for watched in advanced:
            watched.seats()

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
                await ticks.after(POLL_S)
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
        tables, behind = list(self._tables.values()), []
        for start in range(0, len(tables), _POLLED_AT_ONCE):
            quiet = {t.book: t for t in tables[start : start + _POLLED_AT_ONCE] if t.poll()}
            for book, [head] in (await self._store.fields(quiet, "head")).items():
                if head != quiet[book].snapshot.head:
                    behind.append(self._tasks.spawn(self._catch_up(quiet[book])))
        if behind:
            await asyncio.wait(behind)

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
