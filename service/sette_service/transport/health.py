"""`grpc.health.v1.Health`.

The library's servicer has no `List`, and writes to a watcher under a lock that every change of
status needs, so one watcher that does not read would freeze the status and the shutdown.
"""

import asyncio
from collections.abc import Iterable
from typing import Any

import grpc
from grpc_health.v1 import health_pb2

from sette_service.transport import grpc_calls
from sette_service.transport.strangers import Room, Strangers, Visit

SERVICE_NAME = "grpc.health.v1.Health"
# A client that checks health holds one watch for each connection, and opens it again when it ends.
MAX_WATCHES = 2_048
WATCH_S = 300.0

_Response = health_pb2.HealthCheckResponse


class Health:
    def __init__(self, strangers: Strangers) -> None:
        self._strangers = strangers
        self._watches = Room(MAX_WATCHES)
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
        await grpc_calls.read_request(context, self._strangers)
        statuses = {name: self._status(name) for name in self._serving}
        listed = health_pb2.HealthListResponse(statuses=statuses)  # type: ignore[attr-defined]
        return bytes(listed.SerializeToString())

    async def _watch(self, context: Any) -> None:
        name, told = await self._name_asked(context), None
        await grpc_calls.send_headers(context)
        async with Visit(self._watches, WATCH_S, "open another health watch, as one lasts"):
            while True:
                if (status := self._status(name)) != told:
                    await context.write((told := status).SerializeToString())
                elif self._closed:
                    return
                else:
                    await self._changed.wait()

    async def _name_asked(self, context: Any) -> str:
        payload = await grpc_calls.read_request(context, self._strangers)
        name: str = grpc_calls.parse_tokenless(health_pb2.HealthCheckRequest, payload).service
        return name

    def _status(self, name: str) -> health_pb2.HealthCheckResponse:
        if name not in self._serving:
            return _Response(status=_Response.SERVICE_UNKNOWN)
        return _Response(status=_Response.SERVING if self._serving[name] else _Response.NOT_SERVING)
