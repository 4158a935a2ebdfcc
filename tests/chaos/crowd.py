"""Bots, spectators and cashiers who use the service as fast as it lets them."""

import asyncio
import collections
import contextlib
import itertools
from dataclasses import dataclass, field
from random import Random

from sette import v1 as pb
from sette_book import names
from sette_client import Client, SetteError, runner
from sette_service.auth import keyfiles
from tests.chaos import platforms, pools
from tests.chaos.diary import CURRENCY, Diarist, Diary
from tests.service.casino import in_order

SEATS = 3
_GUESTS = 4
# One player in so many is a platform's, so that most tables mix the kinds of wallet.
_CUSTOMER_EVERY = 3
# Most rooms go where the client sends their table, which costs least. In one of so many, the seats
# are spread over both workers and race each other, and one of them makes unary calls.
_SPLIT_EVERY = 6
# Short, so that the timers play too whenever a fault holds a bot up.
_LIMITS = pb.TimeLimits(start_ms=2500, bet_ms=2500, turn_ms=2500, cut_ms=100, away_ms=10_000)
_PRESETS = ("basic", "italian")


@dataclass
class Room:
    """The same bots, at one table after another."""

    name: str
    preset: str
    table: str = ""
    rounds: int = 0
    close: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def players(self):
        return [f"{self.name}-bot-{seat}" for seat in range(SEATS)]


@dataclass
class Guest:
    """One who never plays, and whose wallet is mostly empty."""

    subject: str
    # A withdrawal that was refused while it was.
    refused: object = None


