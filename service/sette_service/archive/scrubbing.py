"""Clearing the archive's files of personal data that was deleted from its tables.

SQLite's `secure_delete` zeroes a deleted row, but not the copies that were left in the unused part
of a page when rows moved between pages. It does zero every page of a table that is emptied. So the
two tables are emptied and filled again, which costs far less than a VACUUM of all the rounds.
"""

import asyncio

import sqlalchemy as sql

from sette_service.archive import schema
from sette_service.archive.database import ALWAYS_ZEROED, Archive

# Archiving waits while a VACUUM runs, which for this much is some seconds.
MAX_VACUUMED_BYTES = 256 * 2**20
CHECKPOINT_TRIES = 8
_READER_WAIT_MS = 250

_POSTGRES = (
    "PostgreSQL keeps deleted rows in its files, and in its write-ahead log until that is "
    "recycled. Run `VACUUM FULL people, player_keys` and `ANALYZE people, player_keys` there"
)
_TOO_LARGE = (
    "Release 0.1.0 may have left copies anywhere in the archive's file. At a quiet time, run "
    f"`VACUUM; PRAGMA user_version = {ALWAYS_ZEROED}` in it once, and erase again"
)
_BEING_READ = (
    "The archive's files still hold a copy, because a backup or another program is reading "
    "them. Erase again when it has finished"
)


async def scrub(archive: Archive) -> list[str]:
    """Gives a warning for each place that may still hold a copy."""
    if not archive.is_sqlite:
        return [_POSTGRES]
    warnings = await archive.maintain(_rewrite)
    for _ in range(CHECKPOINT_TRIES):
        if await archive.maintain(_empty_log):
            return warnings
        await asyncio.sleep(_READER_WAIT_MS / 1000)
    return [*warnings, _BEING_READ]


def _rewrite(db: sql.Connection) -> list[str]:
    was_zeroed = _pragma(db, "user_version") == ALWAYS_ZEROED
    size_bytes = _pragma(db, "page_count") * _pragma(db, "page_size")
    if not was_zeroed and size_bytes <= MAX_VACUUMED_BYTES:
        db.exec_driver_sql("VACUUM")
        db.exec_driver_sql(f"PRAGMA user_version = {ALWAYS_ZEROED}")
        return []
    db.exec_driver_sql("BEGIN IMMEDIATE")
    for table in schema.PERSONAL:
        # Not a temporary table, which would be another file to clear.
        kept = table.to_metadata(sql.MetaData(), name="kept")
        # Between tables with the same indexes SQLite copies each in order, which is far quicker.
        for index in kept.indexes:
            index.name = sql.quoted_name(f"kept_{index.name}", None)
        kept.create(db)
        db.exec_driver_sql(f"INSERT INTO kept SELECT * FROM {table.name}")
        db.exec_driver_sql(f"DELETE FROM {table.name}")
        db.exec_driver_sql(f"INSERT INTO {table.name} SELECT * FROM kept")
        kept.drop(db)
    return [] if was_zeroed else [_TOO_LARGE]


def _empty_log(db: sql.Connection) -> bool:
    """Until then the file has the old pages, and the log may have older ones."""
    usual_ms = _pragma(db, "busy_timeout")
    # No writer gets a turn while this waits for a reader.
    _pragma(db, f"busy_timeout = {_READER_WAIT_MS}")
    try:
        return not _pragma(db, "wal_checkpoint(TRUNCATE)")
    finally:
        _pragma(db, f"busy_timeout = {usual_ms}")


def _pragma(db: sql.Connection, words: str) -> int:
    return int(db.exec_driver_sql(f"PRAGMA {words}").one()[0])
