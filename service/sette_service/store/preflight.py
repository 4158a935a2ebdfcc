"""Reaching Redis, and checking that it is safe to keep money in."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Iterator
from typing import Any

import redis.asyncio as redis
import structlog

from sette_book.refusal import Refusal
from sette_service.runtime.settings import CannotStart, Settings
from sette_service.store import library
from sette_service.store.router import Router, connect, running
from sette_service.store.topology import Address, Client, options_for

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


@contextlib.asynccontextmanager
async def connected(settings: Settings, timeout_s: float) -> AsyncIterator[tuple[Client, Router]]:
    """For a short job before or beside play. What goes wrong with Redis is `CannotStart`."""
    try:
        client = connect(settings.redis_url, timeout_s)
    except ValueError:
        raise CannotStart("--redis takes a URL such as redis://:PASSWORD@HOST:6379") from None
    try:
        async with (
            contextlib.aclosing(client),
            running(client, max(timeout_s, _TIMEOUT_S)) as router,
        ):
            yield client, router
    except (redis.RedisError, OSError, TypeError) as error:
        raise CannotStart(f"cannot use Redis: {str(error) or 'it does not answer'}") from None


@contextlib.contextmanager
def naming_causes(router: Router) -> Iterator[None]:
    """A refusal says only that Redis is unavailable. Whoever starts a worker needs to know why."""
    try:
        yield
    except Refusal:
        troubles = {primary.trouble for primary in router.primaries.values()} - {""}
        raise redis.ConnectionError("; ".join(sorted(troubles))) from None


async def check_redis(client: redis.Redis, router: Router, settings: Settings) -> None:
    """Refuse an unsafe Redis, or a cluster with an unsafe node, and give it the functions."""
    await _check_version(client, "this")
    if not (await client.info("cluster")).get("cluster_enabled"):
        await _check_node(client, settings, "this Redis", primary=True)
        return
    for address, primary in (await _cluster_nodes(client, router)).items():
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


async def _cluster_nodes(client: redis.Redis, router: Router) -> dict[Address, bool]:
    """Every node not known to be down, and whether it is a primary. Any replica may become one."""

    def fields(flat: list[Any]) -> dict[bytes, Any]:
        return dict(zip(flat[::2], flat[1::2], strict=True))

    pool, found = client.connection_pool, {}
    port = b"tls-port" if issubclass(pool.connection_class, redis.SSLConnection) else b"port"
    with naming_causes(router):
        shards = await router.send("CLUSTER", "SHARDS")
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
