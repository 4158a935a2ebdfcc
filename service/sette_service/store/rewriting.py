"""Having every Redis write its files anew, as they hold all that was ever deleted since the last
time. Redis does it in a child process, and serves meanwhile."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import Any

import redis.asyncio as redis

from sette_service.store import preflight
from sette_service.store.topology import FAILURES, URL, Address, Client, pool_for

_POLL_S = 0.05
_ANSWER_TIMEOUT_S = 10
_WRITE_TIMEOUT_S = 600
_BUSY = ("aof_rewrite_in_progress", "aof_rewrite_scheduled", "rdb_bgsave_in_progress")

_NOT_REWRITTEN = (
    "The files of {node} still hold a sealed copy, as it did not rewrite them ({cause}). "
    "Run BGREWRITEAOF there, and BGSAVE if it keeps snapshots, or ask its provider to"
)
_STRAY_SNAPSHOT = (
    "A snapshot, {name}, lies in Redis's folder and may hold a sealed copy. "
    "Delete it, unless a backup is being taken"
)


async def rewrite_files(client: Client) -> list[str]:
    """Gives a warning for each Redis whose files may still hold what was deleted."""
    try:
        async with _reaching(client, URL) as first, asyncio.timeout(_ANSWER_TIMEOUT_S):
            if (await first.info("cluster")).get("cluster_enabled"):
                nodes = await preflight.cluster_nodes(first)
            else:
                nodes = {URL: True} | await preflight.replicas_of(first)
    except FAILURES as error:
        return [_warning(URL, error)]
    warnings, offsets = [], dict[str, int]()
    # Primaries first, since a replica must have come as far as they had.
    for address in sorted(nodes, key=lambda each: not nodes[each]):
        try:
            async with _reaching(client, address) as node:
                await _catch_up(node, offsets)
                warnings += await _rewrite(node, is_alone=len(nodes) == 1)
        except FAILURES as error:
            warnings.append(_warning(address, error))
    return warnings


@contextlib.asynccontextmanager
async def _reaching(client: Client, address: Address) -> AsyncIterator[redis.Redis]:
    async with (
        redis.Redis.from_pool(pool_for(client, address)) as node,
        asyncio.timeout(_WRITE_TIMEOUT_S),
    ):
        yield node


async def _catch_up(node: redis.Redis, offsets: dict[str, int]) -> None:
    """`offsets` has how far each primary's stream had come, by the stream's id."""
    async with asyncio.timeout(_ANSWER_TIMEOUT_S):
        while (info := await node.info("replication"))["role"] != "master":
            goal = offsets.get(info["master_replid"])
            if goal is not None and info["master_repl_offset"] >= goal:
                return
            await asyncio.sleep(_POLL_S)
        offsets[info["master_replid"]] = info["master_repl_offset"]


async def _rewrite(node: redis.Redis, *, is_alone: bool) -> list[str]:
    if (await node.info("persistence")).get("aof_enabled", 1):
        await _in_child(node, node.bgrewriteaof, "aof_last_bgrewrite_status")
    settings: dict[Any, Any] = await node.config_get("save", "dir", "dbfilename")
    # Replication leaves snapshots too. `sette backup` must not have its own replaced.
    if settings.get("save", "hidden") or not is_alone:
        await _in_child(node, node.bgsave, "rdb_last_bgsave_status")
        return []
    name = settings.get("dbfilename", "")
    with contextlib.suppress(OSError):
        if await asyncio.to_thread(Path(settings.get("dir", ""), name).is_file):
            return [_STRAY_SNAPSHOT.format(name=name)]
    return []


async def _in_child(node: redis.Redis, begin: Callable[[], Any], status: str) -> None:
    """A child that is already running may have forked before the deletion, and does not count."""
    while True:
        before = await _once_idle(node)
        try:
            await begin()
            break
        except redis.ResponseError as error:
            if "in progress" not in str(error):
                raise
    after = await _once_idle(node)
    if after.get("run_id") != before.get("run_id"):
        raise redis.RedisError("it was restarted")
    if after.get(status) != "ok":
        raise redis.RedisError(f"{status} is {after.get(status)}")


async def _once_idle(node: redis.Redis) -> dict[str, Any]:
    while True:
        info: dict[str, Any] = await node.info("server", "persistence")
        if not any(map(info.get, _BUSY)):
            return info
        await asyncio.sleep(_POLL_S)


def _warning(address: Address, error: Exception) -> str:
    node = "Redis" if address == URL else "the Redis at {}:{}".format(*address)
    return _NOT_REWRITTEN.format(node=node, cause=str(error)[:200] or "it took too long")
