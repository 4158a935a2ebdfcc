"""Streaming tables to their watchers.

Nothing is queued for a watcher. Each has a cursor and takes what is new when it is ready, from a
short shared list or else from the chain, so a slow one costs no memory and holds up nobody.
"""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, Callable

import msgspec
import redis.asyncio as redis

from sette import v1 as pb
from sette_book.keys import BrokenSeal, KeyRing
from sette_book.refusal import Refusal
from sette_service import sealed, updates
from sette_service.books import Books, Committed
from sette_service.history import History
from sette_service.sealed import Snapshot
from sette_service.store.store import Store
from sette_service.store.subscriber import Subscriber
from sette_service.tasks import Tasks
from sette_service.tokens import Caller

RECENT_CHANGES = 8
MAX_CHANGES_PER_UPDATE = 200
POLL_S = 2.0


class News(msgspec.Struct, array_like=True):
    """What one worker publishes to the others."""

    sequence: int
    record: bytes
    sealed_snapshot: bytes


class Feed:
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
        self.ended: Refusal | None = None

    def advance(self, snapshot: Snapshot, record: pb.Record | None = None) -> None:
        if snapshot.sequence <= self.snapshot.sequence:
            return
        if record is None or snapshot.sequence != self.snapshot.sequence + 1:
            self.recent.clear()
        if record is not None:
            self.recent.append(updates.encode_change(record))
        self.snapshot, self._view = snapshot, b""
        self.stir()

    def stir(self) -> None:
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


class Watching:
    def __init__(
        self,
        client: redis.Redis,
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
        self._subscriber = Subscriber(client, self._hear)
        # By channel.
        self._feeds: dict[str, Feed] = {}

    async def watch(
        self, caller: Caller, book: str, after: int | None
    ) -> AsyncGenerator[bytes, None]:
        """Encoded updates."""
        stirred = asyncio.Event()
        feed = self.join(book, stirred.set)
        try:
            cursor = await self.first_cursor(feed, after)
            while True:
                view, seat = feed.view(), updates.encode_seat(caller, feed.snapshot)
                cursor, changes = await self.next_changes(feed, cursor)
                yield updates.encode_update(cursor, changes, view, self._store.clock.now_ms(), seat)
                while cursor == feed.snapshot.sequence:
                    if feed.is_over():
                        return
                    stirred.clear()
                    await stirred.wait()
                    caller.check_fresh()
                caller.check_fresh()
        finally:
            self.leave(feed, stirred.set)

    def join(self, book: str, listener: Callable[[], None]) -> Feed:
        channel = self._store.channel(book)
        if channel not in self._feeds:
            self._feeds[channel] = Feed(book)
            self._subscriber.want(channel, True)
        self._feeds[channel].listeners.add(listener)
        return self._feeds[channel]

    def leave(self, feed: Feed, listener: Callable[[], None]) -> None:
        feed.listeners.remove(listener)
        if not feed.listeners:
            channel = self._store.channel(feed.book)
            del self._feeds[channel]
            self._subscriber.want(channel, False)

    async def first_cursor(self, feed: Feed, after: int | None) -> int:
        feed.advance(await self._books.load(feed.book))
        updates.table_in(feed.book, feed.snapshot)
        head = feed.snapshot.sequence
        if after is not None and after > head:
            raise Refusal(pb.REASON_SEQUENCE_AHEAD, f"the table is at {head}, not {after}")
        return head if after is None else after

    async def next_changes(self, feed: Feed, cursor: int) -> tuple[int, list[bytes]]:
        """The next cursor, at most the feed's head as it is now, and the changes up to it."""
        head = feed.snapshot.sequence
        if feed.has_all_after(cursor):
            return head, feed.changes_after(cursor)
        upto = min(head, cursor + MAX_CHANGES_PER_UPDATE)
        records = await self._history.read(feed.book, cursor, upto)
        return upto, list(map(updates.encode_change, records))

    def notice(self, committed: Committed) -> None:
        """Tell this worker's watchers, and other workers if any listen."""
        record = committed.record
        channel = self._store.channel(record.book)
        if feed := self._feeds.get(channel):
            feed.advance(committed.snapshot, record)
        if committed.listeners > (channel in self._subscriber.confirmed):
            news = News(record.sequence, committed.commit.record, committed.commit.snapshot)
            self._store.publish(record.book, msgspec.msgpack.encode(news))

    def end_all(self, why: Refusal) -> None:
        for feed in self._feeds.values():
            feed.ended = why
            feed.stir()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            group.create_task(self._subscriber.run())
            while True:
                await asyncio.sleep(POLL_S)
                await self._poll_quiet_feeds()

    def _hear(self, channel: str, message: bytes | None) -> None:
        feed = self._feeds.get(channel)
        if feed is None:
            return
        if message is None:
            self._tasks.spawn(self._catch_up(feed))
            return
        try:
            news = msgspec.msgpack.decode(message, type=News)
            if news.sequence > feed.snapshot.sequence:
                plain = sealed.unseal_snapshot(self._keys, feed.book, news.sealed_snapshot)
                body = pb.StoredRecord.FromString(news.record).body
                feed.advance(sealed.decode(plain), pb.Record.FromString(body))
        except (Refusal, BrokenSeal, msgspec.DecodeError):
            self._tasks.spawn(self._catch_up(feed))

    async def _poll_quiet_feeds(self) -> None:
        """The last message of all may be the one that was lost."""
        quiet = []
        for feed in self._feeds.values():
            if feed.polled_sequence == feed.snapshot.sequence:
                quiet.append(self._tasks.spawn(self._catch_up(feed)))
                # Lets a watcher whose token has expired find out.
                feed.stir()
            feed.polled_sequence = feed.snapshot.sequence
        if quiet:
            await asyncio.wait(quiet)

    async def _catch_up(self, feed: Feed) -> None:
        try:
            if await self._store.sequence(feed.book) > feed.snapshot.sequence:
                feed.advance(await self._books.load(feed.book))
        except Refusal as refusal:
            # Streams sit out a short outage, but not a worker that will never read the book.
            if refusal.reason != pb.REASON_STORE_UNAVAILABLE:
                feed.ended = refusal
                feed.stir()
