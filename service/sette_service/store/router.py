"""The one way to Redis: each command goes through the gate of the primary that holds its key."""

import asyncio
import contextlib
import itertools
from collections.abc import AsyncIterator, Iterator
from typing import Any

import redis.asyncio as redis
import structlog
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import AskError, MovedError

from sette_service.runtime.tasks import supervise
from sette_service.store import keyspace
from sette_service.store.pipeline import PendingCommand, Primary, unavailable
from sette_service.store.topology import FAILURES, URL, Address, Topology, key_in, own_connection

__all__ = ["Router", "connect", "running", "unavailable"]

# How often a cluster is asked for its slots: always, and while a primary seems down.
REFRESH_S = 1.0
URGENT_REFRESH_S = 0.1
# With pauses that grow by this much, a command waits about a second for its slot to move.
MAX_REDIRECTS = 20
_PAUSE_STEP_S = 0.005
# Slots seldom move many at once, and one that is moving takes no marker.
_MARKERS = 4
# Enough hash tags to meet all but a few slots.
_MARKER_TAGS = 65_536

log = structlog.get_logger()


def connect(url: str, timeout_s: float) -> redis.Redis:
    """A client that never resends: a command that timed out may still have run."""
    over_tcp = {} if url.lower().startswith("unix:") else {"socket_keepalive": True}
    client: redis.Redis = redis.Redis.from_url(
        url,
        protocol=2,
        retry=Retry(NoBackoff(), 0),
        socket_connect_timeout=timeout_s,
        socket_timeout=None,
        **over_tcp,
    )
    return client


