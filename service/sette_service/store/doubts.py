"""Permanent ids that had left Redis for a part of the archive that is lost.

Only the shards' Bloom filters still know of them. A copy of each is kept for some days, and an id
that is in the copy but not in the archive is refused, although a few of those were never used.
"""

import asyncio
from collections.abc import Collection
from typing import NamedTuple

from sette_service.store import keyspace
from sette_service.store.store import Store

_NAMES = "retired"
_SINCE = "since"
_PROBES = 8_192


class Doubt(NamedTuple):
    """One shard's filter at the time of a gap. The archive keeps it too, for a recovery."""

    shard: int
    shards: int
    since_ms: int
    until_ms: int
    # How many names it holds; zero if nothing has retired from the shard.
    names: int
    bits: bytes


async def of_shard(store: Store, shard: int, since_ms: int, until_ms: int) -> Doubt:
    """It lasts as long as that of any earlier gap, whose names it includes."""
    send = store.router.send
    left_ms = await send("PTTL", keyspace.key(shard, keyspace.DOUBTED))
    names = await send("HGET", keyspace.key(shard, keyspace.REQUESTS), _NAMES)
    bits = await send("GET", keyspace.key(shard, keyspace.RETIRED))
    until_ms = max(until_ms, since_ms + left_ms)
    return Doubt(shard, store.shards, since_ms, until_ms, int(names or 0), bits or b"")


async def begin(store: Store, doubt: Doubt) -> None:
    counts, doubted = keyspace.keys(doubt.shard, keyspace.DOUBTED_COUNTS, keyspace.DOUBTED)
    if doubt.names:
        send = store.router.send
        await send("SET", doubted, doubt.bits, "PXAT", doubt.until_ms)
        await send(
            "HSET", counts, _NAMES, doubt.names, keyspace.RETIREMENTS, 1, _SINCE, doubt.since_ms
        )
        await send("PEXPIREAT", counts, doubt.until_ms)


async def resume(store: Store, doubt: Doubt) -> None:
    """In a Redis that has lost it. Only an id in the shard's own filter is ever looked up."""
    requests, retired, doubted = keyspace.keys(
        doubt.shard, keyspace.REQUESTS, keyspace.RETIRED, keyspace.DOUBTED
    )
    if doubt.bits and await store.router.send("PTTL", doubted) < 0:
        await store.router.send("HINCRBY", requests, _NAMES, doubt.names)
    await begin(store, doubt)
    await store.router.send("BITOP", "OR", retired, retired, doubted)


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
