"""Copying Redis and the archive as both were at one instant, while play goes on.

Copied at different moments, Redis would either lack records that the archive has, or have dropped
some that the archive lacks. So the archive's writers are held back while Redis forks and a read of
the archive begins. The pair is then what a crash at that instant would have left.
"""

import contextlib
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from sette_cli import eventloop
from sette_cli.args.folders import default_archive
from sette_cli.backup import file as backup_file
from sette_cli.backup.checks import check_restorable
from sette_cli.local import redis_copy
from sette_cli.local.redis_server import reach
from sette_cli.output import UnusableInput
from sette_service.auth import keyfiles
from sette_service.runtime.settings import Settings

ONLY_DEFAULT = (
    "`sette backup` copies a private Redis and an SQLite archive; "
    "docs/operators/backups.md has the steps for a shared Redis and PostgreSQL"
)
_BUSY_S = 30
_ARCHIVE_ENDINGS = ("", "-lock", "-wal", "-shm", "-journal")


def take(file: Path, data: Path, keys: Path, archive: Path, named_redis: str | None) -> int:
    """Gives the time of the copy. The file appears only when it is whole."""
    try:
        if not (data / "redis").is_dir():
            raise UnusableInput(f"{data} has no private Redis. {ONLY_DEFAULT}")
        # A slip of the hand must not replace the archive or the keys.
        if file.exists() and not (file.is_file() and _may_replace(file)):
            raise UnusableInput(f"{file} exists and is not a backup; choose another name")
        if _is_reserved(file, data, keys, archive):
            raise UnusableInput(f"{file} belongs to the service's own data; choose another name")
        with (
            tempfile.TemporaryDirectory(dir=file.parent, prefix=".sette-") as scratch,
            contextlib.ExitStack() as held,
        ):
            copy, part = Path(scratch) / backup_file.ARCHIVE, Path(scratch) / "part"
            with reach(data / "redis") as url, contextlib.closing(_Reader(archive)) as reader:
                if named_redis not in (None, url):
                    raise UnusableInput(f"SETTE_REDIS names another Redis. {ONLY_DEFAULT}")
                settings = Settings(redis_url=url, keys=keys, archive=str(archive))
                eventloop.run(check_restorable(settings))
                dump = held.enter_context(redis_copy.copied(url, data / "redis", reader.instant))
                reader.copy_to(copy)
            members = {backup_file.REDIS: dump, backup_file.ARCHIVE: copy}
            # Last, as a ring only gains keys, and so opens all that was copied before.
            present = (name for name in backup_file.KEY_FILES if (keys / name).exists())
            members |= {f"{backup_file.KEYS}/{name}": keys / name for name in present}
            backup_file.write(part, reader.taken_ms, members)
            part.replace(file)
        keyfiles.sync(file.parent)
    except OSError as error:
        raise UnusableInput(f"cannot back {data} up to {file}: {error.strerror}") from None
    except sqlite3.Error as error:
        raise UnusableInput(f"cannot copy the archive {archive}: {error}") from None
    return reader.taken_ms


class _Reader:
    """It commits nothing, and so never checkpoints beside a worker."""

    def __init__(self, archive: Path) -> None:
        self.taken_ms = 0
        self._archive = archive
        self._reading = self._connect()

    @contextlib.contextmanager
    def instant(self) -> Iterator[None]:
        """Nothing is archived during the block, and what is copied is the archive of that time."""
        with contextlib.closing(self._connect()) as barrier:
            barrier.execute("BEGIN IMMEDIATE")
            self.taken_ms = time.time_ns() // 1_000_000
            yield
            self._reading.execute("BEGIN")
            # A transaction's view is fixed by its first read.
            self._reading.execute("SELECT archive_id FROM archive").fetchall()

    def copy_to(self, copy: Path) -> None:
        with contextlib.closing(sqlite3.connect(copy)) as target:
            self._reading.backup(target)
            [(verdict,)] = target.execute("PRAGMA quick_check(1)").fetchall()
        if verdict != "ok":
            raise sqlite3.DatabaseError(f"it is damaged: {' '.join(verdict.split())}")

    def close(self) -> None:
        self._reading.close()

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(self._archive, timeout=_BUSY_S, isolation_level=None)


def _may_replace(file: Path) -> bool:
    return not file.stat().st_size or backup_file.is_backup(file)


def _is_reserved(file: Path, data: Path, keys: Path, archive: Path) -> bool:
    """Whether the service has a use for this name, though the file may be empty or absent now."""
    archives = (archive.resolve(), Path(default_archive(data)).resolve())
    names = {Path(f"{each}{ending}") for each in archives for ending in _ARCHIVE_ENDINGS}
    names |= {(keys / name).resolve() for name in backup_file.KEY_FILES}
    return file.resolve() in names or file.resolve().is_relative_to((data / "redis").resolve())
