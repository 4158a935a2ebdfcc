"""What a command must know of other books, read here and stamped into its record.

The log book is polled, and a player's book is read only for commands that take on new risk. No
fact is older than `MAX_AGE_S` when it is gathered, and those of deposits and buy-ins are fresh.
`ControlBroadcast` carries facts to the tables that nobody calls.
"""

import asyncio
import contextlib
import math
import time
from collections.abc import Awaitable, Callable
from typing import Protocol

from sette import v1 as pb
from sette_book import names
from sette_book.refusal import Refusal
from sette_engine.snapshot import Snapshot
from sette_game.legal import NEW_RISKS
from sette_ledger.operator_log import Log
from sette_ledger.standing import Player
from sette_service.auth.tokens import Caller
from sette_service.store.store import Store

POLL_S = 0.25
MAX_AGE_S = 1.0
CACHED_PLAYERS = 65_536


class Asked(Protocol):
    """A `submit.Request`: which book is asked to do what."""

    book: str
    command: pb.Command


class Facts:
    def __init__(self, load: Callable[[str], Awaitable[Snapshot]], store: Store) -> None:
        # Tables and their barred players. A refusal makes no record, so these must be told.
        self.untold: set[tuple[str, str]] = set()
        self._load = load
        self._store = store
        self._log = Log()
        self._log_read_s = -math.inf
        # When each player was last found free to play. A barred one is always read afresh.
        self._cleared_s: dict[str, float] = {}

    async def run(self) -> None:
        while True:
            with contextlib.suppress(Refusal):
                await self.read_log()
            await asyncio.sleep(POLL_S)

    async def read_log(self) -> Log:
        asked_s = time.monotonic()
        state = (await self._load(names.LOG)).state
        if asked_s >= self._log_read_s:
            self._log, self._log_read_s = state if isinstance(state, Log) else Log(), asked_s
        return self._log

    def of_service(self) -> pb.Facts:
        return pb.Facts(
            service_paused=self._log.paused,
            pause_changed_ms=self._log.pause_changed_ms,
            memory_full=self._store.memory_full,
        )

    async def gather(self, caller: Caller, request: Asked) -> pb.Facts | None:
        """None if there is nothing to tell, as for most commands."""
        book, command = request.book, request.command
        if names.is_table(book):
            return await self._for_table(caller, book, command)
        if names.is_wallet(book) and command.WhichOneof("kind") in ("deposit", "buy_in"):
            return await self._of_player(*names.owner_and_currency_of(book))
        return None

    async def _for_table(self, caller: Caller, book: str, command: pb.Command) -> pb.Facts | None:
        now_s, facts = time.monotonic(), None
        kind = command.WhichOneof("kind")
        is_risk = kind == "act" and command.act.kind in NEW_RISKS
        if now_s - self._log_read_s > MAX_AGE_S:
            try:
                await self.read_log()
            except Refusal as refusal:
                # A lost log may have held a pause, but live rounds must still end.
                if is_risk or refusal.reason != pb.REASON_BOOK_QUARANTINED:
                    raise
        if is_risk:
            if now_s - self._cleared_s.get(caller.id, -math.inf) > MAX_AGE_S:
                facts = await self._of_player(caller.id)
            if facts and facts.barred and len(self.untold) < CACHED_PLAYERS:
                self.untold.add((book, caller.id))
        elif kind in ("receive", "notice"):
            facts = await self._of_player(command.receive.owner_id or command.notice.player_id)
        if self._log.pause_changed_ms or self._store.memory_full:
            facts = facts or pb.Facts()
            facts.MergeFrom(self.of_service())
        return facts

    async def _of_player(self, player_id: str, currency: str = "") -> pb.Facts | None:
        if player_id in ("", names.HOUSE, names.OPERATOR):
            return None
        asked_s, facts = time.monotonic(), None
        snapshot = await self._load(names.player_book(player_id))
        if isinstance(snapshot.state, Player):
            standing = snapshot.state.at(self._store.clock.now_ms())
            facts = pb.Facts(
                barred=bool(standing.restriction),
                limits=[limit for limit in standing.limits if limit.currency == currency],
                standing_sequence=snapshot.sequence,
            )
        self._cleared_s.pop(player_id, None)
        if not (facts and facts.barred):
            self._cleared_s[player_id] = asked_s
            if len(self._cleared_s) > CACHED_PLAYERS:
                del self._cleared_s[next(iter(self._cleared_s))]
        return facts
