"""A seat that plays as the browser table does: on a WebSocket of its own."""

import secrets
import ssl
from collections.abc import AsyncGenerator
from contextlib import aclosing
from urllib.parse import urlencode, urlsplit

import grpc
from websockets import ClientConnection, ConnectionClosed, InvalidHandshake, Origin, connect

from sette import v1 as pb
from sette.addresses import is_loopback
from sette_client import SetteError
from sette_client.play import PlayStream
from sette_client.retries import Clock, stamped
from sette_client.transport import TRY_TIMEOUT_S

_CUT_BYTES = 16


class BrowserSeat:
    """It has the two methods of `Client` that a watching bot needs, and never retries."""

    def __init__(self, web_url: str, token: str, tls: ssl.SSLContext | None) -> None:
        self._web_url, self._token, self._tls = web_url, token, tls
        self._play: PlayStream | None = None
        self._view = pb.Update()
        self._clock = Clock()

    async def stream(self, request: pb.WatchRequest) -> AsyncGenerator[pb.WatchResponse]:
        play = await self._connected(request.table_id)
        async with aclosing(play.watch(request, self._token)) as responses:
            async for response in responses:
                self._view = response.update
                yield response

    async def act(self, table_id: str, action: pb.Action) -> pb.Update:
        self._clock.saw(self._view.table.now_ms, fresh=False)
        request = stamped(pb.ActRequest(table_id=table_id, action=action), self._clock)
        if action.kind in (pb.ACTION_KIND_START, pb.ACTION_KIND_BET):
            for legal in self._view.seat.legal_actions:
                if legal.action.kind == pb.ACTION_KIND_CUT:
                    request.action.cut.commitment = legal.action.cut.commitment
                    request.action.cut.value = secrets.token_bytes(_CUT_BYTES)
        play = await self._connected(table_id)
        update: pb.Update = (await play.call(request, self._token, TRY_TIMEOUT_S)).update
        return update

    def close(self) -> None:
        if self._play:
            self._play.close()

    async def _connected(self, table_id: str) -> PlayStream:
        if not self._play or self._play.broken:
            self._play = PlayStream(_Frames(await self._connect(table_id)))
        return self._play

    async def _connect(self, table_id: str) -> ClientConnection:
        web = urlsplit(self._web_url)
        secure, query = web.scheme == "https", urlencode({"table": table_id})
        try:
            # Like a browser, it offers compression and sends no pings.
            return await connect(
                f"{'wss' if secure else 'ws'}://{web.netloc}/sette.v1.TableService/Play?{query}",
                origin=Origin(f"{web.scheme}://{web.netloc}"),
                ssl=self._tls if secure else None,
                proxy=None if is_loopback(web.hostname or "") else True,
                ping_interval=None,
                max_size=None,
            )
        except (OSError, InvalidHandshake) as error:
            detail = f"{self._web_url} gave no WebSocket: {str(error) or 'it timed out'}"
            raise SetteError("NO_WEBSOCKET", grpc.StatusCode.UNAVAILABLE, detail) from None


class _Frames:
    def __init__(self, socket: ClientConnection) -> None:
        self._socket = socket

    async def read(self) -> bytes | None:
        try:
            return await self._socket.recv(decode=False)
        except ConnectionClosed:
            return None

    async def write(self, frame: bytes, /) -> None:
        try:
            await self._socket.send(frame)
        except ConnectionClosed as closed:
            raise BrokenPipeError from closed

    def cancel(self) -> None:
        self._socket.transport.abort()
