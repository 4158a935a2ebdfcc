"""Processes that take and give lines, and that can be frozen while others are measured."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Iterator
from pathlib import Path

import psutil

from sette_cli.output import UnusableInput

_STOP_TIMEOUT_S = 30


class Child:
    def __init__(self, process: subprocess.Popen[str]) -> None:
        self.pid = process.pid
        self._process = process
        self._frozen: list[psutil.Process] = []

    def ask(self, line: object = None) -> str:
        assert self._process.stdin is not None
        assert self._process.stdout is not None
        if line is not None:
            print(line, file=self._process.stdin, flush=True)
        if not (answer := self._process.stdout.readline().strip()):
            raise UnusableInput(f"{self._process.args!r} ended early")
        return str(answer)

    def freeze(self) -> None:
        """With all that it started: an idle worker still polls, and its client would give it up."""
        parent = psutil.Process(self.pid)
        self._frozen = [parent, *parent.children(recursive=True)]
        self._signal(signal.SIGSTOP)

    def thaw(self) -> None:
        self._frozen.reverse()
        self._signal(signal.SIGCONT)
        self._frozen = []

    def end(self) -> None:
        self.thaw()
        if self._process.returncode is None:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.communicate(timeout=_STOP_TIMEOUT_S)
            self._process.kill()

    def _signal(self, number: signal.Signals) -> None:
        for process in self._frozen:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.send_signal(number)


@contextlib.contextmanager
def started(*command: str | Path) -> Iterator[Child]:
    """The program must end when its input does."""
    variables = os.environ | {"NODE_ENV": "production"}
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, env=variables, text=True) as process:
        child = Child(process)
        try:
            yield child
        finally:
            child.end()
