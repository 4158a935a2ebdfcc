"""One table whose players are split between an old worker and a new one."""

import asyncio
import sys
import uuid
from pathlib import Path

from sette import v1 as pb
from sette_client import SetteError
from tests.upgrade.programs.casino import BUY_IN, Casino
from tests.upgrade.programs.expect import same
from tests.upgrade.programs.steps import take_steps

TABLE = "split"
SEATS = 4
# Events that, at this table, only a player's action can cause.
_MOVES = ("round_started", "bet_placed", "passed", "card_dealt", "hand_split", "stood")


class SplitTable(Casino):
    def __init__(self, folder):
        super().__init__(folder)
        self.answered = []

    async def begin(self, address):
        """Play with the first worker alone, and leave a round open."""
        self.connect(address)
        await self.open_table(TABLE, "spanish", SEATS)
        await self.play(TABLE, 1)
        player, request = await self.next_move(TABLE)
        self.answered += (await player.call(request)).update.changes

    async def try_the_old_worker(self, old, new):
        """Send each call to the old worker once, and then again to the new one.

        Gives how the old one ended each write and each read: `ok`, or its reason.
        """
        self.connect(new)
        self.seated[TABLE] = [self._player(n, new) for n in range(SEATS)]
        outcomes = {"writes": [], "reads": []}

        async def both(kind, role, subject, request):
            first = None
            async with self.client(role, subject, [old], retry_for_s=0) as client:
                try:
                    first = await client.call(request)
                    outcomes[kind].append("ok")
                except SetteError as error:
                    if not error.retryable:
                        raise
                    outcomes[kind].append(error.reason)
            async with self.client(role, subject, [new]) as client:
                second = await client.call(request)
            if first is not None:
                same(_outcome(first), _outcome(second))
            return second

        wallet = {"player": "late", "currency": "EUR"}
        payment = {"wallet": wallet, "amount": 3 * BUY_IN}
        buy_in = {"table_id": TABLE, "amount": BUY_IN, "currency": "EUR"}
        for role, subject, request in (
            ("operator", "back-office", pb.DepositRequest(**payment, reference="in")),
            ("operator", "back-office", pb.WithdrawRequest(**payment, reference="out")),
            ("player", f"{TABLE}-0", pb.TopUpRequest(**buy_in)),
        ):
            request.request_id = str(uuid.uuid4())
            await both("writes", role, subject, request)
        same([line.balance for line in await self.operator.statement(**wallet)], [3 * BUY_IN, 0])
        await both("reads", "player", "late", pb.GetWalletRequest(wallet=wallet))

        last = (await self.view(TABLE)).round + 1
        while (await self.view(TABLE)).round <= last:
            player, request = await self.next_move(TABLE)
            subject = f"{TABLE}-{self.seated[TABLE].index(player)}"
            await both("reads", "player", subject, pb.GetTableRequest(table_id=TABLE))
            self.answered += (await both("writes", "player", subject, request)).update.changes
        return outcomes

    async def play_across(self, old, new):
        """Every player knows both addresses, and half of them try the old one first."""
        orders = [(old, new), (new, old)]
        players = [self._player(n, *orders[n % 2]) for n in range(SEATS)]
        for player in players:
            self._note_answers(player)
        await self.play(TABLE, 5, players)

    async def find_each_answer_once(self, new):
        self.connect(new)
        self.seated[TABLE] = [self._player(n, new) for n in range(SEATS)]
        last = (await self.view(TABLE)).sequence
        history = await self.close(TABLE)
        same([change.sequence for change in history], list(range(1, len(history) + 1)))
        same([history[change.sequence - 1] for change in self.answered], self.answered)
        # A move that was made twice would be in the history once more than it was answered.
        same(_moves(history[self.answered[0].sequence - 1 : last]), _moves(self.answered))

    def _player(self, n, *addresses):
        # Some share a `Play` stream, and some make an RPC of each call.
        return self.client("player", f"{TABLE}-{n}", addresses, batch=n < SEATS // 2)

    def _note_answers(self, player):
        act = player.act

        async def noting(*args, **options):
            update = await act(*args, **options)
            self.answered += update.changes
            return update

        player.act = noting


def _outcome(response):
    """Of a command at a table, its own record: the view beside it may have moved on."""
    return list(getattr(response, "update", pb.Update()).changes) or response


def _moves(changes):
    moves = [c for c in changes if any(event.WhichOneof("kind") in _MOVES for event in c.events)]
    return sorted(change.sequence for change in moves)


if __name__ == "__main__":
    asyncio.run(take_steps(SplitTable(Path(sys.argv[1]))))
