"""Five bots at a table, making one move at a time: with every seat watching, or with none."""

import asyncio
from collections.abc import Sequence
from contextlib import aclosing
from random import Random

import grpc

from sette import v1 as pb
from sette_cli.load.browser import BrowserSeat
from sette_cli.load.driving import Tally
from sette_client import Client, SetteError, bots, runner

# The ten ranks in half points.
_CARD_VALUES = (1, 1, 1, 2, 4, 6, 8, 10, 12, 14)
_KINDS_IN = {
    pb.PHASE_STARTING: (pb.ACTION_KIND_START,),
    pb.PHASE_BETTING: (pb.ACTION_KIND_BET, pb.ACTION_KIND_PASS),
    pb.PHASE_PLAYING: (pb.ACTION_KIND_STAND, pb.ACTION_KIND_DRAW),
    pb.PHASE_BANKING: (pb.ACTION_KIND_STAND, pb.ACTION_KIND_DRAW),
}


class WatchedTable:
    """A move is over when it has been answered and every seat has its update.

    So no two moves share an update, and each costs the service five deliveries.
    """

    def __init__(self, table_id: str, seats: Sequence[Client | BrowserSeat]) -> None:
        self.table_id = table_id
        self.last = pb.Update()
        self._seats = seats
        self._rng = Random()
        self._views = [pb.Update()] * len(seats)
        self._seen = [0] * len(seats)
        self._wanted = 1
        self._caught_up = asyncio.Event()
        self._watches: list[asyncio.Task[None]] = []
        self._failure: SetteError | None = None

    async def open(self) -> None:
        """Return when the bank has been drawn for, and every seat knows."""
        await self._watch_anew()
        while self._views[0].table.phase != pb.PHASE_STARTING:
            await self._until_all_have(self._seen[0] + 1)
        await self._until_all_have(self._seen[0])

    async def _watch_anew(self) -> None:
        self._failure, self._seen = None, [0] * len(self._seats)
        self._watches = [asyncio.create_task(self._watch(n)) for n in range(len(self._seats))]
        await self._until_all_have(1)

    def close(self) -> None:
        while self._watches:
            self._watches.pop().cancel()

    async def move(self, tally: Tally) -> None:
        if not self._watches:
            await self._watch_anew()
        try:
            seat = _awaited(self._views[0].table)
            action = _choose(self._views[seat], self._rng)
            self.last = await self._seats[seat].act(self.table_id, action)
            tally.rounds += runner.rounds_dealt(self.last)
            await self._until_all_have(self.last.sequence)
        except BaseException:
            self.close()
            raise

    async def _until_all_have(self, sequence: int) -> None:
        self._wanted = sequence
        if not self._failure and min(self._seen) < sequence:
            self._caught_up.clear()
            await self._caught_up.wait()
        if self._failure:
            self.close()
            raise self._failure

    async def _watch(self, seat: int) -> None:
        # Not `Client.watch`, which would replay every draw five times. The trail is proved instead.
        request = pb.WatchRequest(table_id=self.table_id)
        try:
            async with aclosing(self._seats[seat].stream(request)) as responses:
                async for response in responses:
                    self._views[seat] = update = response.update
                    self._seen[seat] = update.sequence
                    if min(self._seen) >= self._wanted:
                        self._caught_up.set()
            self._failure = _stuck("the table has closed")
        except SetteError as error:
            self._failure = error
        self._caught_up.set()


class UnwatchedTable:
    """Plays from the answers alone, and reads the table only at first and after an error.

    An answer shows one seat's hand, so the next seat takes its first decision on a guess.
    """

    def __init__(self, table_id: str, seats: Sequence[Sequence[Client]]) -> None:
        """Each of a seat's commands goes through any one of its clients."""
        self.table_id = table_id
        self.last = pb.Update()
        self._seats = seats
        self._rng = Random()
        self._decision = 0

    async def open(self) -> None:
        """Return when the bank has been drawn for."""
        request = pb.WatchRequest(table_id=self.table_id)
        async with aclosing(self._seats[0][0].stream(request)) as responses:
            async for response in responses:
                if response.update.table.phase == pb.PHASE_STARTING:
                    break
        # So that no worker meets a token for the first time while it is being measured.
        await asyncio.gather(*(c.get_table(self.table_id) for seat in self._seats for c in seat))
        await self._read(Tally())

    def close(self) -> None:
        self._decision = 0

    async def move(self, tally: Tally) -> None:
        if not self._decision:
            await self._read(tally)
        table = self.last.table
        seat, decision, self._decision = _awaited(table), self._decision, 0
        known = self.last.seat.seat == seat
        action = _choose(self.last if known else _guess(table, decision, self._rng), self._rng)
        if action.kind in (pb.ACTION_KIND_START, pb.ACTION_KIND_BET):
            action.cut.commitment = table.commitment
        self.last = await self._rng.choice(self._seats[seat]).act(self.table_id, action)
        tally.rounds += runner.rounds_dealt(self.last)
        # All the bets answer one decision. Any other move begins a new one, named for its record.
        still_betting = table.phase == self.last.table.phase == pb.PHASE_BETTING
        self._decision = decision if still_betting else self.last.sequence

    async def _read(self, tally: Tally) -> None:
        tally.reads += 1
        self.last = await self._seats[0][0].get_table(self.table_id)
        if seat := _awaited(self.last.table):
            tally.reads += 1
            self.last = await self._seats[seat][0].get_table(self.table_id)
        self._decision = max(legal.action.decision for legal in self.last.seat.legal_actions)


def _guess(table: pb.TableView, decision: int, rng: Random) -> pb.Update:
    """What the awaited seat would see in the basic game, with a made-up card for a hidden one."""
    view = pb.Update(table=table)
    for kind in _KINDS_IN.get(table.phase, ()):
        legal = view.seat.legal_actions.add()
        legal.action.kind, legal.action.round, legal.action.decision = kind, table.round, decision
        if kind == pb.ACTION_KIND_BET:
            legal.range.min, legal.range.max = table.config.min_bet, table.config.max_bet
    for hand in table.hands:
        if hand.active:
            total_halves = hand.total_halves or rng.choice(_CARD_VALUES)
            view.seat.hands.add(active=True, total_halves=total_halves)
    return view


def _awaited(table: pb.TableView) -> int:
    if not table.awaited:
        raise _stuck(f"the table waits for no seat, in {pb.Phase.Name(table.phase)}")
    return table.awaited[0]


def _choose(view: pb.Update, rng: Random) -> pb.Action:
    if (action := bots.choose(view, rng)) is None:
        raise _stuck("the awaited seat has no move")
    return action


def _stuck(detail: str) -> SetteError:
    return SetteError("TABLE_STUCK", grpc.StatusCode.FAILED_PRECONDITION, detail)
