"""Room for what grows with a trail, such as every transfer id."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager


@contextmanager
def scratch_database() -> Iterator[sqlite3.Connection]:
    """SQLite keeps about 2 MB of an unnamed database in memory, and the rest in a temporary file
    that it deletes however the process ends."""
    with closing(sqlite3.connect("")) as database:
        database.execute("PRAGMA journal_mode = OFF")
        yield database
