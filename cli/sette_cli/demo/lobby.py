"""The demo for browsers: play-money pools, where a person plays alone or with bots."""

import asyncio
import collections
import contextlib
import functools
import secrets
from collections.abc import AsyncIterator, Sequence
from random import Random, sample, uniform

from sette import v1 as pb
from sette_book.names import HOUSE
from sette_cli.demo.entrance import Entrance
from sette_cli.demo.tables import BUY_IN, CURRENCY, MAX_BET, MIN_BET
from sette_cli.local.stack import Stack
from sette_client import Client, SetteError, runner
from sette_service import worker
from sette_service.web.server import WebServer
from sette_service.web.site import site

GUEST_CHIPS = 10_000
SOLO_PRESET = "casino"

# For players. The house has one of its own.
_SEATS = 6
_BOTS = 3
# Their initials differ, since an avatar shows no more.
_BOT_NAMES = ("Coin", "Sword", "Horse", "Baton", "Deuce", "Ace", "King", "Felt", "Pack", "Wild")
_ENDLESS_CHIPS = 10**9
# The keys that sign a token are thrown away with the demo.
_TOKEN_TTL_S = 365 * 86_400
_TIME_LIMITS = pb.TimeLimits(start_ms=45_000, bet_ms=30_000, turn_ms=30_000, cut_ms=5_000)
_POOL_NAMES = {
    "basic": "The Front Room",
    "italian": "Sette e Mezzo",
    "spanish": "Siete y Media",
    "brazilian": "Sete e Meio",
    "casino": "The Open Table",
}
_HOUSE_BANKS = ("basic", "casino")
_THINKING_S = (0.8, 1.6)
# Between rounds, long enough to read how the last one ended.
_LINGERING_S = (3.5, 4.5)
_RETURN_AFTER_S = 1
_PASSING = ("PAUSED", "SEAT_LEAVING", "REQUEST_EXPIRED")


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
async def open_lobby(
    stack: Stack, presets: Sequence[str], port: int, solo_preset: str = SOLO_PRESET
) -> AsyncIterator[str]:
    """A solo pool, and one with bots for each preset, while the block lasts. Gives the URL."""
    settings, run = stack.settings(office=True), secrets.token_hex(4)

    async def welcome(number: int) -> str:
        # A browser remembers draws by subject, and must not mix this run's with the last one's.
        subject = f"guest-{run}-{number}"
        await operator.deposit(subject, GUEST_CHIPS, CURRENCY, reference="demo")
        return stack.token("player", subject, name=f"Guest {number}", ttl_s=_TOKEN_TTL_S)

    async with worker.running(settings) as running:
        web = WebServer(Entrance(site(running.dispatcher), welcome), f"127.0.0.1:{port}", settings)
        async with contextlib.AsyncExitStack() as opened:
            opened.callback(web.close)
            # The bots stop first, as they would take the end of their calls for a failure.
            after_bots = await opened.enter_async_context(contextlib.AsyncExitStack())
            operator = await opened.enter_async_context(
                open_pools(stack, running.address, presets, solo_preset, CURRENCY)
            )
            await web.start()
            after_bots.push_async_callback(web.stop, settings.grace_s)
            after_bots.callback(running.dispatcher.close)
            yield web.url


def office_link(stack: Stack, web_url: str) -> str:
    return f"{web_url}/office#token={stack.token('operator', 'demo-staff', ttl_s=_TOKEN_TTL_S)}"


@contextlib.asynccontextmanager
async def open_pools(
    stack: Stack, address: str, presets: Sequence[str], solo_preset: str, currency: str
) -> AsyncIterator[Client]:
    """The bots play while the block lasts. Gives the operator."""
    async with (
        _Unhurried(address, lambda: stack.token("operator", "demo")) as operator,
        asyncio.TaskGroup() as tasks,
    ):
        await operator.deposit(None, _ENDLESS_CHIPS, currency, reference="demo", owner_id=HOUSE)
        await _open_solo_pool(operator, solo_preset, currency)
        playing = [
            tasks.create_task(_keep_playing(bot, pool_id, currency))
            for preset, count in collections.Counter(presets).items()
            for number in range(1, count + 1)
            for pool_id, bot in await _open_shared_pool(stack, operator, number, preset, currency)
        ]
        try:
            yield operator
        finally:
            for task in playing:
                task.cancel()


def _config(name: str, preset: str, currency: str, *, house_banked: bool) -> pb.TableConfig:
    return pb.TableConfig(
        name=name,
        currency=currency,
        min_bet=MIN_BET,
        max_bet=MAX_BET,
        time_limits=_TIME_LIMITS,
        rules=pb.Rules(preset=preset, bank_sale=not house_banked),
        house_banked=house_banked,
        # So that one click always gives a seat, also to a guest who has just left with more.
        rejoin_ms=0,
    )


async def _open_solo_pool(operator: Client, preset: str, currency: str) -> None:
    config = _config("A Table for One", preset, currency, house_banked=True)
    # The lobby lists pools by id, so this one comes first. Its house risks only play money.
    await operator.create_pool("alone", config, solo=True, allow_player_edge=True)


async def _open_shared_pool(
    stack: Stack, operator: Client, number: int, preset: str, currency: str
) -> list[tuple[str, Client]]:
    """Its bots are seated, so theirs is the fullest table, to which the pool sends a guest."""
    name = _POOL_NAMES[preset] + (f" {number}" if number > 1 else "") + ", with bots"
    pool_id = f"{preset}-{number:03}"
    config = _config(name, preset, currency, house_banked=preset in _HOUSE_BANKS)
    config.seats = _SEATS + config.house_banked
    await operator.create_pool(pool_id, config, allow_player_edge=True)
    bots = []
    for nth, bot_name in enumerate(sample(_BOT_NAMES, _BOTS)):
        subject = f"{pool_id}-bot-{nth}"
        await operator.deposit(subject, _ENDLESS_CHIPS, currency, reference="demo")
        token = functools.partial(stack.token, "player", subject, name=bot_name, bot=True)
        bots.append((pool_id, bot := operator.with_token(token)))
        await bot.quick_seat(pool_id, BUY_IN, currency)
    return bots


async def _keep_playing(bot: Client, pool_id: str, currency: str) -> None:
    """A bot that has lost its seat, as after this machine has slept, takes another."""
    while True:
        try:
            update = await bot.quick_seat(pool_id, BUY_IN, currency)
            await runner.play(bot, update.table.table_id, Random())
        except SetteError as error:
            if not error.retryable and error.reason not in _PASSING:
                raise
        await asyncio.sleep(_RETURN_AFTER_S)
