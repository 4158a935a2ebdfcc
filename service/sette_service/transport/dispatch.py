"""What every call passes on its way to a handler, whatever carried it: token, role, limits, size,
form and brand. Only a `Refusal` ever comes back out."""

import asyncio
import contextlib
import time
from collections.abc import AsyncGenerator, Awaitable, Callable
from typing import Any, TypeAlias

import structlog
from google.protobuf.message import DecodeError, Message

from sette import v1 as pb
from sette_book.names import MAX_ID_CHARACTERS, check_foreign_id, check_id
from sette_book.refusal import Refusal
from sette_game import proto_splice
from sette_service.api import scopes
from sette_service.api.routes import OF_A_SITTING, Route
from sette_service.auth.tokens import ROLES, Authenticator, Caller
from sette_service.commit.requests import Result
from sette_service.runtime import logs, metrics
from sette_service.services import Services
from sette_service.transport.rate_limits import RateLimits
from sette_service.transport.strangers import Strangers
from sette_service.watch import updates

Outcome: TypeAlias = Message | Result | bytes | Refusal
# Says whose a token is, in place of the authenticator.
Identify: TypeAlias = Callable[[str], Awaitable[Caller]]

MAX_REQUEST_BYTES = 64 * 1024

_SITTING = (pb.SitRequest, pb.QuickSeatRequest)
# Every response that holds only an update has it under the same number.
_as_update = proto_splice.field(pb.ActResponse.UPDATE_FIELD_NUMBER)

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
        for report in self.services.reporting.values():
            report.cancel()
        for listener in self.on_close:
            listener()

    async def screen(
        self,
        route: Route,
        token: str,
        request: Message | None = None,
        identify: Identify | None = None,
    ) -> Caller:
        """Whose the token is. A bad one is refused, and that counts as the call."""
        began_s = time.perf_counter()
        try:
            if self.closed:
                raise shutting_down()
            return await (identify or self.authenticator.caller)(token)
        except Exception as error:
            refusal = refusal_for(route, request or route.request_type(), error)
            metrics.count_call(route.name, refusal.reason, time.perf_counter() - began_s)
            raise refusal from None

    async def call(self, route: Route, token: str, payload: bytes) -> bytes:
        """A unary call, from its encoded request to its encoded response."""
        caller = self.authenticator.known(token) or await self.screen(route, token)
        request = route.request_type()
        ended: asyncio.Future[bytes | Refusal] = asyncio.Future()

        def on_end(outcome: Outcome) -> None:
            """A batch's answers are encoded in a row here, and not each between two writes."""
            try:
                response = (
                    outcome if isinstance(outcome, Refusal) else self._encode(caller, outcome)
                )
            except Exception as error:
                response = refusal_for(route, request, error)
            if not ended.cancelled():
                ended.set_result(response)

        work = self.start(route, caller, request, payload, on_end)
        try:
            response = await ended
        except asyncio.CancelledError:
            # A caller who hangs up must not cut short what follows a commit.
            if not route.changes:
                work.cancel()
            raise
        if isinstance(response, Refusal):
            raise response
        return response

    def start(
        self,
        route: Route,
        caller: Caller,
        request: Message,
        payload: bytes | None,
        on_end: Callable[[Outcome], None],
    ) -> asyncio.Future[Any]:
        """Begin a call that has one answer, which `on_end` is given in a later turn of the loop."""
        began_s = time.perf_counter()
        work: asyncio.Future[Any]
        # A call that is refused at once must take no other caller's room.
        in_flight = 1
        try:
            self._check(route, caller, request, payload)
            # Only a brand's staff may have to wait for a read, so a bet needs no task.
            if scopes.limit_of(caller):
                begun = self._serve_in_scope(route, caller, request)
            else:
                self._remember_people(route, caller, request)
                begun = route.handler(self.services, caller, request)
            work = begun if isinstance(begun, asyncio.Future) else self.services.tasks.hold(begun)
        except Exception as error:
            work, in_flight = asyncio.Future(), 0
            work.set_exception(error)

        def end(done: asyncio.Future[Any]) -> None:
            self.limits.calls_in_flight -= in_flight
            reason = pb.REASON_UNSPECIFIED
            if done.cancelled():
                outcome = shutting_down()
            elif error := done.exception():
                refusal = refusal_for(route, request, error)
                # Without its traceback, which would keep a whole frame until the peer reads.
                outcome, reason = Refusal(refusal.reason, refusal.detail), refusal.reason
            else:
                outcome = done.result()
            metrics.count_call(route.name, reason, time.perf_counter() - began_s)
            on_end(outcome)

        self.limits.calls_in_flight += in_flight
        work.add_done_callback(end)
        return work

    def update_in(self, caller: Caller, response: Result | bytes) -> bytes:
        if isinstance(response, bytes):
            return response
        return updates.answer(caller, response, self.services.now_ms())

    def _encode(self, caller: Caller, response: Message | Result | bytes) -> bytes:
        if isinstance(response, Message):
            return response.SerializeToString()
        return _as_update(self.update_in(caller, response))

    async def stream(self, route: Route, token: str, payload: bytes) -> AsyncGenerator[bytes, None]:
        request = route.request_type()
        try:
            caller = await self.authenticator.caller(token)
            await self.admit(route, caller, request, payload)
            self.limits.open_stream(caller)
            try:
                async with contextlib.aclosing(
                    route.handler(self.services, caller, request)
                ) as stream:
                    async for response in stream:
                        yield self._encode(caller, response)
            finally:
                self.limits.close_stream(caller)
        except Exception as error:
            raise refusal_for(route, request, error) from None

    async def admit(
        self, route: Route, caller: Caller, request: Message, payload: bytes | None = None
    ) -> None:
        """For a call that streams."""
        self._check(route, caller, request, payload)
        await self._apply_scope(route, caller, request)

    async def _apply_scope(self, route: Route, caller: Caller, request: Message) -> None:
        if brand := scopes.limit_of(caller):
            await route.scope(self.services, brand, request)

    async def _serve_in_scope(self, route: Route, caller: Caller, request: Message) -> Any:
        await self._apply_scope(route, caller, request)
        self._remember_people(route, caller, request)
        return await route.handler(self.services, caller, request)

    def _check(self, route: Route, caller: Caller, request: Message, payload: bytes | None) -> None:
        """A payload, if there is one, is parsed into `request`."""
        if self.closed:
            raise shutting_down()
        self.limits.admit(caller)
        if caller.role not in route.roles:
            roles = " or ".join(name for name, role in ROLES.items() if role in route.roles)
            raise Refusal(pb.REASON_WRONG_ROLE, f"{route.name} needs the role {roles}")
        if caller.view and route.name not in OF_A_SITTING:
            raise Refusal(pb.REASON_WRONG_ROLE, "this token may only read the rounds of a sitting")
        if (size := request.ByteSize() if payload is None else len(payload)) > MAX_REQUEST_BYTES:
            detail = f"a request may have {MAX_REQUEST_BYTES} bytes, not {size}"
            raise Refusal(pb.REASON_MESSAGE_TOO_LARGE, detail)
        try:
            if payload:
                request.MergeFromString(payload)
        except DecodeError:
            raise Refusal(pb.REASON_MALFORMED_REQUEST, f"this is no {route.name}Request") from None
        # They would otherwise ride into the chain, where nothing can be erased.
        request.DiscardUnknownFields()
        if route.changes:
            check_id("request_id", getattr(request, "request_id", ""))

    def _remember_people(self, route: Route, caller: Caller, request: Message) -> None:
        if not route.changes:
            return
        self.services.people.remember(
            caller.id,
            caller.subject,
            caller.label.name,
            caller.expires_s,
            again=type(request) in _SITTING,
            is_player=caller.role == pb.ROLE_PLAYER,
        )
        if caller.role != pb.ROLE_OPERATOR:
            return
        name: pb.WalletName | pb.PlayerName | None = None
        if isinstance(request, pb.DepositRequest):
            name = request.wallet
        elif isinstance(request, pb.SetPlayerLimitRequest) or (
            # Not a reinstatement, which would make a misspelt subject pass for a player.
            isinstance(request, pb.RestrictPlayerRequest) and request.restriction
        ):
            name = request.player
        if name and name.player:
            subject, brand = check_foreign_id("player", name.player), name.brand or caller.brand
            self.services.people.remember(self.services.id_of(subject, brand), subject)


def token_in(authorization: str) -> str:
    """From the value of an `authorization` header; empty if it has none."""
    scheme, _, token = authorization.strip().partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def shutting_down() -> Refusal:
    return Refusal(pb.REASON_SHUTTING_DOWN, "this worker is shutting down")


def refusal_for(route: Route, request: Message, error: BaseException) -> Refusal:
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
