"""Bots and a cashier who use the service, and write down all that it tells them."""

import asyncio
import collections
import contextlib
import itertools
import uuid
from random import Random
from typing import NamedTuple

from sette import v1 as pb
from sette_client import Client, SetteError, runner

CURRENCY = "EUR"
SEATS = 3
_PATIENCE_S = 120
_THINK_S = 0.05
# Short, so that the timers play too whenever a fault holds a bot up.
_LIMITS = pb.TimeLimits(start_ms=2500, bet_ms=2500, turn_ms=2500, cut_ms=100, away_ms=10_000)
_PRESETS = ("basic", "italian")


class Told(NamedTuple):
    request: object
    # "answered", "refused", or "unknown" if the client had to give up.
    outcome: str
    reason: str = ""


class Diarist(Client):
    def __init__(self, addresses, token, diary, *, batch):
        super().__init__(addresses, token, retry_for_s=_PATIENCE_S, batch=batch)
        self.diary = diary

    async def call(self, request):
        if not hasattr(request, "request_id"):
            return await super().call(request)
        await asyncio.sleep(_THINK_S)
        request.request_id = str(uuid.uuid4())
        told = Told(request, "unknown")
        try:
            response = await super().call(request)
            told = Told(request, "answered")
            return response
        except SetteError as error:
            told = Told(request, "unknown" if error.outcome_unknown else "refused", error.reason)
            raise
        finally:
            self.diary.append(told)


class Crowd:
    def __init__(self, stack, addresses, tables, seed):
        self.diary = []
        # By table, the changes that a spectator was shown.
        self.shown = {f"table-{n}": [] for n in range(tables)}
        self.rounds = collections.Counter()
        # Errors that ended a bot's turn at its seat, by reason.
        self.upsets = collections.Counter()
        # Each player's opaque id, by subject.
        self.owners = {}
        self.clients, self.tasks = [], []
        self.closing = False
        self.stack, self.addresses, self.rng = stack, addresses, Random(seed)
        self.operator = self.client("operator", "back-office")

    def client(self, role, subject):
        """They take turns in which worker they prefer, and in using `Play` or unary calls."""
        batch, first = divmod(len(self.clients), len(self.addresses))
        addresses = self.addresses[first:] + self.addresses[:first]
        token = self.stack.token(role, subject, bot=role == "player", ttl_s=86_400)
        self.clients.append(Diarist(addresses, token, self.diary, batch=batch % 2 == 0))
        return self.clients[-1]

    async def open(self):
        await asyncio.gather(*map(self.open_table, self.shown, itertools.cycle(_PRESETS)))
        self.tasks += [asyncio.create_task(self.cashier(n)) for n in range(2)]

    async def open_table(self, table, preset):
        rules = pb.Rules(preset=preset, bank_sale=True, rake_bps=200)
        config = pb.TableConfig(
            currency=CURRENCY,
            seats=SEATS,
            min_bet=10,
            max_bet=100,
            time_limits=_LIMITS,
            rules=rules,
        )
        await self.operator.create_table(config, table)
        self.tasks.append(asyncio.create_task(self.spectate(table)))
        for seat in range(SEATS):
            subject = f"{table}-bot-{seat}"
            wallet = await self.operator.deposit(subject, 10**6, CURRENCY, reference="opening")
            self.owners[subject] = wallet.owner_id
            self.tasks.append(asyncio.create_task(self.bot(subject, table)))

    async def spectate(self, table):
        async for update in self.client("operator", f"{table}-eye").watch(table, after=0):
            self.shown[table] += update.changes
            self.rounds[table] += runner.rounds_dealt(update)

    async def bot(self, subject, table):
        """Sits, plays a few rounds and leaves, over and over, to keep money in transit."""
        client, rng = self.client("player", subject), Random(self.rng.random())
        while not self.closing:
            try:
                if not (await client.get_table(table)).HasField("seat"):
                    await client.sit(table, 1000, CURRENCY)
                await runner.play(client, table, rng, rounds=rng.randint(2, 6))
                if not self.closing:
                    await client.act(table, pb.Action(kind=pb.ACTION_KIND_LEAVE))
            except SetteError as error:
                self.upsets[error.reason] += 1
                await asyncio.sleep(0.2)

    async def cashier(self, number):
        client, rng = self.client("operator", f"cashier-{number}"), Random(self.rng.random())
        while not self.closing:
            subject, amount = rng.choice(list(self.owners)), rng.randint(1, 500)
            pay, amount = rng.choice(
                [(client.deposit, amount), (client.withdraw, amount), (client.withdraw, 10**9)]
            )
            with contextlib.suppress(SetteError):
                await pay(subject, amount, CURRENCY, reference=str(uuid.uuid4()))

    async def answered(self, count):
        """Wait until so many more commands have been decided."""
        goal = len(self.diary) + count
        await self.until(lambda: len(self.diary) >= goal)

    async def until(self, condition):
        while not condition():
            await asyncio.sleep(0.05)

    async def stuck_tables(self, patience_s):
        """Those that do not deal another round, or then do not close and pay everyone out."""
        before = self.rounds.copy()

        def idle():
            return [table for table in self.shown if self.rounds[table] == before[table]]

        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self.until(lambda: not idle()), patience_s)
        stuck = [f"{table} deals no more" for table in idle()]
        self.closing = True
        self.tasks += [asyncio.create_task(self.operator.close_table(t)) for t in self.shown]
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
        await asyncio.gather(*(client.close() for client in self.clients))
