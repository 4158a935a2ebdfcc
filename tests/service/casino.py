"""A running stack as its operator and players use it."""

import asyncio
import contextlib
import uuid

import pytest
import redis

from sette import v1 as pb
from sette_audit.verify import verify
from sette_client import Client, SetteError
from sette_service import worker
from sette_service.runtime.settings import DEFAULT_SHARDS
from sette_service.store import keyspace

HOUR_MS = 3_600_000
PATIENT = {"start_ms": HOUR_MS, "bet_ms": HOUR_MS, "turn_ms": HOUR_MS, "away_ms": HOUR_MS}


def unique(prefix="id"):
    return f"{prefix}-{uuid.uuid4().hex[:12]}"


def own_currency():
    return uuid.uuid4().hex[:8].upper()


def config(limits=None, **fields):
    """Nothing times out but the wait for lots, unless `limits` says so."""
    times = pb.TimeLimits(**{**PATIENT, "cut_ms": 50, **(limits or {})})
    settings = {"currency": "EUR", "min_bet": 10, "max_bet": 100, "time_limits": times}
    return pb.TableConfig(**settings | fields)


async def until(probe, timeout_s=30):
    """The first true value of an async function."""
    async with asyncio.timeout(timeout_s):
        while not (value := await probe()):
            await asyncio.sleep(0.02)
    return value


@contextlib.contextmanager
def refused(reason, code=None):
    with pytest.raises(SetteError) as caught:
        yield caught
    assert caught.value.reason == reason
    assert code in (None, caught.value.code.name)


def in_order(client):
    """Sends tables too to the first address that works, so that a test knows who serves them."""
    transport = client._transport
    transport.address_for = lambda *_: transport.address
    return client


def legal(update, kind):
    wanted = pb.ActionKind.Value(f"ACTION_KIND_{kind}")
    return next((a.action for a in update.seat.legal_actions if a.action.kind == wanted), None)


def events(updates, kind):
    changes = (change for update in updates for change in update.changes)
    return [getattr(e, kind) for change in changes for e in change.events if e.HasField(kind)]


class Casino:
    def __init__(self, stack, batch=True):
        self.batch = batch
        self.stack = stack
        self.clients = []
        self.operator = self.client("operator", "back-office")

    def client(self, role, subject, *, at=None, retry_for_s=30, **claims):
        """`at` is an address or a worker's index; by default, the first worker that works."""
        addresses = self.stack.addresses
        addresses = addresses if at is None else addresses[at] if isinstance(at, int) else at
        token = self.stack.token(role, subject, **claims)
        client = in_order(Client(addresses, token, retry_for_s=retry_for_s, batch=self.batch))
        client.subject = subject
        self.clients.append(client)
        return client

    async def player(self, balance=5000, **options):
        player = self.client("player", unique("player"), **options)
        await self.operator.deposit(player.subject, balance, "EUR", reference="opening")
        return player

    async def table(self, limits=None, **fields):
        return (await self.operator.create_table(config(limits, **fields))).table_id

    async def seated(self, count=2, limits=None, **fields):
        """A table whose banker may start, and its players in playing order after the banker."""
        table = await self.table(limits, **fields)
        players = [await self.player(at=n % len(self.stack.workers)) for n in range(count)]
        for player in players:
            await player.sit(table, 1000, "EUR")
        banker = (await self.reaches(table, pb.PHASE_STARTING)).banker
        return table, players[banker:] + players[:banker]

    async def view(self, table):
        return (await self.operator.get_table(table)).table

    async def reaches(self, table, phase):
        async def probe():
            view = await self.view(table)
            return view if view.phase == phase else None

        return await until(probe)

    async def balance(self, player):
        return (await self.operator.wallet(player.subject, "EUR")).balance

    async def play_round(self, table, players):
        """Everyone bets the minimum and stands."""
        first = (await self.view(table)).round
        while (await self.view(table)).round == first:
            for player in players:
                update = await player.get_table(table)
                action = legal(update, "START") or legal(update, "BET") or legal(update, "STAND")
                if action and update.table.round == first:
                    await player.act(table, action)

    async def archived(self):
        """Wait until Redis holds no record or note that the archive lacks."""
        store, shards = self.redis(), range(DEFAULT_SHARDS)
        keys = [
            keyspace.key(n, name)
            for n in shards
            for name in (keyspace.BACKLOG, keyspace.SIDE_RECORDS)
        ]
        now_ms = (store.time()[0] + 1) * 1000

        async def drained():
            return not any(store.zcount(k, 0, now_ms) for k in keys)

        await until(drained)

    async def trail(self):
        return b"".join([chunk async for chunk in self.operator.export()])

    async def verified(self):
        path = self.stack.folder / f"{unique()}.sette"
        path.write_bytes(await self.trail())
        verdict = await asyncio.to_thread(verify, path, self.stack.public_key)
        assert verdict.ok, verdict.failure
        return verdict

    def redis(self):
        return redis.Redis.from_url(self.stack.redis.url, protocol=2)

    async def aclose(self):
        await asyncio.gather(*(client.close() for client in self.clients))


async def do(player, table, kind, amount=None):
    """Send the seat's legal action of this kind."""
    action = legal(await player.get_table(table), kind)
    assert action, f"{kind} is not legal"
    return await player.act(table, action, amount=amount)


@contextlib.asynccontextmanager
async def inside(stack, **settings):
    """A casino whose only worker runs in this process, and that worker's parts."""
    async with worker.running(stack.settings(**settings)) as running:
        stack.workers = [running]
        try:
            async with contextlib.aclosing(Casino(stack)) as casino:
                yield casino, running.services
        finally:
            stack.workers = []


async def seat_refusers(table, *players):
    """Each sits out until all have refused the bank, or the lots could fall to a newcomer first."""
    for player in players:
        await player.sit(table, 1000, "EUR")
        await do(player, table, "REFUSE_BANK")
        if player is not players[-1]:
            await do(player, table, "SIT_OUT")
    for player in players[:-1]:
        await do(player, table, "SIT_IN")
