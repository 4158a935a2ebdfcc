"""Copies of an archive and of Redis to go back to, and play that makes them differ."""

import asyncio
import contextlib
import random

import redis
import sqlalchemy as sql

from sette import v1 as pb
from sette_book.refusal import Refusal
from sette_client import SetteError
from sette_service.archive import checkpoints, schema, segments
from sette_service.archive.database import Archive
from sette_service.recovery.older_archive import Accepting, catch_up
from tests.service.casino import config, inside, legal, until

SHARDS = 4
TABLES = schema.metadata.sorted_tables


@contextlib.asynccontextmanager
async def by_hand(stack):
    """A worker that archives only when told to, also as it ends. It needs `unheard`."""
    async with inside(stack, shards=SHARDS, rate_limit=10_000) as (casino, services):
        yield casino, services
        services.archiver.flush = lambda: asyncio.sleep(0)


async def archive_all(services, *, retire=True):
    await services.archiver.flush()
    await checkpoints.advance(services.archive, services.keys)
    while retire and await services.retirer.retire_once(-1):
        pass


async def archive_only(services, *books):
    chains = {book: await services.store.untrimmed(book, 999) for book in books}
    await services.archive.write(lambda db: segments.append(db, chains))


async def copy_archive(stack):
    def rows(db, table):
        # PostgreSQL may give the same rows in another order.
        return [row._asdict() for row in db.execute(sql.select(table).order_by(*table.primary_key))]

    with contextlib.closing(Archive(stack.archive)) as archive:
        return await archive.read(lambda db: {table: rows(db, table) for table in TABLES})


async def put_archive(stack, copy):
    def put(db):
        for table, rows in copy.items():
            db.execute(sql.delete(table))
            if rows:
                db.execute(sql.insert(table), rows)

    with contextlib.closing(Archive(stack.archive)) as archive:
        await archive.write(put)


def connected(stack):
    return redis.Redis.from_url(stack.redis.url, protocol=2)


def copy_redis(stack):
    with connected(stack) as store:
        return {key: store.dump(key) for key in store.scan_iter() if store.pttl(key) == -1}


def put_redis(stack, copy):
    with connected(stack) as store, store.pipeline() as writes:
        writes.flushall()
        for key, dumped in copy.items():
            writes.restore(key, 0, dumped)
        writes.execute()


async def export(casino, name):
    path = casino.stack.folder / f"{name}.sette"
    path.write_bytes(await casino.trail())
    return path


async def feed(casino):
    return [item async for page in casino.operator.feed(follow=False) for item in page.items]


async def accept_gap(stack, trail=None):
    async def save(chunks, _):
        path = stack.folder / "rest.sette"
        path.write_bytes(b"".join([chunk async for chunk in chunks]))
        return str(path)

    return (await catch_up(stack.settings(), trail, Accepting(save), apply=True))[1]


async def wind_up(casino, subjects):
    """Void every round, close every table, and give each wallet's balance once all is in."""

    async def settled():
        return not (await casino.verified()).in_transit

    for view in await casino.operator.list_tables(include_closed=True):
        with contextlib.suppress(SetteError):
            order = pb.VoidLiveRoundRequest(
                table_id=view.table_id, round=view.round, reason="the end"
            )
            await casino.operator.call(order)
        with contextlib.suppress(SetteError):
            await casino.operator.close_table(view.table_id)
    await until(settled)
    assert all(total.held == total.wallets for total in (await casino.verified()).trial_balance)
    return {who: (await casino.operator.wallet(who, "EUR")).balance for who in subjects}


class Crowd:
    """Random payments, seats, moves and tables, with some transfers held up at either stage."""

    def __init__(self, casino, services, seed):
        self.luck = random.Random(seed)
        self.office = casino.client("operator", "office", retry_for_s=0)
        self.players = [casino.client("player", f"p{n}", retry_for_s=0) for n in range(7)]
        self.tables = []
        # Each is the method's name, the subject, the amount and the reference.
        self.payments = []
        self.held_up = {}
        submit = services.books.submit

        async def unless_held_up(caller, request):
            command, kind = request.command, request.command.WhichOneof("kind")
            if name := command.receive.transfer_id or command.resolve.transfer.transfer_id:
                stage = self.luck.choice(["receive", "resolve", *[None] * 4])
                if self.held_up.setdefault(name, stage) == kind:
                    raise Refusal(pb.REASON_INTERNAL, "held up by the test")
            return await submit(caller, request)

        services.books.submit = unless_held_up

    async def play(self, steps):
        for name in self.held_up:
            if self.luck.random() < 0.4:
                self.held_up[name] = None
        for _ in range(steps):
            with contextlib.suppress(SetteError):
                await self._step(self.luck.random(), self.luck.choice(self.players))

    async def _step(self, luck, player):
        if len(self.tables) < 2:
            settings = config(rules={"rake_bps": 500})
            self.tables.append((await self.office.create_table(settings)).table_id)
        table = self.luck.choice(self.tables)
        if luck < 0.12:
            await self._pay("deposit", player, 1500)
        elif luck < 0.17:
            if balance := (await self.office.wallet(player.subject, "EUR")).balance:
                await self._pay("withdraw", player, balance)
        elif luck < 0.42:
            await player.sit(table, 700, "EUR")
        elif luck < 0.46:
            await player.top_up(table, 50, "EUR")
        elif luck < 0.52:
            await player.act(table, pb.Action(kind=pb.ACTION_KIND_LEAVE))
        elif luck < 0.54:
            await self.office.close_table(table)
            self.tables.remove(table)
        else:
            for each in self.players:
                update = await each.get_table(table)
                if move := legal(update, "START") or legal(update, "BET") or legal(update, "STAND"):
                    await each.act(table, move)
                    break

    async def _pay(self, how, player, amount):
        reference = f"payment-{len(self.payments)}-{self.luck.random()}"
        await getattr(self.office, how)(player.subject, amount, "EUR", reference=reference)
        self.payments.append((how, player.subject, amount, reference))
