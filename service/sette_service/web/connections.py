"""Each connection to the web port, from its accepting to its end, with a deadline at each stage."""

import asyncio
import contextlib
import contextvars
import socket
import ssl
from collections.abc import Callable
from typing import Any

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sette_service.transport import strangers

# Connections that have carried no valid token yet.
MAX_STRANGERS = 1_024
# Longer than the minute after which proxies commonly drop an idle connection themselves.
KEEP_ALIVE_S = 75
UNREAD_S = 60.0
# For the peer of a WebSocket to take its last frames and close.
LINGER_S = 2.0
_ACCEPTS_PER_TURN = 64
_BACKLOG = 2_048
_ACCEPT_PAUSE_S = 0.1
_DRAIN_POLL_S = 0.02

# Makes the protocol that speaks HTTP, from what it is to put in each request's `state`.
Http = Callable[[dict[str, Any]], asyncio.Protocol]

_current: contextvars.ContextVar["Connection"] = contextvars.ContextVar("connection")


class Listener:
    """Accepts for itself, as the loop's server tells nobody of a peer during its TLS handshake."""

    def __init__(self, port: socket.socket, tls: ssl.SSLContext | None, http: Http) -> None:
        self.strangers = strangers.Room(MAX_STRANGERS)
        self._port = port
        self._tls = tls
        self._http = http
        self._upgraded: set[Connection] = set()
        self._opening: set[asyncio.Task[None]] = set()
        self._pause: asyncio.TimerHandle | None = None

    def start(self) -> None:
        self._port.setblocking(False)
        self._port.listen(_BACKLOG)
        asyncio.get_running_loop().add_reader(self._port.fileno(), self._accept)

    def stop(self) -> None:
        asyncio.get_running_loop().remove_reader(self._port.fileno())
        self._port.close()
        for pending in (*self._opening, self._pause):
            if pending:
                pending.cancel()

    async def drain(self, grace_s: float) -> None:
        """Wait for the WebSockets to close, as the HTTP server no longer knows of them."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(grace_s):
                while self._upgraded:  # noqa: ASYNC110 (once in a worker's life)
                    await asyncio.sleep(_DRAIN_POLL_S)
        for connection in list(self._upgraded):
            connection.drop()

    def _accept(self) -> None:
        loop = asyncio.get_running_loop()
        for _ in range(_ACCEPTS_PER_TURN):
            try:
                peer, _ = self._port.accept()
            except (BlockingIOError, ConnectionAbortedError):
                return
            except OSError as error:
                # Most likely out of files. The port stays readable, so the loop would spin.
                loop.call_exception_handler({"message": f"cannot accept: {error.strerror}"})
                loop.remove_reader(self._port.fileno())
                self._pause = loop.call_later(_ACCEPT_PAUSE_S, self.start)
                return
            connection = Connection(self.strangers, self._upgraded, self._http)
            task = loop.create_task(connection.open(peer, self._tls))
            self._opening.add(task)
            task.add_done_callback(self._opening.discard)


class Connection(asyncio.Protocol):
    def __init__(self, room: strangers.Room, upgraded: set["Connection"], http: Http) -> None:
        self.has_token = False
        self._room = room
        self._upgraded = upgraded
        self._protocol = http({"connection": self})
        self._abort: Callable[[], object] | None = None
        self._deadlines: dict[str, asyncio.TimerHandle] = {}
        self._idle = False
        self._known = False

    async def open(self, peer: socket.socket, tls: ssl.SSLContext | None) -> None:
        self._abort = task.cancel if (task := asyncio.current_task()) else None
        self._allow("request", strangers.PATIENCE_S)
        self._room.take(self.drop)
        try:
            with contextlib.suppress(OSError):
                await asyncio.get_running_loop().connect_accepted_socket(
                    lambda: self, peer, ssl=tls
                )
                return
            self._forget()
        except asyncio.CancelledError:
            self.drop()
            raise

    def connection_made(self, transport: Any) -> None:
        self._transport: asyncio.Transport = transport
        self._protocol.connection_made(transport)
        if self._abort:
            self._abort = transport.abort
        else:
            transport.abort()

    def connection_lost(self, exc: Exception | None) -> None:
        self._forget()
        self._protocol.connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self.begin_request()
        self._protocol.data_received(data)

    def eof_received(self) -> bool | None:
        return self._protocol.eof_received()

    def pause_writing(self) -> None:
        self._allow("reading", UNREAD_S)
        self._protocol.pause_writing()

    def resume_writing(self) -> None:
        self._allow("reading", None)
        self._protocol.resume_writing()

    def begin_request(self) -> None:
        """More bytes of the same request buy no more time."""
        if self._idle:
            self._idle = False
            self._allow("request", strangers.PATIENCE_S)

    def saw_token(self) -> None:
        self.has_token = self._known = True
        self._room.release(self.drop)

    def got_request(self) -> None:
        """Without a token, the answer too must be taken within the request's time."""
        if self.has_token:
            self._allow("request", None)

    def answered(self) -> None:
        self._idle, self.has_token = True, False
        # uvicorn closes it sooner, but a close waits for ever on a peer that does not read.
        self._allow("request", KEEP_ALIVE_S + strangers.PATIENCE_S)
        if self._abort and not self._known:
            # To the back of the queue, so that a page which is loading outlasts silent peers.
            self._room.release(self.drop)
            self._room.take(self.drop)

    def upgrade(self, response: bytes, protocol: asyncio.Protocol) -> None:
        """Answer the request, and pass to a protocol that limits strangers by itself."""
        if not self._abort or self._transport.is_closing():
            return
        # Told of an error, uvicorn forgets the request and leaves the transport open.
        self._protocol.connection_lost(ConnectionAbortedError())
        self._protocol = protocol
        self._upgraded.add(self)
        self._room.release(self.drop)
        self._allow("request", None)
        protocol.connection_made(self._transport)
        if "reading" in self._deadlines:
            protocol.pause_writing()
        self._transport.write(response)
        self._transport.resume_reading()

    def linger(self, *, as_stranger: bool) -> None:
        """The WebSocket has said its last."""
        self._allow("closing", LINGER_S)
        if self._abort and as_stranger:
            self._room.take(self.drop)

    def _allow(self, stage: str, seconds: float | None) -> None:
        if deadline := self._deadlines.pop(stage, None):
            deadline.cancel()
        if seconds is not None and self._abort:
            self._deadlines[stage] = asyncio.get_running_loop().call_later(seconds, self.drop)

    def drop(self) -> None:
        abort = self._abort
        self._forget()
        if abort:
            abort()

    def _forget(self) -> None:
        self._abort = None
        self._upgraded.discard(self)
        self._room.release(self.drop)
        for stage in list(self._deadlines):
            self._allow(stage, None)


def saw_token() -> None:
    """The request that is being served has a valid token."""
    if connection := _current.get(None):
        connection.saw_token()


def timed(app: ASGIApp) -> ASGIApp:
    """Tells each connection how far its request has come."""

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        connection: Connection = scope["state"]["connection"]
        _current.set(connection)
        connection.begin_request()
        more_body = scope["method"] == "POST"

        async def receive_timed() -> Message:
            nonlocal more_body
            message = await receive()
            if more_body and not message.get("more_body"):
                more_body = False
                connection.got_request()
            return message

        async def send_timed(message: Message) -> None:
            # Closing on a body that is still coming resets the connection, and loses the refusal.
            while more_body:
                await receive_timed()
            await send(message)
            if message["type"] == "http.response.body" and not message.get("more_body"):
                connection.answered()

        await app(scope, receive_timed, send_timed)

    return serve
