"""What ties a Redis to one deployment, and the keys that a new one is given."""

import asyncio

import msgspec

from sette_service.runtime.settings import CannotStart
from sette_service.store import keyspace
from sette_service.store.router import Router


class Identity(msgspec.Struct):
    """What all workers on one Redis must agree on. The first to start writes it."""

    version: int
    shards: int
    naming_key_id: str
    archive_id: str


async def read(router: Router, key: str = keyspace.IDENTITY) -> Identity | None:
    stored = await router.send("GET", key)
    if not stored:
        return None
    # The version is read first, since a later one may have another form.
    fields = msgspec.json.decode(stored)
    if (version := fields["version"]) > keyspace.STORE_VERSION:
        raise CannotStart(
            f"Redis holds format {version}; this release reads {keyspace.STORE_VERSION}"
        )
    if unknown := fields.keys() - set(Identity.__struct_fields__):
        raise CannotStart(f"Redis was set up by a newer release, which added {min(unknown)!a}")
    return msgspec.convert(fields, Identity)


async def lay_out(router: Router, ours: Identity) -> Identity:
    """Once only: that a shard lacks its count of segments later is how a loss is noticed."""
    await make_keys(router, ours.shards)
    keys = (keyspace.key(shard, keyspace.REQUESTS) for shard in range(ours.shards))
    await asyncio.gather(*(router.send("HSETNX", key, keyspace.CHECKED, 0) for key in keys))
    await router.send("SET", keyspace.IDENTITY, msgspec.json.encode(ours), "NX")
    return await read(router) or ours


async def make_keys(router: Router, shards: int) -> None:
    scores = dict.fromkeys(keyspace.BY_TIME, "inf") | dict.fromkeys(keyspace.BY_NAME, "0")
    made = []
    for shard in range(shards):
        made.append(router.send("SET", keyspace.key(shard, keyspace.RETIRED), "", "NX"))
        made += [router.send("ZADD", keyspace.key(shard, n), s, "") for n, s in scores.items()]
    await asyncio.gather(*made)


def check(stored: Identity, ours: Identity) -> None:
    if stored.shards != ours.shards:
        raise CannotStart(f"Redis holds {stored.shards} shards; pass --shards {stored.shards}")
    if stored.naming_key_id != ours.naming_key_id:
        raise CannotStart("Redis holds books written under other keys; pass those with --keys")
    if ours.archive_id not in ("", stored.archive_id):
        raise CannotStart(another_archive(stored.archive_id, ours.archive_id))


def another_archive(expected: str, found: str) -> str:
    return (
        f"this Redis belongs to archive {expected}, not to {found}; "
        "give all workers the same --archive"
    )
