"""Taking a busy archiver's steps in a child process.

In the worker, SQL's threads and the event loop would contend for Python's lock, and take their time
from play's core. The worker still holds the turn and keeps the pace. Whenever the child is not
ready, or fails, the worker takes the step itself.
"""

import asyncio
import contextlib
import gc
import os
import pickle
import sys
import time
from asyncio.subprocess import PIPE, Process

from sette_book.keys import KeyRing
from sette_book.refusal import Refusal
from sette_service.archive.archiver import Archiver, Load
from sette_service.archive.database import Archive
from sette_service.runtime import logs
from sette_service.runtime.settings import CannotStart, Settings
from sette_service.runtime.tasks import count_fault
from sette_service.store import preflight
from sette_service.store.store import Store
from sette_service.store.troubles import Troubles

# It ends when it has had no busy step for this long.
IDLE_S = 300.0
RESTART_PAUSE_S = 10.0
_STEP_TIMEOUT_S = 60
_NICENESS = 5


class Child:
    def __init__(self, settings: Settings, keys: KeyRing, archive: Archive) -> None:
        # None unless it is ready for a step.
        self.process: Process | None = None
        self._settings = settings
        self._keys = keys
        self._archive = archive
        self._wanted = asyncio.Event()
        self._busy_s = 0.0

    async def run(self) -> None:
        while True:
            await self._wanted.wait()
            # -P keeps the working folder off its import path. Ctrl-C is for the worker alone.
            command = sys.executable, "-P", "-m", __name__
            process = await asyncio.create_subprocess_exec(
                *command, stdin=PIPE, stdout=PIPE, start_new_session=True
            )
            try:
                await self._keep(process)
            finally:
                self.process = None
                _end(process)
                await process.wait()
            await asyncio.sleep(RESTART_PAUSE_S)
            self._wanted.clear()

    async def step(self, last: Load) -> Load | None:
        if last != Load.LIGHT:
            self._busy_s = time.monotonic()
            self._wanted.set()
        if (process := self.process) is None:
            return None
        if answer := await _ask(process, b""):
            return Load(answer)
        self.process = None
        _end(process)
        return None

    async def _keep(self, process: Process) -> None:
        # Not as arguments, which anyone can read. The ring on disk may be newer than the worker's.
        secrets = pickle.dumps((self._settings, self._keys.to_json(), self._archive.archive_id))
        if not await _ask(process, secrets.hex().encode()):
            return
        self.process = process
        while process.returncode is None:
            if (left_s := self._busy_s + IDLE_S - time.monotonic()) <= 0:
                return
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(process.wait(), left_s)


def _end(process: Process) -> None:
    """Any step may be cut short."""
    with contextlib.suppress(ProcessLookupError):
        process.kill()


async def _ask(process: Process, line: bytes) -> str:
    """Empty if the child has failed."""
    assert process.stdin is not None
    assert process.stdout is not None
    with contextlib.suppress(OSError, RuntimeError):  # uvloop's word for a closed pipe
        async with asyncio.timeout(_STEP_TIMEOUT_S):
            process.stdin.write(line + b"\n")
            return (await process.stdout.readline()).decode().strip()
    return ""


async def _serve(settings: Settings, ring: bytes, archive_id: str) -> None:
    """Until the worker closes the pipe, as it does by dying."""
    with contextlib.closing(Archive(settings.archive)) as archive:
        archive.archive_id = archive_id
        connected = preflight.connected(settings, settings.redis_timeout_s, settings.replicas)
        async with connected as (_, router):
            store, keys = Store(router, settings.shards), KeyRing.from_json(ring)
            archiver = Archiver(store, archive, keys, Troubles(store), settings.archive_after_s)
            gc.freeze()
            print("ready", flush=True)
            while await asyncio.to_thread(sys.stdin.readline):
                await store.read_clock()
                print(await archiver.step(), flush=True)


def _main() -> None:
    os.nice(_NICENESS)
    logs.configure("error")
    try:
        asyncio.run(_serve(*pickle.loads(bytes.fromhex(sys.stdin.readline()))))
    except (Refusal, CannotStart, BrokenPipeError, EOFError):
        pass  # The worker has gone, or will meet the same trouble and report it.
    except Exception as error:
        count_fault("archiver", error)
    # Or Python would try to flush a pipe that may be closed.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


if __name__ == "__main__":
    _main()
