"""One `Play` stream: frames of calls in, frames of updates and answers out."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Any, TypeAlias

from google.protobuf.message import DecodeError

from sette import v1 as pb
from sette_book.refusal import Refusal
from sette_service.api import tables
from sette_service.api.routes import ROUTES
from sette_service.auth.tokens import Caller
from sette_service.commit.submit import Result
from sette_service.services import Services
from sette_service.transport import errors
from sette_service.transport.dispatch import Dispatcher, shutting_down
from sette_service.transport.play_watches import PlayWatches
from sette_service.watch import updates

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


class PlayStream:
    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher
        self._woken = asyncio.Event()
        self._watches = PlayWatches(dispatcher, self._woken.set)
        self._outcomes: deque[tuple[int, Outcome]] = deque()
        self._open_calls = 0
        self._written = asyncio.Event()
        self._served = False

    async def run(
        self, read: Callable[[], Awaitable[bytes | None]], write: Callable[[bytes], Awaitable[None]]
    ) -> None:
        """Serve until the peer has closed its side and every call has ended. Raises `Refusal`."""
        dispatcher = self._dispatcher
        dispatcher.limits.open_stream(None)
        dispatcher.on_close.add(self._woken.set)
        reading = asyncio.create_task(self._read_all(read))
        reading.add_done_callback(lambda _: self._woken.set())
        first_check = asyncio.get_running_loop().call_later(IDLE_S, self._woken.set)
        try:
            while not self._is_over(reading, first_check.when()):
                await self._woken.wait()
                self._woken.clear()
                while self._outcomes or self._watches.has_news:
                    if frame := self._frame():
                        await write(frame)
                    self._written.set()
        finally:
            reading.cancel()
            first_check.cancel()
            self._watches.close()
            dispatcher.on_close.discard(self._woken.set)
            dispatcher.limits.close_stream(None)

    def _is_over(self, reading: asyncio.Task[None], idle_at: float) -> bool:
        if self._open_calls:
            return False
        if reading.done():
            reading.result()
            return not self._watches.size
        if self._dispatcher.closed:
            raise shutting_down()
        unused = not (self._served or self._watches.size)
        if unused and asyncio.get_running_loop().time() >= idle_at - 1:
            raise Refusal(pb.REASON_SHUTTING_DOWN, f"the stream served no call in {IDLE_S} s")
        return False

    async def _read_all(self, read: Callable[[], Awaitable[bytes | None]]) -> None:
        while (frame := await read()) is not None:
            for call in _calls_in(frame):
                while self._open_calls + self._watches.backlog >= MAX_OPEN_CALLS:
                    self._written.clear()
                    await self._written.wait()
                await self._take(call)

    async def _take(self, call: pb.Call) -> None:
        match kind := call.WhichOneof("kind"):
            case "watch" if call.call not in self._watches:
                self._watches.open(call.call, call.token, call.watch)
            case "renew":
                await self._watches.renew(call.call, call.token)
            case "unwatch":
                self._watches.end(call.call)
            case _:
                self._open_calls += 1
                # As a task of the worker's, since it must finish even if the stream breaks.
                self._dispatcher.services.tasks.spawn(self._serve(call, kind))

    async def _serve(self, call: pb.Call, kind: str | None) -> None:
        outcome: Outcome
        try:
            if kind not in _ROUTES:
                detail = "the call is of no known kind, or has the number of an open watch"
                raise Refusal(pb.REASON_MALFORMED_REQUEST, detail)
            route, request = _ROUTES[kind], getattr(call, kind)
            if kind == "act":
                outcome = await self._dispatcher.serve(route, call.token, request, _act)
            else:
                response: Any = await self._dispatcher.serve(
                    route, call.token, request, route.handler
                )
                outcome = response.update
            self._served = True
        except Refusal as refusal:
            outcome = refusal
        self._outcomes.append((call.call, outcome))
        self._woken.set()

    def _frame(self) -> bytes:
        frame = pb.PlayResponse()
        broadcasts = self._watches.fill(frame)
        for _ in range(min(len(self._outcomes), MAX_ANSWERS_PER_FRAME)):
            call, outcome = self._outcomes.popleft()
            self._open_calls -= 1
            self._answer(frame.answers.add(call=call), outcome)
        return broadcasts + frame.SerializeToString()

    def _answer(self, answer: pb.Answer, outcome: Outcome) -> None:
        if isinstance(outcome, tuple):
            caller, result = outcome
            sequence = result.record.sequence
            watch, sent = self._watches.delivered.get((result.record.book, caller.id), (0, ()))
            if sequence in sent:
                answer.delivered.watch, answer.delivered.sequence = watch, sequence
            else:
                answer.update.MergeFromString(
                    updates.answer(caller, result, self._dispatcher.services.now_ms())
                )
        elif isinstance(outcome, Refusal):
            answer.failure.CopyFrom(errors.failure_of(outcome))
        else:
            answer.update.CopyFrom(outcome)


async def _act(services: Services, caller: Caller, request: pb.ActRequest) -> tuple[Caller, Result]:
    return caller, await tables.submit_action(services, caller, request)


def _calls_in(frame: bytes) -> list[pb.Call]:
    if len(frame) > MAX_FRAME_BYTES:
        detail = f"a frame may have {MAX_FRAME_BYTES} bytes, not {len(frame)}"
        raise Refusal(pb.REASON_MESSAGE_TOO_LARGE, detail)
    try:
        return list(pb.PlayRequest.FromString(frame).calls)
    except DecodeError:
        raise Refusal(pb.REASON_MALFORMED_REQUEST, "this is no PlayRequest") from None
