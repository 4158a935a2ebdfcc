"""Finding finished rounds, in the archive and among those still waiting for it."""

import contextlib
from typing import Any

import msgspec
import sqlalchemy as sql

from sette import v1 as pb
from sette_book import names
from sette_book.keys import BrokenSeal, KeyRing
from sette_service.archive import schema
from sette_service.archive.database import Archive
from sette_service.archive.index import RoundRow
from sette_service.store import side_records
from sette_service.store.backlog import Backlog

_LAST_NUMBER = 2**63 - 1

_decode_row = msgspec.msgpack.Decoder(RoundRow).decode


class RoundSearch:
    """Each read asks Redis first, since a thing leaves Redis only once the archive has it."""

    def __init__(self, backlog: Backlog, archive: Archive, keys: KeyRing) -> None:
        self._backlog = backlog
        self._archive = archive
        self._keys = keys

    async def find(self, table_id: str, number: int) -> RoundRow | None:
        for row in await self._recent(table_id):
            if row.round == number:
                return row
        if number > _LAST_NUMBER:
            return None
        columns = schema.rounds.c
        query = _select().where(columns.table_id == table_id, columns.round == number)
        return next(iter(await self._archived(query)), None)

    async def select(
        self,
        *,
        table_id: str = "",
        player_id: str = "",
        brand: str = "",
        from_ms: int = 0,
        to_ms: int = 0,
        after: tuple[int, str, int] | None = None,
        most: int,
        newest_first: bool = False,
    ) -> list[RoundRow]:
        """Ordered by the first three fields of a row. `after` is those of the last row seen.

        `brand` is for when no player is named.
        """
        to_ms = to_ms or _LAST_NUMBER
        # The database may seek by the period alone, and would then read all the earlier pages.
        if after is not None and newest_first:
            to_ms = min(to_ms, after[0] + 1)
        elif after is not None:
            from_ms = max(from_ms, after[0])
        rows = {
            row
            for row in await self._recent(table_id)
            if from_ms <= row.ended_ms < to_ms
            and (not player_id or player_id in row.players)
            and (not brand or row.has_player_of(brand))
            and (after is None or (row[:3] < after if newest_first else row[:3] > after))
        }
        is_by_seat = bool(player_id or brand)
        ordered = schema.round_players.c if is_by_seat else schema.rounds.c
        ended = schema.ended_at_table if table_id and not is_by_seat else ordered.ended_ms
        order = (ended, ordered.table_id, ordered.round)
        query = sql.select(*order) if is_by_seat else _select()
        if player_id:
            query = query.where(ordered.player_id == player_id)
        elif brand:
            prefix = "" if brand == names.DEFAULT_BRAND else f"{brand}."
            query = query.where(schema.brand_prefix == prefix).distinct()
        if table_id:
            query = query.where(ordered.table_id == table_id)
        if after is not None:
            place = sql.tuple_(*order)
            query = query.where(place < after if newest_first else place > after)
        query = query.where(ended >= from_ms, ended < to_ms).limit(most)
        query = query.order_by(*(column.desc() if newest_first else column for column in order))
        if is_by_seat:
            page = query.subquery()
            same = (page.c[name] == schema.rounds.c[name] for name in ("table_id", "round"))
            query = _select().join(page, sql.and_(*same))
        rows.update(await self._archived(query))
        return sorted(rows, reverse=newest_first)[:most]

    async def refusals(self, table_id: str, number: int) -> list[pb.RefusedAction]:
        """In order of time. They can betray hidden cards: ask only for a round that is over."""
        book, columns = names.table_book(table_id), schema.refusals.c
        waiting = side_records.sort(self._keys, await self._backlog.side_records([book])).refusals
        blobs = {kept.sealed for kept in waiting if (kept.book, kept.round) == (book, number)}
        query = sql.select(columns.sealed).where(columns.book == book, columns.round == number)
        blobs.update(await self._archive.read(lambda db: db.scalars(query).all()))
        found = []
        for blob in blobs:
            with contextlib.suppress(BrokenSeal):
                found.append(side_records.refusal_in(self._keys, book, blob))
        return sorted(found, key=lambda refused: (refused.after_sequence, refused.time_ms))

    async def _recent(self, table_id: str) -> list[RoundRow]:
        encoded = await self._backlog.rounds(names.table_book(table_id) if table_id else None)
        rows = []
        for each in encoded:
            # A damaged one is made anew from its record when that is archived.
            with contextlib.suppress(msgspec.DecodeError, UnicodeError):
                rows.append(_decode_row(each))
        return [row for row in rows if table_id in ("", row.table_id)]

    async def _archived(self, query: sql.Select[Any]) -> list[RoundRow]:
        found = await self._archive.read(lambda db: db.execute(query).all())
        return [RoundRow._make((*row[:-1], tuple(row[-1].split()))) for row in found]


def _select() -> sql.Select[Any]:
    return sql.select(*(schema.rounds.c[name] for name in RoundRow._fields))
