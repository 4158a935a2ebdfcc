"""Writing a recovery: fence Redis, commit to the archive, then make Redis agree with it.

Whatever part of this is done, a new recovery starts from it as from any other loss. No worker
starts or commits from the fence until the very last step.
"""

import asyncio
import itertools
from collections.abc import Awaitable, Sequence
from typing import Any

import msgspec

from sette_audit import books as rules
from sette_book import names
from sette_book.keys import KeyRing
from sette_game.views import Label
from sette_ledger.wallet import Wallet
from sette_service import frozen, sealed
from sette_service.archive import runs
from sette_service.archive.database import Archive
from sette_service.directory import Directory
from sette_service.recovery.survey import Book, Ids
from sette_service.settings import CannotStart
from sette_service.store import layout
from sette_service.store.backlog import Backlog
from sette_service.store.preflight import Identity
from sette_service.store.store import Store

# Where the identity waits while Redis is fenced, so that a rerun knows the number of shards.
RECOVERING = "sette:recovering"

BOOKS_PER_STEP = 128
_IDS_PER_COMMAND = 512


async def fence(store: Store, identity: Identity) -> None:
    await store.link.send("SET", RECOVERING, msgspec.json.encode(identity))
    await store.link.send("DEL", layout.IDENTITY)
    await _each_shard(store, "HDEL", layout.REQUESTS, "checked")


async def forget_requests(store: Store, forked_books: Sequence[str]) -> None:
    """A request whose record is dropped must not count as done when it is sent again.

    This goes before any book is restored, after which a rerun could no longer see the fork.
    """
    send = store.link.send
    for shard in set(map(store.shard_of, forked_books)):
        requests, expiries = layout.key(shard, layout.REQUESTS), layout.key(shard, layout.EXPIRIES)
        page = (0, "(inf", "BYSCORE", "LIMIT", 0, _IDS_PER_COMMAND)
        while ids := await send("ZRANGE", expiries, *page):
            await send("HDEL", requests, *ids)
            await send("ZREM", expiries, *ids)


async def commit(archive: Archive, books: Sequence[Book]) -> None:
    chains = {book.name: book.unarchived for book in books if book.unarchived}
    if diverged := await archive.write(lambda db: runs.append(db, chains)):
        raise CannotStart(f"{diverged[0]} changed in the archive; stop every worker and run again")


async def restore(store: Store, archive: Archive, keys: KeyRing, ids: Ids, book: Book) -> None:
    """The head goes last, so that a book that is half restored counts as behind."""
    name, snapshot, send = book.name, book.snapshot, store.link.send
    shard = store.shard_of(name)
    key = layout.book_key(shard, name)
    if book.found != "whole":
        await send("HDEL", layout.key(shard, layout.QUARANTINE), name)
        await send("DEL", key)
    await send("DEL", layout.chain_key(shard, name))
    lasting = ids.lasting(name)
    while page := list(itertools.islice(lasting, _IDS_PER_COMMAND)):
        fields = ((b"id:" + id_, sealed.seal_outcome(keys, name, made)) for id_, made in page)
        await send("HSET", key, *itertools.chain.from_iterable(fields))
    await asyncio.gather(*await _indexes(store, book))
    if not snapshot.state:
        return
    if table := snapshot.table:
        seated = [seat.player_id for seat in table.seats.values()]
        people = await Directory(Backlog(store), archive, keys).lookup(seated)
        labels = {id_: Label(person.name) for id_, person in people.items()} | snapshot.labels
        snapshot.labels = {id_: labels[id_] for id_ in seated if id_ in labels}
    blob = sealed.seal_snapshot(keys, name, sealed.encode(snapshot))
    head = ("head", snapshot.head, "sequence", snapshot.sequence, "trimmed", snapshot.sequence)
    await send("HSET", key, *head, "snapshot", blob)


async def mark_checked(store: Store, archive: Archive) -> None:
    """Nothing waits for the archive now, and Redis has been compared with all of it."""
    _, held = await store.standing(names.LOG)
    if held:
        # Workers stop the log, whole or not, to hold all play.
        shard = store.shard_of(names.LOG)
        await store.link.send("HDEL", layout.book_key(shard, names.LOG), "quarantined")
        await store.link.send("HDEL", layout.key(shard, layout.QUARANTINE), names.LOG)
    for waiting in (layout.BACKLOG, layout.ROUNDS):
        await _each_shard(store, "ZREMRANGEBYSCORE", waiting, 0, "(inf")
    await _each_shard(store, "HSET", layout.REQUESTS, "checked", await archive.read(runs.size))


async def _indexes(store: Store, book: Book) -> list[Awaitable[Any]]:
    name, state, table = book.name, book.snapshot.state, book.snapshot.table
    wake_ms = rules.wake_ms(state) if state and not await store.is_quarantined(name) else 0

    def index(which: str, score: int, *, listed: bool) -> Awaitable[Any]:
        key = layout.key(store.shard_of(name), which)
        if listed:
            return store.link.send("ZADD", key, score, name)
        return store.link.send("ZREM", key, name)

    return [
        index(layout.BOOKS, 0, listed=state is not None),
        index(layout.LOBBY, 0, listed=table is not None and not table.closing),
        index(layout.WAKES, wake_ms, listed=bool(wake_ms)),
        *([frozen.add(store, name)] if isinstance(state, Wallet) else []),
    ]


async def _each_shard(store: Store, command: str, name: str, *args: str | int) -> None:
    keys = (layout.key(shard, name) for shard in range(store.shards))
    await asyncio.gather(*(store.link.send(command, key, *args) for key in keys))
