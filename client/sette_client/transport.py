"""Channels to the workers, and one try at an RPC on one of them."""

import functools
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import grpc
from google.protobuf import message_factory
from google.protobuf.message import Message

from sette import v1 as pb
from sette.addresses import is_loopback
from sette_client import health
from sette_client.affinity import Rendezvous, hint, table_of
from sette_client.errors import SetteError, from_rpc
from sette_client.play import CARRIED
from sette_client.streams import Streams

TRY_TIMEOUT_S = 10.0

_OPTIONS = (
    ("grpc.keepalive_time_ms", 30_000),
    ("grpc.keepalive_timeout_ms", 10_000),
    ("grpc.http2.max_pings_without_data", 0),  # a quiet table's stream must be probed too
    # By default gRPC shuns a restarted worker for up to two minutes, in every channel to it.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1_000),
    ("grpc.min_reconnect_backoff_ms", 5_000),  # despite its name, the time allowed to connect
    ("grpc.use_local_subchannel_pool", 1),
)


@dataclass(frozen=True)
class Tls:
    """PEM bytes: whom to trust (by default, gRPC's roots) and, if asked for, who the client is."""

    ca: bytes | None = None
    certificate: bytes | None = None
    key: bytes | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if (self.certificate is None) != (self.key is None):
            raise ValueError("a client certificate and its key are given together")


class Transport:
    """Keeps each table on one worker, whose cache is then warm, and other calls on one too."""

    def __init__(self, addresses: Sequence[str], tls: Tls | None, *, batch: bool) -> None:
        self._addresses = [address.strip() for address in addresses]
        if not self._addresses or not all(self._addresses):
            raise ValueError("a client needs one or more addresses, each HOST:PORT")
        self._tls = tls
        self._channels: dict[str, grpc.aio.Channel] = {}
        self._methods: dict[tuple[str, _Rpc], Any] = {}
        self._batch = batch
        self._plays: dict[str, Streams] = {}
        self._tables = Rendezvous(self._addresses, lambda at: health.serves(self._channel(at)))
        self._turn = 0
        self._closed = False

    @property
    def address(self) -> str:
        return self._addresses[self._turn]

    def address_for(self, request: Message, detours: int = 0) -> str:
        if len(self._addresses) > 1 and (table_id := table_of(request)):
            return self._tables.address_for(table_id, detours)
        return self.address

    def move_on(self, failed: str, *, with_tables: bool = True) -> None:
        """Calls that fail together move on once, or they could land on the same worker again."""
        if with_tables and len(self._addresses) > 1 and not self._closed:
            self._tables.avoid(failed)
        if failed == self.address:
            self._turn = (self._turn + 1) % len(self._addresses)

    async def call(self, address: str, request: Message, token: str) -> Any:
        if self._batch and type(request) in CARRIED:
            streams, table_id = self._streams(address), table_of(request)
            play = streams.known(table_id) or await streams.find(table_id)
            return await play.call(request, token, TRY_TIMEOUT_S)
        method = self._method(address, request, streams=False)
        try:
            return await method(request, metadata=_metadata(request, token), timeout=TRY_TIMEOUT_S)
        except grpc.aio.AioRpcError as failure:
            raise from_rpc(failure, request) from None

    def stream(self, address: str, request: Message, token: str) -> AsyncGenerator[Any]:
        if self._batch and isinstance(request, pb.WatchRequest):
            streams = self._streams(address)
            if play := streams.known(table_of(request)):
                return play.watch(request, token)
            return _watch_once_found(streams, request, token)
        return self._stream(address, request, token)

    async def _stream(self, address: str, request: Message, token: str) -> AsyncGenerator[Any]:
        call = self._method(address, request, streams=True)(
            request, metadata=_metadata(request, token)
        )
        try:
            while (response := await call.read()) is not grpc.aio.EOF:
                yield response
        except grpc.aio.AioRpcError as failure:
            raise from_rpc(failure, request) from None
        finally:
            call.cancel()

    async def close(self) -> None:
        self._closed = True
        self._tables.close()
        for streams in self._plays.values():
            streams.close()
        for channel in self._channels.values():
            await channel.close(None)

    def _streams(self, address: str) -> Streams:
        self._check_open()
        if address not in self._plays:
            self._plays[address] = Streams(self._channel(address))
        return self._plays[address]

    def _check_open(self) -> None:
        if self._closed:
            raise SetteError("CLIENT_CLOSED", grpc.StatusCode.FAILED_PRECONDITION, "it was closed")

    def _method(self, address: str, request: Message, *, streams: bool) -> Any:
        self._check_open()
        rpc = _RPC_OF(type(request))
        if rpc.streams != streams:
            raise TypeError(f"{rpc.path} needs Client.{'stream' if rpc.streams else 'call'}")
        if (address, rpc) not in self._methods:
            channel = self._channel(address)
            bind = channel.unary_stream if streams else channel.unary_unary
            self._methods[address, rpc] = bind(
                rpc.path, type(request).SerializeToString, rpc.response.FromString
            )
        return self._methods[address, rpc]

    def _channel(self, address: str) -> grpc.aio.Channel:
        if address not in self._channels:
            is_remote = not is_loopback(address.rpartition(":")[0])
            options = [*_OPTIONS, ("grpc.enable_http_proxy", int(is_remote))]
            if tls := self._tls:
                credentials = grpc.ssl_channel_credentials(tls.ca, tls.key, tls.certificate)
                self._channels[address] = grpc.aio.secure_channel(address, credentials, options)
            else:
                self._channels[address] = grpc.aio.insecure_channel(address, options)
        return self._channels[address]


async def _watch_once_found(
    streams: Streams, request: pb.WatchRequest, token: str
) -> AsyncGenerator[pb.WatchResponse]:
    play = await streams.find(table_of(request))
    async with aclosing(play.watch(request, token)) as responses:
        async for response in responses:
            yield response


class _Rpc(NamedTuple):
    path: str
    response: type[Message]
    streams: bool


def _find_rpc(request: type[Message]) -> _Rpc:
    """Each RPC has a request type of its own."""
    descriptor: Any = request.DESCRIPTOR
    for name in ("Table", "Wallet", "Operator", "Audit"):
        service = descriptor.file.pool.FindServiceByName(f"sette.v1.{name}Service")
        for method in service.methods:
            if method.input_type is descriptor and not method.client_streaming:
                response = message_factory.GetMessageClass(method.output_type)
                return _Rpc(
                    f"/{service.full_name}/{method.name}", response, method.server_streaming
                )
    raise TypeError(f"{descriptor.full_name} is not the request of an RPC")


_RPC_OF: Any = functools.cache(_find_rpc)


def _metadata(request: Message, token: str) -> tuple[tuple[str, str], ...]:
    if not (token.isascii() and token.isprintable()):
        detail = "the token holds characters that no header can carry"
        raise SetteError("TOKEN_INVALID", grpc.StatusCode.UNAUTHENTICATED, detail)
    bearer = (("authorization", f"Bearer {token}"),) if token else ()
    return bearer + hint(table_of(request))
