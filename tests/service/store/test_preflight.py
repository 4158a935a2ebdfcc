"""What a worker asks of Redis before it keeps money there."""

import asyncio
import re
from pathlib import Path

import pytest
import redis
import structlog

from sette_cli.local.redis_cluster import LocalCluster, ask
from sette_cli.local.redis_server import LocalRedis, free_port
from sette_cli.local.stack import Stack
from sette_service import worker
from sette_service.recovery import run
from sette_service.runtime.settings import CannotStart
from sette_service.store import library, rights, subscriber
from sette_service.store.router import connect
from tests.service.casino import inside, until

PAGE = Path(__file__).parents[3] / "docs/operators/redis.md"


async def start(stack, **settings):
    async with worker.running(stack.settings(**settings)):
        pass


def documented_user(node, *changes):
    """Gives that user's URL."""
    line = re.search(r"^ACL SETUSER .*", PAGE.read_text(), re.MULTILINE)[0]
    ask(node, *line.split(), *changes)
    return f"redis://sette:PASSWORD@127.0.0.1:{node.port}"


async def play_and_watch(stack, **settings):
    """Two workers, so that news crosses a channel."""
    async with (
        worker.running(stack.settings(**settings)) as other,
        inside(stack, **settings) as (casino, _),
    ):
        table, players = await casino.seated(2)
        watch = casino.client("auditor", "a", at=other.address).watch(table)
        await anext(watch)

        async def subscribed():
            nodes = getattr(stack.redis, "nodes", [stack.redis])
            return any(ask(node, "PUBSUB", "SHARDCHANNELS") for node in nodes)

        await until(subscribed)
        await casino.play_round(table, players)
        await anext(watch)
        await watch.aclose()
        assert (await casino.verified()).rounds == 1


@pytest.fixture
def socket_file(tmp_path_factory):
    return tmp_path_factory.mktemp("s") / "s"


async def test_a_round_is_played_over_a_socket_file(tmp_path, socket_file):
    stack = Stack(tmp_path, workers=0)
    stack.redis = LocalRedis(tmp_path / "redis", extra_args=["--unixsocket", str(socket_file)])
    with stack:
        await play_and_watch(stack, redis_url=f"unix://:{stack.redis.password}@{socket_file}")


@pytest.mark.slow
async def test_the_documented_user_can_play_and_recover(bare, monkeypatch):
    monkeypatch.setattr(run, "LISTEN_S", 0)
    url = documented_user(bare.redis)
    await play_and_watch(bare, redis_url=url)
    ask(bare.redis, "FLUSHALL")
    assert (await run.recover(bare.settings(redis_url=url), apply=True)).applied
    assert ask(bare.redis, "ACL", "LOG") == []


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ("resetchannels", "SPUBLISH, SSUBSCRIBE"),
        ("resetchannels -multi", "SPUBLISH, SSUBSCRIBE"),
        ("-pubsub", "PUBSUB"),
        ("-xadd -xtrim", "XTRIM, XADD"),
        ("resetkeys", "FCALL, DEL"),
    ],
)
async def test_a_missing_right_is_named_at_start(bare, changes, named):
    url = documented_user(bare.redis, *changes.split())
    with pytest.raises(CannotStart, match=f"does not allow {named}"):
        await start(bare, redis_url=url, accept_unsafe_redis=True)
    assert ask(bare.redis, "DBSIZE") == 0


@pytest.mark.parametrize("changes", [(), ("-multi",)])
async def test_the_check_of_rights_changes_nothing_and_passes_on_a_full_redis(bare, changes):
    url = documented_user(bare.redis, *changes)
    await start(bare, redis_url=url)
    assert ask(bare.redis, "KEYS", "*rights*") == []
    ask(bare.redis, "CONFIG", "SET", "maxmemory", 1)
    await start(bare, redis_url=url)


async def test_a_full_redis_without_our_functions_is_told_to_raise_its_limit(bare):
    ask(bare.redis, "CONFIG", "SET", "maxmemory", 1)
    with pytest.raises(CannotStart, match="raise its maxmemory"):
        await start(bare)


