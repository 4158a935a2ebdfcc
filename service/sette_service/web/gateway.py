"""Connect and gRPC-Web in front of the dispatcher."""

import contextlib
import json
from collections.abc import AsyncIterator
from typing import Any, NamedTuple

from connectrpc.code import Code
from connectrpc.errors import ConnectError
from connectrpc.method import IdempotencyLevel, MethodInfo, StreamType
from connectrpc.request import RequestContext
from connectrpc.server import ConnectASGIApplication, Endpoint
from google.protobuf import json_format, message_factory
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import Message
from protobuf import wkt

from sette import v1 as pb
from sette_book.refusal import Refusal
from sette_service.api.routes import ROUTES
from sette_service.transport import errors
from sette_service.transport.dispatch import MAX_REQUEST_BYTES, Dispatcher, token_in
from sette_service.transport.grpc_server import SERVICES
from sette_service.web import connections

# JSON spells a request at greater length than the binary form, which the dispatcher measures.
MAX_JSON_BYTES = 2 * MAX_REQUEST_BYTES
# Up to here a body is read, so that its refusal can give a reason.
MAX_BODY_BYTES = 2**20


class Gateway(ConnectASGIApplication[Dispatcher]):
    def __init__(self, dispatcher: Dispatcher) -> None:
        super().__init__(
            service=dispatcher,
            endpoints=_endpoints,
            interceptors=(_TokenFirst(dispatcher),),
            read_max_bytes=MAX_BODY_BYTES,
            # The length of a compressed view would say something of its hidden card.
            compressions=(),
            codecs=(_Binary(), _Json()),
        )

    @property
    def path(self) -> str:
        return "/"


class _TokenFirst:
    """Runs before the body is read, so that none is kept or parsed for a peer without a token."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher

    async def on_start(self, context: RequestContext[Any, Any]) -> None:
        try:
            await self._dispatcher.screen(ROUTES[context.method.name], _token(context))
        except Refusal as refusal:
            raise _error(refusal) from None
        connections.saw_token()

    async def on_end(self, *_: object) -> None:
        pass


class _Encoded(NamedTuple):
    kind: type[Message]
    data: bytes


class _Binary:
    """A request stays bytes, so that the dispatcher can name a bad message's fault."""

    def name(self) -> str:
        return "proto"

    def encode(self, message: _Encoded) -> bytes:
        return message.data

    def decode(self, data: bytes | bytearray, message_class: type[Any]) -> Any:
        return bytes(data)


class _Json:
    """A request becomes the bytes that gRPC would have brought."""

    def name(self) -> str:
        return "json"

    def encode(self, message: _Encoded) -> bytes:
        fields = json_format.MessageToDict(message.kind.FromString(message.data))
        return json.dumps(fields, separators=(",", ":")).encode()

    def decode(self, data: bytes | bytearray, message_class: type[Any]) -> Any:
        if len(data) > MAX_JSON_BYTES:
            detail = f"a JSON request may have {MAX_JSON_BYTES} bytes, not {len(data)}"
            raise _error(Refusal(pb.REASON_MESSAGE_TOO_LARGE, detail))
        try:
            # Unknown fields are refused: in JSON they are mostly misspelt ones.
            request = json_format.Parse(data.decode(json.detect_encoding(data)), message_class())
        except (json_format.ParseError, UnicodeError) as error:
            cause = str(error).partition("\n")[0][:200]
            detail = f"this is no {message_class.__name__}: {cause!a}"
            raise _error(Refusal(pb.REASON_MALFORMED_REQUEST, detail)) from None
        return request.SerializeToString()


def _endpoints(dispatcher: Dispatcher) -> dict[str, Any]:
    """All but `Play`: a browser streams both ways only on a WebSocket."""
    return {
        f"/{service.full_name}/{method.name}": _endpoint(dispatcher, method)
        for service in SERVICES
        for method in service.methods
        if method.name in ROUTES and not method.client_streaming
    }


def _endpoint(dispatcher: Dispatcher, method: MethodDescriptor) -> Endpoint[Any, Any]:
    route, output = ROUTES[method.name], message_factory.GetMessageClass(method.output_type)

    async def call(payload: bytes, context: RequestContext[Any, Any]) -> _Encoded:
        try:
            return _Encoded(output, await dispatcher.call(route, _token(context), payload))
        except Refusal as refusal:
            raise _error(refusal) from None

    async def stream(payload: bytes, context: RequestContext[Any, Any]) -> AsyncIterator[_Encoded]:
        responses = dispatcher.stream(route, _token(context), payload)
        try:
            async with contextlib.aclosing(responses):
                async for response in responses:
                    yield _Encoded(output, response)
        except Refusal as refusal:
            raise _error(refusal) from None

    info: MethodInfo[Any, Any] = MethodInfo(
        name=method.name,
        service_name=method.containing_service.full_name,
        input=route.request_type,
        output=output,
        idempotency_level=IdempotencyLevel.UNKNOWN,
        stream_type=StreamType.SERVER_STREAM if method.server_streaming else StreamType.UNARY,
    )
    if method.server_streaming:
        return Endpoint.server_stream(info, stream)
    return Endpoint.unary(info, call)


def _token(context: RequestContext[Any, Any]) -> str:
    return token_in(context.request_headers.get("authorization", ""))


def _error(refusal: Refusal) -> ConnectError:
    details = errors.status_of(refusal).details
    return ConnectError(
        Code[errors.code_of(refusal).name],
        refusal.detail,
        [wkt.Any(type_url=detail.type_url, value=detail.value) for detail in details],
    )
