"""Who is at the other end of a `Play` stream, which has no token but those of its calls."""

import asyncio
import time

from sette import v1 as pb
from sette_book.refusal import Refusal
from sette_service.auth.tokens import Caller
from sette_service.transport.dispatch import Dispatcher
from sette_service.transport.strangers import Pace, Visit

_CALLS_PER_TURN = 8
# About what a call takes once it is parsed, however few its bytes.
_PARSED_CALL_BYTES = 128
_SMALL_FRAME_BYTES = 4_096


class PlayPeer:
    """A stranger, until a call's token gives the stream an owner, who is its first caller."""

    def __init__(self, dispatcher: Dispatcher, visit: Visit) -> None:
        self.used_s = time.monotonic()
        # Whether to `wait` before each call.
        self.is_paced = True
        self._dispatcher = dispatcher
        self._visit = visit
        self._owner: Caller | None = None
        self._closed = False
        self._calls_since_turn = 0
        # So that no stranger can slow a gateway down.
        self._own_pace = Pace()

    def known(self, token: str) -> Caller | None:
        """As `identify`, where that has nothing to wait for or to count."""
        if self._owner and (caller := self._dispatcher.authenticator.known(token)):
            self.used_s = time.monotonic()
            return caller
        return None

    async def identify(self, token: str) -> Caller:
        try:
            caller = await self._dispatcher.authenticator.caller(token)
        except Refusal as refusal:
            # A gateway's tokens may well expire in their thousands.
            if refusal.reason != pb.REASON_TOKEN_EXPIRED:
                self.count_bad_call()
            raise
        if not (self._owner or self._closed):
            # If this player has too many, only their call fails: the next caller may own it.
            self._dispatcher.limits.own_play(caller)
            self._owner, self._calls_since_turn = caller, 0
            self._visit.lift()
        self.used_s = time.monotonic()
        return caller

    def count_bad_call(self) -> None:
        """One that no caller's rate can count. All of a stranger's calls are counted anyway."""
        if self._owner:
            self._calls_since_turn += 1
            self.is_paced = True

    async def before_parsing(self, frame_bytes: int) -> None:
        if not self._owner and frame_bytes > _SMALL_FRAME_BYTES:
            # One to a turn of the loop, so that those who must make room go before more come.
            async with self._dispatcher.strangers.parsing:
                await asyncio.sleep(0)

    def sent(self, frame_bytes: int, calls: int) -> None:
        if not self._owner:
            held = 2 * frame_bytes + calls * _PARSED_CALL_BYTES
            self._visit.take(self._dispatcher.strangers.memory, held)

    async def wait(self) -> None:
        if self._owner:
            refused, self._calls_since_turn, self.is_paced = self._calls_since_turn, 0, False
            await self._own_pace.turn(refused)
            return
        if self._calls_since_turn == _CALLS_PER_TURN:
            # The calls just taken have their tokens checked now, and one may be valid.
            await asyncio.sleep(0)
            if not self._owner:
                await self._dispatcher.strangers.pace.turn(_CALLS_PER_TURN)
            self._calls_since_turn = 0
        self._calls_since_turn += 1

    def close(self) -> None:
        self._closed = True
        if self._owner:
            self._dispatcher.limits.disown_play(self._owner)
