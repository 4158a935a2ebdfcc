"""What a request needs to be sent again safely, and when to do so."""

import asyncio
import inspect
import random
import time
import uuid
from collections.abc import Awaitable, Callable
from typing import Any, TypeAlias

import grpc
from google.protobuf.message import Message

from sette_client.errors import SetteError
from sette_client.transport import Transport

Token: TypeAlias = str | Callable[[], str | Awaitable[str]]

_FIRST_PAUSE_S = 0.05
_LONGEST_PAUSE_S = 2.0
# Another worker may serve this one request, but these are no cause to move a worker's tables.
_WORTH_A_DETOUR = ("TOO_MANY_STREAMS", "ARCHIVE_UNAVAILABLE", "ISSUER_UNAVAILABLE")
# Nor is one caller's rate, one busy book, or a watch that this program read too slowly.
_NOT_THE_WORKERS_FAULT = (*_WORTH_A_DETOUR, "RATE_LIMITED", "CONTENDED", "RESOURCE_EXHAUSTED")


class Clock:
    """The service's time, once a view has shown it; until then, this machine's."""

    def __init__(self) -> None:
        self._offset_ms: float | None = None

    def now_ms(self) -> int:
        if self._offset_ms is None:
            return int(time.time() * 1000)
        return int(time.monotonic() * 1000 + self._offset_ms)

    def saw(self, now_ms: int, *, fresh: bool) -> None:
        """A view from a stream may have lain unread, so it can only put the clock forward."""
        offset_ms = now_ms - time.monotonic() * 1000
        if fresh or self._offset_ms is None or offset_ms > self._offset_ms:
            self._offset_ms = offset_ms


def stamped(request: Message, clock: Clock) -> Any:
    """A copy with the id and issue time that make a second delivery harmless."""
    copy: Any = type(request)()
    copy.CopyFrom(request)
    if getattr(copy, "request_id", None) == "":
        copy.request_id = str(uuid.uuid4())
    if getattr(copy, "issued_ms", None) == 0:
        copy.issued_ms = clock.now_ms()
    return copy


class Bearer:
    """A caller's token. A source of tokens is asked once, however many calls find one expired."""

    def __init__(self, token: Token) -> None:
        self._source = token if callable(token) else None
        self._token = None if callable(token) else token.strip()
        self._asking = asyncio.Lock()

    async def token(self) -> str:
        async with self._asking:
            if self._token is None and self._source:
                answer = self._source()
                self._token = (await answer if inspect.isawaitable(answer) else answer).strip()
            return self._token or ""

    def drop(self, expired: str) -> bool:
        """Forget an expired token, and say whether another can be had."""
        if self._source and self._token == expired:
            self._token = None
        return self._source is not None


class Retries:
    """One request's tries. The time allowed runs from the first failure in a row."""

    def __init__(self, transport: Transport, bearer: Bearer, retry_for_s: float) -> None:
        self._transport = transport
        self._bearer = bearer
        self._retry_for_s = retry_for_s
        self.reset()

    def reset(self) -> None:
        self._give_up_at: float | None = None
        self._pause_s = _FIRST_PAUSE_S
        self._refreshed = False
        self._detours = 0

    def address_for(self, request: Message) -> str:
        return self._transport.address_for(request, self._detours)

    async def recover(self, error: SetteError, address: str, token: str) -> None:
        """Return when it is time for the next try, or raise the error if there is to be none."""
        if error.reason == "TOKEN_EXPIRED" and self._bearer.drop(token) and not self._refreshed:
            self._refreshed = True
            return
        if not error.retryable:
            # Neither of these says what became of an earlier try.
            blind = (
                error.code == grpc.StatusCode.UNAUTHENTICATED or error.reason == "REQUEST_EXPIRED"
            )
            error.outcome_unknown |= blind and self._give_up_at is not None
            raise error
        self._transport.move_on(address, with_tables=error.reason not in _NOT_THE_WORKERS_FAULT)
        self._detours += error.reason in _WORTH_A_DETOUR
        self._refreshed = False  # the new token too may expire during an outage
        if self._give_up_at is None:
            self._give_up_at = time.monotonic() + self._retry_for_s
        left_s = self._give_up_at - time.monotonic()
        if left_s <= error.retry_after_s:
            raise error
        jitter_s = random.uniform(self._pause_s / 2, self._pause_s)
        self._pause_s = min(2 * self._pause_s, _LONGEST_PAUSE_S)
        await asyncio.sleep(min(error.retry_after_s + jitter_s, left_s))
