"""Opening a run's tables through the public API, and closing them."""

import asyncio
import secrets
import ssl
import time
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack

from sette import v1 as pb
from sette_cli.load.browser import BrowserSeat
from sette_cli.load.driving import Tally, attempt
from sette_cli.load.plan import SEATS, Plan, Target, Way
from sette_cli.load.tables import UnwatchedTable, WatchedTable
from sette_client import Client

CURRENCY = "BENCH"

# No stack runs low and no clock runs out, so every record of a measured stretch is a bot's move.
_BUY_IN = 10**8
_PATIENCE_MS = 3_600_000
_CONFIG = pb.TableConfig(
    currency=CURRENCY,
    seats=SEATS,
    min_bet=10,
    max_bet=100,
    max_buy_in=_BUY_IN,
    time_limits=pb.TimeLimits(
        start_ms=_PATIENCE_MS, bet_ms=_PATIENCE_MS, turn_ms=_PATIENCE_MS, cut_ms=50
    ),
    rules=pb.Rules(preset="basic"),
)
# Their new connections stay well under the limit on those that have yet to show a token.
_TABLES_AT_ONCE = 64
_TABLE_TIMEOUT_S = 120
_RETRY_FOR_S = 5
# The mean, for these bots, rounded up.
_COMMANDS_IN_A_ROUND = 15


class Room(AsyncExitStack):
    """The tables of one run. Leaving it ends their watches and connections."""

    def __init__(self, target: Target, plan: Plan) -> None:
        super().__init__()
        self.tables: list[WatchedTable | UnwatchedTable] = []
        # By the service's clock.
        self.opened_ms = 0
        self._target, self._plan = target, plan
        self._name = f"bench-{secrets.token_hex(3)}"
        token = target.mint("operator", self._name)
        self.operator = Client(target.addresses, token, tls=target.tls, retry_for_s=_RETRY_FOR_S)
        self.push_async_exit(self.operator)
        self._shared: dict[tuple[tuple[str, ...], int], Client] = {}
        self._web_tls = _web_tls(target) if plan.way is Way.BROWSER else None

    async def open_tables(self, numbers: range, advance: Callable[[int], None]) -> None:
        await self._for_each(numbers, self._open, advance)

    async def stagger(self, numbers: range) -> Tally:
        """Play new tables to all points of a round, so that any stretch has a round's mix."""
        return await self.play_each(numbers, lambda number: number % _COMMANDS_IN_A_ROUND)

    async def play_each(self, numbers: range, commands_at: Callable[[int], int]) -> Tally:
        tally = Tally()

        async def play(number: int) -> None:
            for _ in range(commands_at(number)):
                await attempt(self.tables[number].move, tally, time.perf_counter())

        await self._for_each(numbers, play, lambda _: None)
        return tally

    async def close_tables(self, advance: Callable[[int], None]) -> None:
        await self._for_each(range(len(self.tables)), self._close, advance)

    async def _for_each(
        self, numbers: range, job: Callable[[int], Awaitable[None]], advance: Callable[[int], None]
    ) -> None:
        left = iter(numbers)

        async def work() -> None:
            for number in left:
                async with asyncio.timeout(_TABLE_TIMEOUT_S):
                    await job(number)
                advance(1)

        async with asyncio.TaskGroup() as tasks:
            for _ in range(_TABLES_AT_ONCE):
                tasks.create_task(work())

    async def _open(self, number: int) -> None:
        table_id = f"{self._name}-{number}"
        view = await self.operator.create_table(_CONFIG, table_id)
        self.opened_ms = min(self.opened_ms or view.now_ms, view.now_ms)
        tokens = await asyncio.gather(*(self._seat_bot(table_id, seat) for seat in range(SEATS)))
        table = self._table(number, table_id, tokens)
        self.tables.append(table)
        self.callback(table.close)
        await table.open()

    async def _close(self, number: int) -> None:
        table = self.tables[number]
        while table.last.table.phase not in (pb.PHASE_UNSPECIFIED, pb.PHASE_STARTING):
            await table.move(Tally())
        table.close()
        await self.operator.close_table(table.table_id)

    async def _seat_bot(self, table_id: str, seat: int) -> str:
        subject = f"{table_id}-{seat}"
        token = self._target.mint("player", subject)
        await self.operator.deposit(subject, _BUY_IN, CURRENCY, reference="bench")
        await self.operator.with_token(token).sit(table_id, _BUY_IN, CURRENCY, seat=seat)
        return token

    def _table(
        self, number: int, table_id: str, tokens: list[str]
    ) -> WatchedTable | UnwatchedTable:
        seats = list(enumerate(tokens))
        if self._plan.way is Way.BROWSER:
            return WatchedTable(table_id, [self._browser(number, *seat) for seat in seats])
        clients = [self._clients(number, *seat) for seat in seats]
        if self._plan.way is Way.UNARY:
            return UnwatchedTable(table_id, clients)
        return WatchedTable(table_id, [client for [client] in clients])

    def _browser(self, number: int, seat: int, token: str) -> BrowserSeat:
        # A page has one address, so among several this stands in for the proxy.
        urls = self._target.web_urls
        url = urls[(number + seat * self._plan.scatter) % len(urls)]
        browser = BrowserSeat(url, token, self._web_tls)
        self.callback(browser.close)
        return browser

    def _clients(self, number: int, seat: int, token: str) -> list[Client]:
        plan, addresses = self._plan, tuple(self._target.addresses)
        routes: list[tuple[str, ...]]
        if not plan.scatter:
            routes = [addresses]
        elif plan.way is Way.UNARY:
            routes = [(address,) for address in addresses]
        else:
            routes = [(addresses[(number + seat) % len(addresses)],)]
        if plan.way is Way.STREAM:
            return [self._connect(routes[0], token)]
        places = [(route, number // len(addresses) % plan.streams) for route in routes]
        for place in places:
            if place not in self._shared:
                self._shared[place] = self._connect(place[0], "")
        return [self._shared[place].with_token(token) for place in places]

    def _connect(self, addresses: tuple[str, ...], token: str) -> Client:
        # It never retries, which would hide an error.
        batch = self._plan.way is not Way.UNARY
        client = Client(addresses, token, tls=self._target.tls, retry_for_s=0, batch=batch)
        self.push_async_exit(client)
        return client


def _web_tls(target: Target) -> ssl.SSLContext:
    authority = target.tls and target.tls.ca
    return ssl.create_default_context(cadata=authority.decode("latin-1") if authority else None)
