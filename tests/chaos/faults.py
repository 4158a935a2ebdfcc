"""What is done to processes and to the network. Each fault ends by repairing what it broke."""

import asyncio
import contextlib
import os
import signal
from asyncio import to_thread

import redis

from sette import v1 as pb
from sette_cli.local.redis_cluster import ask
from sette_cli.output import UnusableInput
from sette_client.transport import TRY_TIMEOUT_S
from sette_service.store import keyspace
from tests.chaos.deployment import SHARDS, shard_of

_START_ATTEMPTS = 60
# Workers, and then the tables, hear late that there is room again, and later under other faults.
_PAUSE_LINGERS_S = 20
_ROOM_BYTES = 2**19


async def kill_worker(site, _crowd, rng):
    worker = rng.choice(site.stack.workers)
    site.note_if_dead(worker)
    worker.kill()
    await supervise(worker)


async def pause_worker(site, _crowd, rng):
    """Often for longer than its leases and its time-out for Redis."""
    pid = rng.choice(site.stack.workers).process.pid
    os.kill(pid, signal.SIGSTOP)
    try:
        await asyncio.sleep(rng.uniform(0.5, 3.5))
    finally:
        os.kill(pid, signal.SIGCONT)


async def restart_workers_in_turn(site, _crowd, _rng):
    for worker in site.stack.workers:
        site.note_if_dead(worker)
        await to_thread(worker.stop)
        await supervise(worker)


async def restart_redis(site, _crowd, rng):
    """It is back at once, as a rule before its replica can take over."""
    _, primary = await _any_shard(site, rng)
    primary.kill()
    await to_thread(site.stack.redis.start)


async def fail_over(site, _crowd, rng):
    cluster, (_, primary) = site.stack.redis, await _any_shard(site, rng)
    primary.kill()
    await to_thread(cluster.settle)
    await to_thread(cluster.start)


async def fail_over_to_late_replica(site, crowd, rng, *, lag_s=1.5):
    """Only the durability gate keeps the deposit made in the lag from being answered and lost."""
    cluster, subject = site.stack.redis, rng.choice(crowd.players)
    primary = await _primary_of(site, keyspace.key(shard_of(crowd.wallet_of(subject)), ""))
    [replica] = await to_thread(cluster.replicas_of, primary)
    await to_thread(ask, replica, "CONFIG", "SET", "masterauth", "wrong")
    await to_thread(ask, primary, "CLIENT", "KILL", "TYPE", "replica")
    deposit = crowd.start(crowd.operator.pay(pb.DepositRequest, subject, 1))
    await asyncio.wait([deposit], timeout=lag_s)
    primary.kill()
    await to_thread(ask, replica, "CONFIG", "SET", "masterauth", primary.password)
    await to_thread(cluster.settle)
    await to_thread(cluster.start)


async def hand_over(site, _crowd, rng):
    _, primary = await _any_shard(site, rng)
    await to_thread(site.stack.redis.hand_over, primary)


async def move_slot(site, _crowd, rng):
    key, source = await _any_shard(site, rng)
    target = source
    while target is source:
        # Not a shard's key, as one primary may have come to hold them all.
        target = await _primary_of(site, str(rng.random()))
    await to_thread(site.stack.redis.move_slot, key, target)


async def fill_redis(site, crowd, rng):
    key, primary = await _any_shard(site, rng)
    info = await to_thread(ask, primary, "INFO", "memory")
    used = int(info.partition(b"used_memory:")[2].split()[0])
    with crowd.diary.explaining("PAUSED", lingers_s=_PAUSE_LINGERS_S):
        await to_thread(ask, primary, "CONFIG", "SET", "maxmemory", used + _ROOM_BYTES)
        try:
            with contextlib.suppress(redis.exceptions.OutOfMemoryError):
                while True:
                    await to_thread(ask, primary, "APPEND", f"{key}ballast", bytes(_ROOM_BYTES))
            await asyncio.sleep(rng.uniform(0.5, 2))
        finally:
            await to_thread(ask, primary, "CONFIG", "SET", "maxmemory", 0)
    await to_thread(ask, primary, "DEL", f"{key}ballast")


async def drop_redis_replies(site, _crowd, rng):
    await _lose([proxy for own in site.redis_proxies for proxy in own], rng)


async def drop_worker_replies(site, _crowd, rng):
    await _lose(site.worker_proxies, rng)


async def cut_worker_from_redis(site, _crowd, rng):
    """From one or two primaries, and often for longer than its time-out for Redis."""
    ports = {port for _, _, (_, port, *_), *_ in await site.ask("CLUSTER", "SLOTS")}
    to_primaries = [p for p in rng.choice(site.redis_proxies) if p.target_port in ports]
    with contextlib.ExitStack() as cuts:
        for proxy in rng.sample(to_primaries, min(rng.randint(1, 2), len(to_primaries))):
            cuts.enter_context(proxy.cut())
        await asyncio.sleep(rng.uniform(0.5, 3))


async def cut_clients_from_worker(site, _crowd, rng):
    """Now and then until they go to the other, so that this one gets their calls much later."""
    with rng.choice(site.worker_proxies).cut():
        await asyncio.sleep(TRY_TIMEOUT_S + 1 if rng.random() < 0.1 else rng.uniform(0.3, 2))


async def stop_archive(site, _crowd, rng):
    await to_thread(site.postgres.stop)
    try:
        await asyncio.sleep(rng.uniform(0.5, 3))
    finally:
        await supervise(site.postgres)


async def _any_shard(site, rng):
    """The key prefix of a shard, and its primary."""
    key = keyspace.key(rng.randrange(SHARDS), "")
    return key, await _primary_of(site, key)


async def _primary_of(site, key):
    await to_thread(site.stack.redis.settle)
    return await to_thread(site.stack.redis.primary_of, key)


async def supervise(server):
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
