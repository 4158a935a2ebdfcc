"""What every call passes on its way to a handler, whatever carried it: token, role, size and form.

Only a `Refusal` ever comes back out.
"""

import asyncio
import contextlib
import importlib
import pkgutil
from collections.abc import AsyncGenerator

import structlog
from google.protobuf.message import DecodeError, Message

from sette import v1 as pb
from sette_book.names import MAX_ID_CHARACTERS, check_id
from sette_book.refusal import Refusal
from sette_service import api, logs
from sette_service.api.routes import Route
from sette_service.core import Core
from sette_service.tokens import ROLES, Authenticator, Caller

MAX_REQUEST_BYTES = 64 * 1024

log = structlog.get_logger()

# Importing a module of handlers registers their routes.
for _module in pkgutil.iter_modules(api.__path__):
    importlib.import_module(f"{api.__name__}.{_module.name}")


class Door:
    def __init__(self, core: Core, authenticator: Authenticator) -> None:
        self._core = core
        self._authenticator = authenticator
        self._closed: Refusal | None = None

    def close(self) -> None:
        """Turn new calls away and end the streams, so that callers move to another worker."""
        self._closed = Refusal(pb.REASON_SHUTTING_DOWN, "this worker is shutting down")
        self._core.watching.end_all(self._closed)

    async def call(self, route: Route, authorization: str, payload: bytes) -> Message:
        request = route.request_type()
        try:
            caller = self._admit(route, authorization, payload, request)
            work = route.handler(self._core, caller, request)
            if route.changes:
                # A caller who hangs up must not cut short what follows a commit.
                work = asyncio.shield(self._core.tasks.spawn(work))
            response: Message = await work
        except Exception as error:
            raise _refusal_for(route, request, error) from None
        return response

    async def stream(
        self, route: Route, authorization: str, payload: bytes
    ) -> AsyncGenerator[Message, None]:
        request = route.request_type()
        try:
            caller = self._admit(route, authorization, payload, request)
            async with contextlib.aclosing(route.handler(self._core, caller, request)) as responses:
                async for response in responses:
                    yield response
        except Exception as error:
            raise _refusal_for(route, request, error) from None

    def _admit(self, route: Route, authorization: str, payload: bytes, request: Message) -> Caller:
        """Also parses the payload into `request`."""
        if self._closed:
            raise Refusal(self._closed.reason, self._closed.detail)
        caller = self._authenticator.caller(authorization)
        if caller.role not in route.roles:
            roles = " or ".join(name for name, role in ROLES.items() if role in route.roles)
            raise Refusal(pb.REASON_WRONG_ROLE, f"{route.name} needs the role {roles}")
        if len(payload) > MAX_REQUEST_BYTES:
            detail = f"a request may have {MAX_REQUEST_BYTES} bytes, not {len(payload)}"
            raise Refusal(pb.REASON_MESSAGE_TOO_LARGE, detail)
        try:
            request.ParseFromString(payload)
        except DecodeError:
            raise Refusal(pb.REASON_MALFORMED_REQUEST, f"this is no {route.name}Request") from None
        # They would otherwise ride into the chain, where nothing can be erased.
        request.DiscardUnknownFields()
        if route.changes:
            check_id("request_id", getattr(request, "request_id", ""))
            self._core.directory.note(caller.id, caller.subject, caller.label.name)
            if isinstance(request, pb.DepositRequest) and request.wallet.player:
                subject = check_id("player", request.wallet.player)
                self._core.directory.note(self._core.keys.opaque_id(subject), subject)
        return caller


def _refusal_for(route: Route, request: Message, error: Exception) -> Refusal:
    about: dict[str, str | int] = {"rpc": route.name}
    for name, field in (("request_id", "request_id"), ("table", "table_id")):
        if value := getattr(request, field, ""):
            about[name] = value[:MAX_ID_CHARACTERS]
    if not isinstance(error, Refusal):
        log.error("fault", fault=logs.fault(error), **about)
        return Refusal(pb.REASON_INTERNAL, "the service met a fault of its own")
    reason = error.name
    if isinstance(request, pb.ActRequest):
        about["round"] = request.action.round
        # One reason for all: "bank short" on a split would betray two pictures.
        if error.reason < pb.REASON_UNKNOWN_TABLE:
            reason = "ACTION_REFUSED"
    log.info("refused", reason=reason, **about)
    return error
