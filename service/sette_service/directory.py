"""Who is behind the opaque ids in the books."""

import asyncio
from collections.abc import Collection, Mapping
from typing import Any

import sqlalchemy as sql

from sette_book.keys import KeyRing
from sette_service import notes
from sette_service.archive import schema
from sette_service.archive.database import Archive, upsert
from sette_service.notes import Person, PersonNote
from sette_service.store.backlog import Backlog

_REMEMBERED = 65_536
_IDS_PER_QUERY = 1_000


class Directory:
    def __init__(self, backlog: Backlog, archive: Archive, keys: KeyRing) -> None:
        self._backlog = backlog
        self._archive = archive
        self._keys = keys
        self._noted: set[tuple[str, str]] = set()

    def note(self, opaque_id: str, subject: str, name: str = "") -> None:
        """Without waiting. If Redis does not take it, the person's next call tries again."""
        if (opaque_id, name) in self._noted:
            return
        if len(self._noted) >= _REMEMBERED:
            self._noted.clear()
        self._noted.add((opaque_id, name))

        def check(reply: asyncio.Future[Any]) -> None:
            if reply.cancelled() or reply.exception():
                self._noted.discard((opaque_id, name))

        note = notes.of_person(self._keys, opaque_id, Person(subject, name))
        self._backlog.add_note(opaque_id, note).add_done_callback(check)

    async def lookup(self, ids: Collection[str]) -> dict[str, Person]:
        wanted = set(ids)
        # Redis first: a note leaves it only once the archive has it.
        waiting = [notes.decode(note) for note in await self._backlog.notes(wanted)]
        found = await self._archive.read(lambda db: _select(db, list(wanted)))
        ours = [note for note in waiting if isinstance(note, PersonNote) and note.id in wanted]
        return _merged(found, ours, self._keys)


def save(db: sql.Connection, waiting: list[PersonNote], keys: KeyRing) -> None:
    people = _merged(_select(db, [note.id for note in waiting]), waiting, keys)
    rows = [{"id": id_, "subject": p.subject, "name": p.name} for id_, p in people.items()]
    upsert(db, schema.people, rows, replace=True)


def _merged(
    known: Mapping[str, Person], waiting: list[PersonNote], keys: KeyRing
) -> dict[str, Person]:
    """A deposit knows no name, and must not erase the one that a token gave."""
    people = dict(known)
    for note in waiting:
        person = notes.person_in(keys, note)
        if person.name or note.id not in people:
            people[note.id] = person
    return people


def _select(db: sql.Connection, ids: list[str]) -> dict[str, Person]:
    found = {}
    for start in range(0, len(ids), _IDS_PER_QUERY):
        some = schema.people.c.id.in_(ids[start : start + _IDS_PER_QUERY])
        for opaque_id, subject, name in db.execute(sql.select(schema.people).where(some)):
            found[opaque_id] = Person(subject, name)
    return found
