"""An operator's own system: it signs tokens, seats players and keeps accounts of its own."""

import asyncio
import random
import time
from collections import Counter

import jwt

from sette import v1 as pb
from sette_client import Client, runner
from tests.upgrade.programs.expect import same

OPENING, BUY_IN = 50_000, 10_000
POLL_S = 0.02
_HOUR_MS = 3_600_000
_PATIENT = dict.fromkeys(("start_ms", "bet_ms", "turn_ms", "away_ms"), _HOUR_MS)


class Casino:
    def __init__(self, folder):
        self.folder = folder
        self.seated = {}
        # What each owner was paid, less what was taken back, outside play.
        self.paid = Counter(house=0, operator=0)

    def connect(self, *addresses):
        self.addresses = addresses
        self.operator = self.client("operator", "back-office")

    def client(self, role, subject, addresses=(), **options):
        claims = {"sub": subject, "role": role, "aud": "sette", "exp": int(time.time()) + 3600}
        key = (self.folder / "sette-data/keys/token.key").read_bytes()
        token = jwt.encode(claims | {"bot": role == "player"}, key, algorithm="EdDSA")
        return Client(addresses or self.addresses, token, **{"retry_for_s": 300} | options)

    async def player(self, subject, **options):
        await self.operator.deposit(subject, OPENING, "EUR", reference="opening")
        self.paid[subject] += OPENING
        return self.client("player", subject, **options)

    async def open_table(self, table, preset, count=3, *, house_banked=False):
        """Its players are TABLE-0, TABLE-1 and so on, and nothing but the cut times out."""
        config = pb.TableConfig(
            currency="EUR",
            min_bet=20,
            max_bet=100,
            max_buy_in=OPENING,
            house_banked=house_banked,
            rules={"preset": preset, "rake_bps": 500},
            time_limits={**_PATIENT, "cut_ms": 50},
        )
        await self.operator.create_table(config, table)
        if house_banked:
            await self.operator.deposit(None, OPENING, "EUR", reference=table, owner_id="house")
            self.paid["house"] += OPENING
            await self.operator.fund_house(table, BUY_IN, "EUR")
        self.seated[table] = [await self.player(f"{table}-{n}") for n in range(count)]
        for player in self.seated[table]:
            await player.sit(table, BUY_IN, "EUR")

    async def view(self, table):
        return (await self.operator.get_table(table)).table

    async def play(self, table, rounds, players=()):
        """The release's own bots play, and check every draw against its seed."""
        after = (await self.view(table)).sequence
        async with asyncio.TaskGroup() as group:
            bots = [
                group.create_task(
                    runner.play(player, table, random.Random(n), rounds=rounds, after=after)
                )
                for n, player in enumerate(players or self.seated[table])
            ]
        assert all(bot.result() >= rounds for bot in bots)

    async def next_move(self, table):
        """A player, and a request that starts, bets the least or stands. Waits for one."""
        wanted = (pb.ACTION_KIND_START, pb.ACTION_KIND_BET, pb.ACTION_KIND_STAND)
        while True:
            for player in self.seated[table]:
                update = await player.get_table(table)
                for legal in update.seat.legal_actions:
                    if legal.action.kind in wanted:
                        name = f"{table}-after-{update.table.sequence}"
                        return player, pb.ActRequest(
                            request_id=name, table_id=table, action=legal.action
                        )
            await asyncio.sleep(POLL_S)

    async def close(self, table):
        """Gives its every change, once it has closed and has sent its money home."""
        if (await self.view(table)).phase != pb.PHASE_CLOSED:
            await self.operator.close_table(table)
        while (await self.view(table)).phase != pb.PHASE_CLOSED:
            # A house table begins its next round by itself.
            for player in self.seated[table]:
                for legal in (await player.get_table(table)).seat.legal_actions:
                    if legal.action.kind in (pb.ACTION_KIND_PASS, pb.ACTION_KIND_STAND):
                        await player.act(table, legal)
        return [c async for update in self.operator.watch(table, 0) for c in update.changes]

    async def read_feed(self, cursor=""):
        pages = [page async for page in self.operator.feed(cursor, follow=False)]
        return [item for page in pages for item in page.items], pages[
            -1
        ].cursor if pages else cursor

    async def archived(self):
        while await self.unarchived_books():
            await asyncio.sleep(POLL_S)

    async def unarchived_books(self):
        return (await self.operator.call(pb.GetStatusRequest())).unarchived_book_count

    async def check_accounts(self):
        """With all tables closed, each wallet holds what was paid in and what the feed says that
        it won. Gives the sum."""
        await self.archived()
        due = self.paid.copy()
        for item in (await self.read_feed())[0]:
            owners = {"house": "house", **item.subjects}
            for seat in item.round.seats:
                due[owners[seat.player_id]] += seat.net
                due["operator"] += seat.rake
            if item.HasField("bank_sale"):
                due[owners[item.bank_sale.seller_id]] += item.bank_sale.price
                due[owners[item.bank_sale.buyer_id]] -= item.bank_sale.price
        for owner, amount in due.items():
            name = {"owner_id" if owner in ("house", "operator") else "player": owner}
            wallet = await self.operator.wallet(currency="EUR", **name)
            same((owner, wallet.balance, wallet.in_transit), (owner, amount, 0))
        same(due.total(), self.paid.total())
        return due.total()
