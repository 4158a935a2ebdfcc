"""What a worker checks and sets up before it serves."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from typing import Any

import msgspec
import redis.asyncio as redis
import structlog

from sette_book.keys import KeyRing, key_id
from sette_book.refusal import Refusal
from sette_service.archive.database import Archive, another_archive
from sette_service.settings import CannotStart, Settings
from sette_service.store import layout, library, link
from sette_service.store.topology import Address, options_for

_OLDEST_REDIS = 7
_TIMEOUT_S = 10
_NODE_TIMEOUT_S = 3
_SAFE_SETTINGS = {
    "maxmemory-policy": "noeviction",
    "appendonly": "yes",
    "appendfsync": "always",
    "no-appendfsync-on-rewrite": "no",
}

log = structlog.get_logger()


class Identity(msgspec.Struct):
    """What all workers on one Redis must agree on. The first to start writes it."""

    version: int
    shards: int
    naming_key_id: str
    archive_id: str


async def prepare(client: redis.Redis, settings: Settings, keys: KeyRing, archive: Archive) -> None:
    await check_redis(client, settings)
    try:
        # Asked before Redis is, as the first worker of all ties them together in the other order.
        bound = await archive.open()
    except Refusal:
        bound = None
    ours = Identity(
        layout.STORE_VERSION, settings.shards, key_id(keys.file.naming), archive.archive_id
    )
    stored = await read_identity(client)
    if stored is None:
        if bound is None:
            raise CannotStart(f"cannot use the archive: {archive.trouble}")
        if bound:
            raise CannotStart(
                "this Redis is empty, but the archive has served another; "
                "if that one is lost, run `sette recover`"
            )
        stored = await lay_out(client, ours)
    check_identity(stored, ours)
    # With the archive down, play goes on, and the archive is held to this when it is back.
    archive.archive_id = stored.archive_id
    if bound is False:
        await archive.bind()


async def check_redis(client: redis.Redis, settings: Settings) -> None:
    """Refuse an unsafe Redis, or a cluster with an unsafe node, and give it the functions."""
    await _check_version(client, "this")
    if not (await client.info("cluster")).get("cluster_enabled"):
        await _check_node(client, settings, "this Redis", primary=True)
        return
    for address, primary in (await _cluster_nodes(client)).items():
        name = "the Redis at {}:{}".format(*address)
        pool = redis.ConnectionPool(
            connection_class=client.connection_pool.connection_class, **options_for(client, address)
        )
        try:
            async with redis.Redis.from_pool(pool) as node, asyncio.timeout(_NODE_TIMEOUT_S):
                await _check_version(node, name)
                await _check_node(node, settings, name, primary=primary)
        except redis.AuthenticationError:
            raise CannotStart(f"{name} refuses the password in the URL") from None
        except (redis.ConnectionError, redis.TimeoutError, OSError) as error:
            # Workers must be able to start while a node is down.
            log.warning("cannot check a node", node=name, cause=repr(error))


async def read_identity(client: redis.Redis) -> Identity | None:
    async with _linked(client) as linked:
        stored = await linked.send("GET", layout.IDENTITY)
    return msgspec.json.decode(stored, type=Identity) if stored else None


async def lay_out(client: redis.Redis, ours: Identity) -> Identity:
    """Make the shards' keys, once: that they are missing later is how a loss is noticed."""
    timed = (layout.EXPIRIES, layout.WAKES, layout.BACKLOG, layout.ROUNDS, layout.NOTES)
    scores = dict.fromkeys(timed, "inf") | dict.fromkeys((layout.BOOKS, layout.LOBBY), "0")
    async with _linked(client) as linked:
        made = []
        for shard in range(ours.shards):
            made.append(linked.send("HSETNX", layout.key(shard, layout.REQUESTS), "checked", 0))
            made += [linked.send("ZADD", layout.key(shard, n), s, "") for n, s in scores.items()]
        await asyncio.gather(*made)
        await linked.send("SET", layout.IDENTITY, msgspec.json.encode(ours), "NX")
    return await read_identity(client) or ours


@contextlib.asynccontextmanager
async def _linked(client: redis.Redis) -> AsyncIterator[link.Link]:
    async with link.running(client, _TIMEOUT_S) as linked:
        try:
            yield linked
        except Refusal:
            troubles = {primary.trouble for primary in linked.primaries.values()} - {""}
            raise redis.ConnectionError("; ".join(sorted(troubles))) from None


async def _cluster_nodes(client: redis.Redis) -> dict[Address, bool]:
    """Every node not known to be down, and whether it is a primary. Any replica may become one."""

    def fields(flat: list[Any]) -> dict[bytes, Any]:
        return dict(zip(flat[::2], flat[1::2], strict=True))

    pool, found = client.connection_pool, {}
    port = b"tls-port" if issubclass(pool.connection_class, redis.SSLConnection) else b"port"
    async with _linked(client) as linked:
        shards = await linked.send("CLUSTER", "SHARDS")
    for node in (fields(node) for shard in shards for node in fields(shard)[b"nodes"]):
        if not node[b"health"].startswith(b"fail") and port in node:
            host = (node[b"endpoint"] or b"").decode() or pool.connection_kwargs["host"]
            found[host, node[port]] = node[b"role"] == b"master"
    return found


async def _check_version(client: redis.Redis, name: str) -> None:
    version = str((await client.info("server"))["redis_version"])
    if int(version.split(".")[0]) < _OLDEST_REDIS:
        raise CannotStart(f"sette needs Redis {_OLDEST_REDIS}.0 or newer, and {name} is {version}")


async def _check_node(client: redis.Redis, settings: Settings, name: str, *, primary: bool) -> None:
    await _check_settings(client, name, accept_unsafe=settings.accept_unsafe_redis)
    # A full Redis refuses a load, and needs this worker to archive.
    if primary and not await client.function_list(library.NAME):
        await client.function_load(library.SOURCE, replace=True)


async def _check_settings(client: redis.Redis, node: str, *, accept_unsafe: bool) -> None:
    try:
        found = await client.config_get(*_SAFE_SETTINGS)
    except redis.ResponseError:
        log.warning("cannot read Redis's settings; see to them yourself", needed=_SAFE_SETTINGS)
        return
    unsafe = "; ".join(
        f"{name} is {found.get(name)}, not {safe}"
        for name, safe in _SAFE_SETTINGS.items()
        if found.get(name) != safe
    )
    if unsafe and not accept_unsafe:
        raise CannotStart(
            f"{node} can lose money: {unsafe}. Change that, or pass --accept-unsafe-redis"
        )
    if unsafe:
        log.warning("this Redis can lose money", node=node, unsafe=unsafe)


def check_identity(stored: Identity, ours: Identity) -> None:
    if stored.version != ours.version:
        raise CannotStart(f"Redis holds format {stored.version}; this release reads {ours.version}")
    if stored.shards != ours.shards:
        raise CannotStart(f"Redis holds {stored.shards} shards; pass --shards {stored.shards}")
    if stored.naming_key_id != ours.naming_key_id:
        raise CannotStart("Redis holds books written under other keys; pass those with --keys")
    if ours.archive_id not in ("", stored.archive_id):
        raise CannotStart(another_archive(stored.archive_id, ours.archive_id))
