"""Faults that end in `sette recover`. It needs the workers stopped, so no other fault overlaps."""

import asyncio
import json
import os
import subprocess
import sys
from asyncio import to_thread

from sette import v1 as pb
from sette_cli.local.redis_cluster import ask
from sette_service.store import keyspace
from tests.chaos import platforms
from tests.chaos.deployment import SHARDS
from tests.chaos.faults import supervise


async def recover_by_force(site, crowd, _rng):
    """The workers die in full flow, and the calls that they left open are sent again afterwards."""
    async with platforms.wins_in_doubt(site, crowd):
        for worker in site.stack.workers:
            site.note_if_dead(worker)
            worker.kill()
    await _recover(site, crowd, "--force")


async def lose_redis(site, crowd, _rng):
    """Once all is answered and archived, as a recovery promises nothing of the rest."""
    workers = site.stack.workers
    async with platforms.wins_in_doubt(site, crowd), crowd.holding_still():
        for worker in workers:
            site.note_if_dead(worker)
            await to_thread(worker.stop)
        # A worker archives as it stops, unless it has yet to get over an earlier fault.
        while await _has_backlog(site):
            await supervise(workers[0])
            await to_thread(workers[0].stop)
        await to_thread(site.stack.redis.settle)
        for node in site.stack.redis.nodes:
            if (await to_thread(ask, node, "ROLE"))[0] == b"master":
                await to_thread(ask, node, "FLUSHALL")
                await to_thread(ask, node, "FUNCTION", "FLUSH")
    # A refused payment has no record, so its reference is free again.
    for guest in crowd.guests:
        guest.refused = None
    for customer in crowd.customers.values():
        customer.has_lost_tokens = True
        customer.lose_launch()
    await _recover(site, crowd)


async def _has_backlog(site):
    keys = (keyspace.key(shard, keyspace.BACKLOG) for shard in range(SHARDS))
    return any(await asyncio.gather(*(site.ask("ZCOUNT", key, 0, "(inf") for key in keys)))


async def _recover(site, crowd, *flags):
    stack = site.stack
    await to_thread(stack.redis.settle)
    command = [sys.executable, "-P", "-m", "sette_cli", "recover", "--apply", "--json", *flags]
    command += ["--shards", str(SHARDS), "--data", stack.folder, "--archive", stack.archive]
    variables = {k: v for k, v in os.environ.items() if not k.startswith("SETTE_")}
    variables["SETTE_REDIS"] = stack.redis.url
    done = await to_thread(subprocess.run, command, env=variables, capture_output=True, text=True)
    # A long history takes longer to read than a request may wait.
    with crowd.diary.explaining("WALLET_FROZEN"), crowd.diary.explaining("REQUEST_EXPIRED"):
        still_open = platforms.open_rounds(site)
        await asyncio.gather(*map(supervise, stack.workers))
        assert not done.returncode, done.stdout + done.stderr
        await platforms.reconcile(site, crowd, still_open, json.loads(done.stdout)["to_reconcile"])
        unfreeze = pb.UnfreezeWalletsRequest(all=True, reason="the checker compares them")
        while token := (await crowd.prober.call(unfreeze)).next_page_token:
            unfreeze.page_token = token
