"""What a command must know of other books, read here and stamped into its record.

No fact is older than `MAX_AGE_S` when it is gathered, and those of deposits and buy-ins are fresh.
A command that is not decided within `MAX_WAIT_S` gathers them again. `sette verify` relies on both.

The log is polled. So is a mark in each shard, which changes with any player's book there. A player
who was found free to play stays so for as long as that mark does, so most bets wait for no read.
`ControlBroadcast` carries facts to the tables that nobody calls.
"""

import contextlib
import math
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import NamedTuple

from sette import v1 as pb
from sette_book import names
from sette_book.refusal import Refusal
from sette_engine.snapshot import Snapshot
from sette_game.legal import NEW_RISKS
from sette_ledger.operator_log import Log
from sette_ledger.standing import Player, as_facts
from sette_service.auth.tokens import Caller
from sette_service.runtime import ticks
from sette_service.runtime.recent import Recent
from sette_service.runtime.settings import Settings
from sette_service.store import keyspace, reality_checks
from sette_service.store.router import unavailable
from sette_service.store.store import Store

MAX_AGE_S = 1.0
MAX_WAIT_S = 2.0
# So that even a book which was changed behind the service's back is read again.
MARK_LIFE_S = 300.0
CACHED_PLAYERS = 65_536

_RISKS = NEW_RISKS | {pb.ACTION_KIND_SPLIT}
# What a reality check holds: a banker bets by starting a round, or by buying the bank.
_BETS = frozenset({pb.ACTION_KIND_BET, pb.ACTION_KIND_START, pb.ACTION_KIND_ACCEPT})
_OF_THE_LOG_ALONE = (pb.REASON_STORE_UNAVAILABLE, pb.REASON_BOOK_QUARANTINED)


class Gathered(NamedTuple):
    # None if there is nothing to record, as for most commands.
    facts: pb.Facts | None = None
    # Whether the sender of a table's command is suspended or excluded. That is not recorded.
    barred: bool = False
    # Whether the sender has a reality check to acknowledge. Nor is that.
    is_check_due: bool = False


_NOTHING = Gathered()


@dataclass(slots=True)
class _Mark:
    value: object = None
    # When the shard was last found to have this value.
    seen_s: float = -math.inf
    until_s: float = -math.inf
    # Whether the shard has lost its data, so that a book which it lacks may yet exist.
    is_lost: bool = False


class _Cleared(NamedTuple):
    mark: _Mark
    # When their next reality check is due.
    until_ms: float = math.inf


_NO_MARK = _Mark()
_IN_DOUBT = _Cleared(_NO_MARK)


