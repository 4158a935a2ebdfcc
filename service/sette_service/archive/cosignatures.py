"""What witnesses have answered: their latest cosignatures, and how the log stands with each."""

from typing import NamedTuple

import sqlalchemy as sql

from sette_book.keys import KeyRing
from sette_service.archive import checkpoints, schema
from sette_service.archive.database import Archive, upsert

# A cosignature vouches for all earlier checkpoints too, so theirs are not needed for long. A few
# are kept, since a slow witness's comes when a quick one may have signed the next.
CHECKPOINTS_KEPT = 4


class Standing(NamedTuple):
    """A row of the table `witnesses`."""

    public_key: bytes
    size: int = 0
    cosigned_ms: int = 0
    asked_ms: int = 0
    trouble: str = ""
    alarm: str = ""


def standing_of(db: sql.Connection, public_key: bytes) -> Standing:
    query = sql.select(schema.witnesses).where(schema.witnesses.c.public_key == public_key)
    row = db.execute(query).first() if _has_tables(db) else None
    return Standing(*row) if row else Standing(public_key)


def keep(
    db: sql.Connection, public_key: bytes, now_ms: int, *, old_size: int, size: int, line: str
) -> None:
    """Only a proof from the size in dispute, which the witness has accepted, ends an alarm."""
    was = standing_of(db, public_key)
    if was.alarm and old_size < was.size:
        return
    _save(db, Standing(public_key, max(was.size, size), now_ms, now_ms))
    table = schema.cosignatures
    upsert(db, table, [{"size": size, "public_key": public_key, "line": line}], replace=True)
    newest = sql.select(table.c.size).distinct().order_by(table.c.size.desc())
    db.execute(sql.delete(table).where(table.c.size.not_in(newest.limit(CHECKPOINTS_KEPT))))


def note_trouble(db: sql.Connection, public_key: bytes, now_ms: int, trouble: str) -> None:
    _save(db, standing_of(db, public_key)._replace(asked_ms=now_ms, trouble=trouble))


def raise_alarm(db: sql.Connection, public_key: bytes, now_ms: int, size: int, alarm: str) -> None:
    was = standing_of(db, public_key)
    _save(db, was._replace(size=max(was.size, size), asked_ms=now_ms, trouble="", alarm=alarm))


async def notes(archive: Archive, keys: KeyRing) -> list[str]:
    """The latest checkpoint, and then the earlier ones that have cosignatures, each with those."""

    def read(db: sql.Connection) -> list[str]:
        table, lines = schema.cosignatures, dict[int, str]()
        if _has_tables(db):
            for size, _, line in db.execute(sql.select(table).order_by(table.c.public_key)):
                lines[size] = lines.get(size, "") + line
        sizes = sorted({checkpoints.signed_size(db), *lines}, reverse=True)
        found = ((size, checkpoints.note_of(archive, keys, size, db)) for size in sizes)
        return [note + lines.get(size, "") for size, note in found if note]

    return await archive.read(read)


def _save(db: sql.Connection, standing: Standing) -> None:
    upsert(db, schema.witnesses, [standing._asdict()], replace=True)


def _has_tables(db: sql.Connection) -> bool:
    """An archive of release 0.1.0 lacks them until the archiver has been able to write."""
    return sql.inspect(db).has_table(schema.witnesses.name)
