"""`grpc.health.v1.Health`.

The library's servicer has no `List`, and writes to a watcher under a lock that every change of
status needs, so one watcher that does not read would freeze the status and the shutdown.
"""

import asyncio
from collections.abc import Iterable
from typing import Any

import grpc
from grpc_health.v1 import health_pb2

from sette import v1 as pb
from sette_book.refusal import Refusal
from sette_service.transport import grpc_calls
from sette_service.transport.strangers import Strangers

SERVICE_NAME = "grpc.health.v1.Health"
# A client that checks health holds one watch for each connection. If that ends, the client stops
# using the connection and at once opens another watch, so none is ever ended to make room.
MAX_WATCHES = 2_048

_Response = health_pb2.HealthCheckResponse


class Health:
    def __init__(self, strangers: Strangers) -> None:
        self._strangers = strangers
        self._watches = 0
        self._serving: dict[str, bool] = {}
        self._changed = asyncio.Event()
        self._closed = False

    def handlers(self) -> grpc.GenericRpcHandler:
        methods = {
            "Check": grpc_calls.answering(self._check),
            "List": grpc_calls.answering(self._list),
            "Watch": grpc_calls.streaming(self._watch),
        }
        return grpc.method_handlers_generic_handler(SERVICE_NAME, methods)

    def report(self, names: Iterable[str], *, serving: bool) -> None:
        self._serving |= dict.fromkeys(names, serving and not self._closed)
        self._changed.set()
        self._changed = asyncio.Event()

    def close(self) -> None:
        self._closed = True
        self.report(self._serving, serving=False)

    async def _check(self, context: Any) -> bytes:
        name = await self._name_asked(context)
        if name not in self._serving:
            await context.abort(grpc.StatusCode.NOT_FOUND, "no service has this name")
        return self._status(name).SerializeToString()

    async def _list(self, context: Any) -> bytes:
        await grpc_calls.read_tokenless(context, self._strangers)
        statuses = {name: self._status(name) for name in self._serving}
        listed = health_pb2.HealthListResponse(statuses=statuses)  # type: ignore[attr-defined]
        return bytes(listed.SerializeToString())

    async def _watch(self, context: Any) -> None:
        name, told = await self._name_asked(context), None
        if self._watches >= MAX_WATCHES:
            detail = f"a worker holds {MAX_WATCHES} health watches"
            if self._serving.get(name):
                # On this code alone a client stops asking, and takes the connection for healthy.
                await context.abort(grpc.StatusCode.UNIMPLEMENTED, detail)
            raise Refusal(pb.REASON_TOO_MANY_STREAMS, detail)
        self._watches += 1
        try:
            await grpc_calls.send_headers(context)
            while True:
                if (status := self._status(name)) != told:
                    await context.write((told := status).SerializeToString())
                elif self._closed:
                    return
                else:
                    await self._changed.wait()
        finally:
            self._watches -= 1

    async def _name_asked(self, context: Any) -> str:
        payload = await grpc_calls.read_tokenless(context, self._strangers)
        name: str = grpc_calls.parse_tokenless(health_pb2.HealthCheckRequest, payload).service
        return name

    def _status(self, name: str) -> health_pb2.HealthCheckResponse:
        if name not in self._serving:
            return _Response(status=_Response.SERVICE_UNKNOWN)
        return _Response(status=_Response.SERVING if self._serving[name] else _Response.NOT_SERVING)
