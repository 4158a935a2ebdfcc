"""Hearing of other workers' commits. Messages may be lost; whoever listens must allow for that."""

import asyncio
from collections.abc import Callable

import redis.asyncio as redis
from redis.asyncio.connection import AbstractConnection

from sette_service.store.link import own_connection

_RECONNECT_S = 0.25


class Subscriber:
    """Keeps one subscription for each channel wanted, across reconnections.

    `hear` gets each message, and None whenever a subscription begins, since messages before that
    moment were missed.
    """

    def __init__(self, client: redis.Redis, hear: Callable[[str, bytes | None], None]) -> None:
        self.confirmed: set[str] = set()
        self._client = client
        self._hear = hear
        self._wanted: set[str] = set()
        self._changed: set[str] = set()
        self._wake = asyncio.Event()

    def want(self, channel: str, wanted: bool) -> None:
        (self._wanted.add if wanted else self._wanted.discard)(channel)
        self._changed.add(channel)
        self._wake.set()

    async def run(self) -> None:
        while True:
            connection = own_connection(self._client)
            try:
                await connection.connect()  # type: ignore[no-untyped-call]
                self._changed = set(self._wanted)
                async with asyncio.TaskGroup() as group:
                    group.create_task(self._ask(connection))
                    group.create_task(self._listen(connection))
            except* (redis.RedisError, OSError):
                await asyncio.sleep(_RECONNECT_S)
            finally:
                self.confirmed.clear()
                await connection.disconnect(nowait=True)

    async def _ask(self, connection: AbstractConnection) -> None:
        while True:
            self._wake.clear()
            changed, self._changed = self._changed, set()
            if commands := [
                ("SSUBSCRIBE" if channel in self._wanted else "SUNSUBSCRIBE", channel)
                for channel in changed
            ]:
                packed = connection.pack_commands(commands)
                await connection.send_packed_command(packed, check_health=False)
            await self._wake.wait()

    async def _listen(self, connection: AbstractConnection) -> None:
        while True:
            kind, name, payload = await connection.read_response()
            channel = name.decode()
            if kind == b"smessage":
                self._hear(channel, payload)
            elif kind == b"ssubscribe":
                self.confirmed.add(channel)
                self._hear(channel, None)
            else:
                self.confirmed.discard(channel)