def test_every_command_of_the_functions_is_checked_with_arguments_that_redis_takes(bare):
    called = set(re.findall(r"redis\.p?call\('(\w+)'", library.SOURCE))
    assert called <= {command[0] for command in rights.NEEDED}
    for command in rights.NEEDED:
        assert ask(bare.redis, "ACL", "DRYRUN", "default", *command) == b"OK"


async def test_a_right_that_is_taken_away_later_is_logged(bare, monkeypatch):
    heard = structlog.testing.CapturingLogger()
    monkeypatch.setattr(subscriber, "log", heard)
    client = connect(documented_user(bare.redis, "resetchannels"), 5)
    listener = subscriber.Subscriber(client, lambda *_: None)
    listener.want("sette:news", True)
    listening = asyncio.create_task(listener.run())
    [call] = await until(lambda: asyncio.sleep(0, heard.calls))
    listening.cancel()
    await asyncio.wait([listening])
    assert "channel" in call.kwargs["cause"]


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        (["--appendonly", "no"], "can lose money: appendonly is no"),
        (["--maxmemory-policy", "allkeys-lru"], "can lose money: maxmemory-policy is allkeys-lru"),
        ([], "does not show whether appendfsync is always"),
    ],
)
async def test_without_config_what_is_unsafe_or_unknown_must_be_accepted(tmp_path, settings, said):
    stack = Stack(tmp_path, workers=0)
    hidden = ["--rename-command", "CONFIG", ""]
    stack.redis = LocalRedis(tmp_path / "redis", extra_args=[*settings, *hidden])
    with stack:
        with pytest.raises(CannotStart, match=said):
            await start(stack)
        await start(stack, accept_unsafe_redis=True)


async def test_a_replica_that_commits_wait_for_must_be_safe(bare, tmp_path):
    async def follows():
        return redis.from_url(bare.redis.url).info("replication")["connected_slaves"]

    ask(bare.redis, "CONFIG", "SET", "repl-diskless-sync-delay", 0)
    options = f"--replicaof 127.0.0.1 {bare.redis.port} --appendonly no".split()
    with LocalRedis(tmp_path / "r", extra_args=options, password=bare.redis.password) as replica:
        await until(follows)
        with pytest.raises(CannotStart, match=f":{replica.port} can lose money: appendonly is no"):
            await start(bare, replicas=1)
        await start(bare)
        ask(replica, "CONFIG", "SET", "appendonly", "yes")
        await start(bare, replicas=1)
        with pytest.raises(CannotStart, match=f":{replica.port} refuses the user"):
            await start(bare, replicas=1, redis_url=documented_user(bare.redis))


@pytest.mark.slow
async def test_a_cluster_without_cluster_shards_is_checked_and_played_on(tmp_path):
    stack = Stack(tmp_path, workers=0)
    stack.redis = cluster = LocalCluster(tmp_path / "redis", primaries=2)
    with stack:
        url, *_ = [documented_user(node, "-cluster|shards") for node in cluster.nodes]
        await play_and_watch(stack, redis_url=url, replicas=1)
        replica = cluster.nodes[-1]

        async def listed():
            return str(replica.port) in str(ask(cluster.nodes[0], "CLUSTER", "SLOTS"))

        await until(listed)
        ask(replica, "CONFIG", "SET", "appendfsync", "everysec")
        with pytest.raises(CannotStart, match=f":{replica.port} can lose money"):
            await start(stack, redis_url=url)


@pytest.mark.slow
async def test_a_cluster_is_entered_through_a_socket_file(tmp_path, socket_file):
    options = f"--cluster-enabled yes --cluster-port {free_port()} --unixsocket {socket_file}"
    stack = Stack(tmp_path, workers=0)
    stack.redis = node = LocalRedis(tmp_path / "redis", extra_args=options.split())
    with stack:
        ask(node, "CLUSTER", "ADDSLOTSRANGE", 0, 16383)
        await until(lambda: asyncio.sleep(0, b"state:ok" in ask(node, "CLUSTER", "INFO")))
        await play_and_watch(stack, redis_url=f"unix://:{node.password}@{socket_file}")
