"""Writing a recovery: fence Redis, commit to the archive, then make Redis agree with it.

Whatever part of this is done, a new recovery starts from it as from any other loss. No worker
starts or commits from the fence until the very last step.
"""

import asyncio
import functools
import itertools
from collections.abc import Sequence

from sette_book import names
from sette_book.keys import KeyRing
from sette_engine.snapshot import Snapshot
from sette_game.views import Label
from sette_service.archive import checkpoints, retired, segments
from sette_service.archive.database import Archive
from sette_service.archive.people import People
from sette_service.recovery.scan import Book, Ids
from sette_service.runtime.settings import CannotStart
from sette_service.store import doubts, indexes, planned, restore, retirement, snapshots
from sette_service.store.backlog import Backlog
from sette_service.store.identity import Identity
from sette_service.store.retirement import IDS_PER_CALL
from sette_service.store.store import Store

BOOKS_PER_STEP = 128
_IDS_PER_WRITE = 4_096


async def install(
    store: Store, archive: Archive, keys: KeyRing, ids: Ids, books: Sequence[Book], ours: Identity
) -> None:
    await planned.discard(store)
    doubted = await archive.read(lambda db: retired.doubts_at(db, store.clock.now_ms()))
    if doubted and doubted[0].shards != store.shards:
        raise CannotStart(
            f"the ids that were lost in a gap are known by shard; pass --shards {doubted[0].shards}"
        )
    await restore.fence(store, ours)
    for doubt in doubted:
        await doubts.resume(store, doubt)
    await archive.write(retired.make_tables)
    # Before any book is restored, after which a rerun could no longer see the fork.
    await restore.forget_requests(store, [book.name for book in books if book.found == "forked"])
    steps = [books[at : at + BOOKS_PER_STEP] for at in range(0, len(books), BOOKS_PER_STEP)]
    for some in steps:
        await commit(archive, some)
    await checkpoints.advance(archive, keys)
    for some in steps:
        await retire_ids(store, archive, keys, ids, [book.name for book in some])
        await asyncio.gather(*(restore_book(store, archive, keys, book) for book in some))
    await restore.mark_checked(
        store, await archive.read(segments.size), await archive.read(retired.count)
    )
    await restore.reopen(store, ours)


async def retire_ids(
    store: Store, archive: Archive, keys: KeyRing, ids: Ids, books: Sequence[str]
) -> None:
    """Put the permanent ids of wholly archived books into the archive and the shards' filters.

    All of them, with all closed tables, could be far more than Redis has room for.
    """
    made = (
        (book, id_, snapshots.seal_outcome(keys, book, outcome))
        for book in books
        for id_, outcome in ids.permanent(book)
    )
    while page := list(itertools.islice(made, _IDS_PER_WRITE)):
        await archive.write(functools.partial(retired.keep_ids, ids=page))
    number = await archive.write(retired.count_one_more)

    async def remember(book: str) -> None:
        some: Sequence[bytes] = [b""]
        while some:
            read = functools.partial(retired.ids_of, book=book, after=some[-1], most=IDS_PER_CALL)
            some = await archive.read(read)
            await retirement.remember(store, book, number, some)

    await asyncio.gather(*(remember(b) for b in books if names.is_table(b) or names.is_wallet(b)))


async def commit(archive: Archive, books: Sequence[Book]) -> None:
    chains = {book.name: book.unarchived for book in books if book.unarchived}
    if diverged := await archive.write(lambda db: segments.append(db, chains)):
        raise CannotStart(f"{diverged[0]} changed in the archive; stop every worker and run again")


async def restore_book(store: Store, archive: Archive, keys: KeyRing, book: Book) -> None:
    snapshot = book.snapshot
    await add_labels(store, archive, keys, snapshot)
    if book.found != "whole":
        await restore.drop_book(store, book.name)
    if indexes.is_retirable(snapshot) and not await store.head(book.name):
        snapshot = Snapshot()  # It has retired, or may as well.
    await restore.write_book(store, keys, book.name, snapshot)


async def add_labels(store: Store, archive: Archive, keys: KeyRing, snapshot: Snapshot) -> None:
    """The names of those seated are not in the chain."""
    if table := snapshot.table:
        seated = [seat.player_id for seat in table.seats.values()]
        people = await People(Backlog(store), archive, keys).lookup(seated) if seated else {}
        labels = {id_: Label(person.name) for id_, person in people.items()} | snapshot.labels
        snapshot.labels = {id_: labels[id_] for id_ in seated if id_ in labels}
