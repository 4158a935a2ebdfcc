"""A casino that stays open while its server is replaced. The steps are in the order taken."""

import asyncio
import sys
import uuid
from pathlib import Path

from sette import v1 as pb
from sette_game.rules import PRESETS
from tests.upgrade.programs.casino import BUY_IN, OPENING, Casino
from tests.upgrade.programs.expect import refused, same
from tests.upgrade.programs.steps import take_steps

# Tables to leave in mid-round: the preset, the phase, and whether the house banks.
LIVE = {
    "starting": ("basic", pb.PHASE_STARTING, False),
    "betting": ("italian", pb.PHASE_BETTING, False),
    "staking": ("brazilian", pb.PHASE_STAKING, False),
    "playing": ("spanish", pb.PHASE_PLAYING, False),
    "banking": ("basic", pb.PHASE_BANKING, False),
    "house-playing": ("basic", pb.PHASE_PLAYING, True),
}
PAYER = {"player": "payer", "currency": "EUR"}


class Takeover(Casino):
    def __init__(self, folder):
        super().__init__(folder)
        self.watches = {}
        self.payments = []
        self.moves = []

    # Against the release.

    async def play_history(self):
        async def played(table, preset, **options):
            await self.open_table(table, preset, **options)
            await self.seated[table][0].top_up(table, 500, "EUR")
            await self.play(table, 3)

        await asyncio.gather(*(played(preset, preset) for preset in PRESETS))
        await played("house", "basic", house_banked=True)
        for table in ("italian", "house"):
            await self.close(table)

        # Its hands stay sealed under the first key, as nothing touches it after the rotation.
        await self.open_table("paused", "basic")
        await self._play_until("paused", pb.PHASE_PLAYING)
        await self._pause(paused=True)

        await self.player("payer")
        await self._pay(pb.DepositRequest(wallet=PAYER, amount=700, reference="in"), 700)
        await self._pay(pb.WithdrawRequest(wallet=PAYER, amount=300, reference="out"), -300)
        gift = pb.AdjustWalletRequest(wallet=PAYER, amount=55, reference="gift", reason="goodwill")
        await self._pay(gift, 55)
        self.paid["house"] -= 55
        with refused("WALLET_SHORT"):
            await self.operator.withdraw("payer", 2 * OPENING, "EUR", reference="too-much")

        limit = {"kind": "LIMIT_KIND_DEPOSIT", "period": "PERIOD_MONTH", "currency": "EUR"}
        limited = await self.player("limited")
        await limited.call(pb.SetPlayerLimitRequest(limit=limit | {"amount": 100}))
        await self.player("excluded")
        await self.operator.call(
            pb.RestrictPlayerRequest(
                player={"player": "excluded"}, restriction="RESTRICTION_EXCLUDED", reason="asked"
            )
        )
        await self._save_receipt("italian")
        await self.archived()

    async def round_numbers(self):
        finished = (await self.operator.call(pb.ListRoundsRequest(table_id="basic"))).rounds
        return {"finished": finished[0].round, "live": (await self.view("paused")).round}

    async def leave_hands(self):
        await self.play("spanish", 1)
        await self._save_receipt("spanish")
        await self._pay(pb.DepositRequest(wallet=PAYER, amount=90, reference="late"), 90)
        for table, (preset, phase, house_banked) in LIVE.items():
            await self.open_table(table, preset, house_banked=house_banked)
            await self._play_until(table, phase)

        # A top-up in mid-round waits for the round to end.
        player, stand = await self.next_move("playing")
        top_up = pb.TopUpRequest(request_id="more", table_id="playing", amount=500, currency="EUR")
        self.moves.append((player, top_up, (await player.call(top_up)).update.changes))
        other = next(each for each in self.seated["playing"] if each is not player)
        self.out_of_turn = other, stand
        with refused("NOT_YOUR_TURN"):
            await other.call(stand)

    async def remember(self):
        """All that must be the same afterwards, and the streams that must go on."""
        self.readings = await self._read_all()
        hands = [hand for view in self.readings.values() for hand in view.table.hands]
        assert any("??" in hand.cards for hand in hands)
        self.statement = await self.operator.statement("payer", "EUR")
        self.fed, self.cursor = await self.read_feed()
        assert self.fed
        self.pages = []
        for request in (
            pb.GetStatementRequest(wallet=PAYER, page_size=2),
            pb.ListRoundsRequest(page_size=2),
            pb.ListTablesRequest(page_size=2, include_closed=True),
        ):
            request.page_token = (await self.operator.call(request)).next_page_token
            assert request.page_token
            self.pages.append((request, await self.operator.call(request)))
        for table in (*LIVE, "paused"):
            # From the first record, so that the client checks every card against its seed.
            watch = self.seated[table][0].watch(table, 0)
            self.watches[table] = asyncio.create_task(_changes(await anext(watch), watch))

    # Against the present code.

    async def find_all_as_it_was(self):
        readings = await self._read_all()
        for name, reading in self.readings.items():
            same((name, readings[name]), (name, reading))
        for request, page in self.pages:
            again = await self.operator.call(request)
            for each in (again, page):
                each.ClearField("next_page_token")
            same(again, page)

    async def repeat_requests(self):
        for player, request, changes in self.moves:
            same(list((await player.call(request)).update.changes), list(changes))
        for payment in self.payments:
            await self.operator.call(payment)
            payment.request_id = str(uuid.uuid4())  # so that only the reference is known
            await self.operator.call(payment)
        with refused("REFERENCE_REUSED"):
            await self.operator.deposit("payer", 701, "EUR", reference="in")
        with refused("NOT_YOUR_TURN"):
            await self.out_of_turn[0].call(self.out_of_turn[1])
        same(await self.operator.statement("payer", "EUR"), self.statement)
        await self.find_all_as_it_was()

    async def meet_the_controls(self):
        with refused("PLAYER_BARRED"):
            await self.operator.deposit("excluded", 1, "EUR", reference="barred")
        with refused("LIMIT_REACHED"):
            await self.operator.deposit("limited", 101, "EUR", reference="over")
        with refused("TABLE_CLOSED"):
            await self.client("player", "payer").sit("italian", BUY_IN, "EUR")
        with refused("TABLE_EXISTS"):
            await self.open_table("italian", "italian")
        await self.play("paused", 1)
        same((await self.view("paused")).phase, pb.PHASE_PAUSED)
        await self._pause(paused=False)

    async def play_on(self):
        await self.open_table("afterwards", "brazilian")
        await asyncio.gather(*(self.play(t, 2) for t in (*LIVE, "paused", "basic", "afterwards")))
        histories = {table: await self.close(table) for table in self.seated}
        for table, watch in self.watches.items():
            same(await watch, histories[table])
        # The refusal is kept beside the chain, for settling disputes.
        disputed = pb.GetRoundRequest(table_id="playing", round=self.out_of_turn[1].action.round)
        same((await self.operator.call(disputed)).refused[0].reason, pb.REASON_NOT_YOUR_TURN)

    async def read_on_in_the_feed(self):
        await self.archived()
        rest, _ = await self.read_feed(self.cursor)
        whole, _ = await self.read_feed()
        assert rest
        same(self.fed + rest, whole)
        same(len({item.id for item in whole}), len(whole))
        return sum(item.HasField("round") and not item.round.void for item in whole)

    async def _play_until(self, table, phase):
        while (await self.view(table)).phase != phase:
            player, request = await self.next_move(table)
            if (await self.view(table)).phase != phase:
                self.moves.append((player, request, (await player.call(request)).update.changes))

    async def _pay(self, request, gain):
        request.request_id = str(uuid.uuid4())
        await self.operator.call(request)
        self.payments.append(request)
        self.paid["payer"] += gain

    async def _pause(self, *, paused):
        request = pb.SetTablePauseRequest(table_id="paused", paused=paused, reason="a complaint")
        await self.operator.call(request)

    async def _save_receipt(self, table):
        request = pb.ListRoundsRequest(table_id=table, newest_first=True)
        last = (await self.operator.call(request)).rounds[0]
        receipt = await self.operator.receipt(table, last.round)
        (self.folder / f"receipt-{table}.sette").write_bytes(receipt)

    async def _read_all(self):
        """What each seat sees, with its hidden cards and its legal actions."""
        return {
            (table, n): await player.get_table(table)
            for table, players in self.seated.items()
            for n, player in enumerate(players)
        }


async def _changes(first, watch):
    return [*first.changes, *[change async for update in watch for change in update.changes]]


if __name__ == "__main__":
    asyncio.run(take_steps(Takeover(Path(sys.argv[1]))))
