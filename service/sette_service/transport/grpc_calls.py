"""Reading a gRPC call's request in bounded time, and ending the call with a refusal."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, TypeAlias, TypeVar

import grpc
from google.protobuf.message import DecodeError, Message

from sette import v1 as pb
from sette_book.refusal import Refusal
from sette_service.transport import errors, strangers

M = TypeVar("M", bound=Message)
Handler: TypeAlias = "grpc.RpcMethodHandler[bytes, bytes]"

# For health and reflection, whose requests hold one name.
MAX_TOKENLESS_BYTES = 1024
_OVERDUE = "the call sent no request in"


def answering(serve: Callable[[Any], Awaitable[bytes]]) -> Handler:
    """`serve` reads the request itself, as gRPC would wait for ever for one that never comes."""
    return grpc.stream_unary_rpc_method_handler(_aborting(serve))


def streaming(serve: Callable[[Any], Awaitable[None]]) -> Handler:
    return grpc.stream_stream_rpc_method_handler(_aborting(serve))


def _aborting(serve: Callable[[Any], Awaitable[Any]]) -> Any:
    async def handle(_: object, context: Any) -> Any:
        try:
            return await serve(context)
        except Refusal as refusal:
            code, status = errors.code_of(refusal), errors.status_of(refusal)
        # Out here, so that a peer who does not read keeps no traceback alive, nor its frames.
        trailers = (("grpc-status-details-bin", status.SerializeToString()),)
        await context.abort(code, status.message, trailers)
        raise AssertionError("abort always raises")

    return handle


async def read(context: Any) -> bytes | None:
    message = await context.read()
    return message if isinstance(message, bytes) else None


async def read_request(context: Any) -> bytes:
    """Of a call whose token is valid, and which therefore makes room for nobody."""
    try:
        async with asyncio.timeout(strangers.PATIENCE_S):
            return await _read_only(context)
    except TimeoutError:
        detail = f"{_OVERDUE} {strangers.PATIENCE_S:g} s"
        raise Refusal(pb.REASON_SHUTTING_DOWN, detail) from None


async def read_tokenless(context: Any, others: strangers.Strangers) -> bytes:
    async with others.visit(_OVERDUE):
        return await _read_only(context)


async def _read_only(context: Any) -> bytes:
    payload = await read(context)
    if payload is None:
        raise Refusal(pb.REASON_MALFORMED_REQUEST, "the call has no request")
    return payload


async def send_headers(context: Any) -> None:
    """Before a write that may be cut short, after which gRPC would fail by sending them twice."""
    await context.send_initial_metadata(())


def parse_tokenless(request_type: type[M], payload: bytes) -> M:
    if len(payload) > MAX_TOKENLESS_BYTES:
        detail = f"this request may have {MAX_TOKENLESS_BYTES} bytes, not {len(payload)}"
        raise Refusal(pb.REASON_MESSAGE_TOO_LARGE, detail)
    try:
        return request_type.FromString(payload)
    except DecodeError:
        raise Refusal(pb.REASON_MALFORMED_REQUEST, f"this is no {request_type.__name__}") from None
