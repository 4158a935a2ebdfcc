"""The plan for accepting a gap. It waits in Redis, so that a second run does just the same."""

import asyncio

from sette_service.store import keyspace
from sette_service.store.store import Store


async def put(store: Store, book: str, sealed: bytes) -> None:
    await store.write("HSET", _key(store.shard_of(book)), book, sealed)


async def get(store: Store, book: str) -> bytes:
    sealed: bytes = await store.router.send("HGET", _key(store.shard_of(book)), book)
    return sealed


async def books(store: Store) -> list[str]:
    shards = await asyncio.gather(
        *(store.router.send("HKEYS", _key(n)) for n in range(store.shards))
    )
    return [book.decode() for shard in shards for book in shard]


async def seal(store: Store, summary: bytes) -> None:
    """The plan is whole."""
    await store.put(keyspace.ACCEPTING, summary)


async def under_way(store: Store) -> bytes | None:
    """The summary. A plan counts only behind the fence, as play makes it stale."""
    return None if await store.get(keyspace.IDENTITY) else await store.get(keyspace.ACCEPTING)


async def discard(store: Store) -> None:
    await store.router.send("DEL", keyspace.ACCEPTING)
    await asyncio.gather(*(store.router.send("DEL", _key(n)) for n in range(store.shards)))


def _key(shard: int) -> str:
    return keyspace.key(shard, keyspace.PLANNED)
