"""What commands print: results on standard output, notices and progress on standard error."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated

import typer
from rich.console import Console

from sette_audit.text import plain as plain

JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")]


class UnusableInput(Exception):
    """A foreseeable mistake. The user sees the message as one line, and the exit code is 2."""


class _LiteralConsole(Console):
    """Prints strings as they are. For colour, pass `style=` or a `rich.text.Text`."""

    def __init__(self, *, stderr: bool) -> None:
        # Soft wrapping keeps a hash or a token on one line, fit to copy.
        super().__init__(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)

    def on_broken_pipe(self) -> None:
        self.quiet = True
        raise BrokenPipeError  # rich would exit with 1, which here means a failed check


stdout: Console = _LiteralConsole(stderr=False)
stderr: Console = _LiteralConsole(stderr=True)


def print_json(result: object) -> None:
    """Print one line of JSON, in ASCII so that it suits any terminal and any encoding."""
    print(json.dumps(result, allow_nan=False), file=sys.stdout, flush=True)


@contextmanager
def progress(label: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """Show a bar if standard error is a terminal; yield a function that adds finished steps."""
    from rich import progress as bars  # most commands show none

    with bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeElapsedColumn(),
        console=stderr,
        disable=not stderr.is_terminal,
        # Left on, this would send results to standard error whenever they are piped.
        redirect_stdout=sys.stdout.isatty(),
    ) as bar:
        task = bar.add_task(plain(label), total=total)
        yield lambda steps: bar.advance(task, steps)