class Router:
    def __init__(self, client: redis.Redis, *, replicas: int, timeout_s: float) -> None:
        self.primaries: dict[Address, Primary] = {}
        self.database = int(client.connection_pool.connection_kwargs.get("db", 0))
        self._client = client
        self._replicas = replicas
        self._timeout_s = timeout_s
        self._topology = Topology(client, timeout_s)
        # Set where there is no cluster, and so nothing to route.
        self._only: Primary | None = None
        # What was sent before Redis said which it is.
        self._early: list[PendingCommand] = []
        self._suspect = asyncio.Event()
        self._pipelines = asyncio.TaskGroup()
        self._reached = True
        self._reported = ""

    @property
    def up(self) -> bool:
        """Whether any primary answers. One that does not fails only its own books."""
        if self._only:
            return self._only.up
        return any(p.up for p in self.primaries.values()) if self.primaries else self._reached

    @property
    def verified(self) -> bool:
        """Whether any primary takes commits."""
        return any(primary.verified for primary in self.primaries.values())

    @property
    def settled(self) -> bool:
        """False from a MOVED, which tells of one slot, until the whole map has been read."""
        return self._topology.whole

    @property
    def clustered(self) -> bool:
        return self._only is None

    def send(self, *command: str | bytes | int, guarded: bool = False) -> asyncio.Future[Any]:
        """The reply, once it is durable. Any failure is STORE_UNAVAILABLE: outcome unknown.

        The command's keys share a shard. If it has none, any primary may answer. A `guarded` one
        fails on a primary that has not been compared with the archive.
        """
        pending = PendingCommand(command, asyncio.get_running_loop().create_future(), guarded)
        if self._only:
            self._only.take(pending)
        else:
            self._route(pending)
        return pending.reply

    def report(self, error: Exception) -> None:
        """Of one of several jobs in a call, which failed alone."""
        if (cause := str(error)[:200]) != self._reported:
            self._reported = cause
            log.error("store error", cause=cause)

    def primary_of(self, shard: int) -> Primary | None:
        address = self._topology.owner(keyspace.key(shard, "").encode())
        return self.primaries.get(address) if address else None

    def connection_to(self, shard: int) -> object:
        """Equal at two moments only if one and the same Redis held the shard in between."""
        primary = self.primary_of(shard)
        return (primary, primary.connections) if primary else object()

    async def run(self) -> None:
        try:
            async with self._pipelines:
                await supervise("router", self._follow)
        finally:
            await self._topology.close()

    async def _follow(self) -> None:
        await self._discover()
        while self.clustered:
            await self._follow_cluster()

    async def _discover(self) -> None:
        while self._topology.clustered is None:
            try:
                await self._topology.refresh()
            except FAILURES as error:
                if self._reached:
                    log.error("store down", cause=repr(error))
                self._reached = False
                while self._early:
                    self._early.pop().fail()
                await asyncio.sleep(URGENT_REFRESH_S)
        if self._topology.clustered:
            self._match_primaries()
        else:
            self._only = self._primary_at(URL)
        for pending in self._early:
            self._route(pending)
        self._early.clear()

    async def _follow_cluster(self) -> None:
        await asyncio.sleep(URGENT_REFRESH_S)
        if all(primary.up for primary in self.primaries.values()):
            with contextlib.suppress(TimeoutError):
                # Not `wait_for`, which in Python 3.11 can swallow the cancellation that ends this.
                async with asyncio.timeout(REFRESH_S):
                    await self._suspect.wait()
        self._suspect.clear()
        with contextlib.suppress(*FAILURES):
            await self._topology.refresh()
            self._match_primaries()
        for primary in self.primaries.values():
            if not primary.up:
                primary.send("PING")

    def _match_primaries(self) -> None:
        # One that comes back as a primary is then a stranger, and is checked again.
        for address in self.primaries.keys() - self._topology.primaries:
            self.primaries.pop(address).retire()
        for address in self._topology.primaries:
            self._place_markers(self._primary_at(address))

    def _primary_at(self, address: Address) -> Primary:
        if address not in self.primaries:
            connection = own_connection(self._client, address)
            self.primaries[address] = primary = Primary(
                address,
                connection,
                self._redirect,
                replicas=self._replicas,
                timeout_s=self._timeout_s,
            )
            self._place_markers(primary)
            self._pipelines.create_task(primary.run())
        return self.primaries[address]

    def _place_markers(self, primary: Primary) -> None:
        def is_its_own(key: str) -> bool:
            return self._topology.owner(key.encode()) == primary.address

        if not (self._replicas and self._topology.clustered):
            return
        if primary.address not in self._topology.primaries:
            primary.markers = []
        elif not (primary.markers and all(map(is_its_own, primary.markers))):
            primary.markers = list(itertools.islice(filter(is_its_own, _markers()), _MARKERS))

    def _route(self, pending: PendingCommand) -> None:
        if self._topology.clustered is None:
            self._early.append(pending)
            return
        if key := key_in(pending.command):
            address = self._topology.owner(key)
            primary = self.primaries.get(address) if address else None
        else:
            primary = next((each for each in self.primaries.values() if each.up), None)
        if primary and primary.up:
            primary.take(pending)
        else:
            # At once, so that work which spans shards is not held up by the one that is down.
            self._suspect.set()
            pending.fail()

    def _redirect(self, source: Primary, pending: PendingCommand, error: Exception) -> None:
        pending.redirects += 1
        pending.asking = False
        if pending.redirects > MAX_REDIRECTS or self._only:
            pending.fail()
            return
        if isinstance(error, AskError):
            address = (error.host or source.address[0], error.port)
            if isinstance(error, MovedError):
                self._topology.moved(error.slot_id, address)
                self._suspect.set()
                self._primary_at(address)
            else:
                pending.asking = True
                self._primary_at(address).take(pending)
                return
        pause_s = (pending.redirects - 1) * _PAUSE_STEP_S
        asyncio.get_running_loop().call_later(pause_s, self._route, pending)


@contextlib.asynccontextmanager
async def running(
    client: redis.Redis, timeout_s: float, replicas: int = 0
) -> AsyncIterator[Router]:
    """A router for a short job."""
    router = Router(client, replicas=replicas, timeout_s=timeout_s)
    pipelines = asyncio.create_task(router.run())
    try:
        yield router
    finally:
        pipelines.cancel()
        await asyncio.wait([pipelines])


def _markers() -> Iterator[str]:
    return (keyspace.key(tag, keyspace.MARKER) for tag in range(_MARKER_TAGS))
