"""The watches on one `Play` stream. A table's update goes out once for all who watch it."""

import asyncio
import functools
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from sette import v1 as pb
from sette_book.refusal import Refusal
from sette_service import statuses, updates, wire
from sette_service.api.routes import ROUTES
from sette_service.api.tables import book_of
from sette_service.door import Door, refusal_for
from sette_service.sealed import Snapshot
from sette_service.tokens import Caller
from sette_service.watching import Feed

# Keeps a frame far under gRPC's usual limit of 4 MiB.
MAX_CHANGES_PER_FRAME = 1_024

_WATCH = ROUTES["Watch"]
_as_broadcast = wire.field(pb.PlayResponse.BROADCASTS_FIELD_NUMBER)
_as_update = wire.field(pb.Broadcast.UPDATE_FIELD_NUMBER)
_as_recipient = wire.field(pb.Broadcast.RECIPIENTS_FIELD_NUMBER)
_as_seat = wire.field(pb.Recipient.SEAT_FIELD_NUMBER)


@dataclass(slots=True, eq=False)
class _Watch:
    call: int
    request: pb.WatchRequest
    caller: Caller | None = None
    table: "_Table | None" = None
    cursor: int = 0
    # Set while it opens, or reads from the chain; it then gets updates of its own.
    task: asyncio.Task[None] | None = None
    # An encoded `Recipient` with its call alone.
    address: bytes = b""

    def recipient(self, caller: Caller, snapshot: Snapshot) -> bytes:
        seat = updates.encode_seat(caller, snapshot)
        return _as_recipient(self.address if seat is None else self.address + _as_seat(seat))


@dataclass(slots=True, eq=False)
class _Table:
    feed: Feed
    listener: Callable[[], None]
    watches: list[_Watch] = field(default_factory=list)


