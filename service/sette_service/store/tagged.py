"""Finding books by the tags of `indexes.py`, and reading their summaries. Nothing is decrypted."""

from collections.abc import Sequence

from google.protobuf.message import DecodeError

from sette import v1 as pb
from sette_service.store import keyspace
from sette_service.store.store import Store

# After every character that a tag can hold.
_END = "~"


async def books(
    store: Store, tag: str, most: int, *, after: str = "", whole: bool = False
) -> list[str]:
    """In order of name. Unless it must be `whole`, shards that do not answer are left out."""
    return await _first(store, f"({tag} {after}", f"({tag}!", most, whole=whole)


async def books_under(store: Store, prefix: str, most: int) -> list[str]:
    """Those with a tag that begins so, in order of that tag."""
    return await _first(store, f"[{prefix}", f"({prefix}{_END}", most, whole=False)


async def members_under(
    store: Store, prefix: str, most: int, *, after: str = "", before: str = _END
) -> list[str]:
    """What follows the prefix: the rest of a tag, a space and a book. So are the two bounds."""
    low, high = f"({prefix}{after}", f"({prefix}{before}"
    members = await store.first_members(keyspace.TAGS, low, high, most, whole=False)
    return [member.removeprefix(prefix) for member in members]


async def count(store: Store, tag: str) -> int:
    return await _count(store, f"[{tag} ", f"({tag}!")


async def count_under(store: Store, prefix: str, before: str = _END) -> int:
    return await _count(store, f"[{prefix}", f"({prefix}{before}")


async def summaries(store: Store, names: Sequence[str]) -> dict[str, pb.TableSummary]:
    """Of those that have one which can be read, and are not quarantined."""
    found = {}
    for book, (summary, stopped) in (await store.fields(names, "summary", "quarantined")).items():
        try:
            if summary and stopped is None:
                found[book] = pb.TableSummary.FromString(summary)
        except DecodeError:
            continue  # The end of its next round writes it anew.
    return found


async def _first(store: Store, low: str, high: str, most: int, *, whole: bool) -> list[str]:
    members = await store.first_members(keyspace.TAGS, low, high, most, whole=whole)
    return [member.partition(" ")[2] for member in members]


async def _count(store: Store, low: str, high: str) -> int:
    return sum((await store.read_shards("ZLEXCOUNT", keyspace.TAGS, low, high)).values())
