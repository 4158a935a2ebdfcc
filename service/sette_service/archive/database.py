"""The connection to the archive. SQL runs in threads, so that it never holds up play."""

import asyncio
import contextlib
import functools
import os
import secrets
import sqlite3
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sql
import structlog
from sqlalchemy.dialects import postgresql, sqlite

from sette import v1 as pb
from sette_book.refusal import Refusal
from sette_service.archive import schema
from sette_service.runtime.settings import CannotStart
from sette_service.store.identity import another_archive

T = TypeVar("T")

TIMEOUT_S = 20
_THREADS = 4
# How long a writer waits for another program, in SQLite.
_BUSY_S = 5
# How long one that waits for its turn keeps a thread, before readers may have it.
_TURN_TRY_S = 0.25
# Any number will do, so long as all workers lock the same one.
_SETUP_LOCK = 0x5E77E
# SQLite's `user_version` in a file whose freed pages have all been zeroed.
ALWAYS_ZEROED = 1

log = structlog.get_logger()


class _Unfit(CannotStart):
    """The database answers, but can never serve as an archive."""


class _NotOurTurn(Exception):
    """Another writer is at work, which is no fault, however long an erasure or an index takes."""


class Archive:
    def __init__(self, url: str) -> None:
        # Empty until the archive has been reached, or Redis has said which it must be.
        self.archive_id = ""
        # Why the last call failed; empty if it did not.
        self.trouble = ""
        # Whether waiting cannot cure that trouble.
        self.unfit = False
        self._engine = _engine(url)
        self.is_sqlite = self._engine.dialect.name == "sqlite"
        self._turns = _turns_for(self._engine)
        self._threads = ThreadPoolExecutor(_THREADS, "archive")
        self._checked = False

    async def open(self) -> bool:
        """Set the archive up if it is new, and say whether a Redis was ever tied to it."""
        found = await self._in_thread(lambda: self._in_turn(self._set_up))
        self._check(found)
        self.archive_id = found.archive_id
        return bool(found.bound)

    async def bind(self) -> None:
        await self.write(lambda db: db.execute(sql.update(schema.archive).values(bound=True)))

    async def read(self, work: Callable[[sql.Connection], T]) -> T:
        return await self._in_thread(lambda: self._run(work, lock=False))

    async def write(self, work: Callable[[sql.Connection], T], *, patient: bool = False) -> T:
        """One transaction, alone among the writers of all workers. A `patient` one has no limit."""
        writing = functools.partial(self._run, work, lock=True)
        return await self._in_thread(lambda: self._in_turn(writing), patient=patient)

    async def maintain(self, work: Callable[[sql.Connection], T]) -> T:
        """As a patient write, for what SQLite cannot do in a transaction. None is begun."""
        working = functools.partial(self._run, work, lock=False)
        return await self._in_thread(lambda: self._in_turn(working), patient=True)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._engine.dispose()
        if self._turns:
            self._turns.dispose()

    def _in_turn(self, writing: Callable[[], T]) -> T:
        """SQLite before 3.51.3 can lose pages if one connection commits while another checkpoints.

        A checkpoint runs at the end of a commit, after SQLite's own lock is given up. This lock
        lasts until the commit has returned.
        """
        if self._turns is None:
            return writing()
        with self._turns.connect() as turn:
            try:
                turn.exec_driver_sql("BEGIN IMMEDIATE")
            except sql.exc.OperationalError as error:
                if getattr(error.orig, "sqlite_errorcode", 0) == sqlite3.SQLITE_BUSY:
                    raise _NotOurTurn from None
                raise
            return writing()

    async def _until_done(self, work: Callable[[], T]) -> T:
        while True:
            with contextlib.suppress(_NotOurTurn):
                return await asyncio.get_running_loop().run_in_executor(self._threads, work)

    async def _in_thread(self, work: Callable[[], T], *, patient: bool = False) -> T:
        try:
            async with asyncio.timeout(None if patient else TIMEOUT_S):
                result = await self._until_done(work)
        except (sql.exc.SQLAlchemyError, TimeoutError, CannotStart) as error:
            # The driver's own words: SQLAlchemy's would add the statement and its values.
            cause = str(getattr(error, "orig", error)).partition("\n")[0] or "it does not answer"
            if not self.trouble:
                log.error("archive down", cause=cause)
            self.trouble, self.unfit = cause, isinstance(error, _Unfit)
            raise Refusal(pb.REASON_ARCHIVE_UNAVAILABLE, "the archive does not answer") from None
        if self.trouble:
            log.info("archive up")
        self.trouble, self.unfit = "", False
        return result

    def _run(self, work: Callable[[sql.Connection], T], *, lock: bool) -> T:
        with self._engine.begin() as db:
            if lock:
                db.execute(sql.update(schema.archive).values(version=schema.archive.c.version))
            if lock or not self._checked:
                self._check(db.execute(sql.select(schema.archive)).one())
            return work(db)

    def _set_up(self) -> sql.Row[Any]:
        with self._engine.begin() as db:
            _set_up_alone(db)
            if not sql.inspect(db).has_table(schema.archive.name):
                schema.metadata.create_all(db)
                row = (schema.SCHEMA_VERSION, secrets.token_hex(8), False)
                db.execute(sql.insert(schema.archive).values(row))
                if self.is_sqlite:
                    db.exec_driver_sql(f"PRAGMA user_version = {ALWAYS_ZEROED}")
            return db.execute(sql.select(schema.archive)).one()

    def _check(self, found: sql.Row[Any]) -> None:
        if found.version != schema.SCHEMA_VERSION:
            raise CannotStart(
                f"the archive has schema {found.version}, not {schema.SCHEMA_VERSION}"
            )
        if self.archive_id not in ("", found.archive_id):
            raise CannotStart(another_archive(self.archive_id, found.archive_id))
        self._checked = True


