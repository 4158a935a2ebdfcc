"""The pipeline to one primary, and the durability gate.

Commands from all callers are gathered into one pipeline, so that they share a round trip and an
fsync. With `appendfsync always` Redis answers nothing, not even a read, before the writes behind it
are on disk. Where replicas must have them too, each pipeline ends with a write and a WAIT.
"""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import hiredis
import structlog
from redis import exceptions
from redis.asyncio.connection import AbstractConnection

from sette import v1 as pb
from sette_book.refusal import Refusal
from sette_service.runtime.tasks import count_fault
from sette_service.store import keyspace, library
from sette_service.store.topology import FAILURES, Address, Command, key_in

MAX_PIPELINE = 512
# The command has not run, and may elsewhere or later. MOVED is a kind of ASK.
REDIRECTS = (exceptions.AskError, exceptions.TryAgainError)

_ASKING: Command = ("ASKING",)
_LOAD: Command = ("FUNCTION", "LOAD", "REPLACE", library.SOURCE)

log = structlog.get_logger()


class NotReplicated(Exception):
    """Too few replicas confirmed a pipeline in time."""


def unavailable() -> Refusal:
    return Refusal(
        pb.REASON_STORE_UNAVAILABLE, "the outcome is unknown; send the same request again"
    )


@dataclass(slots=True)
class PendingCommand:
    command: Command
    reply: asyncio.Future[Any]
    # Whether it may run only on a Redis that has been compared with the archive.
    guarded: bool = False
    # Whether it follows an ASK, to a primary that does not own the slot yet.
    asking: bool = False
    redirects: int = 0
    # Whether the functions have been loaded for it, which is tried once.
    reloaded: bool = False

    def fail(self) -> None:
        if not self.reply.done():
            self.reply.set_exception(unavailable())
            self.reply.exception()  # A caller may have stopped listening, which is no fault.


class Primary:
    def __init__(
        self,
        address: Address,
        connection: AbstractConnection,
        redirect: Callable[["Primary", PendingCommand, Exception], None],
        *,
        replicas: int,
        timeout_s: float,
    ) -> None:
        self.address = address
        self.up = True
        self.trouble = ""
        # How many connections have been given up. The next may lead to another Redis.
        self.connections = 0
        # Set until Redis has been compared with the archive since. Nothing is committed meanwhile.
        self.doubted = asyncio.Event()
        self.doubted.set()
        # Keys for the gate to write, in different slots of this primary's own.
        self.markers = [keyspace.key(0, keyspace.MARKER)]
        self._connection = connection
        self._redirect = redirect
        self._replicas = replicas
        self._timeout_s = timeout_s
        self._queue: list[PendingCommand] = []
        self._queued = asyncio.Event()
        self._retired = False
        self._log = log.bind(node="{}:{}".format(*address)) if address[1] else log

    @property
    def verified(self) -> bool:
        return not self.doubted.is_set()

    @verified.setter
    def verified(self, verified: bool) -> None:
        (self.doubted.clear if verified else self.doubted.set)()

    def send(self, *command: str | bytes | int) -> asyncio.Future[Any]:
        pending = PendingCommand(command, asyncio.get_running_loop().create_future())
        self.take(pending)
        return pending.reply

    def take(self, pending: PendingCommand) -> None:
        if self._retired or (pending.guarded and not self.verified):
            pending.fail()
            return
        if pending.asking:
            self.send(*_ASKING)
        if not self._queue:
            self._queued.set()
        self._queue.append(pending)

    def retire(self) -> None:
        """Finish what is queued, and end."""
        self._retired, self.verified = True, False
        self._queued.set()

    async def run(self) -> None:
        try:
            while not self._retired or self._queue:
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
                if self._replicas:
                    replies = await self._through_gate(batch)
                else:
                    replies = await self._exchange([pending.command for pending in batch])
            self._deliver(batch, replies)
        except Exception as error:
            if not isinstance(error, (*FAILURES, NotReplicated)):
                count_fault("pipeline", error)
            await self._go_down(error)
            # Those still queued fail too, rather than wait out a time-out of their own.
            batch, self._queue = batch + self._queue, []
            for pending in batch:
                pending.fail()

    def _deliver(self, batch: list[PendingCommand], replies: list[Any]) -> None:
        if not self.up:
            self._log.info("store up")
        self.up = True
        again = []
        for pending, reply in zip(batch, replies, strict=True):
            if not isinstance(reply, Exception):
                if not pending.reply.done():
                    pending.reply.set_result(reply)
            elif isinstance(reply, REDIRECTS):
                self._redirect(self, pending, reply)
            elif _lacks_functions(reply) and not pending.reloaded:
                again.append(pending)
            else:
                if str(reply)[:200] != self.trouble:
                    self.trouble = str(reply)[:200]
                    self._log.error("store error", cause=self.trouble)
                pending.fail()
        if again:
            self.send(*_LOAD)
            for pending in again:
                pending.reloaded = True
                self.take(pending)

    async def _go_down(self, error: Exception) -> None:
        if self.up:
            self._log.error("store down", cause=repr(error))
        self.up, self.trouble = False, str(error)
        # A late replica is no reason to doubt that this is the same Redis.
        if not isinstance(error, NotReplicated):
            self.verified = False
            self.connections += 1
            await self._connection.disconnect(nowait=True)

    async def _through_gate(self, batch: list[PendingCommand]) -> list[Any]:
        commands = [pending.command for pending in batch]
        # WAIT covers only this connection's writes, so after reads alone it would prove nothing.
        wait: Command = ("WAIT", self._replicas, int(self._timeout_s * 500))
        # A primary that is being given its first slot can write only there.
        lent = [
            keyspace.beside(key_in(e.command) or b"", keyspace.MARKER) for e in batch if e.asking
        ]
        replies: list[Any] = []
        for marker in self.markers + lent[:1]:
            mark: Command = ("FCALL", f"{library.NAME}_mark", 1, marker)
            gate = [_ASKING, mark, wait] if marker in lent else [mark, wait]
            *more, marked, confirmed = await self._exchange([*commands, *gate])
            replies += more[: len(commands)]
            if _lacks_functions(marked):
                *_, marked, confirmed = await self._exchange([_LOAD, *gate])
            if marked == 1 and isinstance(confirmed, int) and confirmed >= self._replicas:
                return replies
            if not isinstance(marked, REDIRECTS):
                raise NotReplicated(
                    f"the marker gave {marked!r} and WAIT {confirmed!r} of {self._replicas}"
                )
            commands = []
        # It has lost its slots. Nothing that it said counts, but where to go instead.
        unproven = NotReplicated("the node owns no slot to write a marker in")
        return [r if isinstance(r, REDIRECTS) else unproven for r in replies or batch]

    async def _exchange(self, commands: Sequence[Command]) -> list[Any]:
        packed = b"".join(map(hiredis.pack_command, commands))  # type: ignore[arg-type]
        await self._connection.send_packed_command(packed, check_health=False)
        replies: list[Any] = []
        for _ in commands:
            try:
                replies.append(await self._connection.read_response())
            except exceptions.ReadOnlyError:
                # A replica now. A new connection may lead to its successor.
                raise
            except exceptions.ResponseError as error:
                replies.append(error)
        return replies


def _lacks_functions(reply: object) -> bool:
    """As a new primary does. The command has not run."""
    return "Function not found" in str(reply)
