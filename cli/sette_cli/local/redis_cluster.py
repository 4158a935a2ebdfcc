"""A private Redis Cluster on loopback, of durable `redis-server` processes."""

import contextlib
import functools
import secrets
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import redis
from redis.backoff import NoBackoff
from redis.crc import REDIS_CLUSTER_HASH_SLOTS, key_slot
from redis.retry import Retry

from sette_cli.local.redis_server import Certificates, LocalRedis, free_port
from sette_cli.output import UnusableInput

_HOST = "127.0.0.1"
_SETTLE_TIMEOUT_S = 60
_HAND_OVER_S = 6  # Redis gives up after five


def ask(node: LocalRedis, *command: str | bytes | int) -> Any:
    """One node's reply, unparsed."""
    return _client(node.url).execute_command(*command)


@functools.lru_cache(maxsize=32)  # Setting TLS up takes far longer than a command.
def _client(url: str) -> Any:
    client = redis.Redis.from_url(url, protocol=2, socket_timeout=10, retry=Retry(NoBackoff(), 0))
    client.response_callbacks.clear()
    return client


class LocalCluster:
    """Stands in for a `LocalRedis`. Its nodes may be killed and started one by one."""

    def __init__(
        self,
        folder: Path,
        *,
        primaries: int = 3,
        replicas_each: int = 1,
        node_timeout_ms: int = 1000,
        tls: Certificates | None = None,
    ) -> None:
        self.folder = folder.absolute()
        self.nodes: list[LocalRedis] = []
        self._primaries = primaries
        self._replicas_each = replicas_each
        self._node_timeout_ms = node_timeout_ms
        self._tls = tls
        self._password = secrets.token_hex(24)
        self._bus_ports: dict[LocalRedis, int] = {}

    @property
    def url(self) -> str:
        return self._running()[0].url

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def start(self) -> None:
        """Return once every node runs, all agree, and every replica is in step."""
        try:
            for node in self.nodes:
                node.start()
            if not self.nodes:
                self._form()
            self.settle()
        except BaseException:
            self.stop()
            raise

    def stop(self) -> None:
        for node in self.nodes:
            node.kill()  # Else a primary waits for its replicas. All it answered is on disk.
            node.stop()

    def add_node(self, *, replica_of: LocalRedis | None = None) -> LocalRedis:
        """A primary with no slots, or a replica."""
        node = self._launch()
        self._meet()
        if replica_of:
            ask(node, "CLUSTER", "REPLICATE", _id(replica_of))
        return node

    def primary_of(self, key: str) -> LocalRedis:
        slot = key_slot(key.encode())
        port = next(p for first, last, p in _slots(self._running()[0]) if first <= slot <= last)
        return next(node for node in self.nodes if node.port == port)

    def replicas_of(self, primary: LocalRedis) -> list[LocalRedis]:
        following = [b"slave", _HOST.encode(), primary.port]
        return [node for node in self._running() if ask(node, "ROLE")[:3] == following]

    def move_slot(
        self, key: str, target: LocalRedis, between: Callable[[], object] = lambda: None
    ) -> None:
        """Move the slot of a key as `redis-cli` does, calling `between` after each key."""
        slot, source = key_slot(key.encode()), self.primary_of(key)
        if source is target:
            return
        ask(target, "CLUSTER", "SETSLOT", slot, "IMPORTING", _id(source))
        ask(source, "CLUSTER", "SETSLOT", slot, "MIGRATING", _id(target))
        while keys := ask(source, "CLUSTER", "GETKEYSINSLOT", slot, 1):
            ask(source, "MIGRATE", _HOST, target.port, keys[0], 0, 5000, "AUTH", self._password)
            between()
        for node in (target, source):
            ask(node, "CLUSTER", "SETSLOT", slot, "NODE", _id(target))
        self.settle()

    def hand_over(self, primary: LocalRedis) -> None:
        """A planned failover to one of its replicas."""
        heir, ask_at = self.replicas_of(primary)[0], 0.0

        def handed_over() -> bool:
            nonlocal ask_at
            if ask(primary, "ROLE")[0] == b"slave":
                return True
            # Redis undoes a failover that comes too soon after the same node's last one.
            if time.monotonic() >= ask_at and ask(heir, "ROLE")[0] == b"slave":
                ask(heir, "CLUSTER", "FAILOVER")
                ask_at = time.monotonic() + _HAND_OVER_S
            return False

        _wait(handed_over, "fail over")
        self.settle()

    def settle(self) -> None:
        """Wait until the running nodes agree, own every slot, and their replicas are in step."""

        def settled() -> bool:
            nodes = self._running()
            maps = {tuple(_slots(node)) for node in nodes}
            owners = {port for each in maps for *_, port in each}
            return (
                len(maps) == 1
                and owners <= {node.port for node in nodes}
                and all(map(_is_sound, nodes))
            )

        _wait(settled, "settle")

    def _running(self) -> list[LocalRedis]:
        return [node for node in self.nodes if node.running]

    def _form(self) -> None:
        count = self._primaries
        for n in range(count * (1 + self._replicas_each)):
            ask(self._launch(), "CLUSTER", "SET-CONFIG-EPOCH", n + 1)
        for n, node in enumerate(self.nodes[:count]):
            first, end = (REDIS_CLUSTER_HASH_SLOTS * m // count for m in (n, n + 1))
            ask(node, "CLUSTER", "ADDSLOTSRANGE", first, end - 1)
        self._meet()
        for n, node in enumerate(self.nodes[count:]):
            ask(node, "CLUSTER", "REPLICATE", _id(self.nodes[n % count]))

    def _launch(self) -> LocalRedis:
        bus_port = free_port()
        options = {
            "cluster-enabled": "yes",
            "cluster-port": bus_port,
            "cluster-node-timeout": self._node_timeout_ms,
            "cluster-require-full-coverage": "no",
            "cluster-replica-validity-factor": 0,
            "cluster-allow-replica-migration": "no",
            "repl-diskless-sync-delay": 0,
        }
        args = [word for name, value in options.items() for word in (f"--{name}", str(value))]
        folder = self.folder / f"node-{len(self.nodes)}"
        node = LocalRedis(folder, extra_args=args, password=self._password, tls=self._tls)
        self.nodes.append(node)
        self._bus_ports[node] = bus_port
        node.start()
        return node

    def _meet(self) -> None:
        nodes = self._running()
        for n, node in enumerate(nodes):
            for other in nodes[:n]:
                ask(node, "CLUSTER", "MEET", _HOST, other.port, self._bus_ports[other])
        ids = list(map(_id, nodes))

        def knows_all(node: LocalRedis) -> bool:
            known = ask(node, "CLUSTER", "NODES")
            return all(each in known for each in ids)

        _wait(lambda: all(map(knows_all, nodes)), "meet")


def _id(node: LocalRedis) -> bytes:
    return bytes(ask(node, "CLUSTER", "MYID"))


def _slots(node: LocalRedis) -> list[tuple[int, int, int]]:
    """The first and last slot of each range, and its primary's port."""
    return sorted((each[0], each[1], each[2][1]) for each in ask(node, "CLUSTER", "SLOTS"))


def _is_sound(node: LocalRedis) -> bool:
    role = ask(node, "ROLE")
    in_step = role[0] == b"master" or role[3] == b"connected"
    return in_step and b"cluster_state:ok" in ask(node, "CLUSTER", "INFO")


def _wait(done: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + _SETTLE_TIMEOUT_S
    while time.monotonic() < deadline:
        with contextlib.suppress(redis.ConnectionError):
            if done():
                return
        time.sleep(0.05)
    raise UnusableInput(f"the Redis Cluster did not {what} in {_SETTLE_TIMEOUT_S} s")
