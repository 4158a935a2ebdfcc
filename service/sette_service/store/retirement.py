"""Redis's side of retiring books and permanent ids to the archive."""

from collections.abc import Awaitable, Iterable
from typing import NamedTuple

from sette_book import names
from sette_service.store import keyspace
from sette_service.store.store import Store

IDS_PER_CALL = 512


class Inspected(NamedTuple):
    """A book at one instant."""

    book: str
    # Sealed outcomes by permanent id, and whether there may be more.
    ids: dict[bytes, bytes]
    has_more: bool
    field_count: int
    head: bytes
    snapshot: bytes | None
    archived: int
    is_quarantined: bool


async def count_if_retired(store: Store, book: str, permanent_id: bytes = b"") -> int | None:
    """None if this has surely never retired. Else how many retirements the archive must have."""
    if not (names.is_table(book) or names.is_wallet(book)):
        return None
    sought = {book.encode(), book.encode() + permanent_id}
    count: int | None = await store.call("is_retired", _filter_keys(store, book), *sought)
    return count


async def candidates(store: Store, before_ms: int, most: int) -> dict[int, list[str]]:
    """By shard, of those that answer."""
    query = (0, max(before_ms, 0), "BYSCORE", "LIMIT", 0, most)
    found = await store.read_shards("ZRANGE", keyspace.RETIRING, *query)
    return {shard: [book.decode(errors="replace") for book in due] for shard, due in found.items()}


async def inspect(store: Store, book: str) -> Inspected:
    key = keyspace.book_key(store.shard_of(book), book)
    flat, count, head, snapshot, trimmed, why = await store.call("inspect", [key], IDS_PER_CALL)
    fields = zip(flat[::2], flat[1::2], strict=True)
    ids = {field[3:]: sealed for field, sealed in fields if field.startswith(b"id:")}
    archived = int(trimmed) if trimmed and trimmed.isdigit() else 0
    return Inspected(
        book, ids, count > IDS_PER_CALL, count, head or b"", snapshot, archived, bool(why)
    )


def retire(
    store: Store,
    found: Inspected,
    retirement: int,
    ids: Iterable[bytes],
    *,
    position: int | None,
    again_ms: int | None,
) -> Awaitable[int]:
    """Drop ids, and with the `position` of its last segment the book too. Gives whether it went.

    A book that stays is a candidate as of `again_ms`, or else after its next change.
    """
    book, shard = found.book, store.shard_of(found.book)
    keys = [
        *_filter_keys(store, book),
        keyspace.book_key(shard, book),
        keyspace.chain_key(shard, book),
    ]
    keys += keyspace.keys(shard, keyspace.BOOKS, keyspace.RETIRING)
    optional = ("" if number is None else number for number in (position, again_ms))
    return store.call(
        "retire", keys, retirement, book, found.head, found.field_count, *optional, *ids
    )


def remember(store: Store, book: str, retirement: int, ids: Iterable[bytes]) -> Awaitable[int]:
    """Put a book and some of its ids into the filter."""
    return store.call("remember", _filter_keys(store, book), retirement, book, *ids)


async def compact(store: Store) -> None:
    """Give back what the shards' indexes took at their busiest."""
    await store.call_shards("compact", (*keyspace.BY_TIME, *keyspace.BY_NAME))


def _filter_keys(store: Store, book: str) -> list[str]:
    return keyspace.keys(store.shard_of(book), keyspace.REQUESTS, keyspace.RETIRED)
