"""What a worker checks and sets up before it serves."""

import msgspec
import redis.asyncio as redis
import structlog

from sette_book.keys import KeyRing, key_id
from sette_book.refusal import Refusal
from sette_service.archive.database import Archive, another_archive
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
    """Refuse an unsafe Redis, and give it the functions."""
    version = str((await client.info("server"))["redis_version"])
    if int(version.split(".")[0]) < _OLDEST_REDIS:
        raise CannotStart(f"sette needs Redis {_OLDEST_REDIS}.0 or newer, and this is {version}")
    await _check_settings(client, accept_unsafe=settings.accept_unsafe_redis)
    # A full Redis refuses a load, and needs this worker to archive.
    if not await client.function_list(library.NAME):
        await client.function_load(library.SOURCE, replace=True)


async def read_identity(client: redis.Redis) -> Identity | None:
    stored = await client.get(layout.IDENTITY)
    return msgspec.json.decode(stored, type=Identity) if stored else None


async def lay_out(client: redis.Redis, ours: Identity) -> Identity:
    """Make the shards' keys, once: that they are missing later is how a loss is noticed."""
    async with client.pipeline(transaction=False) as pipeline:
        for shard in range(ours.shards):
            pipeline.hsetnx(layout.key(shard, layout.REQUESTS), "checked", "0")
            for name in (
                layout.EXPIRIES,
                layout.WAKES,
                layout.BACKLOG,
                layout.ROUNDS,
                layout.NOTES,
            ):
                pipeline.zadd(layout.key(shard, name), {"": float("inf")})
            for name in (layout.BOOKS, layout.LOBBY):
                pipeline.zadd(layout.key(shard, name), {"": 0})
        pipeline.set(layout.IDENTITY, msgspec.json.encode(ours), nx=True)
        await pipeline.execute()
    return await read_identity(client) or ours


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


def check_identity(stored: Identity, ours: Identity) -> None:
    if stored.version != ours.version:
        raise CannotStart(f"Redis holds format {stored.version}; this release reads {ours.version}")
    if stored.shards != ours.shards:
        raise CannotStart(f"Redis holds {stored.shards} shards; pass --shards {stored.shards}")
    if stored.naming_key_id != ours.naming_key_id:
        raise CannotStart("Redis holds books written under other keys; pass those with --keys")
    if ours.archive_id not in ("", stored.archive_id):
        raise CannotStart(another_archive(stored.archive_id, ours.archive_id))
