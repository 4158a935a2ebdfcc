"""One `Play` stream to a worker, shared by the table calls and watches of many callers."""

import asyncio
import itertools
from collections import deque
from collections.abc import AsyncGenerator
from typing import Any, Protocol

import grpc
from google.protobuf.message import Message

from sette import v1 as pb
from sette_client.affinity import hint, worker_in
from sette_client.errors import SetteError, from_failure, from_rpc

# By request: its field of `Call`, and the response that its unary form gives.
CARRIED: dict[type[Message], tuple[str, Any]] = {
    pb.ActRequest: ("act", pb.ActResponse),
    pb.SitRequest: ("sit", pb.SitResponse),
    pb.TopUpRequest: ("top_up", pb.TopUpResponse),
    pb.GetTableRequest: ("get_table", pb.GetTableResponse),
}

# A watch that is read more slowly than this is ended, and resumed when its reader gets there.
MAX_UNREAD_UPDATES = 256
_MAX_CALL_BYTES = 80 * 1024
_FRAME_BYTES = 512 * 1024
_FRAME_CALLS = 8_192
_BUSY_INTERVAL_S = 0.008


class Carrier(Protocol):
    """Moves encoded frames, as a gRPC call or a WebSocket does."""

    async def read(self) -> bytes | None:
        """None at the end. It raises `SetteError` to give the cause, or else `OSError`."""

    async def write(self, frame: bytes, /) -> None:
        """It may raise `OSError` once the stream has ended."""

    def cancel(self) -> object: ...


class GrpcCarrier:
    """`worker` is where a proxy is expected to send it and, once `answered`, where it did."""

    def __init__(self, channel: grpc.aio.Channel, table_id: str = "", worker: str = "") -> None:
        self.worker = worker
        self.answered = asyncio.Event()
        play: Any = channel.stream_stream("/sette.v1.TableService/Play")
        self._rpc: Any = play(metadata=hint(table_id))

    async def read(self) -> bytes | None:
        try:
            if not self.answered.is_set():
                self.worker = worker_in(await self._rpc.initial_metadata())
                self.answered.set()
            frame = await self._rpc.read()
        except grpc.aio.AioRpcError as failure:
            error = from_rpc(failure, None)
            # gRPC reports a write that met a dead connection as a fault of its own.
            if error.reason == "INTERNAL":
                return None
            raise error from None
        return frame if isinstance(frame, bytes) else None

    async def write(self, frame: bytes, /) -> None:
        try:
            await self._rpc.write(frame)
        except (grpc.aio.AioRpcError, asyncio.InvalidStateError) as failure:
            raise BrokenPipeError from failure

    def cancel(self) -> None:
        self._rpc.cancel()
        self.answered.set()


class _Watch:
    def __init__(self) -> None:
        self.unread: deque[pb.WatchResponse | SetteError | None] = deque()
        self.arrived = asyncio.Event()

    def put(self, item: pb.WatchResponse | SetteError | None) -> None:
        self.unread.append(item)
        self.arrived.set()


