"""The writes with which a recovery makes Redis agree with the archive."""

import asyncio
import itertools
from collections.abc import Awaitable, Iterable, Iterator
from typing import Any

import msgspec

from sette_book import names
from sette_book.keys import KeyRing
from sette_engine import books
from sette_engine.snapshot import Snapshot
from sette_ledger.wallet import Wallet
from sette_service.store import frozen_wallets, identity, keyspace, snapshots
from sette_service.store.identity import Identity
from sette_service.store.snapshots import Outcome
from sette_service.store.store import Store

_IDS_PER_COMMAND = 512


async def has_every_shard(store: Store) -> bool:
    return all(await _each_shard(store, "HEXISTS", keyspace.REQUESTS, "checked"))


async def archiver_lease_ms(store: Store) -> int:
    left_ms: int = await store.router.send("PTTL", keyspace.ARCHIVER)
    return left_ms


async def fence(store: Store, ours: Identity) -> None:
    """From here until `reopen`, no worker starts or commits."""
    await store.router.send("SET", keyspace.RECOVERING, msgspec.json.encode(ours))
    await store.router.send("DEL", keyspace.IDENTITY)
    await _each_shard(store, "HDEL", keyspace.REQUESTS, "checked")


async def forget_requests(store: Store, forked_books: Iterable[str]) -> None:
    """A request whose record is dropped must not count as done when it is sent again."""
    send = store.router.send
    for shard in set(map(store.shard_of, forked_books)):
        requests = keyspace.key(shard, keyspace.REQUESTS)
        expiries = keyspace.key(shard, keyspace.EXPIRIES)
        page = (0, "(inf", "BYSCORE", "LIMIT", 0, _IDS_PER_COMMAND)
        while ids := await send("ZRANGE", expiries, *page):
            await send("HDEL", requests, *ids)
            await send("ZREM", expiries, *ids)


async def drop_book(store: Store, book: str) -> None:
    shard = store.shard_of(book)
    await store.router.send("HDEL", keyspace.key(shard, keyspace.QUARANTINE), book)
    await store.router.send("DEL", keyspace.book_key(shard, book))


async def write_book(
    store: Store,
    keys: KeyRing,
    book: str,
    snapshot: Snapshot,
    permanent_ids: Iterator[tuple[bytes, Outcome]],
) -> None:
    """Of a book that is wholly archived. The head goes last, so half a book counts as behind."""
    shard, send = store.shard_of(book), store.router.send
    key = keyspace.book_key(shard, book)
    await send("DEL", keyspace.chain_key(shard, book))
    while page := list(itertools.islice(permanent_ids, _IDS_PER_COMMAND)):
        fields = ((b"id:" + id_, snapshots.seal_outcome(keys, book, made)) for id_, made in page)
        await send("HSET", key, *itertools.chain.from_iterable(fields))
    await asyncio.gather(*await _indexes(store, book, snapshot))
    if snapshot.state:
        sealed = snapshots.seal_snapshot(keys, book, snapshots.encode(snapshot))
        head = ("head", snapshot.head, "sequence", snapshot.sequence, "trimmed", snapshot.sequence)
        await send("HSET", key, *head, "snapshot", sealed)


async def mark_checked(store: Store, segments: int) -> None:
    """Nothing waits for the archive now, and Redis has been compared with all of it."""
    if (await store.book(names.LOG)).has_diverged:
        # Workers stop the log, whole or not, to hold all play.
        shard = store.shard_of(names.LOG)
        await store.router.send("HDEL", keyspace.book_key(shard, names.LOG), "quarantined")
        await store.router.send("HDEL", keyspace.key(shard, keyspace.QUARANTINE), names.LOG)
    for waiting in (keyspace.BACKLOG, keyspace.ROUNDS):
        await _each_shard(store, "ZREMRANGEBYSCORE", waiting, 0, "(inf")
    await _each_shard(store, "HSET", keyspace.REQUESTS, "checked", segments)


async def reopen(store: Store, ours: Identity) -> None:
    await identity.lay_out(store.router, ours)
    await store.router.send("DEL", keyspace.RECOVERING)


async def _indexes(store: Store, book: str, snapshot: Snapshot) -> list[Awaitable[Any]]:
    state, table = snapshot.state, snapshot.table
    wake_ms = books.wake_ms(state) if state and not await store.is_quarantined(book) else 0

    def index(which: str, score: int, *, listed: bool) -> Awaitable[Any]:
        key = keyspace.key(store.shard_of(book), which)
        if listed:
            return store.router.send("ZADD", key, score, book)
        return store.router.send("ZREM", key, book)

    return [
        index(keyspace.BOOKS, 0, listed=state is not None),
        index(keyspace.LOBBY, 0, listed=table is not None and not table.closing),
        index(keyspace.WAKES, wake_ms, listed=bool(wake_ms)),
        *([frozen_wallets.add(store, book)] if isinstance(state, Wallet) else []),
    ]


async def _each_shard(store: Store, command: str, name: str, *args: str | int) -> list[Any]:
    keys = (keyspace.key(shard, name) for shard in range(store.shards))
    return await asyncio.gather(*(store.router.send(command, key, *args) for key in keys))
