"""The CPU of a `QuickSeat` and of a page of the lobby, at some tables and at ten times as many."""

import asyncio
import contextlib
import functools
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from sette import v1 as pb
from sette_cli.load import meters, run
from sette_cli.load.plan import Plan
from sette_cli.local.stack import Stack
from sette_cli.output import UnusableInput, stderr
from sette_client import Client
from sette_game.config import MAX_LIMIT_MS

_POOL = "pool"
BUY_IN = 1000
_AT_ONCE = 32
# No clock runs out, so the tables do nothing by themselves.
CONFIG = pb.TableConfig(
    currency="BENCH",
    seats=2,
    min_bet=10,
    max_bet=100,
    time_limits=pb.TimeLimits(cut_ms=MAX_LIMIT_MS, away_ms=MAX_LIMIT_MS),
)


@dataclass
class _Lobby:
    stack: Stack
    operator: Client
    tables: int
    # Funded players without a seat.
    visitors: list[Client] = field(default_factory=list)
    # Of the full pages, since a short last one would count for more in the smaller lobby.
    page_tokens: list[str] = field(default_factory=list)
    _seats: list[tuple[str, Client]] = field(default_factory=list)

    async def fill(self, visitors: int) -> None:
        """Every table of the pool is left with room, so each `QuickSeat` has all to choose from."""
        await self.operator.create_pool(_POOL, CONFIG)
        players = await each(self._new_player, range(self.tables + visitors))
        await each(self._open_outside, range(self.tables))
        self.visitors, opened = players[self.tables :], []
        # The pool seats nobody at a paused table, so one player is enough to open each.
        for player in players[: self.tables]:
            opened.append(await self._seat(player))
            await self._set_pause(opened[-1], paused=True)
        await each(functools.partial(self._set_pause, paused=False), opened)
        await self._check_pool()
        token, pages = "", list[tuple[str, int]]()
        while not pages or token:
            page = await self.operator.call(pb.ListLobbyRequest(page_token=token))
            pages.append((token, len(page.pools) + len(page.tables)))
            token = page.next_page_token
        self.page_tokens = [token for token, size in pages if size == pages[0][1]]

    async def seat_visitor(self, number: int) -> None:
        self._seats.append((await self._seat(self.visitors[number]), self.visitors[number]))

    async def read_page(self, number: int) -> None:
        token = self.page_tokens[number % len(self.page_tokens)]
        await self.visitors[number].call(pb.ListLobbyRequest(page_token=token))

    async def unseat_visitors(self) -> None:
        await each(_leave, self._seats)
        self._seats.clear()
        await self._check_pool()

    async def _new_player(self, number: int) -> Client:
        subject = f"player-{number}"
        await self.operator.deposit(subject, 10 * BUY_IN, CONFIG.currency, reference="in")
        return self.operator.with_token(self.stack.token("player", subject))

    async def _open_outside(self, number: int) -> None:
        """The lobby lists only those tables that belong to no pool."""
        await self.operator.create_table(CONFIG, f"table-{number}")

    async def _set_pause(self, table_id: str, *, paused: bool) -> None:
        request = pb.SetTablePauseRequest(table_id=table_id, paused=paused, reason="benchmark")
        await self.operator.call(request)

    async def _seat(self, player: Client) -> str:
        update = await player.quick_seat(_POOL, BUY_IN, CONFIG.currency)
        if not update.changes:
            raise UnusableInput("a QuickSeat found its player seated, and so was not measured")
        return update.table.table_id

    async def _check_pool(self) -> None:
        pool = (await self.operator.call(pb.GetPoolRequest(pool_id=_POOL, page_size=1))).pool
        if (pool.table_count, pool.player_count) != (self.tables, self.tables):
            raise UnusableInput(
                f"the pool has {pool.player_count} players at {pool.table_count} tables, "
                f"and not one at each of {self.tables}"
            )


async def compare(tables: int, repeats: int) -> dict[str, Any]:
    sizes = {"lobby": tables, "lobby_crowded": 10 * tables}
    runs: dict[str, Any] = {name: {"tables": size, "turns": []} for name, size in sizes.items()}
    async with contextlib.AsyncExitStack() as opened:
        lobbies = {name: await opened.enter_async_context(_open(n)) for name, n in sizes.items()}
        stderr.print("lobby: opening tables")
        await asyncio.gather(*(lobby.fill(visitors=tables) for lobby in lobbies.values()))
        for _ in range(repeats):
            seating = await _cpu_us(lobbies, _Lobby.seat_visitor, tables)
            await each(_Lobby.unseat_visitors, lobbies.values())
            listing = await _cpu_us(lobbies, _Lobby.read_page, tables)
            for name in lobbies:
                turn = {"quick_seat_cpu_us": seating[name], "page_cpu_us": listing[name]}
                runs[name]["turns"].append(turn)
                stderr.print(f"{name}: " + ", ".join(f"{k} {us:,.0f}" for k, us in turn.items()))
    return runs


async def _cpu_us(
    lobbies: dict[str, _Lobby], call: Callable[[_Lobby, int], Awaitable[None]], count: int
) -> dict[str, float]:
    """The lobbies take single calls in turn, so that none shares a write and all meet one noise."""
    pids = {name: [*of.stack.worker_pids, of.stack.redis.pid] for name, of in lobbies.items()}
    with meters.metered(pids) as spent_s:
        for number in range(count):
            for lobby in lobbies.values():
                await call(lobby, number)
    return {name: 1e6 * spent_s[name] / count for name in lobbies}


@contextlib.asynccontextmanager
async def _open(tables: int) -> AsyncIterator[_Lobby]:
    with run.own_stack(Plan(tables=tables, archive=False)) as stack:
        async with Client(stack.addresses, stack.token("operator", "bench")) as operator:
            yield _Lobby(stack, operator, tables)


async def _leave(seat: tuple[str, Client]) -> None:
    table_id, player = seat
    await player.act(table_id, pb.Action(kind=pb.ACTION_KIND_LEAVE))


async def each(do: Callable[[Any], Awaitable[Any]], items: Iterable[Any]) -> list[Any]:
    room = asyncio.Semaphore(_AT_ONCE)

    async def in_turn(item: Any) -> Any:
        async with room:
            return await do(item)

    return await asyncio.gather(*map(in_turn, items))
