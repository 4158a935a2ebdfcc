"""Three primaries with a replica each, password and TLS, and two workers that wait for replicas."""

import asyncio
import contextlib
import itertools
import os
import signal
import time

import pytest
from redis.asyncio.connection import AbstractConnection

from sette import v1 as pb
from sette_cli.local.redis_cluster import LocalCluster, ask
from sette_cli.local.stack import Stack
from sette_service import worker
from sette_service.auth import keyfiles
from sette_service.ops import status
from sette_service.recovery import run
from sette_service.runtime.settings import DEFAULT_SHARDS, CannotStart
from sette_service.store import keyspace, router
from sette_service.store.store import parse_info
from tests.service.casino import Casino, config, do, inside, legal, refused, unique, until
from tests.service.certificates import for_loopback

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def clustered(tmp_path_factory):
    stack = Stack(tmp_path_factory.mktemp("cluster"), worker_args=["--replicas", "1"])
    stack.redis = LocalCluster(stack.folder / "redis", tls=for_loopback(stack.folder / "tls"))
    with stack:
        yield stack


@pytest.fixture
async def casino(clustered):
    await asyncio.to_thread(clustered.redis.start)
    async with contextlib.aclosing(Casino(clustered)) as casino:
        yield casino


def key_of(book, make=keyspace.book_key):
    return make(keyspace.shard_of(book, DEFAULT_SHARDS), book)


def payees(stack):
    """By primary, somebody new whose books are all there."""
    keys, found = keyfiles.read_ring(stack.keys), {}
    while len(found) < 3:
        owner = keys.opaque_id(subject := unique())
        homes = {
            stack.redis.primary_of(key_of(b)) for b in (f"wallet/{owner}/EUR", f"player/{owner}")
        }
        if len(homes) == 1:
            found[homes.pop()] = subject
    return found


def pay(client, subject):
    return client.deposit(subject, 1, "EUR", reference=unique())


async def holds(condition):
    await until(lambda: asyncio.to_thread(condition))


@contextlib.contextmanager
def cut_off(replica, primary):
    """The replica misses all that the primary does meanwhile."""
    os.kill(replica.pid, signal.SIGSTOP)
    try:
        ask(primary, "CLIENT", "KILL", "TYPE", "replica")
        yield
    finally:
        os.kill(replica.pid, signal.SIGCONT)


@contextlib.asynccontextmanager
async def watched(casino, table):
    """Gives the changes that one worker shows, which must turn out to be the table's chain."""
    shown = []

    async def follow():
        async for update in casino.client("operator", "eye", at=1).watch(table, after=0):
            shown.extend(update.changes)

    following = asyncio.create_task(follow())
    try:
        yield shown
        head = (await casino.view(table)).sequence
        await holds(lambda: len(shown) >= head)
    finally:
        following.cancel()
    async with contextlib.aclosing(casino.operator.watch(table, after=0)) as again:
        assert shown[:head] == list((await anext(again)).changes)[:head]


def is_subscribed(cluster, table):
    channel = key_of(f"table/{table}", lambda shard, book: keyspace.channel(shard, 0, book))
    return ask(cluster.primary_of(channel), "PUBSUB", "SHARDNUMSUB", channel)[1] == 1


async def test_an_erasure_has_every_node_rewrite_its_files(clustered, casino):
    def rewrites():
        infos = (ask(node, "INFO", "persistence") for node in clustered.redis.nodes)
        return [int(parse_info(info)["aof_rewrites"]) for info in infos]

    player = await casino.player(balance=1)
    await casino.operator.withdraw(player.subject, 1, "EUR", reference="out")
    before = rewrites()
    request = pb.ErasePlayerRequest(player={"player": player.subject}, reason="asked")
    assert not (await casino.operator.call(request)).warnings
    assert all(now > then for now, then in zip(rewrites(), before, strict=True))


async def test_play_goes_on_while_its_slot_moves_to_a_new_primary_and_back(casino):
    cluster = casino.stack.redis
    table, players = await casino.seated(2)
    key = key_of(f"table/{table}")
    home, fresh = cluster.primary_of(key), await asyncio.to_thread(cluster.add_node)
    await asyncio.to_thread(cluster.add_node, replica_of=fresh)
    await asyncio.to_thread(cluster.settle)
    assert ask(fresh, "FUNCTION", "LIST") == []

    async with watched(casino, table):
        for target in (fresh, home):
            moving = asyncio.create_task(
                asyncio.to_thread(cluster.move_slot, key, target, lambda: time.sleep(0.05))
            )
            while not moving.done():
                await casino.view(table)
                await players[0].top_up(table, 1, "EUR")
                await asyncio.sleep(0.05)
            await moving
            await casino.play_round(table, players)
            assert ask(target, "EXISTS", key)
            await holds(lambda: is_subscribed(cluster, table))

    errors = ask(home, "INFO", "errorstats")
    assert all(f"errorstat_{kind}:".encode() in errors for kind in ("MOVED", "ASK", "TRYAGAIN"))
    await casino.verified()


