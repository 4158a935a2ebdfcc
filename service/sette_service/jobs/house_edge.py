"""Keeping the house from banking a game that favours the player, and warning of a mean one.

Pricing can take seconds of CPU, which would stall every table on this worker, so this module
runs itself as a child process to do it.
"""

import asyncio
import signal
import sys
from typing import NamedTuple

import msgspec

from sette import v1 as pb
from sette_book.refusal import Refusal
from sette_game import odds
from sette_game.config import Config
from sette_game.rules import Rules
from sette_service.runtime.tasks import Tasks

# Some licences ask for this much.
LOW_RETURN_PERCENT = 85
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


class Verdict(NamedTuple):
    refusal: Refusal | None
    warnings: list[str]


class HouseEdgeCheck:
    """One worker's figures. Requests for the same game share one pricing."""

    def __init__(self) -> None:
        self._known: dict[Game, Edge] = {}
        self._pending: dict[Game, asyncio.Task[Edge]] = {}
        self._running = asyncio.Semaphore(MAX_RUNNING)

    async def judge(self, config: Config, tasks: Tasks, *, allow_player_edge: bool) -> Verdict:
        """Whether the house should bank this. A failure to price is raised, so never recorded."""
        if not config.house_banked:
            return Verdict(None, [])
        edge = await self.edge(config, tasks)
        return Verdict(None if allow_player_edge else _refusal(edge), _warnings(edge))

    async def edge(self, config: Config, tasks: Tasks) -> Edge:
        game = Game(config.rules, odds.Limits(config.min_bet, config.max_bet))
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


def _refusal(edge: Edge) -> Refusal | None:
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


def _warnings(edge: Edge) -> list[str]:
    returned = 100 + edge.gain_percent
    if returned >= LOW_RETURN_PERCENT:
        return []
    returns = "return" if edge.ceiling_percent == edge.gain_percent else "may return"
    warning = (
        f"these rules and limits {returns} only {returned:.2f}% to a player who plays best, "
        f"and some licences ask for {LOW_RETURN_PERCENT}%; the casino preset returns more"
    )
    return [warning]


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
    # If the worker has died, nobody wants the answer or a traceback.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    priced = odds.price(*msgspec.json.decode(sys.argv[1], type=Game))
    sys.stdout.buffer.write(msgspec.json.encode(Edge(priced.gain_percent, priced.ceiling_percent)))


if __name__ == "__main__":
    _main()
