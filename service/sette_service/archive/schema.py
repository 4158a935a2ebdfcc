"""The archive's tables. Segments, rounds, refusals and the log of heads are only ever added to."""

import sqlalchemy as sql
from sqlalchemy import BigInteger, Boolean, Column, Index, Integer, LargeBinary, Table

SCHEMA_VERSION = 1

# Compared by code point in both databases, as Redis and Python compare them.
Name = sql.Text().with_variant(sql.Text(collation="C"), "postgresql")
# SQLite keeps a table in the order of its key only if that is a plain INTEGER, which has 64 bits.
Position = BigInteger().with_variant(Integer(), "sqlite")

metadata = sql.MetaData()

# One row. Updating it is the writers' lock.
archive = Table(
    "archive",
    metadata,
    Column("version", Integer, nullable=False),
    Column("archive_id", Name, nullable=False),
    # Whether a Redis has been tied to it, so that an empty Redis now means a lost one.
    Column("bound", Boolean, nullable=False),
)

# Consecutive records of one book, archived together. Also the leaves of the log of heads.
segments = Table(
    "runs",
    metadata,
    # From 0, without gaps, in the order committed.
    Column("position", Position, primary_key=True, autoincrement=False),
    Column("book", Name, nullable=False),
    Column("first", BigInteger, nullable=False),
    Column("last", BigInteger, nullable=False),
    Column("head", LargeBinary, nullable=False),
    Column("last_ms", BigInteger, nullable=False),
    # A MessagePack array of encoded `StoredRecord`s.
    Column("records", LargeBinary, nullable=False),
    Index("runs_by_book", "book", "last", unique=True),
)

# Where each book's archived part ends.
books = Table(
    "books",
    metadata,
    Column("book", Name, primary_key=True),
    Column("sequence", BigInteger, nullable=False),
    Column("head", LargeBinary, nullable=False),
    # For a table: the record that published the pending commitment.
    Column("opening", BigInteger, nullable=False),
)

# Outcomes that have left Redis, sealed as they were there. A refused payment has no other trace.
permanent_ids = Table(
    "permanent_ids",
    metadata,
    Column("book", Name, primary_key=True),
    Column("id", LargeBinary, primary_key=True),
    Column("outcome", LargeBinary, nullable=False),
    sqlite_with_rowid=False,
)

# One row, once anything has left Redis for good. Redis keeps the count too, and so can tell an
# archive that lacks some of it.
retirements = Table("retirements", metadata, Column("count", BigInteger, nullable=False))

# After a gap, all that is left of the ids that were lost in it: the fields of `doubts.Doubt`.
doubts = Table(
    "doubts",
    metadata,
    Column("shard", Integer, primary_key=True, autoincrement=False),
    Column("shards", Integer, nullable=False),
    Column("since_ms", BigInteger, nullable=False),
    Column("until_ms", BigInteger, nullable=False),
    Column("names", BigInteger, nullable=False),
    Column("bits", LargeBinary, nullable=False),
)

rounds = Table(
    "rounds",
    metadata,
    Column("table_id", Name, primary_key=True),
    Column("round", BigInteger, primary_key=True, autoincrement=False),
    Column("ended_ms", BigInteger, nullable=False),
    Column("opening", BigInteger, nullable=False),
    Column("last", BigInteger, nullable=False),
    Column("void", Boolean, nullable=False),
    # Opaque ids, parted by spaces.
    Column("players", Name, nullable=False),
    Index("rounds_by_time", "ended_ms"),
)
# By the bare column, PostgreSQL would look for a busy table's rounds in `rounds_by_time`, and so
# read all that have ended since that table closed.
ended_at_table = rounds.c.ended_ms + sql.literal_column("0")
rounds_by_table = Index("rounds_by_table", rounds.c.table_id, ended_at_table, rounds.c.round)

round_players = Table(
    "round_players",
    metadata,
    Column("player_id", Name, primary_key=True),
    Column("ended_ms", BigInteger, primary_key=True, autoincrement=False),
    Column("table_id", Name, primary_key=True),
    Column("round", BigInteger, primary_key=True, autoincrement=False),
    sqlite_with_rowid=False,
)

# What an id has before its last 25 characters: a brand and a dot, or nothing. For the house it is
# `house`. The numbers are literals, as an index serves only the expression that it was made on.
brand_prefix = sql.func.substr(
    round_players.c.player_id,
    sql.literal_column("1"),
    sql.func.abs(sql.func.length(round_players.c.player_id) - sql.literal_column("25")),
)
rounds_by_brand = Index(
    "rounds_by_brand", brand_prefix, *round_players.c["ended_ms", "table_id", "round"]
)

