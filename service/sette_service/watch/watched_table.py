"""One table as this worker last knew it, shared by all its watchers here."""

from collections.abc import Callable

from sette import v1 as pb
from sette_book.refusal import Refusal
from sette_engine.snapshot import Snapshot
from sette_service.watch import updates

RECENT_CHANGES = 8
# How old the time in an update may be, so that a table's streams can share it.
_SHARED_FOR_MS = 20


class WatchedTable:
    def __init__(self, book: str) -> None:
        self.book = book
        # What to call whenever there may be something new, and with it what to call when nothing
        # has been new for a while.
        self.listeners: dict[Callable[[], None], Callable[[], None]] = {}
        self.snapshot = Snapshot()
        self.rewinds = 0
        # Why its watchers must go elsewhere, if they must.
        self.ended: Refusal | None = None
        # The encoded changes that lead up to the snapshot, with no gap.
        self._recent: list[bytes] = []
        self._views = updates.views_of(book)
        self._polled_sequence = 0
        self._view = b""
        self._seats: dict[str, bytes] | None = None
        # The last update given, with its cursor and its time.
        self._update = b"", 0, 0

    def advance(self, snapshot: Snapshot, record: pb.Record | None = None) -> None:
        known = self.snapshot
        if record is not None and known.sequence and snapshot.sequence == known.sequence + 1:
            if record.previous_hash != known.head:
                self.rewind()
        elif snapshot.sequence == known.sequence and snapshot.head != known.head:
            self.rewind()
        elif snapshot.sequence <= known.sequence:
            return
        if record is None or snapshot.sequence != self.snapshot.sequence + 1:
            self._recent.clear()
        if record is not None:
            self._recent.append(updates.encode_change(record))
            del self._recent[:-RECENT_CHANGES]
        self.snapshot = snapshot
        self._view, self._seats, self._update = b"", None, (b"", 0, 0)
        self.notify()

    def rewind(self) -> None:
        """What was known here has been lost in a failover, and so has each watcher's place."""
        self.snapshot, self.rewinds = Snapshot(), self.rewinds + 1

    def notify(self) -> None:
        for listener in self.listeners:
            listener()

    def poll(self) -> bool:
        """Whether the table has been quiet since the last poll."""
        is_quiet = self._polled_sequence == self.snapshot.sequence
        self._polled_sequence = self.snapshot.sequence
        for on_quiet in self.listeners.values() if is_quiet else ():
            on_quiet()
        return is_quiet

    def has_all_after(self, cursor: int) -> bool:
        return self.snapshot.sequence - cursor <= len(self._recent)

    def changes_after(self, cursor: int) -> list[bytes]:
        """For a cursor that `has_all_after`."""
        return self._recent[len(self._recent) - (self.snapshot.sequence - cursor) :]

    def update_after(self, cursor: int, now_ms: int) -> bytes:
        """The public update that takes such a cursor to the head."""
        update, after, made_ms = self._update
        if not (update and after == cursor and 0 <= now_ms - made_ms <= _SHARED_FOR_MS):
            changes = self.changes_after(cursor)
            update = updates.encode_update(self.snapshot.sequence, changes, self.view(), now_ms)
            self._update = update, cursor, now_ms
        return update

    def view(self) -> bytes:
        self._view = self._view or updates.encode_view(self._views, self.book, self.snapshot)
        return self._view

    def seats(self) -> dict[str, bytes]:
        """What each player alone sees."""
        if self._seats is None:
            table, own = updates.table_in(self.book, self.snapshot), self._views.own
            self._seats = {seat.player_id: own(table, seat) for seat in table.seats.values()}
        return self._seats

    def is_closed(self) -> bool:
        """Whether a watcher who has seen everything is done."""
        table = self.snapshot.table
        return table is not None and table.phase == pb.PHASE_CLOSED and not table.accounts.outbox
