"""gRPC in front of the door: the port, TLS, health, reflection and error statuses."""

import contextlib
import ipaddress
from typing import Any, NoReturn

import grpc
from google.protobuf import any_pb2, descriptor_pool
from google.protobuf.descriptor import ServiceDescriptor
from google.rpc import error_details_pb2, status_pb2
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from sette_book.refusal import Refusal
from sette_service import keyfiles
from sette_service.api.routes import ROUTES, Route
from sette_service.door import Door
from sette_service.settings import CannotStart, Settings

ERROR_DOMAIN = "sette"
# Healthy for as long as the process runs; the other names also need Redis.
LIVENESS = "liveness"

SERVICES: list[ServiceDescriptor] = [
    descriptor_pool.Default().FindServiceByName(f"sette.v1.{name}Service")
    for name in ("Table", "Wallet", "Operator", "Audit")
]

# By the hundreds of a reason's number.
_CODES = {
    1: grpc.StatusCode.INVALID_ARGUMENT,
    2: grpc.StatusCode.FAILED_PRECONDITION,
    3: grpc.StatusCode.NOT_FOUND,
    4: grpc.StatusCode.ALREADY_EXISTS,
    5: grpc.StatusCode.UNAUTHENTICATED,
    6: grpc.StatusCode.PERMISSION_DENIED,
    7: grpc.StatusCode.UNAVAILABLE,
    8: grpc.StatusCode.RESOURCE_EXHAUSTED,
    9: grpc.StatusCode.INTERNAL,
}
_OPTIONS = (
    # On by default, which lets two servers share a port by accident.
    ("grpc.so_reuseport", 0),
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
    def __init__(self, door: Door, settings: Settings) -> None:
        self._server = grpc.aio.server(options=_OPTIONS)
        self._health = health.aio.HealthServicer()
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        names = [service.full_name for service in SERVICES]
        reflection.enable_server_reflection(
            [*names, health.SERVICE_NAME, reflection.SERVICE_NAME],
            self._server,
            _PoolWithMethods(),  # type: ignore[arg-type]
        )
        self._server.add_generic_rpc_handlers([_handlers(door, service) for service in SERVICES])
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


def code_of(refusal: Refusal) -> grpc.StatusCode:
    return _CODES[refusal.reason // 100]


def _handlers(door: Door, service: ServiceDescriptor) -> grpc.GenericRpcHandler:
    """Handlers take and give bytes, so that the door can name a bad message's fault."""
    return grpc.method_handlers_generic_handler(
        service.full_name,
        {
            method.name: (_stream if method.server_streaming else _unary)(door, ROUTES[method.name])
            for method in service.methods
            if method.name in ROUTES
        },
    )


def _unary(door: Door, route: Route) -> "grpc.RpcMethodHandler[bytes, bytes]":
    async def handle(payload: bytes, context: Any) -> bytes:
        try:
            return (await door.call(route, _authorization(context), payload)).SerializeToString()
        except Refusal as refusal:
            await _abort(context, refusal)

    return grpc.unary_unary_rpc_method_handler(handle)


def _stream(door: Door, route: Route) -> "grpc.RpcMethodHandler[bytes, bytes]":
    async def handle(payload: bytes, context: Any) -> None:
        responses = door.stream(route, _authorization(context), payload)
        try:
            async with contextlib.aclosing(responses):
                async for response in responses:
                    await context.write(response.SerializeToString())
        except Refusal as refusal:
            await _abort(context, refusal)

    return grpc.unary_stream_rpc_method_handler(handle)


def _authorization(context: Any) -> str:
    return next((v for name, v in context.invocation_metadata() if name == "authorization"), "")


async def _abort(context: Any, refusal: Refusal) -> NoReturn:
    code, info = code_of(refusal), any_pb2.Any()
    info.Pack(error_details_pb2.ErrorInfo(reason=refusal.name, domain=ERROR_DOMAIN))
    status = status_pb2.Status(code=code.value[0], message=refusal.detail, details=[info])
    trailers = (("grpc-status-details-bin", status.SerializeToString()),)
    await context.abort(code, refusal.detail, trailers)
    raise AssertionError("abort always raises")


def _bind(server: grpc.aio.Server, settings: Settings) -> str:
    host, _, port = settings.listen.rpartition(":")
    if not (host and port.isascii() and port.isdigit() and int(port) < 2**16):
        raise CannotStart(f"--listen takes HOST:PORT, not {settings.listen!a}")
    credentials = _credentials(settings)
    if credentials is None and not (settings.plaintext or is_loopback(host)):
        raise CannotStart(
            f"{host} is not loopback, so tokens would travel in the clear; "
            "pass --tls-cert and --tls-key, or --plaintext behind a proxy that ends TLS"
        )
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


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"
