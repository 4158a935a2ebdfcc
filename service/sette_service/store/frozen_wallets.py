"""An index of the wallets that a recovery froze. Each wallet's own book has the last word."""

from collections.abc import Awaitable

from sette_service.store import keyspace
from sette_service.store.store import Store


def add(store: Store, book: str) -> Awaitable[int]:
    return store.router.send("ZADD", keyspace.key(store.shard_of(book), keyspace.FROZEN), 0, book)


def remove(store: Store, book: str) -> Awaitable[int]:
    return store.router.send("ZREM", keyspace.key(store.shard_of(book), keyspace.FROZEN), book)


async def count(store: Store) -> int:
    counts = await store.each_shard(
        lambda shard: store.router.send("ZCARD", keyspace.key(shard, keyspace.FROZEN))
    )
    return sum(counts.values())


async def first(store: Store, most: int, after: str = "", *, whole: bool = True) -> list[str]:
    return await store.books(keyspace.FROZEN, after, most, whole=whole)