class Facts:
    def __init__(
        self,
        load: Callable[[str], Awaitable[Snapshot]],
        store: Store,
        settings: Settings,
    ) -> None:
        # Tables, and barred players who may still sit there.
        self.to_unseat: set[tuple[str, str]] = set()
        self._load = load
        self._store = store
        self._settings = settings
        self._log = Log()
        self._log_read_s = -math.inf
        self._log_is_down = False
        self._marks: dict[int, _Mark] = {}
        # The mark under which each player was found free to play. A barred one is always read.
        self._cleared = Recent[str, _Cleared](CACHED_PLAYERS)

    async def run(self) -> None:
        while True:
            with contextlib.suppress(Refusal):
                await self._refresh_log()
            await ticks.after()

    async def follow_marks(self) -> None:
        while True:
            await self._store.on_each_primary(self._read_marks)
            await ticks.after()

    async def _read_marks(self, shards: list[int]) -> None:
        asked_s, fields = time.monotonic(), (keyspace.CHECKED, keyspace.CONTROLS, keyspace.REWOUND)
        values = await self._store.read_shards("HMGET", keyspace.REQUESTS, *fields, shards=shards)
        for shard, (checked, *value) in values.items():
            mark, is_lost = self._marks.get(shard, _NO_MARK), checked is None
            if (mark.value, mark.is_lost) == (value, is_lost) and asked_s < mark.until_s:
                mark.seen_s = asked_s
            else:
                self._marks[shard] = _Mark(value, asked_s, asked_s + MARK_LIFE_S, is_lost)

    def _mark_of(self, book: str) -> _Mark:
        return self._marks.get(self._store.shard_of(book), _NO_MARK)

    async def _read(self, book: str) -> Snapshot:
        snapshot = await self._load(book)
        if snapshot.state is None and self._mark_of(book).is_lost:
            raise unavailable()
        return snapshot

    async def read_log(self) -> Log:
        asked_s = time.monotonic()
        state = (await self._read(names.LOG)).state
        if asked_s >= self._log_read_s:
            self._log, self._log_read_s = state if isinstance(state, Log) else Log(), asked_s
        return self._log

    def of_service(self) -> pb.Facts:
        return pb.Facts(
            service_paused=self._log.paused,
            pause_changed_ms=self._log.pause_changed_ms,
            memory_full=self._store.memory_full,
        )

    def at_hand(self, caller: Caller, book: str, command: pb.Command) -> Gathered | None:
        """What `gather` would give, or None if it must read something first."""
        if not names.is_table(book):
            return (
                None if _is_new_money(book, command) else self._with_platform(book, command, None)
            )
        if self._log_is_old() or self._player_in_doubt(caller, command):
            return None
        return _NOTHING if (facts := self._for_table()) is None else Gathered(facts)

    async def gather(self, caller: Caller, book: str, command: pb.Command) -> Gathered:
        if _is_new_money(book, command):
            facts = await self._of_player(*names.owner_and_currency_of(book))
            return self._with_platform(book, command, facts)
        if not names.is_table(book):
            return self._with_platform(book, command, None)
        if self._log_is_old():
            await self._refresh_log()
        of_service, player_id = self._for_table(), self._player_in_doubt(caller, command)
        facts = await self._of_player(player_id, bets=command.HasField("act"))
        barred = facts is not None and facts.barred
        if barred and len(self.to_unseat) < CACHED_PLAYERS:
            self.to_unseat.add((book, player_id))
        due_ms = self._cleared.get(player_id, _IN_DOUBT).until_ms
        is_due = command.act.kind in _BETS and due_ms <= self._store.clock.now_ms()
        # The wallet refuses a barred player's buy-in. One that was on its way is sent back later.
        return Gathered(of_service, barred and not command.HasField("receive"), is_due)

    async def reality_check(
        self, player_id: str, standing: pb.Standing, *, runs: bool
    ) -> pb.RealityCheck:
        """`runs` is whether the player is here, so that an interval must be running."""
        asked = self._settings.reality_check_of(player_id), standing.reality_check_ms
        check = pb.RealityCheck(brand_interval_ms=asked[0], own_interval_ms=asked[1])
        check.interval_ms = min(filter(None, asked), default=0)
        if check.interval_ms and runs:
            began_ms = await reality_checks.began_ms(self._store, player_id)
            check.due_ms = began_ms + check.interval_ms
        return check

    def _with_platform(self, book: str, command: pb.Command, facts: pb.Facts | None) -> Gathered:
        owner_id = command.adjust.player_id or names.owner_and_currency_of(book)[0]
        if names.is_wallet(book) and (wallet := self._settings.wallet_of(owner_id)):
            facts = facts or pb.Facts()
            facts.platform_timeout_ms = int(wallet.timeout_s * 1000)
        return Gathered(facts)

    def _log_is_old(self) -> bool:
        return time.monotonic() - self._log_read_s > MAX_AGE_S and not self._log_is_down

    async def _refresh_log(self) -> None:
        """While the log cannot be read the last news holds, and tables' records say so."""
        try:
            await self.read_log()
        except Refusal as refusal:
            self._log_is_down = refusal.reason in _OF_THE_LOG_ALONE
            if not self._log_is_down:
                raise
        else:
            self._log_is_down = False

    def _for_table(self) -> pb.Facts | None:
        if not (self._log.pause_changed_ms or self._store.memory_full or self._log_is_down):
            return None
        facts = self.of_service()
        facts.log_unread = self._log_is_down
        return facts

    def _player_in_doubt(self, caller: Caller, command: pb.Command) -> str:
        """Whose book must be read before a table takes the command; empty if nobody's."""
        action = command.act
        if (kind := action.kind) in _RISKS or (kind == pb.ACTION_KIND_DRAW and action.amount):
            mark, until_ms = self._cleared.get(caller.id, _IN_DOUBT)
            is_fresh = time.monotonic() - mark.seen_s < MAX_AGE_S
            return "" if is_fresh and self._store.clock.now_ms() < until_ms else caller.id
        return command.receive.owner_id if command.HasField("receive") else ""

    async def _of_player(
        self, player_id: str, currency: str = "", *, bets: bool = False
    ) -> pb.Facts | None:
        if player_id in ("", names.HOUSE, names.OPERATOR):
            return None
        book, facts, standing = names.player_book(player_id), None, pb.Standing()
        # From before the read, so that a change during it is not taken to have been seen.
        mark = self._mark_of(book)
        snapshot = await self._read(book)
        if isinstance(snapshot.state, Player):
            standing = snapshot.state.at(self._store.clock.now_ms())
            facts = as_facts(standing, currency, snapshot.sequence)
        check = await self.reality_check(player_id, standing, runs=bets)
        if standing.restriction or (check.interval_ms and not bets):
            self._cleared.put(player_id, _IN_DOUBT)
        else:
            self._cleared.put(player_id, _Cleared(mark, check.due_ms or math.inf))
        return facts


def _is_new_money(book: str, command: pb.Command) -> bool:
    return names.is_wallet(book) and command.WhichOneof("kind") in ("deposit", "buy_in")
