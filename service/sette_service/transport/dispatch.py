"""What every call passes on its way to a handler, whatever carried it: token, role, limits, size
and form. Only a `Refusal` ever comes back out."""

import asyncio
import contextlib
import time
from collections.abc import AsyncGenerator, Awaitable, Callable
from typing import Any, TypeAlias, TypeVar

import structlog
from google.protobuf.message import DecodeError, Message

from sette import v1 as pb
from sette_book.names import MAX_ID_CHARACTERS, check_foreign_id, check_id
from sette_book.refusal import Refusal
from sette_service.api.routes import Route
from sette_service.auth.tokens import ROLES, Authenticator, Caller
from sette_service.runtime import logs, metrics
from sette_service.services import Services
from sette_service.transport.rate_limits import RateLimits
from sette_service.transport.strangers import Strangers

T = TypeVar("T")
# Says whose a token is, in place of the authenticator.
Identify: TypeAlias = Callable[[str], Awaitable[Caller]]

MAX_REQUEST_BYTES = 64 * 1024

# A peer can have these without end, as they come before any caller's rate is counted.
_RATIONED = {
    pb.REASON_TOKEN_MISSING,
    pb.REASON_TOKEN_EXPIRED,
    pb.REASON_TOKEN_INVALID,
    pb.REASON_WRONG_AUDIENCE,
    pb.REASON_INVALID_ID,  # as a token's subject
    pb.REASON_ISSUER_UNAVAILABLE,
    pb.REASON_SHUTTING_DOWN,
    pb.REASON_TOO_MANY_STREAMS,
}

log = structlog.get_logger()
_ration = logs.Ration()


class Dispatcher:
    def __init__(
        self, services: Services, authenticator: Authenticator, limits: RateLimits
    ) -> None:
        self.services = services
        self.authenticator = authenticator
        self.limits = limits
        self.strangers = Strangers()
        self.closed = False
        self.on_close: set[Callable[[], None]] = set()

    def close(self) -> None:
        """Turn new calls away and end the streams, so that callers move to another worker."""
        self.closed = True
        self.services.hub.end_all(shutting_down())
        for listener in self.on_close:
            listener()

    async def screen(self, route: Route, token: str) -> None:
        """Refuse a bad token before the request is read, and count that as the call."""
        began_s = time.perf_counter()
        try:
            if self.closed:
                raise shutting_down()
            await self.authenticator.caller(token)
        except Exception as error:
            refusal = refusal_for(route, route.request_type(), error)
            metrics.count_call(route.name, refusal.reason, time.perf_counter() - began_s)
            raise refusal from None

    async def call(self, route: Route, token: str, payload: bytes) -> Message:
        """A unary call, from its encoded request."""
        request = route.request_type()
        work = self.serve(route, token, request, route.handler, payload)
        # A caller who hangs up must not cut short what follows a commit.
        response: Message = await (
            asyncio.shield(self.services.tasks.spawn(work)) if route.changes else work
        )
        return response

    async def serve(
        self,
        route: Route,
        token: str,
        request: Message,
        handler: Callable[[Services, Caller, Any], Awaitable[T]],
        payload: bytes | None = None,
        identify: Identify | None = None,
    ) -> T:
        began_s, reason = time.perf_counter(), pb.REASON_UNSPECIFIED
        self.limits.calls_in_flight += 1
        try:
            return await handler(
                self.services, await self.admit(route, token, request, payload, identify), request
            )
        except Exception as error:
            refusal = refusal_for(route, request, error)
            reason = refusal.reason
            raise refusal from None
        finally:
            self.limits.calls_in_flight -= 1
            metrics.count_call(route.name, reason, time.perf_counter() - began_s)

    async def stream(
        self, route: Route, token: str, payload: bytes
    ) -> AsyncGenerator[Message, None]:
        request = route.request_type()
        try:
            caller = await self.admit(route, token, request, payload)
            self.limits.open_stream(caller)
            try:
                async with contextlib.aclosing(
                    route.handler(self.services, caller, request)
                ) as stream:
                    async for response in stream:
                        yield response
            finally:
                self.limits.close_stream(caller)
        except Exception as error:
            raise refusal_for(route, request, error) from None

    async def admit(
        self,
        route: Route,
        token: str,
        request: Message,
        payload: bytes | None = None,
        identify: Identify | None = None,
    ) -> Caller:
        """A payload, if there is one, is parsed into `request`."""
        if self.closed:
            raise shutting_down()
        caller = await (identify or self.authenticator.caller)(token)
        self.limits.admit(caller)
        if caller.role not in route.roles:
            roles = " or ".join(name for name, role in ROLES.items() if role in route.roles)
            raise Refusal(pb.REASON_WRONG_ROLE, f"{route.name} needs the role {roles}")
        if (size := request.ByteSize() if payload is None else len(payload)) > MAX_REQUEST_BYTES:
            detail = f"a request may have {MAX_REQUEST_BYTES} bytes, not {size}"
            raise Refusal(pb.REASON_MESSAGE_TOO_LARGE, detail)
        try:
            request.MergeFromString(payload or b"")
        except DecodeError:
            raise Refusal(pb.REASON_MALFORMED_REQUEST, f"this is no {route.name}Request") from None
        # They would otherwise ride into the chain, where nothing can be erased.
        request.DiscardUnknownFields()
        if route.changes:
            check_id("request_id", getattr(request, "request_id", ""))
            self._remember_people(caller, request)
        return caller

    def _remember_people(self, caller: Caller, request: Message) -> None:
        sitting = isinstance(request, pb.SitRequest)
        self.services.people.remember(
            caller.id, caller.subject, caller.label.name, caller.expires_s, again=sitting
        )
        subject = ""
        if isinstance(request, pb.DepositRequest):
            subject = request.wallet.player
        elif isinstance(request, pb.SetPlayerLimitRequest) or (
            # Not a reinstatement, which would make a misspelt subject pass for a player.
            isinstance(request, pb.RestrictPlayerRequest) and request.restriction
        ):
            subject = request.player.player
        if subject and caller.role == pb.ROLE_OPERATOR:
            self.services.people.remember(
                self.services.keys.opaque_id(check_foreign_id("player", subject)), subject
            )


def token_in(authorization: str) -> str:
    """From the value of an `authorization` header; empty if it has none."""
    scheme, _, token = authorization.strip().partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def shutting_down() -> Refusal:
    return Refusal(pb.REASON_SHUTTING_DOWN, "this worker is shutting down")


def refusal_for(route: Route, request: Message, error: Exception) -> Refusal:
    """Log what went wrong, and give what the caller may know of it."""
    about: dict[str, str | int] = {"rpc": route.name}
    for name, field in (("request_id", "request_id"), ("table", "table_id")):
        if value := getattr(request, field, ""):
            about[name] = value[:MAX_ID_CHARACTERS]
    if not isinstance(error, Refusal):
        log.error("fault", fault=logs.fault(error), **about)
        return Refusal(pb.REASON_INTERNAL, "the service met a fault of its own")
    if error.reason in (pb.REASON_RATE_LIMITED, pb.REASON_OVERLOADED):
        # Shedding must cost less than serving. The metrics count it.
        return error
    if error.reason in _RATIONED:
        if (skipped := _ration.fields(error.reason)) is None:
            return error
        about |= skipped
    reason = error.name
    if isinstance(request, pb.ActRequest):
        about["round"] = request.action.round
        # One reason for all: "bank short" on a split would betray two pictures.
        if error.reason < pb.REASON_UNKNOWN_TABLE:
            reason = "ACTION_REFUSED"
    log.info("refused", reason=reason, **about)
    return error
