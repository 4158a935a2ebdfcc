"""An index of the wallets that a recovery froze. Each wallet's own book has the last word."""

import asyncio
from collections.abc import Awaitable

from sette_service.store import layout
from sette_service.store.store import Store

# A sorted set in each shard, by name. It need not exist.
_FROZEN = "frozen"


def add(store: Store, book: str) -> Awaitable[int]:
    return store.link.send("ZADD", layout.key(store.shard_of(book), _FROZEN), 0, book)


def remove(store: Store, book: str) -> Awaitable[int]:
    return store.link.send("ZREM", layout.key(store.shard_of(book), _FROZEN), book)


async def count(store: Store) -> int:
    return sum(await asyncio.gather(*(store.link.send("ZCARD", key) for key in _keys(store))))


async def first(store: Store, most: int, after: str = "") -> list[str]:
    return await store.books(_FROZEN, after, most)


def _keys(store: Store) -> list[str]:
    return [layout.key(shard, _FROZEN) for shard in range(store.shards)]
