"""One `Play` stream: frames of calls in, frames of updates and answers out."""

import asyncio
import contextlib
import time
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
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
from sette_service.transport.play_peer import PlayPeer
from sette_service.transport.play_watches import PlayWatches
from sette_service.watch import updates

MAX_FRAME_BYTES = 1024 * 1024
# Over twice as many as fit with their tokens. Empty ones take far more room parsed than sent.
MAX_CALLS_PER_FRAME = 16_384
# Past this the stream is not read, so a peer that does not read is slowed and never buffered for.
MAX_OPEN_CALLS = 1_024
MAX_ANSWERS_PER_FRAME = 256
# For a stream with no watch. It could otherwise outlive every token that it has shown.
IDLE_S = 300.0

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
        self._visit = dispatcher.strangers.visit("the stream had no caller admitted in")
        self._peer = PlayPeer(dispatcher, self._visit)
        self._watches = PlayWatches(dispatcher, self._peer.identify, self._woken.set)
        self._outcomes: deque[tuple[int, Outcome]] = deque()
        self._open_calls = 0
        self._written = asyncio.Event()
        self._idle_check: asyncio.TimerHandle | None = None

    async def run(
        self, read: Callable[[], Awaitable[bytes | None]], write: Callable[[bytes], Awaitable[None]]
    ) -> None:
        """Serve until the peer has closed its side and every call has ended. Raises `Refusal`."""
        async with self._visit:
            with contextlib.closing(self._peer):
                await self._run(read, write)

    async def _run(
        self, read: Callable[[], Awaitable[bytes | None]], write: Callable[[bytes], Awaitable[None]]
    ) -> None:
        dispatcher = self._dispatcher
        dispatcher.limits.open_stream(None)
        dispatcher.on_close.add(self._woken.set)
        reading = asyncio.create_task(self._read_all(read))
        reading.add_done_callback(lambda _: self._woken.set())
        self._check_for_idleness()
        try:
            while not self._is_over(reading):
                await self._woken.wait()
                self._woken.clear()
                while self._outcomes or self._watches.has_news:
                    if frame := self._frame():
                        await write(frame)
                    self._written.set()
        finally:
            reading.cancel()
            if self._idle_check:
                self._idle_check.cancel()
            self._watches.close()
            dispatcher.on_close.discard(self._woken.set)
            dispatcher.limits.close_stream(None)

    def _check_for_idleness(self) -> None:
        self._woken.set()
        loop = asyncio.get_running_loop()
        self._idle_check = loop.call_later(IDLE_S / 5, self._check_for_idleness)

    def _is_over(self, reading: asyncio.Task[None]) -> bool:
        if self._open_calls:
            return False
        if reading.done():
            reading.result()
            return not self._watches.size
        if self._dispatcher.closed:
            raise shutting_down()
        if not self._watches.size and time.monotonic() - self._peer.used_s >= IDLE_S:
            raise Refusal(pb.REASON_SHUTTING_DOWN, f"the stream had no call for {IDLE_S:g} s")
        return False

    async def _read_all(self, read: Callable[[], Awaitable[bytes | None]]) -> None:
        peer = self._peer
        while (frame := await read()) is not None:
            await peer.before_parsing(len(frame))
            calls = _calls_in(frame)
            peer.sent(len(frame), len(calls))
            for call in calls:
                if peer.is_paced:
                    await peer.wait()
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
                if kind not in _ROUTES:
                    self._peer.count_bad_call()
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
            serve, identify = self._dispatcher.serve, self._peer.identify
            if kind == "act":
                outcome = await serve(route, call.token, request, _act, None, identify)
            else:
                response: Any = await serve(
                    route, call.token, request, route.handler, None, identify
                )
                outcome = response.update
        except Refusal as refusal:
            # Without its traceback, which would keep the whole frame until the peer reads.
            outcome = Refusal(refusal.reason, refusal.detail)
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


def _calls_in(frame: bytes) -> Sequence[pb.Call]:
    if len(frame) > MAX_FRAME_BYTES:
        detail = f"a frame may have {MAX_FRAME_BYTES} bytes, not {len(frame)}"
        raise Refusal(pb.REASON_MESSAGE_TOO_LARGE, detail)
    try:
        calls = pb.PlayRequest.FromString(frame).calls
    except DecodeError:
        raise Refusal(pb.REASON_MALFORMED_REQUEST, "this is no PlayRequest") from None
    if (count := len(calls)) > MAX_CALLS_PER_FRAME:
        del calls  # or the traceback would keep them
        # One to retry after, as the Python client of 0.1.0 can end more watches than this at once.
        detail = f"a frame may have {MAX_CALLS_PER_FRAME} calls, not {count}"
        raise Refusal(pb.REASON_OVERLOADED, detail)
    return calls
