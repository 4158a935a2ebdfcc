"""A `Play` stream on a WebSocket. Frames go straight between the transport and the stream."""

import asyncio
from typing import Any

from websockets.frames import BINARY, CONT, TEXT, CloseCode, Frame
from websockets.protocol import OPEN, SERVER, Protocol

from sette import v1 as pb
from sette_book.refusal import Refusal
from sette_service.runtime.tasks import count_fault
from sette_service.transport import errors
from sette_service.transport.dispatch import Dispatcher
from sette_service.transport.play_stream import MAX_FRAME_BYTES, PlayStream
from sette_service.web.connections import Connection

# A refusal closes the socket with this plus the number of its gRPC status.
REFUSED = 4_000
# A peer that was silent for one beat is pinged, well within the minute that proxies allow.
BEAT_S = 15.0
MAX_SILENT_BEATS = 3
# Pings, pongs and small fragments, which never reach the stream and so pass none of its limits.
MAX_CHATTER_PER_BEAT = 256
SMALL_FRAGMENT_BYTES = 1_024
MAX_READ_AHEAD_BYTES = 64 * 1024
# About what a message takes while it waits, however few its bytes.
_QUEUED_MESSAGE_BYTES = 128
# The parser takes all that it is given, and one read can hold 40,000 frames.
_SLICE_BYTES = 4_096
_MAX_CLOSE_REASON_BYTES = 123


class _Framing(Protocol):
    def fail(self, code: int, reason: str = "") -> None:
        if code == CloseCode.MESSAGE_TOO_BIG:
            detail = f"a frame may have {MAX_FRAME_BYTES} bytes"
            code, reason = _close_for(Refusal(pb.REASON_MESSAGE_TOO_LARGE, detail))
        super().fail(code, reason)


