"""Who is behind the opaque ids in the books."""

import asyncio
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import sqlalchemy as sql

from sette_book.keys import KeyRing
from sette_service.archive import schema
from sette_service.archive.database import Archive, upsert
from sette_service.store import side_records
from sette_service.store.backlog import Backlog
from sette_service.store.side_records import Person

_REMEMBERED = 65_536
_IDS_PER_QUERY = 1_000


class _Sent(NamedTuple):
    name: str
    expires_s: float
    encoded: bytes


class People:
    def __init__(self, backlog: Backlog, archive: Archive, keys: KeyRing) -> None:
        self._backlog = backlog
        self._archive = archive
        self._keys = keys
        self._sent: dict[str, _Sent] = {}

    def remember(
        self,
        opaque_id: str,
        subject: str,
        name: str = "",
        expires_s: float = 0,
        *,
        again: bool = False,
    ) -> None:
        """Without waiting. If Redis does not take it, the person's next call tries again.

        Another worker may have sent another name meanwhile, so the same name is sent once more
        with a token that expires later, and whenever the caller asks for it `again`.
        """
        last = self._sent.get(opaque_id)
        if last and (not name or (name == last.name and expires_s <= last.expires_s and not again)):
            return
        if len(self._sent) >= _REMEMBERED:
            self._sent.clear()
        encoded = side_records.of_person(self._keys, opaque_id, Person(subject, name))
        self._sent[opaque_id] = _Sent(name, expires_s, encoded)

        def check(reply: asyncio.Future[Any]) -> None:
            if reply.cancelled() or reply.exception():
                self._sent.pop(opaque_id, None)
            elif last:
                # Or a player who swaps between two tokens could fill Redis for free.
                dropped = self._backlog.drop_side_record(opaque_id, last.encoded)
                dropped.add_done_callback(lambda done: done.cancelled() or done.exception())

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
