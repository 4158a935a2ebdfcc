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
_ACCEPTS_PER_TURN = 64
_BACKLOG = 2_048
_ACCEPT_PAUSE_S = 0.1

# Makes the protocol that speaks HTTP, from what it is to put in each request's `state`.
Http = Callable[[dict[str, Any]], asyncio.Protocol]

_current: contextvars.ContextVar["_Connection"] = contextvars.ContextVar("connection")


class Listener:
    """Accepts for itself, as the loop's server tells nobody of a peer during its TLS handshake."""

    def __init__(self, port: socket.socket, tls: ssl.SSLContext | None, http: Http) -> None:
        self.strangers = strangers.Room(MAX_STRANGERS)
        self._port = port
        self._tls = tls
        self._http = http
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
            task = loop.create_task(_Connection(self.strangers, self._http).open(peer, self._tls))
            self._opening.add(task)
            task.add_done_callback(self._opening.discard)


class _Connection(asyncio.Protocol):
    def __init__(self, room: strangers.Room, http: Http) -> None:
        self.has_token = False
        self._room = room
        self._http = http({"connection": self})
        self._abort: Callable[[], object] | None = None
        self._deadlines: dict[str, asyncio.TimerHandle] = {}
        self._idle = False
        self._known = False

    async def open(self, peer: socket.socket, tls: ssl.SSLContext | None) -> None:
        self._abort = task.cancel if (task := asyncio.current_task()) else None
        self._allow("request", strangers.PATIENCE_S)
        self._room.take(self._drop)
        try:
            with contextlib.suppress(OSError):
                await asyncio.get_running_loop().connect_accepted_socket(
                    lambda: self, peer, ssl=tls
                )
                return
            self._forget()
        except asyncio.CancelledError:
            self._drop()
            raise

    def connection_made(self, transport: Any) -> None:
        self._http.connection_made(transport)
        if self._abort:
            self._abort = transport.abort
        else:
            transport.abort()

    def connection_lost(self, exc: Exception | None) -> None:
        self._forget()
        self._http.connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self.begin_request()
        self._http.data_received(data)

    def eof_received(self) -> bool | None:
        return self._http.eof_received()

    def pause_writing(self) -> None:
        self._allow("reading", UNREAD_S)
        self._http.pause_writing()

    def resume_writing(self) -> None:
        self._allow("reading", None)
        self._http.resume_writing()

    def begin_request(self) -> None:
        """More bytes of the same request buy no more time."""
        if self._idle:
            self._idle = False
            self._allow("request", strangers.PATIENCE_S)

    def saw_token(self) -> None:
        self.has_token = self._known = True
        self._room.release(self._drop)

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
            self._room.release(self._drop)
            self._room.take(self._drop)

    def _allow(self, stage: str, seconds: float | None) -> None:
        if deadline := self._deadlines.pop(stage, None):
            deadline.cancel()
        if seconds is not None and self._abort:
            self._deadlines[stage] = asyncio.get_running_loop().call_later(seconds, self._drop)

    def _drop(self) -> None:
        abort = self._abort
        self._forget()
        if abort:
            abort()

    def _forget(self) -> None:
        self._abort = None
        self._room.release(self._drop)
        for stage in list(self._deadlines):
            self._allow(stage, None)


def saw_token() -> None:
    """The request that is being served has a valid token."""
    if connection := _current.get(None):
        connection.saw_token()


def timed(app: ASGIApp) -> ASGIApp:
    """Tells each connection how far its request has come."""

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        connection: _Connection = scope["state"]["connection"]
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