def upsert(
    db: sql.Connection, table: sql.Table, rows: Sequence[dict[str, Any]], *, replace: bool
) -> None:
    """Insert rows; where the key is taken, replace that row or else keep it."""
    if not rows:
        return
    insert = (sqlite if db.dialect.name == "sqlite" else postgresql).insert(table)
    if replace:
        new = {c.name: insert.excluded[c.name] for c in table.c if not c.primary_key}
        db.execute(insert.on_conflict_do_update(index_elements=table.primary_key, set_=new), rows)
    else:
        db.execute(insert.on_conflict_do_nothing(), rows)


def _set_up_alone(db: sql.Connection) -> None:
    """Workers that start together must not both create the tables."""
    if db.dialect.name == "sqlite":
        # Changing the mode does not wait for a lock, but then another worker is changing it.
        with contextlib.suppress(sql.exc.OperationalError):
            db.exec_driver_sql("PRAGMA journal_mode = WAL")
        db.exec_driver_sql("BEGIN IMMEDIATE")
    else:
        db.execute(sql.select(sql.func.pg_advisory_xact_lock(_SETUP_LOCK)))


def _engine(location: str) -> sql.Engine:
    scheme, is_url, rest = location.partition("://")
    if not is_url or scheme == "sqlite":
        return _sqlite(Path(rest.removeprefix("/") if is_url else location))
    if scheme not in ("postgres", "postgresql", "postgresql+psycopg"):
        raise CannotStart("--archive takes an SQLite file or postgresql://USER:PASSWORD@HOST/NAME")
    try:
        engine = sql.create_engine(
            f"postgresql+psycopg://{rest}",
            pool_pre_ping=True,
            connect_args={
                "connect_timeout": 3,
                "tcp_user_timeout": TIMEOUT_S * 1000,
                "client_encoding": "UTF8",
            },
        )
    except ImportError:
        raise CannotStart("PostgreSQL needs the extra: pip install '.[postgres]'") from None
    except (ValueError, sql.exc.ArgumentError):
        raise CannotStart("--archive is not a valid PostgreSQL URL") from None
    sql.event.listen(engine, "connect", _require_utf8, insert=True)
    # Redis is trimmed on the strength of a commit. A paused worker must not keep the lock.
    _on_connect(
        engine,
        "SELECT set_config('synchronous_commit', 'on', false) "
        "WHERE current_setting('synchronous_commit') = 'off'",
        f"SET idle_in_transaction_session_timeout = '{TIMEOUT_S}s'",
        "COMMIT",
    )
    return engine


def _require_utf8(connection: Any, _: object) -> None:
    """In another encoding, one player's name could stop all archiving."""
    if (encoding := connection.info.parameter_status("server_encoding")) != "UTF8":
        connection.close()
        raise _Unfit(
            f"its encoding is {encoding}, not UTF8; make a database with "
            "`createdb --encoding UTF8 --template template0`, and move any data there with pg_dump"
        )


def _turns_for(engine: sql.Engine) -> sql.Engine | None:
    """An empty database beside an SQLite archive, whose lock works wherever the archive's does."""
    if engine.dialect.name != "sqlite":
        return None
    archive = Path(engine.url.database or "").resolve()
    lock = archive.with_name(f"{archive.name}-lock")
    with contextlib.suppress(OSError):  # It exists, or else the first write says what is wrong.
        lock.touch(0o600, exist_ok=False)
        # Whoever may write the archive must be able to take a turn.
        like = archive.stat()
        lock.chmod(like.st_mode & 0o666)
        if sys.platform != "win32":
            os.chown(lock, like.st_uid if os.geteuid() == 0 else -1, like.st_gid)
    turns = sql.create_engine(
        sql.URL.create("sqlite", database=str(lock)), connect_args={"timeout": _TURN_TRY_S}
    )
    _on_connect(turns, "PRAGMA journal_mode = OFF")
    return turns


def _sqlite(path: Path) -> sql.Engine:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists():
            path.touch(0o600)
    except OSError as error:
        raise CannotStart(f"cannot make the archive {path}: {error.strerror}") from None
    engine = sql.create_engine(
        sql.URL.create("sqlite", database=str(path.absolute())), connect_args={"timeout": _BUSY_S}
    )
    _on_connect(engine, "PRAGMA synchronous = FULL", "PRAGMA secure_delete = ON")
    return engine


def _on_connect(engine: sql.Engine, *statements: str) -> None:
    @sql.event.listens_for(engine, "connect")
    def set_up(connection: Any, _: object) -> None:
        for statement in statements:
            connection.execute(statement)