async def test_a_command_waits_for_the_replica_of_its_own_primary(casino):
    cluster, hasty = casino.stack.redis, casino.client("operator", "o", retry_for_s=0)
    subjects = payees(casino.stack)
    for primary, subject in subjects.items():
        with cut_off(*cluster.replicas_of(primary), primary):
            for attempt in (pay(hasty, subject), hasty.wallet(subject, "EUR")):
                with refused("STORE_UNAVAILABLE"):
                    await attempt
            for other in set(subjects.values()) - {subject}:
                await pay(casino.operator, other)
        await pay(casino.operator, subject)


async def test_a_primary_that_is_down_fails_only_its_own_books(casino):
    cluster, hasty = casino.stack.redis, casino.client("operator", "o", retry_for_s=0)
    subjects = payees(casino.stack)
    down = cluster.primary_of(keyspace.ARCHIVER)
    for node in (*cluster.replicas_of(down), down):
        node.kill()
    with refused("STORE_UNAVAILABLE"):
        await pay(hasty, subjects.pop(down))
    for primary, subject in subjects.items():
        book = f"wallet/{(await pay(casino.operator, subject)).owner_id}/EUR"
        await holds(lambda: ask(primary, "HGET", key_of(book), "trimmed") == b"1")  # noqa: B023


async def test_a_failover_forgets_nothing_that_was_answered_or_shown(casino, monkeypatch):
    cluster = casino.stack.redis
    table, (banker, player) = await casino.seated(2)
    key = key_of(f"table/{table}")
    old = cluster.primary_of(key)
    [heir], subject, paid = cluster.replicas_of(old), payees(casino.stack)[old], []
    await do(banker, table, "START")
    bet = legal(await player.get_table(table), "BET")

    async def keep_paying():
        for count in itertools.count(1):
            paid.append(((await pay(casino.operator, subject)).balance, count))
            if betting.done():
                return

    async def send(connection, packed, send=AbstractConnection.send_packed_command, **options):
        if b"the-bet" in packed:
            monkeypatch.undo()
            outage.enter_context(cut_off(heir, old))
        await send(connection, packed, **options)

    async with (
        worker.running(casino.stack.settings(replicas=1)) as here,
        watched(casino, table) as shown,
    ):
        betting = asyncio.Future()
        paying = asyncio.create_task(keep_paying())
        await holds(lambda: len(paid) > 5 and is_subscribed(cluster, table))
        before = int(ask(old, "HGET", key, "sequence"))
        with contextlib.ExitStack() as outage:
            monkeypatch.setattr(AbstractConnection, "send_packed_command", send)
            bettor = casino.client("player", player.subject, at=here.address)
            request = pb.ActRequest(request_id="the-bet", table_id=table, action=bet)
            betting = asyncio.create_task(bettor.call(request))
            await holds(lambda: int(ask(old, "HGET", key, "sequence")) > before)
            # Time for an answer to leave, were it let through.
            await holds(
                lambda: not all(p.up for p in here.services.store.router.primaries.values())
            )
            lost = ask(old, "HGET", key, "head")
            old.kill()
        await holds(lambda: ask(heir, "ROLE")[0] == b"master")
        assert (betting.done(), len(shown)) == (False, before)
        assert ask(heir, "HGET", key, "head") != lost, "the first deal is lost"
        await asyncio.to_thread(cluster.start)

        dealt = (await betting).update.seat.hands
        assert dealt
        await paying
        assert dealt == (await player.get_table(table)).seat.hands
        await casino.play_round(table, [banker, player])
        await holds(lambda: is_subscribed(cluster, table))
    assert cluster.primary_of(key) is heir
    assert all(balance == count for balance, count in paid)
    await casino.verified()


async def test_subscriptions_follow_a_planned_failover(casino):
    cluster, table = casino.stack.redis, await casino.table()
    async with watched(casino, table):
        await holds(lambda: is_subscribed(cluster, table))
        await asyncio.to_thread(cluster.hand_over, cluster.primary_of(key_of(f"table/{table}")))
        await holds(lambda: is_subscribed(cluster, table))
        await (await casino.player(at=0)).sit(table, 100, "EUR")


async def test_one_unsafe_replica_keeps_a_worker_from_starting(casino):
    cluster = casino.stack.redis
    [replica] = cluster.replicas_of(cluster.primary_of(keyspace.IDENTITY))
    ask(replica, "CONFIG", "SET", "appendfsync", "everysec")
    try:
        with pytest.raises(CannotStart, match=f":{replica.port} can lose money: appendfsync"):
            async with worker.running(casino.stack.settings()):
                pass
    finally:
        ask(replica, "CONFIG", "SET", "appendfsync", "always")


async def test_any_primary_can_pass_the_memory_mark(casino):
    async with worker.running(casino.stack.settings()) as running:
        primary = casino.stack.redis.primary_of(keyspace.IDENTITY)
        for limit in (1, 0):
            ask(primary, "CONFIG", "SET", "maxmemory", limit)
            await holds(lambda: running.services.store.memory_full == bool(limit))  # noqa: B023