class Audience:
    def __init__(self, door: Door, wake: Callable[[], None]) -> None:
        self._door = door
        self._watching = door.core.watching
        self._wake = wake
        self._watches: dict[int, _Watch] = {}
        self._tables: dict[str, _Table] = {}
        # What the next frames must bring. A dict, as a set that keeps its order.
        self._stirred: dict[str, None] = {}
        self._ready: dict[_Watch, tuple[bytes, int, asyncio.Event]] = {}
        self._ended: deque[pb.Answer] = deque()
        self._opening: set[int] = set()
        # For the last frame: by book and caller, the watch served and the changes that it got.
        self.delivered: dict[tuple[str, str], tuple[int, range]] = {}

    def __contains__(self, call: int) -> bool:
        return call in self._watches

    @property
    def size(self) -> int:
        return len(self._watches)

    @property
    def backlog(self) -> int:
        """Watches that have had no update yet, and ended ones that wait for their answer."""
        return len(self._opening) + len(self._ended)

    @property
    def has_news(self) -> bool:
        return bool(self._stirred or self._ready or self._ended)

    def open(self, call: int, token: str, request: pb.WatchRequest) -> None:
        watch = self._watches[call] = _Watch(call, request)
        watch.address = pb.Recipient(call=call).SerializeToString()
        self._opening.add(call)
        watch.task = asyncio.create_task(self._catch_up(watch, token))

    async def renew(self, call: int, token: str) -> None:
        try:
            caller = await self._door.authenticator.caller(token)
            if (watch := self._watches.get(call)) and (old := watch.caller):
                if (caller.role, caller.id) != (old.role, old.id):
                    raise Refusal(pb.REASON_NOT_YOURS, "a watch cannot pass to another caller")
                watch.caller = caller
        except Refusal as refusal:
            self.end(call, refusal)

    def end(self, call: int, why: Exception | None = None) -> None:
        watch = self._watches.pop(call, None)
        if watch is None:
            return
        failure = statuses.failure_of(refusal_for(_WATCH, watch.request, why)) if why else None
        self._ended.append(pb.Answer(call=call, failure=failure))
        self._ready.pop(watch, None)
        self._opening.discard(call)
        self._wake()
        if watch.task:
            watch.task.cancel()
        if table := watch.table:
            self._door.limits.close_stream(watch.caller)
            table.watches.remove(watch)
            if not table.watches:
                self._watching.leave(table.feed, table.listener)
                del self._tables[table.feed.book]

    def end_all(self) -> None:
        for call in list(self._watches):
            self.end(call)

    def fill(self, frame: pb.PlayResponse) -> bytes:
        """Add the answers of ended watches to a frame, and give its broadcasts, encoded."""
        self.delivered = {}
        broadcasts: list[bytes] = []
        room = MAX_CHANGES_PER_FRAME
        while self._ready and room > 0:
            watch = next(iter(self._ready))
            broadcast, count, taken = self._ready.pop(watch)
            broadcasts.append(broadcast)
            room -= count + 1
            self._opening.discard(watch.call)
            taken.set()
        while self._stirred and room > 0:
            book = next(iter(self._stirred))
            del self._stirred[book]
            if table := self._tables.get(book):
                feed, now_ms = table.feed, self._door.core.now_ms()
                for cursor, recipients in self._tell(table).items():
                    changes = feed.changes_after(cursor)
                    update = updates.encode_update(
                        feed.snapshot.sequence, changes, feed.view(), now_ms
                    )
                    broadcasts.append(_as_update(update) + b"".join(recipients))
                    room -= len(changes)
        for _ in range(min(len(self._ended), MAX_CHANGES_PER_FRAME)):
            frame.answers.append(self._ended.popleft())
        return b"".join(map(_as_broadcast, broadcasts))

    def _tell(self, table: _Table) -> dict[int, list[bytes]]:
        """Bring each watch up to the head. Gives their recipients, by the cursor that they had."""
        feed, head = table.feed, table.feed.snapshot.sequence
        by_cursor: dict[int, list[bytes]] = {}
        for watch in list(table.watches):
            if watch.task or not (caller := watch.caller):
                continue
            try:
                caller.check_fresh()
                if not feed.has_all_after(cursor := watch.cursor):
                    watch.task = asyncio.create_task(self._catch_up(watch))
                    continue
                if cursor < head:
                    by_cursor.setdefault(cursor, []).append(watch.recipient(caller, feed.snapshot))
                    if caller.role == pb.ROLE_PLAYER:
                        sent = range(cursor + 1, head + 1)
                        self.delivered[feed.book, caller.id] = watch.call, sent
                    watch.cursor = head
                if feed.is_over():
                    self.end(watch.call)
            except Refusal as refusal:
                self.end(watch.call, refusal)
        return by_cursor

    async def _catch_up(self, watch: _Watch, token: str = "") -> None:
        """Apart from the frames, so that a slow read holds up no other watch."""
        try:
            caller, table = watch.caller, watch.table
            if caller is None or table is None:
                caller, table = await self._join(watch, token)
            while True:
                view, recipient = table.feed.view(), watch.recipient(caller, table.feed.snapshot)
                watch.cursor, changes = await self._watching.next_changes(table.feed, watch.cursor)
                update = updates.encode_update(
                    watch.cursor, changes, view, self._door.core.now_ms()
                )
                taken = asyncio.Event()
                self._ready[watch] = _as_update(update) + recipient, len(changes), taken
                self._wake()
                await taken.wait()
                if table.feed.has_all_after(watch.cursor):
                    break
                (watch.caller or caller).check_fresh()
        except Exception as error:
            watch.task = None
            self.end(watch.call, error)
        else:
            watch.task = None
            table.listener()

    async def _join(self, watch: _Watch, token: str) -> tuple[Caller, _Table]:
        request = watch.request
        caller = await self._door.admit(_WATCH, token, request)
        book = book_of(request.table_id)
        self._door.limits.open_stream(caller)
        if book not in self._tables:
            listener = functools.partial(self._stir, book)
            self._tables[book] = _Table(self._watching.join(book, listener), listener)
        watch.caller, watch.table = caller, self._tables[book]
        watch.table.watches.append(watch)
        after = request.after_sequence if request.HasField("after_sequence") else None
        watch.cursor = await self._watching.first_cursor(watch.table.feed, after)
        return caller, watch.table

    def _stir(self, book: str) -> None:
        self._stirred[book] = None
        self._wake()
