"""The demo for browsers: play-money tables where bots keep a person company."""

import asyncio
import contextlib
import functools
import secrets
from collections.abc import AsyncIterator, Sequence
from random import Random, uniform

from sette import v1 as pb
from sette_cli.demo.entrance import Entrance
from sette_cli.demo.tables import BUY_IN, CURRENCY, MAX_BET, MIN_BET
from sette_cli.local.stack import Stack
from sette_client import Client, runner
from sette_service import worker
from sette_service.web.server import WebServer
from sette_service.web.site import site

GUEST_CHIPS = 10_000

_SEATS = 6
# The seats between them are left to people.
_BOT_SEATS = (1, 3, 4)
# Their initials differ, since an avatar shows no more.
_BOT_NAMES = ("Coin", "Sword", "Horse", "Baton", "Deuce", "Ace", "King", "Felt", "Pack", "Wild")
_BOT_CHIPS = 10**9
_HOUSE_CHIPS = 1_000_000
# The keys that sign a token are thrown away with the demo.
_TOKEN_TTL_S = 365 * 86_400
_TIME_LIMITS = pb.TimeLimits(start_ms=45_000, bet_ms=30_000, turn_ms=30_000, cut_ms=5_000)
_TABLE_NAMES = {
    "basic": "The Front Room",
    "italian": "Sette e Mezzo",
    "spanish": "Siete y Media",
    "brazilian": "Sete e Meio",
}
_HOUSE_BANKS = "basic"
_THINKING_S = (0.8, 1.6)
# Between rounds, long enough to read how the last one ended.
_LINGERING_S = (3.5, 4.5)


class _Unhurried(Client):
    async def act(
        self, table_id: str, action: pb.Action | pb.LegalAction, *, amount: int | None = None
    ) -> pb.Update:
        kind = (action.action if isinstance(action, pb.LegalAction) else action).kind
        await asyncio.sleep(
            uniform(*(_LINGERING_S if kind == pb.ACTION_KIND_START else _THINKING_S))
        )
        return await super().act(table_id, action, amount=amount)


@contextlib.asynccontextmanager
async def open_lobby(stack: Stack, presets: Sequence[str], port: int) -> AsyncIterator[str]:
    """A table for each preset given, for as long as the block lasts. Gives the URL."""
    settings, run = stack.settings(), secrets.token_hex(4)

    async def welcome(number: int) -> str:
        # A browser remembers draws by subject, and must not mix this run's with the last one's.
        subject = f"guest-{run}-{number}"
        await operator.deposit(subject, GUEST_CHIPS, CURRENCY, reference="demo")
        return stack.token("player", subject, name=f"Guest {number}", ttl_s=_TOKEN_TTL_S)

    async with (
        worker.running(settings) as running,
        _Unhurried(running.address, lambda: stack.token("operator", "demo")) as operator,
        asyncio.TaskGroup() as tasks,
    ):
        web = WebServer(Entrance(site(running.dispatcher), welcome), f"127.0.0.1:{port}", settings)
        with contextlib.closing(web):
            playing = [
                tasks.create_task(runner.play(bot, table_id, Random()))
                for number, preset in enumerate(presets, start=1)
                for table_id, bot in await _open_table(stack, operator, number, preset)
            ]
            await web.start()
            try:
                yield web.url
            finally:
                for task in playing:
                    task.cancel()
                running.dispatcher.close()
                await web.stop(settings.grace_s)


async def _open_table(
    stack: Stack, operator: Client, number: int, preset: str
) -> list[tuple[str, Client]]:
    table_id, house_banked = f"table-{number}", preset == _HOUSE_BANKS
    config = pb.TableConfig(
        name=_TABLE_NAMES[preset] + (f" {number}" if number > len(_TABLE_NAMES) else ""),
        currency=CURRENCY,
        seats=_SEATS,
        min_bet=MIN_BET,
        max_bet=MAX_BET,
        time_limits=_TIME_LIMITS,
        rules=pb.Rules(preset=preset, bank_sale=not house_banked),
        house_banked=house_banked,
    )
    await operator.create_table(config, table_id)
    if house_banked:
        await operator.deposit(None, _HOUSE_CHIPS, CURRENCY, reference=table_id, owner_id="house")
        await operator.fund_house(table_id, _HOUSE_CHIPS, CURRENCY)
    bots = []
    for nth, seat in enumerate(_BOT_SEATS, start=(number - 1) * len(_BOT_SEATS)):
        subject, name = f"bot-{nth}", _BOT_NAMES[nth % len(_BOT_NAMES)]
        await operator.deposit(subject, _BOT_CHIPS, CURRENCY, reference="demo")
        token = functools.partial(stack.token, "player", subject, name=name, bot=True)
        bots.append((table_id, bot := operator.with_token(token)))
        await bot.sit(table_id, BUY_IN, CURRENCY, seat=seat)
    return bots
