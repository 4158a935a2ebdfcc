"""The floor and the peer, under the load and the meters of `sette bench`."""

import contextlib
import json
import shutil
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from pathlib import Path
from typing import TypeAlias

from bench.children import started
from sette import v1 as pb
from sette_cli.load import meters, run
from sette_cli.load.driving import Move, Tally
from sette_cli.load.plan import SEATS, Plan
from sette_cli.load.results import Step, step_of
from sette_cli.load.session import measure
from sette_cli.local.stack import Stack
from sette_cli.output import UnusableInput
from sette_client import Client

HERE = Path(__file__).parent

# Plays flat out for so many seconds.
Stretch: TypeAlias = Callable[[float], Awaitable[Step]]


@contextlib.asynccontextmanager
async def floor(plan: Plan, sizes_bytes: Mapping[str, int]) -> AsyncIterator[Stretch]:
    """`sizes_bytes` are those that a real unary run found."""
    with (
        run.own_stack(plan) as stack,
        started(sys.executable, "-P", HERE / "floor_server.py") as server,
    ):
        stack.workers[0].kill()  # It was needed only to prepare Redis.
        address = server.ask(json.dumps({"redis_url": stack.redis.url, "sizes": sizes_bytes}))
        pids = {"worker": [server.pid], "redis": [stack.redis.pid]}
        async with Client(address, "", retry_for_s=0, batch=False) as connection:
            moves = [_floor_table(stack, connection, number) for number in range(plan.tables)]

            async def stretch(seconds: float) -> Step:
                step, _ = await measure(moves, seconds, None, pids)
                return step

            yield stretch


def _floor_table(stack: Stack, connection: Client, number: int) -> Move:
    table_id = f"bench-floor-{number}"
    tokens = [stack.token("player", f"{table_id}-{seat}", bot=True) for seat in range(SEATS)]
    seats = [connection.with_token(token) for token in tokens]
    action = pb.Action(kind=pb.ACTION_KIND_DRAW, round=1, decision=1)

    async def move(tally: Tally) -> None:
        await seats[tally.commands % SEATS].act(table_id, action)

    return move


def check_peer() -> None:
    if not (shutil.which("node") and (HERE / "peer/node_modules/boardgame.io").exists()):
        raise UnusableInput("the peer needs Node.js 18 or newer, and `npm ci` in bench/peer")


@contextlib.asynccontextmanager
async def peer(plan: Plan) -> AsyncIterator[Stretch]:
    run.allow_connections(plan.tables * SEATS)
    with (
        started("node", HERE / "peer/server.js") as server,
        started("node", HERE / "peer/seats.js", server.ask(), str(plan.tables)) as seats,
    ):

        async def stretch(seconds: float) -> Step:
            with meters.metered({"worker": [server.pid], "seats": [seats.pid]}) as spent_s:
                said = seats.ask(seconds)
            spent_s |= {"generator": spent_s["seats"], "redis": 0}
            return step_of(Tally(**json.loads(said)), None, spent_s)

        yield stretch
