"""Writing a recovery: fence Redis, commit to the archive, then make Redis agree with it.

Whatever part of this is done, a new recovery starts from it as from any other loss. No worker
starts or commits from the fence until the very last step.
"""

import asyncio
from collections.abc import Sequence

from sette_book.keys import KeyRing
from sette_game.views import Label
from sette_service.archive import checkpoints, segments
from sette_service.archive.database import Archive
from sette_service.archive.people import People
from sette_service.recovery.scan import Book, Ids
from sette_service.runtime.settings import CannotStart
from sette_service.store import restore
from sette_service.store.backlog import Backlog
from sette_service.store.identity import Identity
from sette_service.store.store import Store

BOOKS_PER_STEP = 128


async def install(
    store: Store, archive: Archive, keys: KeyRing, ids: Ids, books: Sequence[Book], ours: Identity
) -> None:
    await restore.fence(store, ours)
    # Before any book is restored, after which a rerun could no longer see the fork.
    await restore.forget_requests(store, [book.name for book in books if book.found == "forked"])
    steps = [books[at : at + BOOKS_PER_STEP] for at in range(0, len(books), BOOKS_PER_STEP)]
    for some in steps:
        await commit(archive, some)
    await checkpoints.advance(archive, keys)
    for some in steps:
        await asyncio.gather(*(restore_book(store, archive, keys, ids, book) for book in some))
    await restore.mark_checked(store, await archive.read(segments.size))
    await restore.reopen(store, ours)


async def commit(archive: Archive, books: Sequence[Book]) -> None:
    chains = {book.name: book.unarchived for book in books if book.unarchived}
    if diverged := await archive.write(lambda db: segments.append(db, chains)):
        raise CannotStart(f"{diverged[0]} changed in the archive; stop every worker and run again")


async def restore_book(store: Store, archive: Archive, keys: KeyRing, ids: Ids, book: Book) -> None:
    snapshot = book.snapshot
    if table := snapshot.table:
        seated = [seat.player_id for seat in table.seats.values()]
        people = await People(Backlog(store), archive, keys).lookup(seated)
        labels = {id_: Label(person.name) for id_, person in people.items()} | snapshot.labels
        snapshot.labels = {id_: labels[id_] for id_ in seated if id_ in labels}
    if book.found != "whole":
        await restore.drop_book(store, book.name)
    await restore.write_book(store, keys, book.name, snapshot, ids.permanent(book.name))
