"""A whole deployment on loopback: Redis, keys and worker processes."""

import dataclasses
import json
import os
import selectors
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from sette_cli.args.folders import default_archive
from sette_cli.local.redis_server import LocalRedis
from sette_cli.output import UnusableInput
from sette_service.auth import keyfiles, tokens
from sette_service.runtime.settings import Settings

_START_TIMEOUT_S = 60
_STOP_TIMEOUT_S = 30


class WorkerProcess:
    """One `sette serve`. It restarts on the same port, and logs to a file."""

    def __init__(self, log: Path, variables: Mapping[str, str], args: Sequence[str] = ()) -> None:
        self.log = log
        self.address = "127.0.0.1:0"
        # Empty without `--web`.
        self.web_url = ""
        self.variables = dict(variables)
        self.args = list(args)
        self.process: subprocess.Popen[bytes] | None = None

    def launch(self) -> None:
        # The caller's own SETTE_* settings are for their deployment, not for this one.
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("SETTE_")}
        command = [sys.executable, "-P", "-m", "sette_cli", "serve", "--json"]
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                [*command, "--listen", self.address, "--parent", str(os.getpid()), *self.args],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
                env=inherited | self.variables,
                process_group=0,  # Ctrl-C reaches the owner alone, who stops things in order
            )

    def wait_ready(self) -> None:
        assert self.process is not None
        assert self.process.stdout is not None
        with self.process.stdout as output, selectors.DefaultSelector() as selector:
            selector.register(output, selectors.EVENT_READ)
            line = output.readline() if selector.select(_START_TIMEOUT_S) else b""
        said = json.loads(line or "{}")
        if not said.get("ok"):
            self.kill()
            last_words = self.log.read_text(errors="replace").strip().rpartition("\n")[2]
            raise UnusableInput(f"a worker did not start: {said.get('error', last_words)}")
        self.address = said["address"]
        self.web_url = said.get("web_url", "")

    def start(self) -> None:
        self.launch()
        self.wait_ready()

    def stop(self) -> int | None:
        """Drain and stop; gives the exit code."""
        if self.process is None:
            return None
        try:
            self.process.terminate()
            return self.process.wait(_STOP_TIMEOUT_S)
        except subprocess.TimeoutExpired:
            return None
        finally:
            self.kill()

    def kill(self) -> None:
        if self.process is not None:
            self.process.kill()
            self.process.wait()
            self.process = None


class Stack:
    def __init__(
        self,
        folder: Path,
        workers: int = 2,
        *,
        worker_args: Sequence[str] = (),
        archive: str = "",
        archive_after_s: float = 0.2,
    ) -> None:
        self.folder = folder.absolute()
        self.archive = archive or default_archive(self.folder)
        self.archive_after_s = archive_after_s
        self.keys = self.folder / "keys"
        self.public_key_path = self.keys / keyfiles.OPERATOR_PUBLIC
        if not self.keys.exists():
            keyfiles.create(self.keys)
        self.public_key = keyfiles.read_ring(self.keys).public_keys[0].key
        self.redis = LocalRedis(self.folder / "redis")
        self.workers: list[WorkerProcess] = []
        self._minter = keyfiles.read_minter(self.keys)
        self._worker_count = workers
        self._worker_args = worker_args

    @property
    def addresses(self) -> list[str]:
        return [worker.address for worker in self.workers]

    @property
    def worker_pids(self) -> list[int]:
        return [worker.process.pid for worker in self.workers if worker.process]

    def token(
        self,
        role: str,
        subject: str,
        *,
        name: str = "",
        bot: bool = False,
        ttl_s: int = 3600,
        brand: str = "",
    ) -> str:
        return tokens.mint(
            self._minter, role, subject, ttl_s=ttl_s, name=name, bot=bot, brand=brand
        )

    def settings(self, **changes: Any) -> Settings:
        """For a worker in this process."""
        ours = Settings(
            redis_url=self.redis.url,
            keys=self.keys,
            archive=self.archive,
            archive_after_s=self.archive_after_s,
            listen="127.0.0.1:0",
        )
        return dataclasses.replace(ours, **changes)

    def add_worker(self, *args: str) -> WorkerProcess:
        """One more worker, not yet started. It is stopped with the rest."""
        variables = {
            "SETTE_REDIS": self.redis.url,
            "SETTE_DATA": str(self.folder),
            "SETTE_ARCHIVE": self.archive,
            "SETTE_ARCHIVE_AFTER": str(self.archive_after_s),
        }
        log = self.folder / f"worker-{len(self.workers)}.log"
        self.workers.append(WorkerProcess(log, variables, [*self._worker_args, *args]))
        return self.workers[-1]

    def __enter__(self) -> Self:
        try:
            self.redis.start()
            for _ in range(self._worker_count):
                self.add_worker().launch()
            for worker in self.workers:
                worker.wait_ready()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        try:
            for worker in self.workers:
                worker.stop()
        finally:
            self.redis.stop()
