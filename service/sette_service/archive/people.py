"""Who is behind the opaque ids in the books."""

import asyncio
import functools
import itertools
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple, TypeAlias

import sqlalchemy as sql

from sette_book.keys import KeyRing
from sette_service.archive import player_search, schema
from sette_service.archive.database import Archive, upsert
from sette_service.store import side_records
from sette_service.store.backlog import Backlog
from sette_service.store.side_records import Person

# Opaque ids and what a worker saw of each, oldest first.
Sightings: TypeAlias = list[tuple[str, Person]]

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
        # By id, whether it had a name and whether it was a player's: neither replaces the other.
        self._sent: dict[tuple[str, bool, bool], _Sent] = {}

    def remember(
        self,
        opaque_id: str,
        subject: str,
        name: str = "",
        expires_s: float = 0,
        *,
        again: bool = False,
        is_player: bool = True,
    ) -> None:
        """Without waiting. If Redis does not take it, the person's next call tries again.

        Another worker may have sent another name meanwhile, so the same name is sent once more
        with a token that expires later, and whenever the caller asks for it `again`.
        """
        last = self._sent.get(kind := (opaque_id, name != "", is_player))
        if last and not again and (not name or (name == last.name and expires_s <= last.expires_s)):
            return
        if len(self._sent) >= _REMEMBERED:
            self._sent.clear()
        person = Person(subject, name, is_player, self._backlog.now_ms())
        encoded = side_records.of_person(self._keys, opaque_id, person)
        self._sent[kind] = _Sent(name, expires_s, encoded)

        def check(reply: asyncio.Future[Any]) -> None:
            if reply.cancelled() or reply.exception():
                self._sent.pop(kind, None)
            elif last:
                # Or a player who swaps between two tokens could fill Redis for free.
                dropped = self._backlog.drop_side_record(opaque_id, last.encoded)
                dropped.add_done_callback(lambda done: done.cancelled() or done.exception())

        self._backlog.add_side_record(opaque_id, encoded).add_done_callback(check)

    def forget(self, ids: Collection[str]) -> None:
        """After their erasure, so that they are remembered again if they come back."""
        for kind in itertools.product(ids, (False, True), (False, True)):
            self._sent.pop(kind, None)

    async def lookup(self, ids: Collection[str]) -> dict[str, Person]:
        wanted = set(ids)
        # Redis first: a side record leaves it only once the archive has it.
        waiting = side_records.sort(self._keys, await self._backlog.side_records(wanted)).people
        theirs = [(id_, person) for id_, person in waiting if id_ in wanted]
        return await self._archive.read(
            lambda db: _merged(select(db, list(wanted)), _not_erased(db, theirs))
        )

    async def is_player(self, opaque_id: str) -> bool:
        """And not only a member of staff."""
        waiting = side_records.sort(self._keys, await self._backlog.side_records([opaque_id]))
        if any(id_ == opaque_id and person.is_player for id_, person in waiting.people):
            return True
        return await self._archive.read(lambda db: player_search.is_player(db, opaque_id))

    async def erase(self, opaque_id: str, time_ms: int) -> None:
        """From every answer. What was seen of them until then is never saved again."""
        await self._archive.write(functools.partial(_erase, opaque_id, time_ms))

    async def drop_waiting(self, opaque_id: str, time_ms: int) -> None:
        """Take from Redis what was seen of them until then, also if it was set aside."""
        for encoded in await self._backlog.every_side_record(opaque_id):
            if side_records.is_sighting(self._keys, encoded, opaque_id, time_ms):
                await self._backlog.drop_side_record(opaque_id, encoded)


def save(db: sql.Connection, waiting: Sightings) -> None:
    if not (waiting := _not_erased(db, waiting)):
        return
    people = _merged(select(db, [id_ for id_, _ in waiting]), waiting)
    rows = [{"id": id_, "subject": p.subject, "name": p.name} for id_, p in people.items()]
    upsert(db, schema.people, rows, replace=True)
    player_search.index(db, people, {id_ for id_, person in waiting if person.is_player})


def select(db: sql.Connection, ids: list[str]) -> dict[str, Person]:
    found = {}
    for start in range(0, len(ids), _IDS_PER_QUERY):
        some = schema.people.c.id.in_(ids[start : start + _IDS_PER_QUERY])
        for opaque_id, subject, name in db.execute(sql.select(schema.people).where(some)):
            found[opaque_id] = Person(subject, name)
    return found


def _erase(opaque_id: str, time_ms: int, db: sql.Connection) -> None:
    # A late copy of the request must not erase someone who has come back since.
    if _erased_ms(db, {opaque_id}).get(opaque_id, -1) < time_ms:
        upsert(db, schema.erasures, [{"id": opaque_id, "erased_ms": time_ms}], replace=True)
        for table in schema.PERSONAL:
            db.execute(sql.delete(table).where(table.c.id == opaque_id))


def _not_erased(db: sql.Connection, waiting: Sightings) -> Sightings:
    """An archiver may have read these from Redis before an erasure, and write them after it."""
    erased_ms = _erased_ms(db, {id_ for id_, _ in waiting}) if waiting else {}
    return [(id_, person) for id_, person in waiting if person.seen_ms > erased_ms.get(id_, -1)]


def _erased_ms(db: sql.Connection, ids: Collection[str]) -> dict[str, int]:
    columns = schema.erasures.c
    query = sql.select(columns.id, columns.erased_ms).where(columns.id.in_(ids))
    return dict(db.execute(query).all())


def _merged(known: Mapping[str, Person], waiting: Sightings) -> dict[str, Person]:
    """A deposit knows no name, and must not erase the one that a token gave."""
    people = dict(known)
    for id_, person in waiting:
        if person.name or id_ not in people:
            people[id_] = person
    return people
