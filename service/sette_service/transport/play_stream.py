"""One `Play` stream: frames of calls in, frames of updates and answers out."""

import asyncio
import contextlib
import functools
import time
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from google.protobuf.message import DecodeError

from sette import v1 as pb
from sette_book.refusal import Refusal
from sette_game import proto_splice
from sette_service.api.routes import ROUTES, Route
from sette_service.auth.tokens import Caller
from sette_service.transport import errors
from sette_service.transport.dispatch import Dispatcher, Outcome, shutting_down
from sette_service.transport.play_peer import PlayPeer
from sette_service.transport.play_watches import PlayWatches

MAX_FRAME_BYTES = 1024 * 1024
# Over twice as many as fit with their tokens. Empty ones take far more room parsed than sent.
MAX_CALLS_PER_FRAME = 16_384
# Past this the stream is not read, so a peer that does not read is slowed and never buffered for.
MAX_OPEN_CALLS = 1_024
MAX_ANSWER_BYTES_PER_FRAME = 256 * 1024
# For a stream with no watch. It could otherwise outlive every token that it has shown.
IDLE_S = 300.0

_ROUTES = {
    "act": ROUTES["Act"],
    "sit": ROUTES["Sit"],
    "top_up": ROUTES["TopUp"],
    "get_table": ROUTES["GetTable"],
}
_ACT = _ROUTES["act"]

_as_answer = proto_splice.field(pb.PlayResponse.ANSWERS_FIELD_NUMBER)
_as_call = proto_splice.number_field(pb.Answer.CALL_FIELD_NUMBER)
_as_update = proto_splice.field(pb.Answer.UPDATE_FIELD_NUMBER)
_as_delivered = proto_splice.field(pb.Answer.DELIVERED_FIELD_NUMBER)
_as_watch = proto_splice.number_field(pb.Delivered.WATCH_FIELD_NUMBER)
_as_sequence = proto_splice.number_field(pb.Delivered.SEQUENCE_FIELD_NUMBER)


class PlayStream:
    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher
        self._woken = asyncio.Event()
        self._visit = dispatcher.strangers.visit("the stream had no caller admitted in")
        self._peer = PlayPeer(dispatcher, self._visit)
        self._watches = PlayWatches(dispatcher, self._peer.identify, self._woken.set)
        self._outcomes: deque[tuple[int, Route | None, Caller | None, Outcome]] = deque()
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
            if not calls:
                # No caller's rate would count such frames.
                peer.count_bad_call()
                await peer.wait()
            for call in calls:
                if peer.is_paced:
                    await peer.wait()
                while self._open_calls + self._watches.backlog >= MAX_OPEN_CALLS:
                    self._written.clear()
                    await self._written.wait()
                kind = call.WhichOneof("kind")
                if kind in _ROUTES and (caller := peer.known(call.token)):
                    self._open_calls += 1
                    self._start(call, kind, caller)
                else:
                    await self._take(call, kind)

    async def _take(self, call: pb.Call, kind: str | None) -> None:
        match kind:
            case "watch" if call.call not in self._watches:
                self._watches.open(call.call, call.token, call.watch)
            case "renew":
                await self._watches.renew(call.call, call.token)
            case "unwatch":
                self._watches.end(call.call)
            case str() if kind in _ROUTES:
                self._open_calls += 1
                # A new token may have to wait for its issuer's keys, and must hold up no other.
                self._dispatcher.services.tasks.spawn(self._identify_and_start(call, kind))
            case _:
                self._peer.count_bad_call()
                self._open_calls += 1
                detail = "the call is of no known kind, or has the number of an open watch"
                self._end(call.call, None, None, Refusal(pb.REASON_MALFORMED_REQUEST, detail))

    async def _identify_and_start(self, call: pb.Call, kind: str) -> None:
        route, request, identify = _ROUTES[kind], getattr(call, kind), self._peer.identify
        try:
            caller = await self._dispatcher.screen(route, call.token, request, identify)
        except Refusal as refusal:
            # Without its traceback, which would keep the whole frame until the peer reads.
            self._end(call.call, route, None, Refusal(refusal.reason, refusal.detail))
        else:
            self._start(call, kind, caller)

    def _start(self, call: pb.Call, kind: str, caller: Caller) -> None:
        route = _ROUTES[kind]
        on_end = functools.partial(self._end, call.call, route, caller)
        self._dispatcher.start(route, caller, getattr(call, kind), None, on_end)

    def _end(self, call: int, route: Route | None, caller: Caller | None, outcome: Outcome) -> None:
        self._outcomes.append((call, route, caller, outcome))
        self._woken.set()

    def _frame(self) -> bytes:
        fields, room = self._watches.take(), MAX_ANSWER_BYTES_PER_FRAME
        while self._outcomes and room > 0:
            self._open_calls -= 1
            fields.append(_as_answer(self._answer(*self._outcomes.popleft())))
            room -= len(fields[-1])
        return b"".join(fields)

    def _answer(self, call: int, route: Route | None, caller: Caller | None, outcome: Any) -> bytes:
        if caller is None or isinstance(outcome, Refusal):
            return pb.Answer(call=call, failure=errors.failure_of(outcome)).SerializeToString()
        if route is _ACT:
            # Its update is built only if this frame does not bring one already.
            book, sequence = outcome.record.book, outcome.record.sequence
            if (watch := self._watches.bringing(book, sequence, caller.id)) is not None:
                return _as_call(call) + _as_delivered(_as_watch(watch) + _as_sequence(sequence))
        return _as_call(call) + _as_update(self._dispatcher.update_in(caller, outcome))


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
