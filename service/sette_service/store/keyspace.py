"""Where things are in Redis. All that one commit touches shares a hash tag, and so a slot."""

import zlib

STORE_VERSION = 2

PREFIX = "sette:"
# Two reasons for a quarantine that only a recovery ends. The functions use the same words.
DIVERGED = "Redis and the archive differ"
DAMAGED = "its state in Redis is damaged"

IDENTITY = "sette:identity"
RECOVERING = "sette:recovering"  # the identity, while a recovery keeps workers out
ACCEPTING = f"sette:{{{IDENTITY}}}:accepting"  # while a gap is being accepted: what it comes to
ARCHIVER = "sette:archiver"  # which worker archives, for now
SHARED_GAUGES = "sette:gauges:v2"  # the latest status, so that one worker gathers it for all
ROOM = "sette:room"  # how much Redis and the archive held over the last day
BROADCAST = "sette:broadcast"  # the facts that every table has been told
ERASED = "sette:erased"  # sorted set: whom workers must forget, by time
# What workers have lately reported. It shares the lease's slot, for the sake of `upgrade.py`.
TROUBLES = f"sette:{{{ARCHIVER}}}:troubles"


def shard_of(book: str, shards: int) -> int:
    return zlib.crc32(book.encode()) % shards


def key(shard: int, name: str) -> str:
    return f"sette:{{{shard}}}:{name}"


def keys(shard: int, *names: str) -> list[str]:
    return [key(shard, name) for name in names]


def beside(other: bytes, name: str) -> str:
    """A key in the slot of another."""
    tag = other.decode().partition("{")[2].partition("}")[0] or other.decode()
    return f"sette:{{{tag}}}:{name}"


def book_key(shard: int, book: str) -> str:
    """A hash of the book's head, sequence number, snapshot and permanent ids."""
    return key(shard, f"book:{book}")


def chain_key(shard: int, book: str) -> str:
    """A stream of the book's records not yet archived, each under its sequence number."""
    return key(shard, f"chain:{book}")


def channel(shard: int, database: int, book: str) -> str:
    """Channels ignore the database's number, so the name must tell two deployments apart."""
    return key(shard, f"changes:{database}:{book}")


# A shard's own keys. Each always exists, as a command that names a missing key stalls while its
# slot moves; the sorted sets hold an empty member for that.
REQUESTS = "requests"  # hash: outcomes by request id, and the fields below
EXPIRIES = "expiries"  # sorted set: when each request id may be forgotten
WAKES = "wakes"  # sorted set: when each book needs a worker
BOOKS = "books"  # sorted set: every book that has not retired, by name
LOBBY = "lobby"  # sorted set: the open tables, by name
BACKLOG = "backlog"  # sorted set: books, by the time of their oldest record not yet archived
ROUNDS = "rounds"  # sorted set: finished rounds not yet archived, by time
SIDE_RECORDS = "notes"  # sorted set: refused actions and people not yet archived, by time
TAGS = "tags"  # sorted set: a tag from `indexes.py`, a space and a book
RETIRING = "retiring"  # sorted set: books with something that may retire, by when that began
RETIRED = "retired"  # string: a Bloom filter of what has retired
# These are seldom or never named with others, and need not exist.
QUARANTINE = "quarantine"  # hash: why each stopped book was stopped
FROZEN = "frozen"  # sorted set: the wallets that a recovery froze, by name
PLANNED = "planned"  # hash: by book, what accepting a gap has yet to write
DOUBTED = "doubted"  # string: `RETIRED` as it was when a gap was accepted; it expires
DOUBTED_COUNTS = "doubted:counts"  # hash: the filter's fields of `REQUESTS` then, and the time
VERIFIED_IN = "run"  # the incarnation of Redis in which it was last compared with the archive
MARKER = "marker"  # written and deleted, for WAIT to wait on
PROBE = "probe"  # written by the status, to see that it can be
FULL = "full"  # in a primary's first shard, while it is over the memory mark

BY_TIME = (EXPIRIES, WAKES, BACKLOG, ROUNDS, SIDE_RECORDS, RETIRING)
BY_NAME = (BOOKS, LOBBY, TAGS)

# Fields of `REQUESTS`.
CHECKED = "segments"  # how many of the archive's the shard has been compared with
CHECKED_IN_FORMAT_1 = "checked"
RETIREMENTS = "retirements"  # the archive's count of them at the shard's latest
REWOUND = "rewound"  # set if the shard's primary went back in time
CONTROLS = "controls"  # changes with each record of the log or of a player's book in the shard
OUTRUN = "outrun"  # set while the archive is older than Redis
