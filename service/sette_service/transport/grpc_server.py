"""gRPC in front of the dispatcher: the port, TLS, and the limits on a connection."""

import contextlib
import functools
from typing import Any

import grpc
from google.protobuf import descriptor_pool
from google.protobuf.descriptor import ServiceDescriptor

from sette_service.api.routes import ROUTES, Route
from sette_service.auth import keyfiles
from sette_service.runtime.settings import CannotStart, Settings, check_private, host_and_port
from sette_service.transport import grpc_calls, health, reflection, strangers
from sette_service.transport.dispatch import Dispatcher, token_in
from sette_service.transport.play_stream import MAX_FRAME_BYTES, PlayStream
from sette_service.transport.rate_limits import MAX_CALLS_IN_FLIGHT

# Healthy for as long as the process runs; the other names also need Redis.
LIVENESS = "liveness"

SERVICES: list[ServiceDescriptor] = [
    descriptor_pool.Default().FindServiceByName(f"sette.v1.{name}Service")
    for name in ("Table", "Wallet", "Operator", "Audit")
]

# The longest token, with room for what proxies and tracing add.
MAX_HEADER_BYTES = 32 * 1024
IDLE_CONNECTION_S = 60.0
# Enough for a gateway 100 ms away to keep a worker busy.
UNREAD_STREAM_BYTES = 256 * 1024

_OPTIONS = (
    # Between these two gRPC refuses at random, and by default the first is under the longest token.
    ("grpc.max_metadata_size", MAX_HEADER_BYTES),
    ("grpc.absolute_max_metadata_size", MAX_HEADER_BYTES),
    # Up to here a message is read, so that its refusal can give a reason.
    ("grpc.max_receive_message_length", 2 * MAX_FRAME_BYTES),
    # Left to tune itself, gRPC takes in 4 MiB of each stream that nobody is reading.
    ("grpc.http2.bdp_probe", 0),
    ("grpc.http2.lookahead_bytes", UNREAD_STREAM_BYTES),
    # Calls that wait to be taken up. By default gRPC cancels them at random from 1,000 on, with
    # no reason. Our own limit must be met first, as its refusal says to retry.
    ("grpc.server.max_pending_requests", 2 * MAX_CALLS_IN_FLIGHT),
    ("grpc.server.max_pending_requests_hard_limit", 2 * MAX_CALLS_IN_FLIGHT),
    ("grpc.keepalive_time_ms", 30_000),
    ("grpc.keepalive_timeout_ms", 10_000),
    ("grpc.keepalive_permit_without_calls", 1),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.http2.min_ping_interval_without_data_ms", 5_000),
)


class GrpcServer:
    def __init__(self, dispatcher: Dispatcher, settings: Settings) -> None:
        options = (
            *_OPTIONS,
            ("grpc.server_handshake_timeout_ms", int(strangers.PATIENCE_S * 1000)),
            ("grpc.max_connection_idle_ms", int(IDLE_CONNECTION_S * 1000)),
            # On by default, which lets two servers share a port by accident.
            ("grpc.so_reuseport", int(settings.share_port)),
        )
        self._server = grpc.aio.server(options=options)
        self._health = health.Health(dispatcher.strangers)
        names = [service.full_name for service in SERVICES]
        self._server.add_generic_rpc_handlers(
            [
                *(_handlers(dispatcher, service) for service in SERVICES),
                self._health.handlers(),
                *reflection.handlers([*names, health.SERVICE_NAME], dispatcher.strangers),
            ]
        )
        self.address = _bind(self._server, settings)

    async def start(self) -> None:
        self._health.report([LIVENESS], serving=True)
        await self.report(serving=True)
        await self._server.start()

    async def report(self, *, serving: bool) -> None:
        self._health.report(["", *(service.full_name for service in SERVICES)], serving=serving)

    async def stop(self, grace_s: float) -> None:
        self._health.close()
        await self._server.stop(grace_s)


def _handlers(dispatcher: Dispatcher, service: ServiceDescriptor) -> grpc.GenericRpcHandler:
    """Handlers take and give bytes, so that the dispatcher can name a bad message's fault."""
    handlers = {}
    for method in service.methods:
        if method.client_streaming:
            handler = grpc_calls.streaming(functools.partial(_play, dispatcher))
        elif method.server_streaming:
            handler = grpc_calls.streaming(
                functools.partial(_stream, dispatcher, ROUTES[method.name])
            )
        else:
            handler = grpc_calls.answering(
                functools.partial(_unary, dispatcher, ROUTES[method.name])
            )
        handlers[method.name] = handler
    return grpc.method_handlers_generic_handler(service.full_name, handlers)


async def _unary(dispatcher: Dispatcher, route: Route, context: Any) -> bytes:
    await dispatcher.screen(route, token := _token(context))
    payload = await grpc_calls.read_request(context)
    return await dispatcher.call(route, token, payload)


async def _stream(dispatcher: Dispatcher, route: Route, context: Any) -> None:
    await dispatcher.screen(route, token := _token(context))
    payload = await grpc_calls.read_request(context)
    async with contextlib.aclosing(dispatcher.stream(route, token, payload)) as responses:
        async for response in responses:
            await context.write(response)


async def _play(dispatcher: Dispatcher, context: Any) -> None:
    await grpc_calls.send_headers(context)
    await PlayStream(dispatcher).run(functools.partial(grpc_calls.read, context), context.write)


def _token(context: Any) -> str:
    headers = context.invocation_metadata()
    return token_in(next((value for name, value in headers if name == "authorization"), ""))


def _bind(server: grpc.aio.Server, settings: Settings) -> str:
    host, _ = host_and_port("--listen", settings.listen)
    credentials = _credentials(settings)
    check_private(host, settings)
    try:
        if credentials is None:
            return f"{host}:{server.add_insecure_port(settings.listen)}"
        return f"{host}:{server.add_secure_port(settings.listen, credentials)}"
    except RuntimeError:
        causes = "the port is taken or the host is not this machine"
        if credentials:
            causes += ", or the TLS certificate and key do not go together"
        raise CannotStart(f"cannot listen on {settings.listen}: {causes}") from None


def _credentials(settings: Settings) -> grpc.ServerCredentials | None:
    if not (settings.tls_cert or settings.tls_key or settings.tls_client_ca):
        return None
    if not (settings.tls_cert and settings.tls_key):
        raise CannotStart("TLS needs both --tls-cert and --tls-key")
    client_ca = keyfiles.read(settings.tls_client_ca) if settings.tls_client_ca else None
    pair = (keyfiles.read(settings.tls_key), keyfiles.read(settings.tls_cert))
    return grpc.ssl_server_credentials([pair], client_ca, require_client_auth=client_ca is not None)
