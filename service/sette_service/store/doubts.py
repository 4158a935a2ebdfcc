"""Permanent ids that had left Redis for a part of the archive that is lost.

Only the shards' Bloom filters still know of them. A copy of each is kept for some days, and an id
that is in the copy but not in the archive is refused, although a few of those were never used.
"""

import asyncio
from collections.abc import Collection

from sette_service.store import keyspace
from sette_service.store.store import Store

_FILTER_FIELDS = ("retired", keyspace.RETIREMENTS)
_SINCE = "since"
_PROBES = 8_192


async def begin(store: Store, shard: int, since_ms: int, until_ms: int) -> None:
    requests, retired, counts, doubted = keyspace.keys(
        shard, keyspace.REQUESTS, keyspace.RETIRED, keyspace.DOUBTED_COUNTS, keyspace.DOUBTED
    )
    send = store.router.send
    await send("SET", doubted, await send("GET", retired), "PXAT", until_ms)
    for field in _FILTER_FIELDS:
        await send("HSET", counts, field, await send("HGET", requests, field) or 0)
    await send("HSET", counts, _SINCE, since_ms)
    await send("PEXPIREAT", counts, until_ms)


async def may_be_lost(store: Store, book: str, permanent_id: bytes, not_before_ms: int) -> bool:
    """`not_before_ms` is the earliest time at which the id can have been used."""
    keys = keyspace.keys(store.shard_of(book), keyspace.DOUBTED_COUNTS, keyspace.DOUBTED)
    since_ms = await store.router.send("HGET", keys[0], _SINCE)
    if since_ms is None or int(since_ms) < not_before_ms:
        return False
    return await store.call("is_retired", keys, book, book.encode() + permanent_id) is not None


async def percent_mistaken(store: Store, shards: Collection[int]) -> float:
    """How many of all new ids the filters of these shards would take for used, by trying some."""
    tries = (
        store.call("is_retired", keyspace.keys(shard, keyspace.REQUESTS, keyspace.RETIRED), n)
        for n in range(_PROBES)
        if (shard := n % store.shards) in shards
    )
    return round(100 * sum(hit is not None for hit in await asyncio.gather(*tries)) / _PROBES, 2)
