"""What a worker checks and sets up before it serves."""

import asyncio

from sette_book.keys import KeyRing, key_id
from sette_book.refusal import Refusal
from sette_service.archive import used_keys
from sette_service.archive.database import Archive
from sette_service.runtime.settings import CannotStart, Settings
from sette_service.store import identity, keyspace, preflight, upgrade
from sette_service.store.identity import Identity
from sette_service.store.router import Router
from sette_service.store.store import Store
from sette_service.store.topology import Client

_TIMEOUT_S = 30


async def prepare(settings: Settings, keys: KeyRing, archive: Archive) -> Client:
    """Gives a client with no open connection: the router and the subscriber make their own."""
    async with (
        preflight.connected(settings, settings.redis_timeout_s) as (client, router),
        asyncio.timeout(_TIMEOUT_S),
    ):
        await preflight.check_redis(client, router, settings)
        with preflight.naming_causes(router):
            await _pair(router, archive, keys, settings)
        await used_keys.check_ring(Store(router, settings.shards), archive, keys)
    return client


async def _pair(router: Router, archive: Archive, keys: KeyRing, settings: Settings) -> None:
    """Tie a new Redis and a new archive together, or check that these two belong together."""
    try:
        # Asked before Redis is, as the first worker of all ties them together in the other order.
        bound = await archive.open()
    except Refusal:
        if archive.unfit:
            raise CannotStart(f"cannot use the archive: {archive.trouble}") from None
        bound = None
    ours = Identity(
        keyspace.STORE_VERSION, settings.shards, key_id(keys.file.naming), archive.archive_id
    )
    stored = await identity.read(router)
    if stored is None:
        if bound is None:
            raise CannotStart(f"cannot use the archive: {archive.trouble}")
        if bound:
            raise CannotStart(
                "this Redis is empty, but the archive has served another; "
                "if that one is lost, run `sette recover`"
            )
        stored = await identity.lay_out(router, ours)
    identity.check(stored, ours)
    if stored.version < ours.version:
        await upgrade.from_format_1(Store(router, stored.shards), keys, stored)
    # With the archive down, play goes on, and the archive is held to this when it is back.
    archive.archive_id = stored.archive_id
    if bound is False:
        try:
            await archive.bind()
        except Refusal:
            raise CannotStart(f"cannot use the archive: {archive.trouble}") from None
