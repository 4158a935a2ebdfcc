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
from typing import NamedTuple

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

_RISKS = NEW_RISKS | {pb.ACTION_KIND_SPLIT}
_OF_THE_LOG_ALONE = (pb.REASON_STORE_UNAVAILABLE, pb.REASON_BOOK_QUARANTINED)


class Gathered(NamedTuple):
    # None if there is nothing to record, as for most commands.
    facts: pb.Facts | None = None
    # Whether the sender of a table's command is suspended or excluded. That is not recorded.
    barred: bool = False


class Facts:
    def __init__(self, load: Callable[[str], Awaitable[Snapshot]], store: Store) -> None:
        # Tables, and barred players who may still sit there.
        self.to_unseat: set[tuple[str, str]] = set()
        self._load = load
        self._store = store
        self._log = Log()
        self._log_read_s = -math.inf
        self._log_is_down = False
        # When each player was last found free to play. A barred one is always read afresh.
        self._cleared_s: dict[str, float] = {}

    async def run(self) -> None:
        while True:
            with contextlib.suppress(Refusal):
                await self._refresh_log()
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

    async def gather(self, caller: Caller, book: str, command: pb.Command) -> Gathered:
        if names.is_table(book):
            return await self._for_table(caller, book, command)
        if names.is_wallet(book) and command.WhichOneof("kind") in ("deposit", "buy_in"):
            return Gathered(await self._of_player(*names.owner_and_currency_of(book)))
        return Gathered()

    async def _refresh_log(self) -> None:
        """While the log cannot be read nobody can pause or resume, so the last news holds."""
        try:
            await self.read_log()
        except Refusal as refusal:
            self._log_is_down = refusal.reason in _OF_THE_LOG_ALONE
            if not self._log_is_down:
                raise
        else:
            self._log_is_down = False

    async def _for_table(self, caller: Caller, book: str, command: pb.Command) -> Gathered:
        now_s, action, barred = time.monotonic(), command.act, False
        if now_s - self._log_read_s > MAX_AGE_S and not self._log_is_down:
            await self._refresh_log()
        if (kind := action.kind) in _RISKS or (kind == pb.ACTION_KIND_DRAW and action.amount):
            if now_s - self._cleared_s.get(caller.id, -math.inf) > MAX_AGE_S:
                barred = await self._is_barred(book, caller.id)
        elif not kind and command.HasField("receive"):
            # The wallet refuses a barred player's buy-in. One that was on its way is sent back.
            await self._is_barred(book, command.receive.owner_id)
        has_news = self._log.pause_changed_ms or self._store.memory_full
        return Gathered(self.of_service() if has_news else None, barred)

    async def _is_barred(self, book: str, player_id: str) -> bool:
        facts = await self._of_player(player_id)
        barred = facts is not None and facts.barred
        if barred and len(self.to_unseat) < CACHED_PLAYERS:
            self.to_unseat.add((book, player_id))
        return barred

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
