"""One `Play` stream: frames of calls in, frames of updates and answers out."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Any, TypeAlias

from google.protobuf.message import DecodeError

from sette import v1 as pb
from sette_book.refusal import Refusal
from sette_service import statuses, updates
from sette_service.api import tables
from sette_service.api.routes import ROUTES
from sette_service.audience import Audience
from sette_service.books import Result
from sette_service.core import Core
from sette_service.door import Door, shutting_down
from sette_service.tokens import Caller

MAX_FRAME_BYTES = 1024 * 1024
# Past this the stream is not read, so a peer that does not read is slowed and never buffered for.
MAX_OPEN_CALLS = 1_024
MAX_ANSWERS_PER_FRAME = 256
# A stream needs no token, so one that does nothing must not be kept.
IDLE_S = 60

_ROUTES = {
    "act": ROUTES["Act"],
    "sit": ROUTES["Sit"],
    "top_up": ROUTES["TopUp"],
    "get_table": ROUTES["GetTable"],
}

# An action's update is built only if the frame that answers it does not already bring one.
Outcome: TypeAlias = tuple[Caller, Result] | pb.Update | Refusal


class Session:
    def __init__(self, door: Door) -> None:
        self._door = door
        self._stirred = asyncio.Event()
        self._audience = Audience(door, self._stirred.set)
        self._outcomes: deque[tuple[int, Outcome]] = deque()
        self._open_calls = 0
        self._written = asyncio.Event()
        self._served = False

    async def run(
        self, read: Callable[[], Awaitable[bytes | None]], write: Callable[[bytes], Awaitable[None]]
    ) -> None:
        """Serve until the peer has closed its side and every call has ended. Raises `Refusal`."""
        door = self._door
        door.limits.open_stream(None)
        door.on_close.add(self._stirred.set)
        reading = asyncio.create_task(self._read_all(read))
        reading.add_done_callback(lambda _: self._stirred.set())
        first_check = asyncio.get_running_loop().call_later(IDLE_S, self._stirred.set)
        try:
            while not self._is_over(reading, first_check.when()):
                await self._stirred.wait()
                self._stirred.clear()
                while self._outcomes or self._audience.has_news:
                    if frame := self._frame():
                        await write(frame)
                    self._written.set()
        finally:
            reading.cancel()
            first_check.cancel()
            self._audience.end_all()
            door.on_close.discard(self._stirred.set)
            door.limits.close_stream(None)

    def _is_over(self, reading: asyncio.Task[None], idle_at: float) -> bool:
        if self._open_calls:
            return False
        if reading.done():
            reading.result()
            return not self._audience.size
        if self._door.closed:
            raise shutting_down()
        unused = not (self._served or self._audience.size)
        if unused and asyncio.get_running_loop().time() >= idle_at - 1:
            raise Refusal(pb.REASON_SHUTTING_DOWN, f"the stream served no call in {IDLE_S} s")
        return False

    async def _read_all(self, read: Callable[[], Awaitable[bytes | None]]) -> None:
        while (frame := await read()) is not None:
            for call in _calls_in(frame):
                while self._open_calls + self._audience.backlog >= MAX_OPEN_CALLS:
                    self._written.clear()
                    await self._written.wait()
                await self._take(call)

    async def _take(self, call: pb.Call) -> None:
        match kind := call.WhichOneof("kind"):
            case "watch" if call.call not in self._audience:
                self._audience.open(call.call, call.token, call.watch)
            case "renew":
                await self._audience.renew(call.call, call.token)
            case "unwatch":
                self._audience.end(call.call)
            case _:
                self._open_calls += 1
                # As a task of the worker's, since it must finish even if the stream breaks.
                self._door.core.tasks.spawn(self._serve(call, kind))

    async def _serve(self, call: pb.Call, kind: str | None) -> None:
        outcome: Outcome
        try:
            if kind not in _ROUTES:
                detail = "the call is of no known kind, or has the number of an open watch"
                raise Refusal(pb.REASON_MALFORMED_REQUEST, detail)
            route, request = _ROUTES[kind], getattr(call, kind)
            if kind == "act":
                outcome = await self._door.serve(route, call.token, request, _act)
            else:
                response: Any = await self._door.serve(route, call.token, request, route.handler)
                outcome = response.update
            self._served = True
        except Refusal as refusal:
            outcome = refusal
        self._outcomes.append((call.call, outcome))
        self._stirred.set()

    def _frame(self) -> bytes:
        frame = pb.PlayResponse()
        broadcasts = self._audience.fill(frame)
        for _ in range(min(len(self._outcomes), MAX_ANSWERS_PER_FRAME)):
            call, outcome = self._outcomes.popleft()
            self._open_calls -= 1
            self._answer(frame.answers.add(call=call), outcome)
        return broadcasts + frame.SerializeToString()

    def _answer(self, answer: pb.Answer, outcome: Outcome) -> None:
        if isinstance(outcome, tuple):
            caller, result = outcome
            sequence = result.record.sequence
            watch, sent = self._audience.delivered.get((result.record.book, caller.id), (0, ()))
            if sequence in sent:
                answer.delivered.watch, answer.delivered.sequence = watch, sequence
            else:
                answer.update.MergeFromString(
                    updates.answer(caller, result, self._door.core.now_ms())
                )
        elif isinstance(outcome, Refusal):
            answer.failure.CopyFrom(statuses.failure_of(outcome))
        else:
            answer.update.CopyFrom(outcome)


async def _act(core: Core, caller: Caller, request: pb.ActRequest) -> tuple[Caller, Result]:
    return caller, await tables.submit_action(core, caller, request)


def _calls_in(frame: bytes) -> list[pb.Call]:
    if len(frame) > MAX_FRAME_BYTES:
        detail = f"a frame may have {MAX_FRAME_BYTES} bytes, not {len(frame)}"
        raise Refusal(pb.REASON_MESSAGE_TOO_LARGE, detail)
    try:
        return list(pb.PlayRequest.FromString(frame).calls)
    except DecodeError:
        raise Refusal(pb.REASON_MALFORMED_REQUEST, "this is no PlayRequest") from None
