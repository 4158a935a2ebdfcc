"""The writes with which a recovery makes Redis agree with the archive."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from typing import Any

import msgspec

from sette_book import names
from sette_book.keys import BrokenSeal, KeyRing
from sette_engine.snapshot import Snapshot
from sette_ledger.wallet import Wallet
from sette_service.store import frozen_wallets, identity, indexes, keyspace, snapshots
from sette_service.store.identity import Identity
from sette_service.store.snapshots import Outcome
from sette_service.store.store import Store

_IDS_PER_COMMAND = 512
_CHECKED = (keyspace.CHECKED, keyspace.CHECKED_IN_FORMAT_1)


async def has_every_shard(store: Store) -> bool:
    return all(map(any, await _each_shard(store, "HMGET", keyspace.REQUESTS, *_CHECKED)))


async def counts(store: Store) -> tuple[int, int]:
    """The most segments and retirements that any shard knows of, in either format."""
    shards = await _each_shard(store, "HMGET", keyspace.REQUESTS, *_CHECKED, keyspace.RETIREMENTS)
    return max(int(new or old or 0) for new, old, _ in shards), max(int(n or 0) for *_, n in shards)


async def checked(store: Store, book: str) -> int:
    """How many of the archive's segments the book's shard has been compared with."""
    key = keyspace.key(store.shard_of(book), keyspace.REQUESTS)
    return int(await store.router.send("HGET", key, keyspace.CHECKED) or 0)


async def archiver_lease_ms(store: Store) -> int:
    left_ms: int = await store.router.send("PTTL", keyspace.ARCHIVER)
    return left_ms


async def fence(store: Store, ours: Identity) -> None:
    """From here until `reopen`, no worker starts or commits."""
    await store.router.send("SET", keyspace.RECOVERING, msgspec.json.encode(ours))
    await store.router.send("DEL", keyspace.IDENTITY)
    await _each_shard(store, "HDEL", keyspace.REQUESTS, *_CHECKED)
    await identity.make_keys(store.router, store.shards)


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
    await store.tag(book, await store.head(book), "")
    await store.router.send("HDEL", keyspace.key(shard, keyspace.QUARANTINE), book)
    await store.router.send("DEL", keyspace.book_key(shard, book))


async def write_book(store: Store, keys: KeyRing, book: str, snapshot: Snapshot) -> None:
    """Of a book that is wholly archived. The head goes last, so half a book counts as behind."""
    shard, send = store.shard_of(book), store.router.send
    await send("DEL", keyspace.chain_key(shard, book))
    await asyncio.gather(*await _indexes(store, book, snapshot))
    await store.tag(book, await store.head(book), indexes.tags(snapshot), indexes.summary(snapshot))
    if snapshot.state:
        sealed = snapshots.seal_snapshot(keys, book, snapshots.encode(snapshot))
        head = ("head", snapshot.head, "sequence", snapshot.sequence, "trimmed", snapshot.sequence)
        await send("HSET", keyspace.book_key(shard, book), *head, "snapshot", sealed)


async def repair_ids(
    store: Store, keys: KeyRing, book: str, outcome_of: Callable[[str, bytes], Outcome | None]
) -> None:
    """Seal damaged outcomes anew. That of a refused payment has no record, and is forgotten."""
    key = keyspace.book_key(store.shard_of(book), book)
    async for id_, sealed in permanent_ids(store, book):
        try:
            snapshots.unseal_outcome(keys, book, sealed)
        except BrokenSeal:
            if outcome := outcome_of(book, id_):
                anew = snapshots.seal_outcome(keys, book, outcome)
                await store.router.send("HSET", key, b"id:" + id_, anew)
            else:
                await drop_ids(store, book, [id_])


async def permanent_ids(store: Store, book: str) -> AsyncIterator[tuple[bytes, bytes]]:
    """Those that have not retired, each with its sealed outcome."""
    key, cursor = keyspace.book_key(store.shard_of(book), book), b""
    while cursor != b"0":
        cursor, flat = await store.router.send(
            "HSCAN", key, cursor or 0, "MATCH", "id:*", "COUNT", _IDS_PER_COMMAND
        )
        for field, sealed in zip(flat[::2], flat[1::2], strict=True):
            yield field.removeprefix(b"id:"), sealed


async def drop_ids(store: Store, book: str, ids: Iterable[bytes]) -> None:
    key = keyspace.book_key(store.shard_of(book), book)
    await store.router.send("HDEL", key, *(b"id:" + id_ for id_ in ids))


async def mark_archived(store: Store, book: str, rounds: Iterable[bytes]) -> None:
    """Nothing of the book waits for the archive now, and it is no longer stopped for its data."""
    shard, send = store.shard_of(book), store.router.send
    await send("ZREM", keyspace.key(shard, keyspace.BACKLOG), book)
    await asyncio.gather(*(send("ZREM", keyspace.key(shard, keyspace.ROUNDS), r) for r in rounds))
    if (await store.book(book)).stopped in (keyspace.DIVERGED, keyspace.DAMAGED):
        await send("HDEL", keyspace.key(shard, keyspace.QUARANTINE), book)
        await send("HDEL", keyspace.book_key(shard, book), "quarantined")


async def mark_caught_up(store: Store, segments: int | None = None) -> None:
    """The archive is no longer older than Redis. `segments` is its size, if that has shrunk."""
    await _each_shard(store, "HDEL", keyspace.REQUESTS, keyspace.OUTRUN)
    if segments is not None:
        await _unfence(store, keyspace.CHECKED, segments)


async def mark_checked(store: Store, segments: int, retirements: int) -> None:
    """Nothing waits for the archive now, and Redis has been compared with all of it."""
    if (await store.book(names.LOG)).has_diverged:
        # Format 1 stopped the log, whole or not, to hold all play.
        shard = store.shard_of(names.LOG)
        await store.router.send("HDEL", keyspace.book_key(shard, names.LOG), "quarantined")
        await store.router.send("HDEL", keyspace.key(shard, keyspace.QUARANTINE), names.LOG)
    for waiting in (keyspace.BACKLOG, keyspace.ROUNDS):
        await _each_shard(store, "ZREMRANGEBYSCORE", waiting, 0, "(inf")
    await store.router.send("DEL", keyspace.BROADCAST)
    await _each_shard(store, "HDEL", keyspace.REQUESTS, keyspace.REWOUND, keyspace.OUTRUN)
    counts = (keyspace.RETIREMENTS, retirements, keyspace.CHECKED, segments)
    await _unfence(store, *counts)


async def reopen(store: Store, ours: Identity) -> None:
    await identity.lay_out(store.router, ours)
    await store.router.send("DEL", keyspace.RECOVERING)


async def _unfence(store: Store, *fields: str | int) -> None:
    # Workers that ran all along must read the players' books again.
    mark = (keyspace.CONTROLS, secrets.token_hex(8))
    await _each_shard(store, "HSET", keyspace.REQUESTS, *fields, *mark)


async def _indexes(store: Store, book: str, snapshot: Snapshot) -> list[Awaitable[Any]]:
    state, table = snapshot.state, snapshot.table
    wake_ms = 0 if await store.is_quarantined(book) else indexes.wake_ms(snapshot)

    def index(which: str, score: int, *, listed: bool) -> Awaitable[Any]:
        key = keyspace.key(store.shard_of(book), which)
        if listed:
            return store.router.send("ZADD", key, score, book)
        return store.router.send("ZREM", key, book)

    return [
        index(keyspace.BOOKS, 0, listed=state is not None),
        index(keyspace.LOBBY, 0, listed=table is not None and not table.closing),
        index(keyspace.RETIRING, 0, listed=state is not None),
        index(keyspace.WAKES, wake_ms, listed=bool(wake_ms)),
        *([frozen_wallets.add(store, book)] if isinstance(state, Wallet) and state.frozen else []),
    ]


async def _each_shard(store: Store, command: str, name: str, *args: str | int) -> list[Any]:
    keys = (keyspace.key(shard, name) for shard in range(store.shards))
    return await asyncio.gather(*(store.router.send(command, key, *args) for key in keys))
