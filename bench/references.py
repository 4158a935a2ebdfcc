"""The floor and the peer, under the load and the meters of `sette bench`."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from sette import v1 as pb
from sette_cli import eventloop
from sette_cli.load import meters, run
from sette_cli.load.driving import Move, Tally, drive
from sette_cli.load.plan import SEATS, Plan
from sette_cli.load.results import Step, step_of
from sette_cli.load.session import measure
from sette_cli.local.stack import Stack
from sette_cli.output import UnusableInput
from sette_client import Client

HERE = Path(__file__).parent


class _Child:
    """A process that takes and gives lines."""

    def __init__(self, process: subprocess.Popen[str]) -> None:
        self.pid = process.pid
        self._process = process

    def ask(self, line: object = None) -> str:
        assert self._process.stdin is not None
        assert self._process.stdout is not None
        if line is not None:
            print(line, file=self._process.stdin, flush=True)
        if not (answer := self._process.stdout.readline().strip()):
            raise UnusableInput(f"{self._process.args!r} ended early")
        return str(answer)


@contextlib.contextmanager
def _started(*command: str | Path) -> Iterator[_Child]:
    variables = os.environ | {"NODE_ENV": "production"}
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, env=variables, text=True) as process:
        try:
            yield _Child(process)
        finally:
            process.kill()


def floor(plan: Plan, sizes_bytes: Mapping[str, int]) -> Step:
    """`sizes_bytes` are those that a real unary run found."""
    with (
        tempfile.TemporaryDirectory(prefix="sette-floor-") as scratch,
        _started(sys.executable, "-P", HERE / "floor_server.py") as server,
        Stack(Path(scratch), workers=1) as stack,
    ):
        stack.workers[0].kill()  # It was needed only to prepare Redis.
        address = server.ask(json.dumps({"redis_url": stack.redis.url, "sizes": sizes_bytes}))
        pids = {"worker": [server.pid], "redis": [stack.redis.pid]}
        return eventloop.run(_call_floor(address, stack, plan, pids))


async def _call_floor(
    address: str, stack: Stack, plan: Plan, pids: Mapping[str, list[int]]
) -> Step:
    def table(number: int, connection: Client) -> Move:
        table_id = f"bench-floor-{number}"
        tokens = [stack.token("player", f"{table_id}-{seat}", bot=True) for seat in range(SEATS)]
        seats = [connection.with_token(token) for token in tokens]
        action = pb.Action(kind=pb.ACTION_KIND_DRAW, round=1, decision=1)

        async def move(tally: Tally) -> None:
            await seats[tally.commands % SEATS].act(table_id, action)

        return move

    async with contextlib.AsyncExitStack() as opened:
        connections = [
            await opened.enter_async_context(Client(address, "", retry_for_s=0, batch=False))
            for _ in range(plan.streams)
        ]
        moves = [table(n, connections[n % plan.streams]) for n in range(plan.tables)]
        await drive(moves, plan.warm_up_s, None)
        step, _ = await measure(moves, plan.seconds, None, pids)
        return step


def check_peer() -> None:
    if not (shutil.which("node") and (HERE / "peer/node_modules/boardgame.io").exists()):
        raise UnusableInput("the peer needs Node.js 18 or newer, and `npm ci` in bench/peer")


def peer(plan: Plan) -> Step:
    run.allow_connections(plan.tables * SEATS)
    with (
        _started("node", HERE / "peer/server.js") as server,
        _started("node", HERE / "peer/seats.js", server.ask(), str(plan.tables)) as seats,
    ):
        seats.ask(plan.warm_up_s)
        pids = {"worker": [server.pid], "generator": [seats.pid], "redis": []}
        before = {who: meters.cpu_s(theirs) for who, theirs in pids.items()}
        said = seats.ask(plan.seconds)
        spent_s = {who: meters.cpu_s(theirs) - before[who] for who, theirs in pids.items()}
    return step_of(Tally(**json.loads(said)), None, spent_s)
