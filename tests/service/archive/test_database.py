"""What the archive asks of SQLite and PostgreSQL."""

import asyncio
import contextlib
import threading
import uuid

import psycopg
import pytest
import sqlalchemy as sql

from sette_book.refusal import Refusal
from sette_service import worker
from sette_service.archive import database
from sette_service.archive.database import Archive
from sette_service.runtime.settings import CannotStart


@pytest.mark.parametrize("encoding", ["LATIN1", "SQL_ASCII"])
async def test_a_database_that_is_not_in_utf8_is_refused_by_name(bare, postgres, encoding):
    name = f"d{uuid.uuid4().hex}"
    with psycopg.connect(postgres.url(), autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name} ENCODING '{encoding}' TEMPLATE template0")
    for _ in ("a new Redis", "one in use"):
        with pytest.raises(CannotStart, match=f"archive: its encoding is {encoding}, not UTF8"):
            async with worker.running(bare.settings(archive=postgres.url(name))):
                pass
        async with worker.running(bare.settings()):
            pass


async def test_the_clients_own_encoding_does_not_matter(postgres, monkeypatch):
    url = postgres.new_database()
    monkeypatch.setenv("PGCLIENTENCODING", "LATIN1")
    with contextlib.closing(Archive(url)) as archive:
        await archive.open()
        assert await archive.read(lambda db: db.scalar(sql.select(sql.literal("七")))) == "七"


async def test_nobody_writes_to_sqlite_until_a_commit_has_checkpointed(tmp_path, monkeypatch):
    """SQLite gives up its own lock before that, which is when its WAL-reset bug can strike."""
    (tmp_path / "link").symlink_to(tmp_path / "archive")
    first, second = Archive(str(tmp_path / "archive")), Archive(str(tmp_path / "link"))
    committed, may_return = threading.Event(), threading.Event()

    def slow_commit(connection):
        connection.commit()
        committed.set()
        may_return.wait()

    with contextlib.closing(first), contextlib.closing(second):
        await first.open()
        monkeypatch.setattr(first._engine.dialect, "do_commit", slow_commit)
        writing = asyncio.create_task(first.bind())
        try:
            await asyncio.to_thread(committed.wait)
            for write in (second.bind, second.open):
                with monkeypatch.context() as patch:
                    patch.setattr(database, "TIMEOUT_S", 0.3)
                    with pytest.raises(Refusal):
                        await write()
            assert await second.read(lambda db: db.scalar(sql.text("SELECT bound FROM archive")))
        finally:
            may_return.set()
        await writing
        await second.bind()
