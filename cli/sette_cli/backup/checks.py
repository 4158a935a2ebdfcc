"""Whether Redis, the archive and the keys go together, so that a backup of them can be restored.

Otherwise the mistake would show only on the day of the restore, with the last good backup replaced.
"""

import contextlib

import sqlalchemy as sql

from sette_book.keys import key_id
from sette_book.refusal import Refusal
from sette_cli.output import UnusableInput
from sette_service.archive import retired, schema, segments, used_keys
from sette_service.archive.database import Archive
from sette_service.auth import keyfiles
from sette_service.runtime.settings import Settings
from sette_service.store import identity, keyspace, preflight
from sette_service.store.store import Store

_TIMEOUT_S = 30


async def check_restorable(settings: Settings) -> None:
    """It only reads, so that release 0.1.0 can go on with its data. It may raise `CannotStart`."""
    keys = keyfiles.read_ring(settings.keys)
    with contextlib.closing(Archive(settings.archive)) as archive:
        async with preflight.connected(settings, _TIMEOUT_S) as (_, router):
            try:
                if (stored := await identity.read(router)) is None:
                    raise UnusableInput(
                        "Redis is empty or half recovered; run `sette recover` first"
                    )
                if stored.archive_id != await archive.read(_archive_id):
                    raise UnusableInput(
                        "Redis belongs to another archive; pass that one with --archive"
                    )
                if stored.naming_key_id != key_id(keys.file.naming):
                    raise UnusableInput(
                        "Redis holds books written under other keys; pass those with --keys"
                    )
                store = Store(router, stored.shards)
                await _check_age(store, archive)
            except Refusal as refusal:
                if archive.trouble:
                    cause = f"cannot read the archive {settings.archive}: {archive.trouble}"
                    raise UnusableInput(cause) from None
                raise UnusableInput(f"cannot read Redis: {refusal.detail}") from None
            await used_keys.check_ring(store, archive, keys)


def _archive_id(db: sql.Connection) -> str:
    return str(db.scalar(sql.select(schema.archive.c.archive_id)))


async def _check_age(store: Store, archive: Archive) -> None:
    """Redis is read first, since during play the archive only gains on what that has counted."""
    fields = (keyspace.CHECKED, keyspace.CHECKED_IN_FORMAT_1, keyspace.RETIREMENTS)
    checked = retirements = 0
    for shard in range(store.shards):
        found = await store.router.send("HMGET", keyspace.key(shard, keyspace.REQUESTS), *fields)
        now, in_format_1, counted = (int(count or 0) for count in found)
        checked, retirements = max(checked, now, in_format_1), max(retirements, counted)

    def is_older(db: sql.Connection) -> bool:
        if retired.has_tables(db):
            return retired.is_older(db, checked, retirements)
        return segments.size(db) < checked or retirements > 0

    if await archive.read(is_older):
        raise UnusableInput(
            "the archive is older than Redis, so a backup of them could not be restored; "
            "put a later copy of it back, or see `sette recover --help`"
        )
