"""Keeping the house from banking a game that favours the player.

Pricing can take seconds of CPU, which would stall every table on this worker, so this module
runs itself as a child process to do it.
"""

import asyncio
import sys
from typing import NamedTuple

import msgspec

from sette import v1 as pb
from sette_book.refusal import Refusal
from sette_engine import versions
from sette_game import config, odds
from sette_game.rules import Rules
from sette_service.runtime.tasks import Tasks

MAX_RUNNING = 2
MAX_PENDING = 64
CACHED_GAMES = 1024
PRICING_TIMEOUT_S = 120


class Game(NamedTuple):
    rules: Rules
    limits: odds.Limits


class Edge(NamedTuple):
    gain_percent: float
    ceiling_percent: float


class HouseEdgeCheck:
    """One worker's figures. Requests for the same game share one pricing."""

    def __init__(self) -> None:
        self._known: dict[Game, Edge] = {}
        self._pending: dict[Game, asyncio.Task[Edge]] = {}
        self._running = asyncio.Semaphore(MAX_RUNNING)

    async def refusal(self, request: pb.CreateTableRequest, tasks: Tasks) -> Refusal | None:
        """Why this table should not open. A failure to price is raised, and so never recorded."""
        if request.allow_player_edge or not request.config.house_banked:
            return None
        try:
            defaults = versions.table_defaults(versions.newest())
            table = config.from_message(request.table_id, request.config, defaults)
        except Refusal as invalid:
            return invalid
        edge = await self._edge(Game(table.rules, odds.Limits(table.min_bet, table.max_bet)), tasks)
        if edge.ceiling_percent <= 0:
            return None
        if edge.gain_percent > 0:
            finding = f"favour the player, who can gain {edge.gain_percent:+.2f}%"
        else:
            span = f"{edge.gain_percent:+.2f}% to {edge.ceiling_percent:+.2f}%"
            finding = f"may favour the player, whose best play gains {span}"
        return Refusal(
            pb.REASON_PLAYER_EDGE,
            f"these rules and limits {finding} of the minimum bet each round; "
            "change them, or set allow_player_edge",
        )

    async def _edge(self, game: Game, tasks: Tasks) -> Edge:
        if game in self._known:
            return self._known[game]
        if game not in self._pending:
            if len(self._pending) >= MAX_PENDING:
                detail = "too many tables are being priced; send the same request again"
                raise Refusal(pb.REASON_CONTENDED, detail)
            self._pending[game] = tasks.spawn(self._learn(game))
        # A caller who gives up leaves the work running, for their retry to find.
        return await asyncio.shield(self._pending[game])

    async def _learn(self, game: Game) -> Edge:
        try:
            async with self._running:
                edge = self._known[game] = await _price_in_child(game)
        finally:
            del self._pending[game]
        if len(self._known) > CACHED_GAMES:
            del self._known[next(iter(self._known))]
        return edge


async def _price_in_child(game: Game) -> Edge:
    # -P keeps the working folder off the child's import path.
    command = (sys.executable, "-P", "-m", __name__, msgspec.json.encode(game).decode())
    child = await asyncio.create_subprocess_exec(
        *command, stdin=asyncio.subprocess.DEVNULL, stdout=asyncio.subprocess.PIPE
    )
    try:
        async with asyncio.timeout(PRICING_TIMEOUT_S):
            answer, _ = await child.communicate()
    finally:
        if child.returncode is None:
            child.kill()
            await child.wait()
    if child.returncode:
        raise ChildProcessError(f"pricing a table ended with code {child.returncode}")
    return msgspec.json.decode(answer, type=Edge)


def _main() -> None:
    priced = odds.price(*msgspec.json.decode(sys.argv[1], type=Game))
    sys.stdout.buffer.write(msgspec.json.encode(Edge(priced.gain_percent, priced.ceiling_percent)))


if __name__ == "__main__":
    _main()