class Crowd:
    def __init__(self, stack, addresses, brands, tables, seed, tell):
        self.diary = Diary(tell)
        presets = itertools.cycle(_PRESETS)
        self.rooms = [Room(f"room-{n}", next(presets)) for n in range(tables)]
        self.pools = pools.pools_beside(tables)
        everyone = [s for place in (*self.rooms, *self.pools) for s in place.players]
        branded = dict(zip(everyone[1::_CUSTOMER_EVERY], itertools.cycle(brands)))
        # Those whose wallets the cashier pays into.
        self.players = [subject for subject in everyone if subject not in branded]
        self.guests = collections.deque(Guest(f"guest-{n}") for n in range(_GUESTS))
        keys = keyfiles.read_ring(stack.keys)
        subjects = [*self.players, *(guest.subject for guest in self.guests)]
        self.owners = {subject: keys.opaque_id(subject) for subject in subjects}
        self.customers = {}
        for subject, brand in branded.items():
            self.owners[subject] = keys.opaque_id(subject, brand.brand)
            self.customers[subject] = platforms.Customer(self, brand, subject, self.owners[subject])
        # By table, the encoded changes that a spectator was shown.
        self.shown = {}
        self.closed_tables = []
        # What the faults saw happen, by name.
        self.counts = collections.Counter()
        self.tasks, self.closing = [], False
        self.stack, self.rng = stack, Random(seed)
        # Each prefers another worker than the one before. The first half are `Play` streams.
        self._connections = [
            in_order(Diarist(addresses[n:] + addresses[:n], self.diary, self.owners, batch=batch))
            for batch in (True, False)
            for n in range(len(addresses))
        ]
        self._by_table = Diarist(addresses, self.diary, self.owners, batch=True)
        self.operator = self.client("operator", "back-office", 0)
        # For faults that look at the service themselves.
        self.prober = Client(addresses, self._token("operator", "prober"), retry_for_s=140)

    def client(self, role, subject, number=None):
        pinned = self._connections
        connection = self._by_table if number is None else pinned[number % len(pinned)]
        customer = self.customers.get(subject)
        token = customer.token if customer else self._token(role, subject)
        client = connection.acting_as(token, self.owners.get(subject), customer)
        if customer:
            customer.pages.append(client)
        return client

    def wallet_of(self, subject):
        return names.wallet_book(self.owners[subject], CURRENCY)

    def start(self, work):
        self.tasks.append(asyncio.create_task(work))
        return self.tasks[-1]

    async def open(self):
        pay = self.operator.pay
        await asyncio.gather(*(pay(pb.DepositRequest, s, 10**7) for s in self.players))
        for kind in (pb.DepositRequest, pb.WithdrawRequest):
            await asyncio.gather(*(pay(kind, guest.subject, 1) for guest in self.guests))
        house = pb.WalletName(owner_id=names.HOUSE, currency=CURRENCY)
        await self.operator.call(pb.DepositRequest(wallet=house, amount=10**7, reference="house"))
        await self.operator.create_pool(platforms.GAME, config_of("basic"))
        await asyncio.gather(*(customer.launch() for customer in self.customers.values()))
        self.start(platforms.adjust_wallets(self, Random(self.rng.random())))
        for pool in self.pools:
            await pools.create(self, pool, _LIMITS)
            self.start(pools.host(self, pool))
        for number, room in enumerate(self.rooms):
            self.start(self.host(room, number))
        for number in range(2):
            self.start(self.cashier(number))
        await self.until(lambda: all(room.table for room in self.rooms))

    async def host(self, room, number):
        split = number % _SPLIT_EVERY == 0
        spectator = self.client("operator", f"{room.name}-eye")
        bots = [self.client("player", s, n if split else None) for n, s in enumerate(room.players)]
        for count in itertools.count():
            table = f"{room.name}-table-{count}"
            await self.operator.create_table(config_of(room.preset), table)
            room.table, self.shown[table] = table, []
            with contextlib.ExitStack() as excuses:
                async with asyncio.TaskGroup() as group:
                    group.create_task(self.spectate(spectator, room, table))
                    for client in bots:
                        group.create_task(self.bot(client, room, table))
                    await room.close.wait()
                    book = names.table_book(table)
                    excuses.enter_context(self.diary.explaining("TABLE_CLOSED", book))
                    await self.operator.close_table(table)
            self.closed_tables.append(table)
            if self.closing:
                return
            room.close.clear()

    async def spectate(self, client, room, table):
        async for update in client.watch(table, after=0):
            self.shown[table] += [change.SerializeToString() for change in update.changes]
            room.rounds += runner.rounds_dealt(update)

    async def catch_up(self):
        """A watch ends when its table closes, but a buy-in on its way is refused after that."""
        for table, shown in self.shown.items():
            # Only up to the head: the watch of a table that has lost records may never end.
            head = 0
            with contextlib.suppress(SetteError):
                head = (await self.operator.get_table(table)).table.sequence
            async with contextlib.aclosing(self.operator.watch(table, after=len(shown))) as updates:
                while len(shown) < head:
                    changes = (await anext(updates)).changes
                    shown += [change.SerializeToString() for change in changes]

    async def bot(self, client, room, table):
        """Sits, plays a few rounds and leaves, over and over, to keep money in transit."""
        rng = Random(self.rng.random())
        while not room.close.is_set():
            try:
                if not (await client.get_table(table)).HasField("seat"):
                    await client.sit(table, 1000, CURRENCY)
                    if client.customer and rng.random() < 0.3:
                        with contextlib.suppress(SetteError):
                            await client.top_up(table, 10, CURRENCY)
                await self.play_and_leave(client, table, rng, most_rounds=20)
            except SetteError as error:
                await self.get_over(error, table)

    async def play_and_leave(self, client, table, rng, *, most_rounds):
        rounds = rng.randint(0, 2) if client.customer else rng.randint(2, most_rounds)
        await runner.play(client, table, rng, rounds=rounds)
        # The sitting's token is then no longer the latest.
        if client.customer and rng.random() < 0.1:
            await client.customer.launch()
        with contextlib.suppress(SetteError):
            await client.act(table, pb.Action(kind=pb.ACTION_KIND_LEAVE))
        # Until the hand is played out and the seat is gone.
        await runner.play(client, table, rng)

    async def get_over(self, error, table):
        # DRAW_MISMATCH is the client's own finding, and so has not been judged.
        if getattr(error, "is_race", True):
            self.diary.complain(f"{error} for a bot at {table}")
        await asyncio.sleep(0.2)

    async def cashier(self, number):
        client, rng = (
            self.client("operator", f"cashier-{number}", number),
            Random(self.rng.random()),
        )
        while not self.closing:
            subject = rng.choice(self.players)
            if rng.random() < 0.1:
                await client.pay(pb.WithdrawRequest, subject, 10**9, refused="WALLET_SHORT")
            else:
                kind = rng.choice([pb.DepositRequest, pb.WithdrawRequest])
                await client.pay(kind, subject, rng.randint(1, 500))

    @contextlib.asynccontextmanager
    async def holding_still(self):
        """Every command has had its answer, and no other is sent."""
        self.diary.may_send.clear()
        try:
            await self.until(lambda: not self.diary.in_flight)
            yield
        finally:
            self.diary.may_send.set()

    async def until(self, condition):
        while not condition():
            await asyncio.sleep(0.02)

    async def stuck_tables(self, patience_s):
        """Those that do not deal another round, or then do not close and pay everyone out."""
        places = [*self.rooms, *self.pools]
        before = [place.rounds for place in places]

        def idle():
            return [p.name for p, n in zip(places, before, strict=True) if p.rounds == n]

        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self.until(lambda: not idle()), patience_s)
        stuck = [f"{name} deals no more" for name in idle()]
        self.closing = True
        for place in places:
            place.close.set()
        ended, waiting = await asyncio.wait(self.tasks, timeout=patience_s)
        stuck += [f"{task.get_coro().__name__} never ended" for task in waiting]
        stuck += [f"a client failed: {t.exception()!r}" for t in ended if t.exception()]
        await self.dismiss()
        return stuck

    async def dismiss(self):
        for task in self.tasks:
            task.cancel()
        await asyncio.gather(*self.tasks, return_exceptions=True)

    async def aclose(self):
        await self.dismiss()
        clients = (self.prober, self._by_table, *self._connections)
        await asyncio.gather(*(client.close() for client in clients))

    def _token(self, role, subject):
        return self.stack.token(role, subject, bot=role == "player", ttl_s=86_400)


def config_of(preset):
    rules = pb.Rules(preset=preset, bank_sale=True, rake_bps=200)
    return pb.TableConfig(
        currency=CURRENCY, seats=SEATS, min_bet=10, max_bet=100, time_limits=_LIMITS, rules=rules
    )
