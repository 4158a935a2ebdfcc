"""gRPC in front of the dispatcher: the port, TLS, health, reflection and error statuses."""

import contextlib
from typing import Any, NoReturn

import grpc
from google.protobuf import descriptor_pool
from google.protobuf.descriptor import ServiceDescriptor
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from sette_book.refusal import Refusal
from sette_service.api.routes import ROUTES, Route
from sette_service.auth import keyfiles
from sette_service.runtime.settings import CannotStart, Settings, check_private, host_and_port
from sette_service.transport import errors
from sette_service.transport.dispatch import Dispatcher, token_in
from sette_service.transport.play_stream import PlayStream

# Healthy for as long as the process runs; the other names also need Redis.
LIVENESS = "liveness"

SERVICES: list[ServiceDescriptor] = [
    descriptor_pool.Default().FindServiceByName(f"sette.v1.{name}Service")
    for name in ("Table", "Wallet", "Operator", "Audit")
]

_OPTIONS = (
    ("grpc.keepalive_time_ms", 30_000),
    ("grpc.keepalive_timeout_ms", 10_000),
    ("grpc.keepalive_permit_without_calls", 1),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.http2.min_ping_interval_without_data_ms", 5_000),
)


class _PoolWithMethods:
    """protobuf's pool finds no method by name, which `grpcurl describe` asks for."""

    def __getattr__(self, name: str) -> Any:
        return getattr(descriptor_pool.Default(), name)

    def FindFileContainingSymbol(self, symbol: str) -> Any:  # noqa: N802
        pool = descriptor_pool.Default()
        try:
            return pool.FindFileContainingSymbol(symbol)
        except KeyError:
            return pool.FindMethodByName(symbol).containing_service.file


class GrpcServer:
    def __init__(self, dispatcher: Dispatcher, settings: Settings) -> None:
        # On by default, which lets two servers share a port by accident.
        sharing = ("grpc.so_reuseport", int(settings.share_port))
        self._server = grpc.aio.server(options=(*_OPTIONS, sharing))
        self._health = health.aio.HealthServicer()
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        names = [service.full_name for service in SERVICES]
        reflection.enable_server_reflection(
            [*names, health.SERVICE_NAME, reflection.SERVICE_NAME],
            self._server,
            _PoolWithMethods(),  # type: ignore[arg-type]
        )
        self._server.add_generic_rpc_handlers(
            [_handlers(dispatcher, service) for service in SERVICES]
        )
        self.address = _bind(self._server, settings)

    async def start(self) -> None:
        await self._health.set(LIVENESS, health_pb2.HealthCheckResponse.SERVING)
        await self.report(serving=True)
        await self._server.start()

    async def report(self, *, serving: bool) -> None:
        states = health_pb2.HealthCheckResponse
        for name in ("", *(service.full_name for service in SERVICES)):
            await self._health.set(name, states.SERVING if serving else states.NOT_SERVING)

    async def stop(self, grace_s: float) -> None:
        await self._health.enter_graceful_shutdown()
        await self._server.stop(grace_s)


def _handlers(dispatcher: Dispatcher, service: ServiceDescriptor) -> grpc.GenericRpcHandler:
    """Handlers take and give bytes, so that the dispatcher can name a bad message's fault."""
    handlers = {}
    for method in service.methods:
        if method.client_streaming:
            handlers[method.name] = _play(dispatcher)
        else:
            wrap = _stream if method.server_streaming else _unary
            handlers[method.name] = wrap(dispatcher, ROUTES[method.name])
    return grpc.method_handlers_generic_handler(service.full_name, handlers)


def _unary(dispatcher: Dispatcher, route: Route) -> "grpc.RpcMethodHandler[bytes, bytes]":
    async def handle(payload: bytes, context: Any) -> bytes:
        try:
            return (await dispatcher.call(route, _token(context), payload)).SerializeToString()
        except Refusal as refusal:
            await _abort(context, refusal)

    return grpc.unary_unary_rpc_method_handler(handle)


def _stream(dispatcher: Dispatcher, route: Route) -> "grpc.RpcMethodHandler[bytes, bytes]":
    async def handle(payload: bytes, context: Any) -> None:
        responses = dispatcher.stream(route, _token(context), payload)
        try:
            async with contextlib.aclosing(responses):
                async for response in responses:
                    await context.write(response.SerializeToString())
        except Refusal as refusal:
            await _abort(context, refusal)

    return grpc.unary_stream_rpc_method_handler(handle)


def _play(dispatcher: Dispatcher) -> "grpc.RpcMethodHandler[bytes, bytes]":
    async def handle(_: object, context: Any) -> None:
        async def read() -> bytes | None:
            frame = await context.read()
            return frame if isinstance(frame, bytes) else None

        try:
            await PlayStream(dispatcher).run(read, context.write)
        except Refusal as refusal:
            await _abort(context, refusal)

    return grpc.stream_stream_rpc_method_handler(handle)


def _token(context: Any) -> str:
    headers = context.invocation_metadata()
    return token_in(next((value for name, value in headers if name == "authorization"), ""))


async def _abort(context: Any, refusal: Refusal) -> NoReturn:
    trailers = (("grpc-status-details-bin", errors.status_of(refusal).SerializeToString()),)
    await context.abort(errors.code_of(refusal), refusal.detail, trailers)
    raise AssertionError("abort always raises")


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
