"""Reaching Redis, and checking that it is safe to keep money in."""

import asyncio
import contextlib
import re
from collections.abc import AsyncIterator, Iterator
from typing import Any

import redis.asyncio as redis
import structlog
from redis.exceptions import NoPermissionError, OutOfMemoryError

from sette_book.refusal import Refusal
from sette_service.runtime.settings import CannotStart, Settings
from sette_service.store import library, rights
from sette_service.store.router import Router, connect, running
from sette_service.store.topology import URL, Address, Client, host_of, pool_for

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
async def connected(
    settings: Settings, timeout_s: float, replicas: int = 0
) -> AsyncIterator[tuple[Client, Router]]:
    """For a short job before or beside play. What goes wrong with Redis is `CannotStart`."""
    try:
        client = connect(settings.redis_url, timeout_s)
    except ValueError:
        raise CannotStart("--redis takes a URL such as redis://:PASSWORD@HOST:6379") from None
    try:
        async with (
            contextlib.aclosing(client),
            running(client, max(timeout_s, _TIMEOUT_S), replicas) as router,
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
    """Refuse a Redis that is unsafe, or has an unsafe node, and give it the functions."""
    await _check_version(client, "this")
    if (await client.info("cluster")).get("cluster_enabled"):
        others = await cluster_nodes(client)
    else:
        await _check_node(client, settings, "this Redis", primary=True)
        # Without --replicas nothing is promised of one, and it may serve another purpose.
        others = await replicas_of(client) if settings.replicas else {}
    for address, primary in others.items():
        name = "the {} at {}:{}".format("Redis" if primary else "replica", *address)
        try:
            async with (
                redis.Redis.from_pool(pool_for(client, address)) as node,
                asyncio.timeout(_NODE_TIMEOUT_S),
            ):
                await _check_version(node, name)
                await _check_node(node, settings, name, primary=primary)
        except (redis.AuthenticationError, NoPermissionError) as error:
            refusal = f"{name} refuses the user or password in the URL: {error}"
            if primary or not settings.accept_unsafe_redis:
                raise CannotStart(refusal) from None
            log.warning("cannot check a node", node=name, cause=refusal)
        except (redis.ConnectionError, redis.TimeoutError, OSError) as error:
            # Workers must be able to start while a node is down.
            log.warning("cannot check a node", node=name, cause=repr(error))


async def replicas_of(client: redis.Redis) -> dict[Address, bool]:
    listed = await client.info("replication")
    found = (each for name, each in listed.items() if re.fullmatch(r"slave\d+", name))
    # A client that only copies the data, as `redis-cli --rdb` does, has no port.
    return {(str(each["ip"]), each["port"]): False for each in found if each["port"]}


async def cluster_nodes(client: redis.Redis) -> dict[Address, bool]:
    """Every node not known to be down, and whether it is a primary. Any replica may become one."""

    def fields(flat: list[Any]) -> dict[bytes, Any]:
        return dict(zip(flat[::2], flat[1::2], strict=True))

    def address(host: bytes | None, port: int) -> Address:
        return (host or b"").decode() or host_of(client, URL), port

    try:
        shards = await client.execute_command("CLUSTER", "SHARDS")  # type: ignore[no-untyped-call]
    except redis.ResponseError:
        # The older command leaves out nodes that have no slots or no data yet.
        ranges = await client.execute_command("CLUSTER", "SLOTS")  # type: ignore[no-untyped-call]
        return {address(*node[:2]): n == 0 for each in ranges for n, node in enumerate(each[2:])}
    tls = issubclass(client.connection_pool.connection_class, redis.SSLConnection)
    port = b"tls-port" if tls else b"port"
    return {
        address(node[b"endpoint"], node[port]): node[b"role"] == b"master"
        for node in (fields(node) for shard in shards for node in fields(shard)[b"nodes"])
        if not node[b"health"].startswith(b"fail") and port in node
    }


async def _check_version(client: redis.Redis, name: str) -> None:
    version = str((await client.info("server"))["redis_version"])
    if int(version.split(".")[0]) < _OLDEST_REDIS:
        raise CannotStart(f"sette needs Redis {_OLDEST_REDIS}.0 or newer, and {name} is {version}")


async def _check_node(client: redis.Redis, settings: Settings, name: str, *, primary: bool) -> None:
    await _check_settings(client, name, accept_unsafe=settings.accept_unsafe_redis)
    await rights.check(client, name, replicas=settings.replicas)
    # A full Redis refuses a load, and needs this worker to archive.
    if primary and not await client.function_list(library.NAME):
        try:
            await client.function_load(library.SOURCE, replace=True)
        except OutOfMemoryError:
            raise CannotStart(
                f"{name} is full, and so cannot load this release's functions; raise its maxmemory"
            ) from None


async def _check_settings(client: redis.Redis, node: str, *, accept_unsafe: bool) -> None:
    found = await _read_settings(client)
    wrong = [
        f"{name} is {found[name]}, not {safe}"
        for name, safe in _SAFE_SETTINGS.items()
        if found.get(name, safe) != safe
    ]
    if wrong:
        trouble, cure = f"can lose money: {'; '.join(wrong)}", "Change that, or"
    elif hidden := [name for name in _SAFE_SETTINGS if name not in found]:
        needed = " and ".join(f"{name} is {_SAFE_SETTINGS[name]}" for name in hidden)
        trouble = f"may lose money: it does not show whether {needed}"
        cure = "Allow CONFIG GET, or make sure of that yourself and"
    else:
        return
    if not accept_unsafe:
        raise CannotStart(f"{node} {trouble}. {cure} pass --accept-unsafe-redis")
    log.warning("this Redis can lose money", node=node, unsafe=trouble)


async def _read_settings(client: redis.Redis) -> dict[str, Any]:
    """Managed services hide CONFIG, or some of its settings. INFO tells of two of them."""
    info = await client.info("persistence", "memory")
    found: dict[Any, Any] = {
        "appendonly": {0: "no", 1: "yes"}.get(info.get("aof_enabled", -1)),
        "maxmemory-policy": info.get("maxmemory_policy"),
    }
    with contextlib.suppress(redis.ResponseError):
        found |= await client.config_get(*_SAFE_SETTINGS)
    return {name: value for name, value in found.items() if value is not None}
