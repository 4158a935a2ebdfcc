"""The demo's tables: bots that play through the public API, from deposit to cash-out."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

from sette import v1 as pb
from sette_cli.local.stack import Stack
from sette_cli.render import round_text
from sette_client import Client, runner

BOT_NAMES = {seat: f"Bot {seat + 1}" for seat in range(4)}
CURRENCY = "CHIPS"
MIN_BET = 10
MAX_BET = 100
BUY_IN = 1_000

_CUT_MS = 250
_KEPT_ROUNDS = 10


@dataclass
class PlayedTable:
    """What a spectator saw. Only the first few rounds are kept, to choose one to tell."""

    table_id: str
    rules: pb.Rules
    rounds: int = 0
    bank_sales: int = 0
    changes: list[pb.Change] = field(default_factory=list)

    def first_rounds(self) -> list[list[pb.Event]]:
        draws = round_text.draws_in(self.changes)
        return [events for events in draws if any(e.HasField("card_dealt") for e in events)]


async def play_and_export(
    stack: Stack, presets: Sequence[str], rounds: int, trail: Path, advance: Callable[[int], None]
) -> list[PlayedTable]:
    """Play `rounds` rounds at a table for each preset given, and write the trail."""
    async with Client(stack.addresses, lambda: stack.token("operator", "demo")) as operator:
        tables = [
            PlayedTable(f"table-{number}", pb.Rules(preset=preset, bank_sale=True))
            for number, preset in enumerate(presets, start=1)
        ]
        async with asyncio.TaskGroup() as tasks:
            for table in tables:
                tasks.create_task(_play(stack, operator, table, rounds, advance))
        with trail.open("wb") as file:
            async for chunk in operator.export():
                file.write(chunk)
    return tables


async def _play(
    stack: Stack,
    operator: Client,
    table: PlayedTable,
    rounds: int,
    advance: Callable[[int], None],
) -> None:
    config = pb.TableConfig(
        currency=CURRENCY,
        seats=len(BOT_NAMES),
        min_bet=MIN_BET,
        max_bet=MAX_BET,
        time_limits=pb.TimeLimits(cut_ms=_CUT_MS),
        rules=table.rules,
    )
    await operator.create_table(config, table.table_id)
    bots = [await _seat_bot(stack, operator, table.table_id, seat, rounds) for seat in BOT_NAMES]
    async with asyncio.TaskGroup() as tasks:
        # Its stream ends once the table is closed and every stack is back in its wallet.
        tasks.create_task(_spectate(operator, table, advance))
        seats = (runner.play(bot, table.table_id, Random(), rounds=rounds, after=0) for bot in bots)
        await asyncio.wait([tasks.create_task(seat) for seat in seats])
        await operator.close_table(table.table_id)


async def _seat_bot(
    stack: Stack, operator: Client, table_id: str, seat: int, rounds: int
) -> Client:
    subject = f"{table_id}-bot-{seat + 1}"
    # Far more than a run of bad luck takes, so that no bot leaves early.
    await operator.deposit(subject, 5 * BUY_IN + rounds * MAX_BET, CURRENCY, reference="demo")
    bot = operator.with_token(
        lambda: stack.token("player", subject, name=BOT_NAMES[seat], bot=True)
    )
    await bot.sit(table_id, BUY_IN, CURRENCY, seat=seat)
    return bot


async def _spectate(operator: Client, table: PlayedTable, advance: Callable[[int], None]) -> None:
    async for update in operator.watch(table.table_id, after=0):
        if table.rounds < _KEPT_ROUNDS:
            table.changes += update.changes
        dealt = runner.rounds_dealt(update)
        table.rounds += dealt
        advance(dealt)
        table.bank_sales += sum(
            event.bank_moved.cause == pb.BANK_CAUSE_SOLD
            for change in update.changes
            for event in change.events
        )