# Every transaction with a platform, so that support staff can be shown its sitting.
platform_calls = Table(
    "platform_calls",
    metadata,
    Column("transaction_id", Name, primary_key=True),
    Column("sitting_id", Name, nullable=False),
    Column("book", Name, nullable=False),
    Column("table_id", Name, nullable=False),
    Column("kind", Integer, nullable=False),
    Column("since_ms", BigInteger, nullable=False),
    Index("platform_calls_by_sitting", "sitting_id"),
)

refusals = Table(
    "refusals",
    metadata,
    Column("book", Name, primary_key=True),
    Column("round", BigInteger, primary_key=True, autoincrement=False),
    # Sealed, as its round may still be live.
    Column("sealed", LargeBinary, primary_key=True),
    sqlite_with_rowid=False,
)

# The public signing keys, oldest first, each endorsed by the one before.
keys = Table(
    "keys",
    metadata,
    Column("position", Integer, primary_key=True, autoincrement=False),
    Column("public_key", LargeBinary, nullable=False),
    Column("endorsement", LargeBinary, nullable=False),
)

people = Table(
    "people",
    metadata,
    Column("id", Name, primary_key=True),
    Column("subject", Name, nullable=False),
    Column("name", Name, nullable=False),
)

# What `player_search.py` finds players by.
player_keys = Table(
    "player_keys",
    metadata,
    Column("id", Name, primary_key=True),
    Column("key", Name, primary_key=True),
    Column("brand", Name, nullable=False),
    Index("player_keys_by_key", "key", "id"),
    Index("player_keys_by_brand", "brand", "key", "id"),
    sqlite_with_rowid=False,
)

# All that hold a subject or a name. Deleting their rows breaks no chain.
PERSONAL = (people, player_keys)

# When each person was last erased.
erasures = Table(
    "erasures",
    metadata,
    Column("id", Name, primary_key=True),
    Column("erased_ms", BigInteger, nullable=False),
)

# One row while `migration.py` has work left: the last id that it has reached.
unindexed = Table("unindexed", metadata, Column("after", Name, nullable=False))

# The Merkle tree over the segments: the hash of each full subtree.
tree = Table(
    "tree",
    metadata,
    Column("level", Integer, primary_key=True, autoincrement=False),
    Column("position", BigInteger, primary_key=True, autoincrement=False),
    Column("hash", LargeBinary, nullable=False),
    sqlite_with_rowid=False,
)

checkpoints = Table(
    "checkpoints",
    metadata,
    Column("size", Position, primary_key=True, autoincrement=False),
    Column("note", sql.Text, nullable=False),
)

# Recent rounds and revenue, for plots. The brand is empty in the rows that sum all brands.
takings = Table(
    "takings",
    metadata,
    Column("brand", Name, primary_key=True),
    Column("minute_ms", BigInteger, primary_key=True, autoincrement=False),
    Column("currency", Name, primary_key=True),
    Column("rounds", BigInteger, nullable=False),
    Column("revenue", BigInteger, nullable=False),
    sqlite_with_rowid=False,
)

# One row, once `takings` is kept: the next segment to count, and the time from which it is whole.
takings_cursor = Table(
    "takings_cursor",
    metadata,
    Column("position", BigInteger, nullable=False),
    Column("from_ms", BigInteger, nullable=False),
)

# How the log stands with each witness, from its first answer or failure on.
witnesses = Table(
    "witnesses",
    metadata,
    Column("public_key", LargeBinary, primary_key=True),
    # Of the largest checkpoint that it is known to have.
    Column("size", BigInteger, nullable=False),
    Column("cosigned_ms", BigInteger, nullable=False),
    Column("asked_ms", BigInteger, nullable=False),
    # Each is empty if there is none.
    Column("trouble", sql.Text, nullable=False),
    Column("alarm", sql.Text, nullable=False),
)

# Witnesses' lines for the notes of the last few checkpoints that they were offered.
cosignatures = Table(
    "cosignatures",
    metadata,
    Column("size", BigInteger, primary_key=True, autoincrement=False),
    Column("public_key", LargeBinary, primary_key=True),
    Column("line", sql.Text, nullable=False),
)

# How far `sette monitor` has come: one row, once it has run.
monitor = Table(
    "monitor",
    metadata,
    Column("position", BigInteger, nullable=False),
    Column("frontier", LargeBinary, nullable=False),
    Column("verified_ms", BigInteger, nullable=False),
)

# The first fault that it found in each book.
alarms = Table(
    "alarms",
    metadata,
    Column("book", Name, primary_key=True),
    Column("record", BigInteger, nullable=False),
    Column("what", sql.Text, nullable=False),
    Column("raised_ms", BigInteger, nullable=False),
)