class PlaySocket(asyncio.Protocol):
    """Takes over a connection whose handshake has been accepted."""

    def __init__(self, dispatcher: Dispatcher, connection: Connection) -> None:
        self._dispatcher = dispatcher
        self._connection = connection
        self._loop = asyncio.get_running_loop()
        self._framing = _Framing(SERVER, max_size=MAX_FRAME_BYTES)
        self._unparsed: bytes | memoryview = b""
        self._fragments = bytearray()
        self._messages: list[bytes] = []
        self._queued_bytes = 0
        self._arrival: asyncio.Future[None] | None = None
        self._drained: asyncio.Event | None = None
        self._is_paused = self._has_ended = False
        self._silent_beats = self._chatter = 0

    def connection_made(self, transport: Any) -> None:
        self._transport: asyncio.Transport = transport
        self._beat = self._loop.call_later(BEAT_S, self._on_beat)
        self._serving = self._loop.create_task(self._serve())

    def connection_lost(self, exc: Exception | None) -> None:
        self._end()

    def data_received(self, data: bytes) -> None:
        self._silent_beats = -1
        if self._unparsed:
            data = bytes(self._unparsed) + data
        self._unparsed = data if len(data) <= _SLICE_BYTES else memoryview(data)
        self._parse()

    def pause_writing(self) -> None:
        self._drained = asyncio.Event()

    def resume_writing(self) -> None:
        if self._drained:
            self._drained.set()
            self._drained = None

    async def _serve(self) -> None:
        code, reason = int(CloseCode.NORMAL_CLOSURE), ""
        try:
            await PlayStream(self._dispatcher).run(self._read, self._write)
        except Refusal as refusal:
            code, reason = _close_for(refusal)
        except Exception as error:
            count_fault("socket", error)
            fault = Refusal(pb.REASON_INTERNAL, "the service met a fault of its own")
            code, reason = _close_for(fault)
        if self._framing.state is OPEN:
            self._framing.send_close(code, reason)
            self._flush()

    async def _read(self) -> bytes:
        """A WebSocket has no half close: when the peer goes, the stream is cancelled."""
        while not self._messages:
            self._queued_bytes = 0
            if self._is_paused:
                # On the next turn, so that a flood takes turns with the other sockets.
                self._loop.call_soon(self._parse)
            self._arrival = self._loop.create_future()
            await self._arrival
        return self._messages.pop(0)

    async def _write(self, message: bytes) -> None:
        if self._framing.state is OPEN:
            self._framing.send_binary(message)
            self._flush()
        if self._drained:
            await self._drained.wait()

    def _parse(self) -> None:
        if self._transport.is_closing():
            return
        while self._unparsed and self._queued_bytes < MAX_READ_AHEAD_BYTES:
            data, self._unparsed = self._unparsed[:_SLICE_BYTES], self._unparsed[_SLICE_BYTES:]
            self._framing.receive_data(bytes(data))
            for frame in self._framing.events_received():
                assert isinstance(frame, Frame)
                self._take(frame)
        if not self._unparsed:
            self._unparsed = b""  # an empty view would keep the whole read
        if self._messages and self._arrival and not self._arrival.done():
            self._arrival.set_result(None)
        self._flush()
        if self._is_paused != (is_full := self._queued_bytes >= MAX_READ_AHEAD_BYTES):
            self._is_paused = is_full
            (self._transport.pause_reading if is_full else self._transport.resume_reading)()

    def _take(self, frame: Frame) -> None:
        is_data = frame.opcode is BINARY or frame.opcode is CONT
        if frame.opcode is TEXT:
            self._refuse(pb.REASON_MALFORMED_REQUEST, "Play takes binary frames, not text")
        elif is_data and self._framing.state is OPEN:
            if frame.fin:
                message = bytes(self._fragments + frame.data if self._fragments else frame.data)
                self._fragments.clear()
                self._messages.append(message)
                self._queued_bytes += len(message) + _QUEUED_MESSAGE_BYTES
                return
            self._fragments += frame.data
        if len(frame.data) < SMALL_FRAGMENT_BYTES:
            self._chatter += 1
            if self._chatter > MAX_CHATTER_PER_BEAT:
                most = f"{MAX_CHATTER_PER_BEAT} pings, pongs and small fragments in {BEAT_S:g} s"
                self._refuse(pb.REASON_RATE_LIMITED, f"a socket may send {most}")

    def _refuse(self, reason: pb.Reason.ValueType, detail: str) -> None:
        """From here on, what the peer sends is thrown away unparsed."""
        if not self._framing.eof_sent:
            self._framing.fail(*_close_for(Refusal(reason, detail)))

    def _flush(self) -> None:
        transport = self._transport
        for data in self._framing.data_to_send():
            if transport.is_closing():
                break
            if data:
                transport.write(data)
            elif self._framing.close_rcvd:
                transport.close()
            elif transport.can_write_eof():
                # Closing on a frame that is still coming would reset, and lose the refusal.
                transport.write_eof()
        if self._framing.state is not OPEN and not self._has_ended:
            self._end()
            # When all close at once, none is to be crowded out before it has heard why.
            self._connection.linger(as_stranger=not self._dispatcher.closed)
            self._loop.call_soon(self._parse)

    def _on_beat(self) -> None:
        self._chatter = 0
        # A peer that is not being read cannot be heard.
        self._silent_beats = 0 if self._is_paused else self._silent_beats + 1
        if self._silent_beats >= MAX_SILENT_BEATS:
            self._transport.abort()
            return
        self._beat = self._loop.call_later(BEAT_S, self._on_beat)
        if self._silent_beats:
            self._framing.send_ping(b"")
            self._flush()

    def _end(self) -> None:
        self._has_ended = True
        self._beat.cancel()
        self._serving.cancel()
        self._messages.clear()
        self._fragments.clear()
        self._queued_bytes = 0


def _close_for(refusal: Refusal) -> tuple[int, str]:
    failure = errors.failure_of(refusal)
    reason = f"{failure.reason}: {failure.detail}".encode()[:_MAX_CLOSE_REASON_BYTES]
    return REFUSED + failure.code, reason.decode(errors="ignore")
