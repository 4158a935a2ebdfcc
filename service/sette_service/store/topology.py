"""Which Redis holds which key: the one in the URL, or else a primary of its cluster."""

import asyncio
from collections.abc import Sequence
from typing import Any, TypeAlias

import redis.asyncio as redis
from redis.asyncio.connection import AbstractConnection
from redis.crc import REDIS_CLUSTER_HASH_SLOTS, key_slot

from sette_service.store import keyspace

Client: TypeAlias = redis.Redis
Address: TypeAlias = tuple[str, int]
Command: TypeAlias = tuple[str | bytes | int, ...]

# Wherever the URL leads, which may be a socket file.
URL: Address = ("", 0)
FAILURES = (redis.RedisError, OSError)

_PREFIX_BYTES = keyspace.PREFIX.encode()


def pool_for(client: redis.Redis, address: Address) -> redis.ConnectionPool:
    """The URL's password and TLS options hold for every node."""
    pool = client.connection_pool
    kind, options = pool.connection_class, dict(pool.connection_kwargs)
    if address != URL:
        if options.pop("path", None):
            # Nodes name each other by host and port, however the first was reached.
            kind, options["socket_keepalive"] = redis.Connection, True
        options["host"], options["port"] = address
    return redis.ConnectionPool(connection_class=kind, **options)


def own_connection(client: redis.Redis, address: Address) -> AbstractConnection:
    """A connection outside the pool, for one who needs it for good."""
    pool = pool_for(client, address)
    return pool.connection_class(**pool.connection_kwargs)


def host_of(client: redis.Redis, address: Address) -> str:
    return address[0] or str(client.connection_pool.connection_kwargs.get("host", "localhost"))


def key_in(command: Command) -> bytes | None:
    """The first of our keys or channels that a command names."""
    for word in command:
        if isinstance(word, str):
            if word.startswith(keyspace.PREFIX):
                return word.encode()
        elif isinstance(word, bytes) and word.startswith(_PREFIX_BYTES):
            return word
    return None


class Topology:
    def __init__(self, client: redis.Redis, timeout_s: float) -> None:
        # None until Redis has said.
        self.clustered: bool | None = None
        # By slot.
        self.owners: list[Address | None] = []
        self.primaries: set[Address] = set()
        # Whether no slot has been changed alone since all were read.
        self.whole = True
        self._client = client
        self._timeout_s = timeout_s
        # Whom to ask, the likeliest to know first.
        self._informants = [URL]
        self._connections: dict[Address, AbstractConnection] = {}

    def owner(self, key: bytes) -> Address | None:
        if not self.clustered:
            return None if self.clustered is None else URL
        return self.owners[key_slot(key)]

    def moved(self, slot: int, address: Address) -> None:
        self.owners[slot], self.whole = address, False
        self.primaries.add(address)
        self._prefer(address)

    async def refresh(self) -> None:
        """Raises the last failure if no node answers. A single Redis is asked only once."""
        for address in self._informants if self.clustered is not False else ():
            try:
                await self._learn_from(address)
                break
            except FAILURES:
                if address == self._informants[-1]:
                    raise

    async def close(self) -> None:
        while self._connections:
            await self._connections.popitem()[1].disconnect(nowait=True)

    async def _learn_from(self, address: Address) -> None:
        if address not in self._connections:
            await self.close()
            self._connections[address] = own_connection(self._client, address)
        connection = self._connections[address]
        try:
            async with asyncio.timeout(self._timeout_s):
                if self.clustered or b"cluster_enabled:1" in await _ask(connection, "INFO cluster"):
                    ranges = await _ask(connection, "CLUSTER SLOTS")
                    self._adopt(ranges, host_of(self._client, address))
                    self._prefer(address)
                    return
        except FAILURES:
            await self.close()
            raise
        await self.close()
        self.clustered, self.primaries = False, {URL}

    def _adopt(self, ranges: Sequence[Any], asked_host: str) -> None:
        if not ranges:
            raise redis.ConnectionError("the cluster has no slots assigned")
        owners: list[Address | None] = [None] * REDIS_CLUSTER_HASH_SLOTS
        primaries = set()
        known: dict[Address, None] = {}
        for first, last, *nodes in ranges:
            # A node that has no name for itself or another is reached as the asked one was.
            addresses = [(host.decode() if host else asked_host, port) for host, port, *_ in nodes]
            owners[first : last + 1] = [addresses[0]] * (last + 1 - first)
            primaries.add(addresses[0])
            known |= dict.fromkeys(addresses)
        self.clustered, self.owners, self.primaries = True, owners, primaries
        self._informants, self.whole = [*known, URL], True

    def _prefer(self, address: Address) -> None:
        self._informants = [address, *(other for other in self._informants if other != address)]


async def _ask(connection: AbstractConnection, question: str) -> Any:
    await connection.send_command(*question.split(), check_health=False)
    return await connection.read_response()
