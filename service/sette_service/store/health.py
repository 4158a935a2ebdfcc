"""Asking Redis about itself: which process it is, and how full."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

from sette_book.refusal import Refusal
from sette_service.store import keyspace
from sette_service.store.pipeline import Primary
from sette_service.store.store import Store, parse_info

_LOOK_FOR_PRIMARIES_S = 0.1


class Memory(NamedTuple):
    used_bytes: int
    # Zero if Redis has no limit.
    max_bytes: int


async def poll_primaries(
    store: Store,
    poll: Callable[[Primary], Awaitable[None]],
    pause: Callable[[Primary], Awaitable[object]],
) -> None:
    """For ever, and with a task for each primary, so that one which hangs delays no other."""

    async def keep_polling(primary: Primary) -> None:
        while primary in store.router.primaries.values():
            with contextlib.suppress(Refusal):
                await poll(primary)
            await pause(primary)

    polled: set[Primary] = set()
    async with asyncio.TaskGroup() as group:
        # Off a cluster there is never another.
        while store.router.clustered or not polled:
            primaries = set(store.router.primaries.values())
            for primary in primaries - polled:
                group.create_task(keep_polling(primary))
            polled = primaries
            await asyncio.sleep(_LOOK_FOR_PRIMARIES_S)


async def memory_of(primary: Primary) -> Memory:
    info = parse_info(await primary.send("INFO", "memory"))
    return Memory(int(info["used_memory"]), int(info["maxmemory"]))


async def is_full(store: Store, primary: Primary, full: bool | None) -> bool:
    """Say that it is over the mark or well under it, or in between ask what was last said.

    The answer is kept in Redis, so that workers that started at different times agree.
    """
    shards = store.shards_on(primary)
    if not shards:
        return False
    key = keyspace.key(shards[0], keyspace.FULL)
    was_full = bool(await store.get(key))
    if full is None or full == was_full:
        return was_full
    await (store.put(key, b"1") if full else store.write("DEL", key))
    return full


async def why_no_commits(store: Store) -> list[str]:
    """Of the primaries that answer, why each that takes no commit does not."""
    causes = set()
    for primary in list(store.router.primaries.values()):
        if shards := store.shards_on(primary):
            try:
                await store.router.send("SET", keyspace.key(shards[0], keyspace.PROBE), 1, "PX", 1)
            except Refusal:
                causes.add(primary.trouble if primary.up else "")
            else:
                causes.add("" if primary.verified else "it is not yet compared with the archive")
    return sorted(causes - {""})


async def incarnation_of(primary: Primary) -> bytes:
    """A restart changes the first half, and a promotion the second."""
    info = parse_info(await primary.send("INFO", "server", "replication"))
    return f"{info['run_id']}:{info['master_replid']}".encode()


async def unverified(store: Store, shards: Sequence[int], incarnation: bytes) -> list[int]:
    """The shards that were last compared with the archive in another incarnation, or never."""
    keys = (keyspace.key(shard, keyspace.VERIFIED_IN) for shard in shards)
    marks = await asyncio.gather(*(store.router.send("GET", key) for key in keys))
    return [shard for shard, mark in zip(shards, marks, strict=True) if mark != incarnation]


async def mark_verified(store: Store, shards: Sequence[int], incarnation: bytes) -> None:
    keys = (keyspace.key(shard, keyspace.VERIFIED_IN) for shard in shards)
    await asyncio.gather(*(store.put(key, incarnation) for key in keys))
