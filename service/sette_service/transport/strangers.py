"""What peers that have shown no valid token may hold of a worker, all together and for how long."""

import asyncio
import time
from collections.abc import Callable
from types import TracebackType
from typing import Self

from sette import v1 as pb
from sette_book.refusal import Refusal

# The time to send a request, or on a `Play` stream to show a valid token.
PATIENCE_S = 10.0
MAX_WAITING_CALLS = 512
MAX_HELD_BYTES = 32 * 1024 * 1024
CALLS_PER_S = 500
# Above what one frame holds, for a gateway that comes back with every token expired.
BURST_CALLS = 8_192


class Room:
    """When it is full the oldest goes. Refusing the newest would let squatters lock all out."""

    def __init__(self, capacity: int) -> None:
        self._free = capacity
        self._held: dict[Callable[[], None], int] = {}

    def __len__(self) -> int:
        return len(self._held)

    def take(self, drop: Callable[[], None], amount: int = 1) -> None:
        """`drop` stands for the holder, and is called if they have to go."""
        self._held[drop] = self._held.get(drop, 0) + amount
        self._free -= amount
        while self._free < 0:
            oldest = next(iter(self._held))
            self.release(oldest)
            oldest()

    def release(self, drop: Callable[[], None]) -> None:
        self._free += self._held.pop(drop, 0)


class Visit:
    """A block that is cut short when its time or its room runs out, with a refusal to retry."""

    def __init__(self, room: Room, allowed_s: float, overdue: str) -> None:
        self._rooms = {room}
        self._allowed_s = allowed_s
        self._overdue = overdue
        self._crowded_out = False
        self._timeout = asyncio.timeout(allowed_s)

    async def __aenter__(self) -> Self:
        await self._timeout.__aenter__()
        for room in self._rooms:
            room.take(self._drop)
        return self

    async def __aexit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._leave_rooms()
        try:
            await self._timeout.__aexit__(kind, error, traceback)
        except TimeoutError:
            if self._crowded_out:
                detail = "too many peers that have shown no valid token are waiting on this worker"
                raise Refusal(pb.REASON_OVERLOADED, detail) from None
            detail = f"{self._overdue} {self._allowed_s:g} s"
            raise Refusal(pb.REASON_SHUTTING_DOWN, detail) from None

    def take(self, room: Room, amount: int) -> None:
        self._rooms.add(room)
        room.take(self._drop, amount)

    def lift(self) -> None:
        """Let the block run for as long as it likes."""
        self._leave_rooms()
        if not self._timeout.expired():
            self._timeout.reschedule(None)

    def _leave_rooms(self) -> None:
        for room in self._rooms:
            room.release(self._drop)

    def _drop(self) -> None:
        if not self._timeout.expired():
            self._crowded_out = True
            self._timeout.reschedule(0)


class Pace:
    """Those who share it take turns. One who gives up waiting leaves no debt to the others."""

    def __init__(self) -> None:
        self._queue = asyncio.Lock()
        # When the allowance will be whole again.
        self._rested_s = 0.0

    async def turn(self, calls: int) -> None:
        async with self._queue:
            owed_s = self._rested_s - time.monotonic()
            await asyncio.sleep(max(owed_s - BURST_CALLS / CALLS_PER_S, 0))
            self._rested_s = max(self._rested_s, time.monotonic()) + calls / CALLS_PER_S


class Strangers:
    """Those of the gRPC port."""

    def __init__(self) -> None:
        self.calls = Room(MAX_WAITING_CALLS)
        self.memory = Room(MAX_HELD_BYTES)
        self.pace = Pace()
        self.parsing = asyncio.Lock()

    def visit(self, overdue: str) -> Visit:
        """`overdue` begins the sentence that the time allowed ends."""
        return Visit(self.calls, PATIENCE_S, overdue)
