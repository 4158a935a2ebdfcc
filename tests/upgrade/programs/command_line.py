"""Runs `sette` commands in one process, as starting Python anew would cost more than they do."""

import asyncio
import json
import os
import sys

from typer.testing import CliRunner

from tests.upgrade.programs.steps import take_steps
from tests.upgrade.programs.surface import sette_app


async def run(args, exit_code):
    """The objects that a command prints with `--json`."""
    # In a thread, as a command runs an event loop of its own.
    done = await asyncio.to_thread(
        CliRunner().invoke, sette_app(), [*args, "--json"], catch_exceptions=False
    )
    assert done.exit_code == exit_code, f"{args} gave {done.exit_code}:\n{done.output}"
    return [json.loads(line) for line in done.stdout.splitlines()]


if __name__ == "__main__":
    os.chdir(sys.argv[1])
    asyncio.run(take_steps(sys.modules[__name__]))
