"""Who is behind the opaque ids in the books."""

import asyncio
from collections.abc import Collection, Mapping
from typing import Any

import sqlalchemy as sql

from sette_book.keys import KeyRing
from sette_service.archive import schema
from sette_service.archive.database import Archive, upsert
from sette_service.store import side_records
from sette_service.store.backlog import Backlog
from sette_service.store.side_records import Person

_REMEMBERED = 65_536
_IDS_PER_QUERY = 1_000


class People:
    def __init__(self, backlog: Backlog, archive: Archive, keys: KeyRing) -> None:
        self._backlog = backlog
        self._archive = archive
        self._keys = keys
        self._remembered: set[tuple[str, str]] = set()

    def remember(self, opaque_id: str, subject: str, name: str = "") -> None:
        """Without waiting. If Redis does not take it, the person's next call tries again."""
        if (opaque_id, name) in self._remembered:
            return
        if len(self._remembered) >= _REMEMBERED:
            self._remembered.clear()
        self._remembered.add((opaque_id, name))

        def check(reply: asyncio.Future[Any]) -> None:
            if reply.cancelled() or reply.exception():
                self._remembered.discard((opaque_id, name))

        encoded = side_records.of_person(self._keys, opaque_id, Person(subject, name))
        self._backlog.add_side_record(opaque_id, encoded).add_done_callback(check)

    async def lookup(self, ids: Collection[str]) -> dict[str, Person]:
        wanted = set(ids)
        # Redis first: a side record leaves it only once the archive has it.
        waiting = side_records.sort(self._keys, await self._backlog.side_records(wanted)).people
        found = await self._archive.read(lambda db: _select(db, list(wanted)))
        return _merged(found, [(id_, person) for id_, person in waiting if id_ in wanted])


def save(db: sql.Connection, waiting: list[tuple[str, Person]]) -> None:
    people = _merged(_select(db, [id_ for id_, _ in waiting]), waiting)
    rows = [{"id": id_, "subject": p.subject, "name": p.name} for id_, p in people.items()]
    upsert(db, schema.people, rows, replace=True)


def _merged(known: Mapping[str, Person], waiting: list[tuple[str, Person]]) -> dict[str, Person]:
    """A deposit knows no name, and must not erase the one that a token gave."""
    people = dict(known)
    for id_, person in waiting:
        if person.name or id_ not in people:
            people[id_] = person
    return people


def _select(db: sql.Connection, ids: list[str]) -> dict[str, Person]:
    found = {}
    for start in range(0, len(ids), _IDS_PER_QUERY):
        some = schema.people.c.id.in_(ids[start : start + _IDS_PER_QUERY])
        for opaque_id, subject, name in db.execute(sql.select(schema.people).where(some)):
            found[opaque_id] = Person(subject, name)
    return found
