"""Hearing of other workers' commits. Messages may be lost; whoever listens must allow for that."""

import asyncio
import contextlib
from collections.abc import Callable

import redis.asyncio as redis
import structlog
from redis.asyncio.connection import AbstractConnection
from redis.exceptions import AskError, ClusterDownError

from sette_service.store.topology import FAILURES, Address, Topology, own_connection

_RECONNECT_S = 0.25
_REFRESH_S = 0.5
_REFRESH_TIMEOUT_S = 2.0

log = structlog.get_logger()


class Subscriber:
    """Keeps one subscription for each channel wanted, at the primary that has its slot, across
    reconnections, slot moves and failovers.

    `hear` gets each message, and None whenever a subscription begins, since messages before that
    moment were missed.
    """

    def __init__(self, client: redis.Redis, hear: Callable[[str, bytes | None], None]) -> None:
        self.confirmed: set[str] = set()
        self._client = client
        self._hear = hear
        self._topology = Topology(client, _REFRESH_TIMEOUT_S)
        self._lines: dict[Address | None, _Line] = {}
        self._listening: dict[Address, asyncio.Task[None]] = {}
        # Every channel wanted, and the line that has it, if any does yet.
        self._placed: dict[str, _Line | None] = {}

    def want(self, channel: str, wanted: bool) -> None:
        old = self._placed.pop(channel, None)
        new = self._lines.get(self._topology.owner(channel.encode())) if wanted else None
        if old and old is not new:
            old.want(channel, False)
        if wanted:
            self._placed[channel] = new
        if new:
            new.want(channel, True)

    async def run(self) -> None:
        try:
            async with asyncio.TaskGroup() as group:
                while self._topology.clustered is not False:
                    owners = self._topology.owners
                    with contextlib.suppress(*FAILURES):
                        await self._topology.refresh()
                    self._match_lines(group)
                    moved = owners != self._topology.owners
                    # A slot that moves ends its subscriptions, and one that has moved refuses them.
                    for channel in self._placed.keys() - self.confirmed:
                        self.want(channel, True)
                    if moved:
                        self._follow_slots()
                    await asyncio.sleep(_REFRESH_S)
        finally:
            await self._topology.close()

    def _match_lines(self, group: asyncio.TaskGroup) -> None:
        for address in self._listening.keys() - self._topology.primaries:
            self._listening.pop(address).cancel()
            del self._lines[address]
        for address in self._topology.primaries - self._listening.keys():
            line = _Line(own_connection(self._client, address), self._hear, self.confirmed)
            self._lines[address], self._listening[address] = line, group.create_task(line.run())

    def _follow_slots(self) -> None:
        """A primary that has become a replica keeps its subscribers, but commits count none."""
        for channel, line in list(self._placed.items()):
            if line is not self._lines.get(self._topology.owner(channel.encode())):
                self.want(channel, True)


class _Line:
    """The subscriptions at one primary. It changes `confirmed` only for its own channels."""

    def __init__(
        self,
        connection: AbstractConnection,
        hear: Callable[[str, bytes | None], None],
        confirmed: set[str],
    ) -> None:
        self._connection = connection
        self._hear = hear
        self._confirmed = confirmed
        self._wanted: set[str] = set()
        self._changed: set[str] = set()
        self._wake = asyncio.Event()
        self._refusal = ""

    def want(self, channel: str, wanted: bool) -> None:
        if wanted:
            self._wanted.add(channel)
        else:
            self._wanted.discard(channel)
            self._confirmed.discard(channel)
        self._changed.add(channel)
        self._wake.set()

    async def run(self) -> None:
        while True:
            try:
                await self._connection.connect()  # type: ignore[no-untyped-call]
                self._changed = set(self._wanted)
                async with asyncio.TaskGroup() as group:
                    group.create_task(self._ask())
                    group.create_task(self._listen())
            except* redis.ResponseError as refusals:
                # A Redis that is down is reported by the pipeline, which would not notice this.
                if (refusal := str(refusals.exceptions[0])) != self._refusal:
                    log.error("cannot subscribe, so watchers get news late", cause=refusal)
                self._refusal = refusal
            except* FAILURES:
                pass
            finally:
                self._confirmed -= self._wanted
                await self._connection.disconnect(nowait=True)
            await asyncio.sleep(_RECONNECT_S)

    async def _ask(self) -> None:
        while True:
            self._wake.clear()
            changed, self._changed = self._changed, set()
            if commands := [
                ("SSUBSCRIBE" if channel in self._wanted else "SUNSUBSCRIBE", channel)
                for channel in changed
            ]:
                packed = self._connection.pack_commands(commands)
                await self._connection.send_packed_command(packed, check_health=False)
            await self._wake.wait()

    async def _listen(self) -> None:
        while True:
            try:
                kind, name, payload = await self._connection.read_response()
            except (AskError, ClusterDownError):
                continue  # The channel stays unconfirmed, and is asked for again.
            channel = name.decode()
            if kind == b"smessage":
                self._hear(channel, payload)
            elif channel not in self._wanted:
                continue
            elif kind == b"ssubscribe":
                self._refusal = ""
                self._confirmed.add(channel)
                self._hear(channel, None)
            else:
                self._confirmed.discard(channel)
