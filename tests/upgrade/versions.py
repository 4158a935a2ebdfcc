"""The release and the present code, each run as separate processes by its own Python."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import psutil
import pytest

ROOT = Path(__file__).parents[2]
_STOP_TIMEOUT_S = 60


class CannotServe(Exception):
    """`sette serve` refused to start, for this reason."""


class Version(NamedTuple):
    python: str

    def sette(self, folder, *args, codes=(0,)):
        """What a command prints with `--json`."""
        done = subprocess.run(
            self._command(*args),
            cwd=folder,
            env=_environment(),
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode in codes, f"{done.args}\n{done.stdout}{done.stderr}"
        return json.loads(done.stdout)

    @contextlib.contextmanager
    def serving(self, folder, *args, listen="127.0.0.1:0", **variables):
        """`sette serve`, run in `folder` and so with its data in `folder/sette-data`."""
        # A slow machine must not look like a store that is down.
        patient = ["--redis-timeout", "30", "--rate-limit", "0"]
        command = self._command("serve", "--listen", listen, *patient, *args)
        with (
            tempfile.NamedTemporaryFile(dir=folder, suffix=".log", delete=False) as log,
            subprocess.Popen(
                command, cwd=folder, env=_environment(variables), stdout=subprocess.PIPE, stderr=log
            ) as process,
        ):
            try:
                said = json.loads(process.stdout.readline() or "{}")
                if not said.get("ok"):
                    raise CannotServe(said.get("error") or Path(log.name).read_text())
                yield Worker(process, said["address"], Path(log.name))
            finally:
                process.terminate()
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(_STOP_TIMEOUT_S)
                process.kill()

    @contextlib.contextmanager
    def program(self, name, *args):
        """Start one of `programs/`. Gives a function that has it take one step."""
        command = [self.python, "-E", "-m", f"tests.upgrade.programs.{name}", *map(str, args)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, cwd=ROOT, env=_environment(), **pipes) as process:

            def step(*call):
                print(json.dumps(call, default=str), file=process.stdin, flush=True)
                answer = json.loads(process.stdout.readline() or '{"error": "it has ended"}')
                if "error" in answer:
                    pytest.fail(f"{name}, at step {call[0]}:\n{answer['error']}", pytrace=False)
                return answer["result"]

            try:
                yield step
            finally:
                process.kill()

    def _command(self, *args):
        return [self.python, "-I", "-m", "sette_cli", *map(str, args), "--json"]


class Worker(NamedTuple):
    process: subprocess.Popen
    address: str
    log: Path

    def stop(self):
        assert self.process.poll() is None, f"it had crashed:\n{self.log.read_text()}"
        self.process.terminate()
        assert self.process.wait(_STOP_TIMEOUT_S) == 0, self.log.read_text()

    def kill(self):
        """With its private Redis, as a loss of power would."""
        worker = psutil.Process(self.process.pid)
        for process in (*worker.children(recursive=True), worker):
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()


def _environment(variables=()):
    """Without the caller's own deployment in it."""
    return {k: v for k, v in os.environ.items() if not k.startswith("SETTE_")} | dict(variables)


if "RELEASE_VENV" not in os.environ:
    raise RuntimeError("run these checks with `make upgrade-check`, which installs the release")
RELEASE_VENV = Path(os.environ["RELEASE_VENV"])
RELEASE = Version(str(RELEASE_VENV / "bin" / "python"))
PRESENT = Version(sys.executable)
