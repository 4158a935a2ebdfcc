"""Running workers until told to stop: one in this process, or several under its supervision."""

import asyncio
import contextlib
import dataclasses
import gc
import multiprocessing
import os
import signal
import socket
import sys
import time
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import NamedTuple

import structlog

from sette_cli import eventloop
from sette_service import worker
from sette_service.runtime import logs, ticks
from sette_service.runtime.settings import CannotStart, Settings, host_and_port

# So that a worker which cannot start does not spin.
_RESTART_PAUSE_S = 1.0
_OBJECTS_PER_COLLECTION = 50_000
_SWITCH_INTERVAL_S = 0.0005

log = structlog.get_logger()


class Ready(NamedTuple):
    address: str
    # Empty without `--web`.
    web_url: str


def serve(settings: Settings, announce: Callable[[Ready], None], parent: int = 0) -> None:
    """Until SIGINT or SIGTERM, or until `parent`, if one is given, has died."""
    eventloop.run(_serve(settings, announce, parent))


def supervise(
    settings: Settings, count: int, log_level: str, announce: Callable[[Ready], None], parent: int
) -> None:
    """As `serve`, with `count` processes on one port. One that dies is replaced."""
    stop: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: stop.append(received))
    with contextlib.ExitStack() as held:
        listen = held.enter_context(_reserved("--listen", settings.listen))
        web = settings.web and held.enter_context(_reserved("--web-listen", settings.web))
        shared = dataclasses.replace(settings, listen=listen, web=web, share_port=True)
        children = [_Child(_nth(shared, n), log_level) for n in range(count)]
        try:
            announce([child.ready() for child in children][0])  # noqa: RUF015 (waits for all)
            while not stop and parent in (0, os.getppid()):
                wait([child.process.sentinel for child in children], timeout=0.25)
                for n, child in enumerate(children):
                    if child.process.exitcode is not None and not stop:
                        log.error("worker died", pid=child.process.pid, code=child.process.exitcode)
                        time.sleep(max(child.born_s + _RESTART_PAUSE_S - time.monotonic(), 0))
                        children[n] = _Child(child.settings, log_level)
        finally:
            for child in children:
                child.process.terminate()
            for child in children:
                child.process.join(3 * settings.grace_s + 5)
                child.process.kill()


class _Child:
    def __init__(self, settings: Settings, log_level: str) -> None:
        self.settings, self.born_s = settings, time.monotonic()
        # Never forked: gRPC does not survive that.
        context = multiprocessing.get_context("spawn")
        self._news, theirs = context.Pipe(duplex=False)
        arguments = (settings, log_level, theirs, os.getpid())
        self.process: BaseProcess = context.Process(target=_child_main, args=arguments)
        self.process.start()
        theirs.close()

    def ready(self) -> Ready:
        try:
            said: Ready | str = self._news.recv()
        except EOFError:
            said = "a worker died as it started"
        if isinstance(said, str):
            raise CannotStart(said)
        return said


def _child_main(settings: Settings, log_level: str, news: Connection, parent: int) -> None:
    logs.configure(log_level)
    try:
        serve(settings, news.send, parent)
    except CannotStart as error:
        log.error("cannot start", cause=str(error))
        news.send(str(error))


async def _serve(settings: Settings, announce: Callable[[Ready], None], parent: int) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with worker.running(settings) as running:
        # Commands make many short-lived objects and next to no cycles, so looking for cycles as
        # often as Python would, and among all that start-up left, is a waste.
        gc.freeze()
        gc.set_threshold(_OBJECTS_PER_COLLECTION)
        # The archive's threads would otherwise keep the loop waiting 5 ms after each system call.
        sys.setswitchinterval(_SWITCH_INTERVAL_S)
        announce(Ready(running.address, running.web_url))
        orphaned = asyncio.create_task(_stop_if_orphaned(parent, stop))
        await stop.wait()
        orphaned.cancel()


async def _stop_if_orphaned(parent: int, stop: asyncio.Event) -> None:
    while parent in (0, os.getppid()):
        await ticks.after()
    stop.set()


def _nth(settings: Settings, n: int) -> Settings:
    """Each worker has metrics of its own, so they take consecutive ports."""
    if not settings.metrics:
        return settings
    host, port = host_and_port("--metrics", settings.metrics)
    return dataclasses.replace(settings, metrics=f"{host}:{port and port + n}")


@contextlib.contextmanager
def _reserved(flag: str, address: str) -> Iterator[str]:
    """Settles port 0, and makes sure that the workers share the port with nobody else."""
    host, port = host_and_port(flag, address)
    try:
        family, *_, where = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)[0]
        holder = socket.socket(family)
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(where)
    except OSError as error:
        raise CannotStart(f"cannot listen on {address}: {error.strerror}") from None
    with holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        yield f"{host}:{holder.getsockname()[1]}"
