"""Giving an archive of release 0.1.0 the indexes that it lacks, while play goes on.

Any worker may take any step. The database itself keeps the indexes of rounds, whichever release
writes them. A person whom an old worker saves late is saved again by a new one, since a worker
that is fenced out takes nothing from Redis.
"""

import asyncio
import contextlib

import sqlalchemy as sql

from sette_book.refusal import Refusal
from sette_service.archive import player_search, schema
from sette_service.archive.archiver import Archiver
from sette_service.archive.database import Archive
from sette_service.runtime import ticks
from sette_service.store.side_records import Person

PEOPLE_PER_STEP = 500
# Between steps, so that the archiver gets its turns.
_REST_S = 0.05


async def run(archive: Archive, archiver: Archiver) -> None:
    while True:
        with contextlib.suppress(Refusal):
            return await _finish(archive, archiver)
        await ticks.after(2)


async def _finish(archive: Archive, archiver: Archiver) -> None:
    if not await archive.read(is_due):
        return
    # That release's players are told from its staff by their books, which may still be in Redis.
    await archiver.flush()
    await archive.write(_index_rounds, patient=True)
    while await archive.write(_index_people):  # noqa: ASYNC110
        await asyncio.sleep(_REST_S)


def is_due(db: sql.Connection) -> bool:
    has_table = sql.inspect(db).has_table(schema.unindexed.name)
    return not has_table or db.execute(sql.select(schema.unindexed)).first() is not None


def _index_rounds(db: sql.Connection) -> None:
    for index in (schema.rounds_by_table, schema.rounds_by_brand):
        db.execute(sql.schema.CreateIndex(index, if_not_exists=True))


def _index_people(db: sql.Connection) -> bool:
    """Says whether more are left."""
    if (after := db.scalar(sql.select(schema.unindexed.c.after))) is None:
        return False
    ids = schema.people.c.id
    query = sql.select(schema.people).where(ids > after).order_by(ids).limit(PEOPLE_PER_STEP)
    people = {id_: Person(subject, name) for id_, subject, name in db.execute(query)}
    player_search.index(db, people)
    if is_last := len(people) < PEOPLE_PER_STEP:
        db.execute(sql.delete(schema.unindexed))
    else:
        db.execute(sql.update(schema.unindexed).values(after=max(people)))
    return not is_last
