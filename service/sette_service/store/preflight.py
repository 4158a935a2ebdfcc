"""What a worker checks and sets up before it serves."""

import msgspec
import redis.asyncio as redis
import structlog

from sette_book.keys import KeyRing, key_id
from sette_service.settings import CannotStart, Settings
from sette_service.store import layout, library

_OLDEST_REDIS = 7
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


async def prepare(client: redis.Redis, settings: Settings, keys: KeyRing) -> None:
    version = str((await client.info("server"))["redis_version"])
    if int(version.split(".")[0]) < _OLDEST_REDIS:
        raise CannotStart(f"sette needs Redis {_OLDEST_REDIS}.0 or newer, and this is {version}")
    await _check_settings(client, accept_unsafe=settings.accept_unsafe_redis)
    ours = Identity(layout.STORE_VERSION, settings.shards, key_id(keys.file.naming))
    if stored := await client.set(layout.IDENTITY, msgspec.json.encode(ours), nx=True, get=True):
        _check_identity(msgspec.json.decode(stored, type=Identity), ours)  # type: ignore[arg-type]
    await client.function_load(library.SOURCE, replace=True)
    async with client.pipeline(transaction=False) as pipeline:
        for shard in range(settings.shards):
            pipeline.hset(layout.key(shard, layout.REQUESTS), "", "")
            for name in (layout.EXPIRIES, layout.WAKES):
                pipeline.zadd(layout.key(shard, name), {"": float("inf")})
            for name in (layout.BOOKS, layout.LOBBY):
                pipeline.zadd(layout.key(shard, name), {"": 0})
        await pipeline.execute()


async def _check_settings(client: redis.Redis, *, accept_unsafe: bool) -> None:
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
            f"this Redis can lose money: {unsafe}. Change that, or pass --accept-unsafe-redis"
        )
    if unsafe:
        log.warning("this Redis can lose money", unsafe=unsafe)


def _check_identity(stored: Identity, ours: Identity) -> None:
    if stored.version != ours.version:
        raise CannotStart(f"Redis holds format {stored.version}; this release reads {ours.version}")
    if stored.shards != ours.shards:
        raise CannotStart(f"Redis holds {stored.shards} shards; pass --shards {stored.shards}")
    if stored.naming_key_id != ours.naming_key_id:
        raise CannotStart("Redis holds books written under other keys; pass those with --keys")