class PlayStream:
    """It never reconnects. Once `broken`, everything on it has failed retryably."""

    def __init__(self, channel: grpc.aio.Channel | Carrier) -> None:
        self.broken = False
        self._why_broken: SetteError | None = None
        self._numbers = itertools.count(1)
        self._unsent: deque[bytes] = deque()
        self._queued = asyncio.Event()
        self._answers: dict[int, tuple[asyncio.Future[Any], Any]] = {}
        self._watches: dict[int, _Watch] = {}
        self._carrier = GrpcCarrier(channel) if isinstance(channel, grpc.aio.Channel) else channel
        self._tasks = [asyncio.create_task(self._read()), asyncio.create_task(self._write())]

    async def call(self, request: Message, token: str, timeout_s: float) -> Any:
        self._check_unbroken(request)
        field, response_type = CARRIED[type(request)]
        number, loop = next(self._numbers), asyncio.get_running_loop()
        self._send(call=number, token=token, **{field: request})
        answer = loop.create_future()
        self._answers[number] = answer, response_type
        # A worker that is silent for so long is frozen, so its watches must move on as well.
        deadline = loop.call_later(timeout_s, self.close, grpc.StatusCode.DEADLINE_EXCEEDED)
        try:
            return await answer
        except SetteError as error:
            error.request = request
            raise
        finally:
            deadline.cancel()
            del self._answers[number]

    async def watch(self, request: pb.WatchRequest, token: str) -> AsyncGenerator[pb.WatchResponse]:
        self._check_unbroken(request)
        number, watch = next(self._numbers), _Watch()
        self._send(call=number, token=token, watch=request)
        self._watches[number] = watch
        try:
            while True:
                if not watch.unread:
                    watch.arrived.clear()
                    await watch.arrived.wait()
                item = watch.unread.popleft()
                if item is None:
                    return
                if isinstance(item, SetteError):
                    item.request = request
                    raise item
                yield item
        finally:
            self._unwatch(number)

    def close(self, code: grpc.StatusCode = grpc.StatusCode.UNAVAILABLE) -> None:
        self._fail(SetteError(code.name, code, "the stream to the worker has ended"))

    def _check_unbroken(self, request: Message) -> None:
        if self._why_broken:
            error = self._why_broken.copy()
            error.request = request
            raise error

    def _send(self, **call: Any) -> None:
        # Frames encoded one call at a time join into one frame.
        encoded = pb.PlayRequest(calls=[pb.Call(**call)]).SerializeToString()
        if len(encoded) > _MAX_CALL_BYTES:
            detail = f"the request has {len(encoded)} bytes, which no worker takes"
            raise SetteError("MESSAGE_TOO_LARGE", grpc.StatusCode.INVALID_ARGUMENT, detail)
        self._unsent.append(encoded)
        self._queued.set()

    def _unwatch(self, number: int) -> None:
        if self._watches.pop(number, None):
            self._send(call=number, unwatch=pb.Unwatch())

    async def _write(self) -> None:
        try:
            while True:
                await self._queued.wait()
                self._queued.clear()
                while self._unsent:
                    frame = bytearray()
                    for _ in range(min(len(self._unsent), _FRAME_CALLS)):
                        frame += self._unsent.popleft()
                        if len(frame) >= _FRAME_BYTES:
                            break
                    await self._carrier.write(bytes(frame))
                if len(self._answers) > 1:
                    # A frame costs both sides more than a call in it, so a busy stream fills them.
                    await asyncio.sleep(_BUSY_INTERVAL_S)
        except OSError:
            pass  # The reader meets the same end, and with its cause.

    async def _read(self) -> None:
        try:
            while (frame := await self._carrier.read()) is not None:
                self._take(pb.PlayResponse.FromString(frame))
        except SetteError as error:
            self._fail(error)
        except OSError:
            pass  # It ends as any lost connection does.
        finally:
            self.close()

    def _take(self, frame: pb.PlayResponse) -> None:
        delivered: dict[int, pb.Update] = {}
        for broadcast in frame.broadcasts:
            # Parsing takes under half the time of a copy by the constructor.
            shared = broadcast.update.SerializeToString()
            for recipient in broadcast.recipients:
                response = pb.WatchResponse()
                update = delivered[recipient.call] = response.update
                update.MergeFromString(shared)
                if recipient.HasField("seat"):
                    update.seat.CopyFrom(recipient.seat)
                self._pass_on(recipient.call, response)
        for answer in frame.answers:
            error = from_failure(answer.failure) if answer.HasField("failure") else None
            if watch := self._watches.pop(answer.call, None):
                watch.put(error)
            elif (waiting := self._answers.get(answer.call)) and not waiting[0].done():
                future, response_type = waiting
                if error:
                    future.set_exception(error)
                else:
                    future.set_result(_response(response_type, answer, delivered))

    def _pass_on(self, number: int, response: pb.WatchResponse) -> None:
        if watch := self._watches.get(number):
            watch.put(response)
            if len(watch.unread) >= MAX_UNREAD_UPDATES:
                self._unwatch(number)
                code = grpc.StatusCode.RESOURCE_EXHAUSTED
                watch.put(SetteError(code.name, code, "the updates were read too slowly"))

    def _fail(self, why: SetteError) -> None:
        if self.broken:
            return
        self.broken, self._why_broken = True, why
        for task in self._tasks:
            task.cancel()
        self._carrier.cancel()
        for future, _ in self._answers.values():
            if not future.done():
                future.set_exception(why.copy())
        for watch in self._watches.values():
            watch.put(why.copy())
        self._watches.clear()


def _response(response_type: Any, answer: pb.Answer, delivered: dict[int, pb.Update]) -> Any:
    if not answer.HasField("delivered"):
        return response_type(update=answer.update)
    response = response_type(update=delivered[answer.delivered.watch])
    update, sequence = response.update, answer.delivered.sequence
    own = sequence - update.changes[0].sequence
    del update.changes[own + 1 :], update.changes[:own]
    update.sequence = sequence
    return response
