"""The one way to Redis, and the durability gate.

Commands from all callers are gathered into one pipeline, so that they share a round trip and an
fsync. With `appendfsync always` Redis answers nothing, not even a read, before the writes behind it
are on disk. Where replicas must have them too, each pipeline ends with a write and a WAIT.
"""

import asyncio
from collections.abc import Sequence
from typing import Any, TypeAlias

import hiredis
import redis.asyncio as redis
import structlog
from redis.asyncio.connection import AbstractConnection
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from sette import v1 as pb
from sette_book.refusal import Refusal
from sette_service.store import layout, library

Command: TypeAlias = tuple[str | bytes | int, ...]

MAX_PIPELINE = 512

log = structlog.get_logger()


class NotReplicated(Exception):
    """Too few replicas confirmed a pipeline in time."""


def connect(url: str, timeout_s: float) -> redis.Redis:
    """A client that never resends: a command that timed out may still have run."""
    client: redis.Redis = redis.Redis.from_url(
        url,
        protocol=2,
        retry=Retry(NoBackoff(), 0),
        socket_connect_timeout=timeout_s,
        socket_timeout=None,
        socket_keepalive=True,
    )
    return client


def own_connection(client: redis.Redis) -> AbstractConnection:
    """A connection outside the pool, for one who needs it for good."""
    pool = client.connection_pool
    return pool.connection_class(**pool.connection_kwargs)


def unavailable() -> Refusal:
    return Refusal(
        pb.REASON_STORE_UNAVAILABLE, "the outcome is unknown; send the same request again"
    )


class Link:
    def __init__(self, client: redis.Redis, *, replicas: int, timeout_s: float) -> None:
        self.up = True
        # How many connections have been given up. The next may lead to another Redis.
        self.connections = 0
        # Whether Redis has been compared with the archive since; until then nothing is committed.
        self.vouched = False
        self._connection = own_connection(client)
        self._replicas = replicas
        self._timeout_s = timeout_s
        self._queue: list[tuple[Command, asyncio.Future[Any]]] = []
        self._queued = asyncio.Event()
        self._needs_library = False
        self._last_error = ""

    def send(self, *command: str | bytes | int) -> asyncio.Future[Any]:
        """The reply, once it is durable. Any failure is STORE_UNAVAILABLE: outcome unknown."""
        reply = asyncio.get_running_loop().create_future()
        self._queue.append((command, reply))
        self._queued.set()
        return reply

    async def run(self) -> None:
        try:
            while True:
                await self._queued.wait()
                self._queued.clear()
                while self._queue:
                    await self._flush()
        finally:
            await self._connection.disconnect(nowait=True)

    async def _flush(self) -> None:
        batch, self._queue = self._queue[:MAX_PIPELINE], self._queue[MAX_PIPELINE:]
        try:
            async with asyncio.timeout(self._timeout_s):
                replies = await self._through_gate([command for command, _ in batch])
        except (redis.RedisError, OSError, NotReplicated) as error:
            if self.up:
                log.error("store down", cause=repr(error))
            self.up = False
            # A late replica is no reason to doubt that this is the same Redis.
            if not isinstance(error, NotReplicated):
                self.vouched = False
                await self._connection.disconnect(nowait=True)
                self.connections += 1
            # Those still queued fail too, rather than wait out a time-out of their own.
            batch, self._queue = batch + self._queue, []
            replies = [error] * len(batch)
        else:
            if not self.up:
                log.info("store up")
            self.up = True
            self._note_errors(replies)
        for (_, waiter), reply in zip(batch, replies, strict=True):
            if waiter.done():
                continue
            if isinstance(reply, Exception):
                waiter.set_exception(unavailable())
                waiter.exception()  # A caller may have stopped listening, which is no fault.
            else:
                waiter.set_result(reply)

    async def _through_gate(self, commands: list[Command]) -> list[Any]:
        if self._needs_library:
            await self._exchange([("FUNCTION", "LOAD", "REPLACE", library.SOURCE)])
            self._needs_library = False
        if not self._replicas:
            return await self._exchange(commands)
        # WAIT covers only this connection's writes, so after reads alone it would prove nothing.
        marker: Command = ("FCALL", f"{library.NAME}_note", 1, layout.key(0, layout.MARKER), 1)
        wait: Command = ("WAIT", self._replicas, int(self._timeout_s * 500))
        *replies, marked, confirmed = await self._exchange([*commands, marker, wait])
        if not (isinstance(marked, int) and isinstance(confirmed, int)):
            raise NotReplicated(f"the marker gave {marked!r} and WAIT gave {confirmed!r}")
        if confirmed < self._replicas:
            raise NotReplicated(f"{confirmed} of {self._replicas} replicas confirmed")
        return replies

    async def _exchange(self, commands: Sequence[Command]) -> list[Any]:
        packed = b"".join(map(hiredis.pack_command, commands))  # type: ignore[arg-type]
        await self._connection.send_packed_command(packed, check_health=False)
        replies: list[Any] = []
        for _ in commands:
            try:
                replies.append(await self._connection.read_response())
            except redis.ResponseError as error:
                replies.append(error)
        return replies

    def _note_errors(self, replies: list[Any]) -> None:
        for error in {str(reply) for reply in replies if isinstance(reply, Exception)}:
            if error[:200] != self._last_error:
                self._last_error = error[:200]
                log.error("store error", cause=self._last_error)
            self._needs_library |= "Function not found" in error