async def test_the_status_gives_the_memory_of_the_fullest_primary(casino):
    ballast_bytes = 32 * 2**20
    async with worker.running(casino.stack.settings()) as running:
        store = running.services.store
        for shard in {store.router.primary_of(n): n for n in range(store.shards)}.values():
            key = keyspace.key(shard, "ballast")
            await store.router.send("SETRANGE", key, ballast_bytes, "x")
            used_bytes = (await status.gather(running.services)).memory_used_bytes
            await store.router.send("DEL", key)
            assert used_bytes > ballast_bytes


async def test_a_router_ends_when_told_to_just_as_a_command_has_failed(casino):
    async with contextlib.aclosing(router.connect(casino.stack.redis.url, 2)) as client:
        for turns in range(4):
            async with asyncio.timeout(20), router.running(client, 2) as running:
                await running.send("PING")
                await asyncio.sleep(2 * router.URGENT_REFRESH_S)
                running._suspect.set()
                for _ in range(turns):
                    await asyncio.sleep(0)


async def seated_away_from(casino, services, primary):
    """A table and its two players, with none of their books on this primary."""
    cluster = casino.stack.redis

    def away(*books):
        return all(cluster.primary_of(key_of(book)) is not primary for book in books)

    table = next(name for name in iter(unique, None) if away(f"table/{name}"))
    await casino.operator.create_table(config(rules={"bank_passes_on": "never"}), table)
    players = []
    while len(players) < 2:
        owner = services.keys.opaque_id(subject := unique())
        if away(f"wallet/{owner}/EUR", f"player/{owner}"):
            await casino.operator.deposit(subject, 5000, "EUR", reference="opening")
            players.append(casino.client("player", subject))
            await players[-1].sit(table, 1000, "EUR")
    await casino.reaches(table, pb.PHASE_STARTING)
    return table, players


async def test_play_goes_on_elsewhere_while_the_primary_of_the_log_is_down(tmp_path, monkeypatch):
    monkeypatch.setattr("sette_service.commit.facts.MAX_AGE_S", 0)
    stack = Stack(tmp_path, workers=0)
    stack.redis = cluster = LocalCluster(tmp_path / "redis", primaries=2)
    with stack:
        async with inside(stack) as (casino, services):
            down = cluster.primary_of(key_of("log"))
            table, players = await seated_away_from(casino, services, down)
            for node in (*cluster.replicas_of(down), down):
                node.kill()

            await casino.play_round(table, players)

            assert [view.table_id for view in await players[0].list_tables()] == [table]
            found = await status.gather(services)
            assert (found.problems[0].kind, 0 < found.down_shard_count < DEFAULT_SHARDS) == (
                "redis_down",
                True,
            )
            # A visit that missed a primary's tables must not pass for one that told them all.
            assert not await services.control_broadcast.tell_all()


async def test_a_primary_that_goes_back_stops_only_its_books_until_a_recovery(tmp_path):
    stack = Stack(tmp_path, workers=0)
    stack.redis = cluster = LocalCluster(tmp_path / "redis", primaries=2)
    with stack:
        async with inside(stack) as (casino, services):
            old = cluster.primary_of(key_of("log"))
            [other] = {cluster.primary_of(keyspace.key(n, "")) for n in range(DEFAULT_SHARDS)} - {
                old
            }
            sound, others = await seated_away_from(casino, services, old)
            table, (moved, still) = await seated_away_from(casino, services, other)
            book = f"wallet/{services.keys.opaque_id(moved.subject)}/EUR"
            await services.archiver.flush()
            [heir], offset = cluster.replicas_of(old), ask(old, "ROLE")[1]
            await holds(lambda: ask(heir, "ROLE")[4] >= offset)
            with cut_off(heir, old):
                await casino.operator.withdraw(moved.subject, 4000, "EUR", reference="once")
                await holds(lambda: ask(old, "HGET", key_of(book), "trimmed") == b"4")
                old.kill()
            ask(heir, "CLUSTER", "FAILOVER", "TAKEOVER")

            with refused("BOOK_QUARANTINED"):
                await casino.operator.withdraw(moved.subject, 4000, "EUR", reference="twice")
            await casino.operator.withdraw(others[0].subject, 100, "EUR", reference="fine")
            with refused("BOOK_QUARANTINED"):
                await casino.play_round(table, [moved, still])
            await casino.play_round(sound, others)
            found = await status.gather(services)
            assert [problem.kind for problem in found.problems] == [
                "redis_rewound",
                "books_quarantined",
            ]

        url = heir.url
        assert (await run.recover(stack.settings(redis_url=url), apply=True)).rebuilt_books == 1

        async with inside(stack, redis_url=url) as (casino, services):
            assert await casino.balance(moved) == 0
            await casino.play_round(
                table, [casino.client("player", p.subject) for p in (moved, still)]
            )
            assert (await casino.verified()).rounds == 2
