"""The watches on one stream, be it `Watch` with one or `Play` with many.

Nothing is queued for a watch. Each has a cursor and takes what is new when its stream is ready,
from the table's recent changes or else from the chain, so a slow one costs no memory and holds up
nobody.
"""

import asyncio
import functools
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from typing import TypeAlias

import msgspec

from sette import v1 as pb
from sette_book.refusal import Refusal
from sette_service.auth.tokens import Caller
from sette_service.watch import updates
from sette_service.watch.hub import WatchHub
from sette_service.watch.watched_table import WatchedTable

# Keeps a frame far under gRPC's usual limit of 4 MiB.
MAX_CHANGES_PER_FRAME = 1_024

Admit: TypeAlias = Callable[[], Awaitable[Caller]]


@dataclass(slots=True, eq=False)
class Watch:
    call: int
    request: pb.WatchRequest
    # None until it is admitted.
    caller: Caller | None = None
    # Whose seat it may see; empty if nobody's.
    player_id: str = ""
    group: "_Group | None" = None
    cursor: int = 0
    # The table's count of them when the cursor was set.
    rewinds: int = 0
    # Set while it opens, or reads from the chain; it then gets updates of its own.
    task: asyncio.Task[None] | None = None


class Delivery(msgspec.Struct):
    """An encoded public update, and each watch that gets it, with that seat's encoded view."""

    book: str
    sequences: range
    update: bytes
    recipients: list[tuple[Watch, bytes | None]]


@dataclass(slots=True, eq=False)
class _Group:
    """This stream's watches of one table."""

    table: WatchedTable
    listener: Callable[[], None]
    watches: list[Watch] = field(default_factory=list)


class Watches:
    """`wake` is called when `take` may have something, and `on_end` once for each watch."""

    def __init__(
        self,
        hub: WatchHub,
        wake: Callable[[], None],
        on_end: Callable[[Watch, Exception | None], None],
    ) -> None:
        self.by_call: dict[int, Watch] = {}
        # The calls that have had no update yet.
        self.opening: set[int] = set()
        self._hub = hub
        self._wake = wake
        self._on_end = on_end
        self._groups: dict[str, _Group] = {}
        # What `take` must bring. The first is a dict only to keep its order.
        self._changed = OrderedDict[str, None]()
        self._ready: dict[Watch, tuple[Delivery, asyncio.Event]] = {}

    @property
    def has_news(self) -> bool:
        return bool(self._changed or self._ready)

    def open(self, call: int, request: pb.WatchRequest, admit: Admit) -> None:
        watch = self.by_call[call] = Watch(call, request)
        self.opening.add(call)
        watch.task = asyncio.create_task(self._catch_up(watch, admit))

    def end(self, call: int, why: Exception | None = None) -> None:
        watch = self.by_call.pop(call, None)
        if watch is None:
            return
        self._ready.pop(watch, None)
        self.opening.discard(call)
        if watch.task:
            watch.task.cancel()
        if group := watch.group:
            group.watches.remove(watch)
            if not group.watches:
                self._hub.leave(group.table, group.listener)
                del self._groups[group.table.book]
        self._on_end(watch, why)
        self._wake()

    def close(self) -> None:
        for call in list(self.by_call):
            self.end(call)

    def take(self) -> list[Delivery]:
        """As much of what is new as fits in a frame."""
        taken: list[Delivery] = []
        room = MAX_CHANGES_PER_FRAME
        while self._ready and room > 0:
            watch = next(iter(self._ready))
            delivery, was_taken = self._ready.pop(watch)
            taken.append(delivery)
            room -= len(delivery.sequences) + 1
            self.opening.discard(watch.call)
            was_taken.set()
        now_ms, now_s = self._hub.now_ms(), time.time()
        while self._changed and room > 0:
            book, _ = self._changed.popitem(last=False)
            if group := self._groups.get(book):
                for delivery in self._to_head(group, now_ms, now_s):
                    taken.append(delivery)
                    room -= len(delivery.sequences)
        return taken

    def _to_head(self, group: _Group, now_ms: int, now_s: float) -> Iterable[Delivery]:
        """One update for all the watches that were at one cursor."""
        table = group.table
        by_cursor: dict[int, Delivery] = {}
        head, is_closed = table.snapshot.sequence, table.is_closed()
        for watch in group.watches.copy():
            if watch.task or not (caller := watch.caller):
                continue
            try:
                if watch.rewinds != table.rewinds or not caller.is_fresh(now_s):
                    _check(watch, caller, table)
                if (cursor := watch.cursor) < head:
                    if (delivery := by_cursor.get(cursor)) is None:
                        if not table.has_all_after(cursor):
                            watch.task = asyncio.create_task(self._catch_up(watch))
                            continue
                        update = table.update_after(cursor, now_ms)
                        sequences = range(cursor + 1, head + 1)
                        delivery = by_cursor[cursor] = Delivery(table.book, sequences, update, [])
                        seats = table.seats()
                    delivery.recipients.append((watch, seats.get(watch.player_id)))
                    watch.cursor = head
                if is_closed:
                    self.end(watch.call)
                elif table.ended:
                    raise Refusal(table.ended.reason, table.ended.detail)
            except Refusal as refusal:
                self.end(watch.call, refusal)
        return by_cursor.values()

    async def _catch_up(self, watch: Watch, admit: Admit | None = None) -> None:
        """In a task of its own, so that a slow read holds up no other watch."""
        try:
            if admit:
                await self._join(watch, await admit())
            while (caller := watch.caller) and (group := watch.group):
                table = group.table
                _check(watch, caller, table)
                view, seat = table.view(), table.seats().get(watch.player_id)
                changes = await self._hub.changes_after(table, watch.cursor)
                sequences = range(watch.cursor + 1, watch.cursor + len(changes) + 1)
                watch.cursor += len(changes)
                update = updates.encode_update(watch.cursor, changes, view, self._hub.now_ms())
                delivery = Delivery(table.book, sequences, update, [(watch, seat)])
                self._ready[watch] = delivery, (was_taken := asyncio.Event())
                self._wake()
                await was_taken.wait()
                if table.has_all_after(watch.cursor):
                    watch.task = None
                    group.listener()
                    return
        except Exception as error:
            watch.task = None
            self.end(watch.call, error)

    async def _join(self, watch: Watch, caller: Caller) -> None:
        watch.caller, watch.player_id, request = caller, updates.player_id_of(caller), watch.request
        book = updates.book_of(request.table_id)
        if book not in self._groups:
            listener = functools.partial(self._notify, book)
            table = self._hub.join(book, listener, functools.partial(self._check_tokens, book))
            self._groups[book] = _Group(table, listener)
        watch.group = self._groups[book]
        watch.group.watches.append(watch)
        after = request.after_sequence if request.HasField("after_sequence") else None
        watch.cursor = await self._hub.first_cursor(watch.group.table, caller, after)
        watch.rewinds = watch.group.table.rewinds

    def _check_tokens(self, book: str) -> None:
        now_s = time.time()
        if not all(w.caller and w.caller.is_fresh(now_s) for w in self._groups[book].watches):
            self._notify(book)

    def _notify(self, book: str) -> None:
        self._changed[book] = None
        self._wake()


def _check(watch: Watch, caller: Caller, table: WatchedTable) -> None:
    caller.check_fresh()
    if watch.rewinds != table.rewinds:
        raise Refusal(pb.REASON_STORE_UNAVAILABLE, "Redis lost the table's last changes")
