"""What a platform costs: a cash-out's delay when it is prompt, and others' play when it hangs."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from typing import Any

import msgspec

from bench import figures
from bench.lobby import BUY_IN, CONFIG, each
from sette import v1 as pb
from sette_cli.load import run
from sette_cli.load.driving import latency_of
from sette_cli.load.plan import Plan
from sette_cli.load.session import Session, seated
from sette_cli.output import UnusableInput, stderr
from sette_cli.platform import server
from sette_cli.platform.brand import Heard, Keys, ReferenceBrand
from sette_cli.platform.faults import Fault, Way
from sette_client import Client
from sette_service.platforms import wire

# For each table of the run.
_PLAYERS, _COMMANDS_PER_S = 1.5, 2
_GAME = "platform"
_SEATS = 10
_HANGS_S = 3600
_PATIENCE_S = 90
_POLL_S = 0.2


@dataclass
class _Casino:
    brand: ReferenceBrand
    operator: Client
    players: list[Client] = field(default_factory=list)
    table_count: int = 0

    async def cash_outs(self) -> list[float]:
        """One at a time, each from sending Leave until the platform's books have the win."""
        table_id, credited_s, delays_s = await self._new_table(), asyncio.Queue[float](), []

        def note(heard: Heard) -> None:
            if (heard.call, heard.status) == ("win", "RS_OK"):
                credited_s.put_nowait(time.perf_counter())

        self.brand.on_heard.append(note)
        for player in self.players:
            await player.sit(table_id, BUY_IN, CONFIG.currency)
            sent_s = time.perf_counter()
            await player.act(table_id, pb.Action(kind=pb.ACTION_KIND_LEAVE))
            delays_s.append(await asyncio.wait_for(credited_s.get(), _PATIENCE_S) - sent_s)
        self.brand.on_heard.remove(note)
        return delays_s

    async def hang(self) -> None:
        """Every player is seated, the platform stops answering, and all are cashed out."""
        tables = [await self._new_table() for _ in range(0, len(self.players), _SEATS)]

        async def sit(number: int) -> None:
            await self.players[number].sit(tables[number // _SEATS], BUY_IN, CONFIG.currency)

        await each(sit, range(len(self.players)))
        self.brand.faults.append(Fault(Way.DELAY_REQUEST, delay_s=_HANGS_S))
        await each(self.operator.close_table, tables)
        await self.until_waiting(len(self.players))

    async def answer_again(self) -> None:
        self.brand.faults.clear()
        await self.until_waiting(0)

    async def until_waiting(self, count: int) -> None:
        until_s = time.monotonic() + _PATIENCE_S
        while (found := await self.waiting()) != count:
            if time.monotonic() > until_s:
                raise UnusableInput(f"{found} wins wait on the platform, and not {count}")
            await asyncio.sleep(_POLL_S)

    async def waiting(self) -> int:
        request, count = pb.ListPendingRequest(page_size=500), 0
        while True:
            page = await self.operator.call(request)
            count, request.page_token = count + len(page.calls), page.next_page_token
            if not request.page_token:
                return count

    async def _new_table(self) -> str:
        self.table_count += 1
        config = pb.TableConfig()
        config.CopyFrom(CONFIG)
        config.seats = _SEATS
        return (await self.operator.create_table(config, f"{_GAME}-{self.table_count}")).table_id


async def compare(tables: int, seconds: float, repeats: int) -> dict[str, Any]:
    """Every other turn is in reverse, so the platform changes its state only once in each."""
    rate, order = tables * _COMMANDS_PER_S, ["platform_prompt", "platform_hanging"]
    runs: dict[str, Any] = {name: {"tables": tables, "steps": []} for name in order}
    async with _open(tables) as (casino, session):
        delay = latency_of(await casino.cash_outs())._asdict()
        stderr.print("cash_out: " + ", ".join(f"{name} {ms:.1f}" for name, ms in delay.items()))
        await casino.until_waiting(0)
        for _ in range(repeats):
            for nth, name in enumerate(order):
                if nth:
                    await (casino.hang() if name == "platform_hanging" else casino.answer_again())
                if nth or not session.steps:
                    await session.warm_up(seconds / 5, rate)
                step = msgspec.to_builtins(await session.step(seconds, rate))
                runs[name]["steps"].append(step | {"wins_waiting": await casino.waiting()})
                stderr.print(figures.summary(name, step))
            order.reverse()
        runs["platform_hanging"]["warm_up_errors"] = dict(session.warm_up_errors)
    return runs | {"cash_out": {"count": len(casino.players), **delay}}


@contextlib.asynccontextmanager
async def _open(tables: int) -> AsyncIterator[tuple[_Casino, Session]]:
    plan = Plan(tables=tables, workers=0, archive=False)
    brand = ReferenceBrand("lido", Keys.generate())
    async with contextlib.AsyncExitStack() as opened:
        origin = await opened.enter_async_context(server.serving(brand.routes()))
        stack = opened.enter_context(run.own_stack(plan))
        path = server.write_brands_file(stack.folder, origin, [brand])
        worker = stack.add_worker("--brands", str(path), "--web", "--web-listen", "127.0.0.1:0")
        await asyncio.to_thread(worker.start)
        stderr.print("platform: opening tables")
        session = await opened.enter_async_context(seated(run.target_of(stack), plan, stack))
        operator = session.room.operator
        await operator.create_pool(_GAME, CONFIG)

        async def launch(number: int) -> Client:
            user, currency = f"player-{number}", CONFIG.currency
            brand.books.open_account(user, currency, wire.to_wire(BUY_IN, currency))
            asked = {"user": user, "token": brand.books.sign_in(user), "currency": currency}
            status, said = await brand.call_game(
                worker.web_url, "game/url", game_code=_GAME, **asked
            )
            if status != 200:
                raise UnusableInput(f"a player could not be launched: {said}")
            return operator.with_token(stack.token("player", user, brand=brand.brand))

        yield _Casino(brand, operator, await each(launch, range(round(tables * _PLAYERS)))), session
