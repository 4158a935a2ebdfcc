"""Opening a run's tables through the public API, and closing them."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack

from sette import v1 as pb
from sette_cli.load.driving import Tally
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
_TABLES_AT_ONCE = 100
_TABLE_TIMEOUT_S = 120
_RETRY_FOR_S = 5
_POLL_S = 0.1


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
        self._shared: dict[tuple[int, int], Client] = {}

    async def open_tables(self, advance: Callable[[int], None]) -> None:
        await self._for_each(self._open, advance)

    async def close_tables(self, advance: Callable[[int], None]) -> None:
        await self._for_each(self._close, advance)

    async def _for_each(
        self, job: Callable[[int], Awaitable[None]], advance: Callable[[int], None]
    ) -> None:
        numbers = iter(range(self._plan.tables))

        async def work() -> None:
            for number in numbers:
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
        tokens = [await self._seat_bot(table_id, seat) for seat in range(SEATS)]
        while (await self.operator.get_table(table_id)).table.phase != pb.PHASE_STARTING:  # noqa: ASYNC110
            await asyncio.sleep(_POLL_S)
        seats = [self._clients(number, seat, token) for seat, token in enumerate(tokens)]
        table = (
            UnwatchedTable(table_id, seats)
            if self._plan.way is Way.UNARY
            else WatchedTable(table_id, [clients[0] for clients in seats])
        )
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

    def _clients(self, number: int, seat: int, token: str) -> list[Client]:
        plan, workers = self._plan, len(self._target.addresses)
        worker = (number + seat * plan.scatter) % workers
        if plan.way is Way.STREAM:
            return [self._connect(worker, token)]
        chosen = range(workers) if plan.scatter and plan.way is Way.UNARY else [worker]
        places = [(each, number // workers % plan.streams) for each in chosen]
        for place in places:
            if place not in self._shared:
                self._shared[place] = self._connect(place[0], "")
        return [self._shared[place].with_token(token) for place in places]

    def _connect(self, worker: int, token: str) -> Client:
        # It never retries, which would hide an error.
        client = Client(
            self._target.addresses[worker],
            token,
            tls=self._target.tls,
            retry_for_s=0,
            batch=self._plan.way is not Way.UNARY,
        )
        self.push_async_exit(client)
        return client
