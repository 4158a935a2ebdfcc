"""Where things are in Redis. All that one commit touches shares a hash tag, and so a slot."""

import zlib

STORE_VERSION = 1

PREFIX = "sette:"
# Why a book is stopped if Redis went back in time. The functions use the same words.
DIVERGED = "Redis and the archive differ"

IDENTITY = "sette:identity"
RECOVERING = "sette:recovering"  # the identity, while a recovery keeps workers out
ARCHIVER = "sette:archiver"  # which worker archives, for now
SHARED_GAUGES = "sette:survey:v1"  # the latest status, so that one worker gathers it for all


def shard_of(book: str, shards: int) -> int:
    return zlib.crc32(book.encode()) % shards


def key(shard: int, name: str) -> str:
    return f"sette:{{{shard}}}:{name}"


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


def channel(shard: int, book: str) -> str:
    return key(shard, f"changes:{book}")


# A shard's own keys. Each always exists, as a command that names a missing key stalls while its
# slot moves; the sorted sets hold an empty member for that.
REQUESTS = "requests"  # hash: outcomes by request id, and how far the archive is checked
EXPIRIES = "expiries"  # sorted set: when each request id may be forgotten
WAKES = "wakes"  # sorted set: when each book needs a worker
BOOKS = "books"  # sorted set: every book, by name
LOBBY = "lobby"  # sorted set: the open tables, by name
BACKLOG = "backlog"  # sorted set: books, by the time of their oldest record not yet archived
ROUNDS = "rounds"  # sorted set: finished rounds not yet archived, by time
SIDE_RECORDS = "notes"  # sorted set: refused actions and people not yet archived, by time
# These are seldom or never named with others, and need not exist.
QUARANTINE = "quarantine"  # hash: why each stopped book was stopped
FROZEN = "frozen"  # sorted set: the wallets that a recovery froze, by name
VERIFIED_IN = "run"  # the incarnation of Redis in which it was last compared with the archive
MARKER = "marker"  # written and deleted, for WAIT to wait on
