"""The deployment that a run breaks, with a proxy on every path that leads to or from a worker."""

import asyncio
import contextlib
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from sette_book.refusal import Refusal
from sette_cli.local.redis_cluster import LocalCluster
from sette_cli.local.stack import Stack
from sette_cli.platform import server
from sette_cli.platform.brand import ReferenceBrand
from sette_service.store import keyspace
from sette_service.store.router import Router, connect
from tests.chaos.lossy import LossyProxy, renaming
from tests.service.platforms.world import keys

# Few, so that a shard which moves or stops holds several busy books.
SHARDS = 16
PLATFORM_TIMEOUT_S = 2
_POLL_S = 0.05
_WORKER_SETTINGS = {
    "SETTE_SHARDS": str(SHARDS),
    "SETTE_LAUNCH_TTL": "86400",
    "SETTE_RETIRE_AFTER": "0.5",
    # Bots that never stop to think would use up the allowance of free actions.
    "SETTE_RATE_LIMIT": "0",
}


class Platform(contextlib.AsyncExitStack):
    """Two brands, which keep their books and their port while the platform is down."""

    def __init__(self, folder):
        super().__init__()
        self.brands = {brand: ReferenceBrand(brand, keys(brand)) for brand in ("lido", "riva")}
        self._folder, self._port = folder, 0

    async def start(self):
        brands = self.brands.values()
        routes = [route for each in brands for route in each.routes()]
        origin = await self.enter_async_context(server.serving(routes, self._port))
        if not self._port:
            self._port = urlsplit(origin).port
            path = server.write_brands_file(
                self._folder, origin, brands, timeout_s=PLATFORM_TIMEOUT_S
            )
            self.worker_args = ("--brands", str(path), "--web", "--web-listen", "127.0.0.1:0")

    def transaction(self, brand, transaction_id):
        return self.brands[brand].books.transactions.get(transaction_id)


@dataclass
class Site:
    stack: Stack
    postgres: object = None
    replicas: int = 0
    # For each worker, one before each Redis.
    redis_proxies: list = field(default_factory=list)
    worker_proxies: list = field(default_factory=list)
    router: Router | None = None
    crashes: list = field(default_factory=list)
    platform: Platform | None = None

    def note_if_dead(self, worker):
        if worker.process and (code := worker.process.poll()) is not None:
            self.crashes.append(f"a worker ended by itself with code {code}; see {worker.log}")

    def settings(self):
        return self.stack.settings(shards=SHARDS)

    async def ask(self, *command):
        """Redis's reply, once a failover cannot undo it. It waits for other faults to pass."""
        while True:
            with contextlib.suppress(Refusal):
                return await self.router.send(*command)
            await asyncio.sleep(_POLL_S)

    async def until_gone(self, book, field="head"):
        while await self.ask("HEXISTS", key_of(book), field):
            await asyncio.sleep(_POLL_S)


def shard_of(book):
    return keyspace.shard_of(book, SHARDS)


def key_of(book):
    return keyspace.book_key(shard_of(book), book)


def cluster_site(folder, postgres, *, replicas=1, archive_after_s=0.5):
    """Three primaries with a replica each, and PostgreSQL. The workers wait for `replicas`."""
    stack = Stack(folder, 0, archive=postgres.new_database(), archive_after_s=archive_after_s)
    stack.redis = LocalCluster(folder / "redis", node_timeout_ms=1500)
    return Site(stack, postgres, replicas)


@contextlib.asynccontextmanager
async def serving(site, workers=2):
    stack = site.stack
    async with contextlib.AsyncExitStack() as opened:
        await asyncio.to_thread(stack.__enter__)
        opened.push_async_callback(asyncio.to_thread, stack.__exit__)
        site.platform = await opened.enter_async_context(Platform(stack.folder))
        await site.platform.start()
        nodes = getattr(stack.redis, "nodes", [stack.redis])
        for n in range(workers):
            site.redis_proxies.append(own := [])
            for node in nodes:
                proxy = LossyProxy(node.port, b"_commit", renaming(own))
                own.append(await opened.enter_async_context(proxy))
            node, proxy = nodes[n % len(nodes)], own[n % len(nodes)]
            url = node.url.replace(f":{node.port}", f":{proxy.port}")
            worker = stack.add_worker("--replicas", str(site.replicas), *site.platform.worker_args)
            worker.variables |= _WORKER_SETTINGS | {"SETTE_REDIS": url}
        await asyncio.gather(*(asyncio.to_thread(worker.start) for worker in stack.workers))
        for address in stack.addresses:
            proxy = LossyProxy(int(address.rpartition(":")[2]))
            site.worker_proxies.append(await opened.enter_async_context(proxy))
        site.router = Router(connect(stack.redis.url, 2), replicas=site.replicas, timeout_s=2)
        routing = asyncio.create_task(site.router.run())
        try:
            yield site
        finally:
            for worker in stack.workers:
                worker.kill()
            routing.cancel()
            await asyncio.wait([routing])
