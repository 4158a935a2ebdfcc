"""What is done to the deployment. Each fault ends by repairing what it broke."""

import asyncio
import contextlib
import os
import signal
from asyncio import to_thread

import redis

from sette_cli.local.redis_cluster import ask
from sette_cli.output import UnusableInput
from sette_service.runtime.settings import DEFAULT_SHARDS
from sette_service.store import keyspace

_START_ATTEMPTS = 60
_ROOM_BYTES = 2**19


async def kill_worker(site, rng):
    worker = rng.choice(site.stack.workers)
    site.note_if_dead(worker)
    worker.kill()
    await _supervise(worker)


async def pause_worker(site, rng):
    """Often for longer than its leases and its time-out for Redis."""
    pid = rng.choice(site.stack.workers).process.pid
    os.kill(pid, signal.SIGSTOP)
    try:
        await asyncio.sleep(rng.uniform(0.5, 3.5))
    finally:
        os.kill(pid, signal.SIGCONT)


async def restart_workers_in_turn(site, _):
    for worker in site.stack.workers:
        site.note_if_dead(worker)
        await to_thread(worker.stop)
        await _supervise(worker)


async def restart_redis(site, rng):
    """It is back at once, as a rule before its replica can take over."""
    _, primary = await _any_shard(site, rng)
    primary.kill()
    await to_thread(site.stack.redis.start)


async def fail_over(site, rng):
    cluster, (_, primary) = site.stack.redis, await _any_shard(site, rng)
    primary.kill()
    await to_thread(cluster.settle)
    await to_thread(cluster.start)


async def hand_over(site, rng):
    _, primary = await _any_shard(site, rng)
    await to_thread(site.stack.redis.hand_over, primary)


async def move_slot(site, rng):
    key, source = await _any_shard(site, rng)
    target = source
    while target is source:
        _, target = await _any_shard(site, rng)
    await to_thread(site.stack.redis.move_slot, key, target)


async def fill_redis(site, rng):
    key, primary = await _any_shard(site, rng)
    info = await to_thread(ask, primary, "INFO", "memory")
    used = int(info.partition(b"used_memory:")[2].split()[0])
    await to_thread(ask, primary, "CONFIG", "SET", "maxmemory", used + _ROOM_BYTES)
    try:
        with contextlib.suppress(redis.exceptions.OutOfMemoryError):
            while True:
                await to_thread(ask, primary, "APPEND", f"{key}ballast", bytes(_ROOM_BYTES))
        await asyncio.sleep(rng.uniform(0.5, 2))
    finally:
        await to_thread(ask, primary, "CONFIG", "SET", "maxmemory", 0)
    await to_thread(ask, primary, "DEL", f"{key}ballast")


async def drop_redis_replies(site, rng):
    await _lose(site.redis_proxies, rng)


async def drop_worker_replies(site, rng):
    await _lose(site.worker_proxies, rng)


async def stop_archive(site, rng):
    await to_thread(site.postgres.stop)
    try:
        await asyncio.sleep(rng.uniform(0.5, 3))
    finally:
        await _supervise(site.postgres)


# Faults of one lane follow each other, and those of different lanes overlap. So no primary is lost
# together with its replica.
LANES = (
    (kill_worker, pause_worker, restart_workers_in_turn),
    (restart_redis, fail_over, hand_over, move_slot, fill_redis),
    (drop_redis_replies, drop_worker_replies, stop_archive),
)
ALL = tuple(fault for lane in LANES for fault in lane)


async def _any_shard(site, rng):
    """The key prefix of a shard that is in use, and its primary."""
    key = keyspace.key(keyspace.shard_of(rng.choice(site.books), DEFAULT_SHARDS), "")
    await to_thread(site.stack.redis.settle)
    return key, await to_thread(site.stack.redis.primary_of, key)


async def _supervise(server):
    """Start it until it stays up. A worker does not while the Redis in its URL is down, and gRPC's
    fork handlers can abort a child that changes user, as PostgreSQL's does under root."""
    for _ in range(_START_ATTEMPTS):
        with contextlib.suppress(UnusableInput, RuntimeError):
            return await to_thread(server.start)
        await asyncio.sleep(0.1)
    return await to_thread(server.start)


async def _lose(proxies, rng):
    goal = sum(proxy.lost for proxy in proxies) + rng.randint(2, 4)
    while sum(proxy.lost for proxy in proxies) < goal:
        for proxy in proxies:
            proxy.to_lose = 1
        await asyncio.sleep(0.1)
    for proxy in proxies:
        proxy.to_lose = 0
