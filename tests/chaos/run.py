"""A chaos run: play under faults, wind down, and check.

The seed fixes the faults, their order in each lane and the bots' temper. Cards and timing are real,
so two runs with one seed differ.
"""

import asyncio
import collections
import contextlib
import json
import time
from dataclasses import dataclass, field
from random import Random

from sette_book import names
from sette_cli.local.redis_cluster import LocalCluster
from sette_cli.local.stack import Stack
from sette_client import SetteError
from tests.chaos import checker, faults
from tests.chaos.crowd import CURRENCY, Crowd
from tests.chaos.lossy import LossyProxy, renaming

# Between two faults of a lane, so that each meets play in full flow.
_COMMANDS_BETWEEN = 25
_FAULT_TIMEOUT_S = 180


@dataclass
class Site:
    stack: Stack
    postgres: object = None
    redis_proxies: list = field(default_factory=list)
    worker_proxies: list = field(default_factory=list)
    books: list = field(default_factory=list)
    crashes: list = field(default_factory=list)

    def note_if_dead(self, worker):
        if (code := worker.process.poll()) is not None:
            self.crashes.append(f"a worker ended by itself with code {code}; see {worker.log}")


def cluster_site(folder, postgres):
    """Three primaries with a replica each, for which the workers wait, and PostgreSQL."""
    stack = Stack(folder, 0, worker_args=["--replicas", "1"], archive=postgres.new_database())
    stack.redis = LocalCluster(folder / "redis", node_timeout_ms=1500)
    return Site(stack, postgres)


@contextlib.asynccontextmanager
async def serving(site, workers=2):
    """With a proxy before every Redis and every worker."""
    stack = site.stack
    async with contextlib.AsyncExitStack() as opened:
        await asyncio.to_thread(stack.__enter__)
        opened.push_async_callback(asyncio.to_thread, stack.__exit__)
        nodes, rename = getattr(stack.redis, "nodes", [stack.redis]), renaming(site.redis_proxies)
        for node in nodes:
            proxy = LossyProxy(node.port, b"_commit", rename)
            site.redis_proxies.append(await opened.enter_async_context(proxy))
        for n in range(workers):
            node, proxy = nodes[n % len(nodes)], site.redis_proxies[n % len(nodes)]
            url = node.url.replace(f":{node.port}", f":{proxy.port}")
            stack.add_worker().variables["SETTE_REDIS"] = url
        await asyncio.gather(*(asyncio.to_thread(worker.start) for worker in stack.workers))
        for address in stack.addresses:
            proxy = LossyProxy(int(address.rpartition(":")[2]))
            site.worker_proxies.append(await opened.enter_async_context(proxy))
        try:
            yield site
        finally:
            for worker in stack.workers:
                worker.kill()


async def run(site, *, seed, count, tables, kinds=faults.ALL, patience_s=60, tell=lambda _: None):
    """The counts, with what is wrong under `problems`."""
    rng, began_s = Random(seed), time.monotonic()
    plan = [kinds[n % len(kinds)] for n in range(count)]
    rng.shuffle(plan)
    addresses = [f"127.0.0.1:{proxy.port}" for proxy in site.worker_proxies]
    done = collections.Counter()

    async def inflict(lane, rng):
        for fault in filter(lane.__contains__, plan):
            await asyncio.wait_for(crowd.answered(_COMMANDS_BETWEEN), _FAULT_TIMEOUT_S)
            await asyncio.wait_for(fault(site, rng), _FAULT_TIMEOUT_S)
            done[fault.__name__] += 1
            tell(f"{done.total()}/{count} {fault.__name__}, {len(crowd.diary)} commands")

    async with contextlib.aclosing(Crowd(site.stack, addresses, tables, seed)) as crowd:
        await crowd.open()
        site.books = [names.table_book(table) for table in crowd.shown]
        site.books += [names.wallet_book(owner, CURRENCY) for owner in crowd.owners.values()]
        async with asyncio.TaskGroup() as lanes:
            for lane in faults.LANES:
                lanes.create_task(inflict(lane, Random(rng.random())))
        problems = {"stuck": await crowd.stuck_tables(patience_s)}
        found, verified = await _audit(site, crowd, patience_s)
    for worker in site.stack.workers:
        site.note_if_dead(worker)
    problems |= found | {"workers": site.crashes + list(_faults_logged(site))}
    return {
        "seed": seed,
        "seconds": round(time.monotonic() - began_s),
        "faults": dict(sorted(done.items())),
        "replies_lost": sum(proxy.lost for proxy in site.redis_proxies + site.worker_proxies),
        "commands": dict(collections.Counter(told.outcome for told in crowd.diary)),
        "refusals": dict(collections.Counter(t.reason for t in crowd.diary if t.reason)),
        "bots_upset": dict(crowd.upsets),
        **verified,
        "problems": {name: wrong for name, wrong in problems.items() if wrong},
    }


async def _audit(site, crowd, patience_s):
    path, operator = site.stack.folder / "chaos.sette", crowd.operator
    try:
        async with asyncio.timeout(patience_s):
            balances = {
                owner: (await operator.wallet(currency=CURRENCY, owner_id=owner)).balance
                for owner in (*crowd.owners.values(), names.OPERATOR)
            }
            path.write_bytes(b"".join([chunk async for chunk in operator.export()]))
    except (SetteError, TimeoutError) as error:
        return {"trail": [f"it cannot be exported: {error!r}"]}, {}
    found, verdict = await asyncio.to_thread(
        checker.check, crowd, balances, path, site.stack.public_key
    )
    return found, {"rounds": verdict.rounds, "records": verdict.records, "wallets": len(balances)}


def _faults_logged(site):
    """An exception that a worker did not foresee, or a book that it stopped."""
    for worker in site.stack.workers:
        for line in worker.log.read_text().splitlines():
            # The right answer to being started while Redis is down. It is started again.
            if line.startswith("sette: cannot use Redis: "):
                continue
            if not line.startswith("{") or "fault" in json.loads(line) or "book stopped" in line:
                yield line
