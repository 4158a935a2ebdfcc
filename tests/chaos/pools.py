"""Pools, the regulars who come and go at them, and the fault that changes one."""

import asyncio
import contextlib
from dataclasses import dataclass, field
from random import Random

from sette import v1 as pb
from sette_book import names
from sette_client import SetteError
from tests.chaos.diary import CURRENCY

# Also the greatest, so that a regular may come back whatever they left with.
_BUY_IN = 1000
# No bot bets more than either, so a change refuses no bet.
_MAX_BETS = (50, 51)
# The least allowed, so that the house's luck often takes it below half, or above twice.
_HOUSE_STACK_PER_PLAYER = 4 * max(_MAX_BETS)
_TWO_TABS_SHARE = 0.5
_POLL_S = 0.1


@dataclass
class Pool:
    name: str
    preset: str
    regulars: int
    house_banked: bool = False
    solo: bool = False
    rounds: int = 0
    close: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def players(self):
        return [f"{self.name}-regular-{n}" for n in range(self.regulars)]


def pools_beside(rooms):
    """A shared table holds three players, or two and the house, so both kinds need several."""
    scale = 1 + rooms // 16
    return [
        Pool("shared", "basic", 5 * scale),
        Pool("banked", "casino", 3 * scale, house_banked=True),
        Pool("solo", "casino", scale, house_banked=True, solo=True),
    ]


async def create(crowd, pool, time_limits):
    config = pb.TableConfig(
        currency=CURRENCY,
        seats=2 if pool.solo else 3,
        min_bet=10,
        max_bet=_MAX_BETS[0],
        max_buy_in=_BUY_IN,
        time_limits=time_limits,
        rules=pb.Rules(preset=pool.preset, rake_bps=200),
        house_banked=pool.house_banked,
    )
    house_stack = _HOUSE_STACK_PER_PLAYER * (config.seats - 1) if pool.house_banked else 0
    await crowd.operator.create_pool(pool.name, config, solo=pool.solo, house_stack=house_stack)


async def host(crowd, pool):
    spectator = crowd.client("operator", f"{pool.name}-eye")
    with contextlib.ExitStack() as excuses:
        async with asyncio.TaskGroup() as group:

            def follow(table):
                if table not in crowd.shown:
                    crowd.shown[table] = []
                    group.create_task(crowd.spectate(spectator, pool, table))

            for subject in pool.players:
                group.create_task(_regular(crowd, pool, subject, follow))
            await pool.close.wait()
            excuses.enter_context(crowd.diary.explaining("POOL_CLOSED"))
            await crowd.operator.call(pb.ClosePoolRequest(pool_id=pool.name, reason="it is over"))
            # Also a table that was opened in a race, and that nobody came to.
            while tables := (await _read(crowd, pool)).tables:
                for table in tables:
                    follow(table.table_id)
                await asyncio.sleep(_POLL_S)


async def _regular(crowd, pool, subject, follow):
    rng = Random(crowd.rng.random())
    # The first two and the last two connections prefer different workers.
    first = rng.choice((0, 2))
    tabs = [crowd.client("player", subject, first + n) for n in range(2)]
    while not pool.close.is_set():
        asking = tabs if rng.random() < _TWO_TABS_SHARE else [rng.choice(tabs)]
        answers = await asyncio.gather(*(_quick_seat(tab, pool) for tab in asking))
        if not (tables := [table for table in answers if table]):
            await asyncio.sleep(2 * _POLL_S)
            continue
        crowd.counts["asked_twice_at_once"] += len(tables) - 1
        for table in dict.fromkeys(tables):
            follow(table)
            # A pool's table closes under a player whose seat has just timed out.
            with crowd.diary.explaining("TABLE_CLOSED", names.table_book(table)):
                try:
                    await crowd.play_and_leave(asking[0], table, rng, most_rounds=8)
                except SetteError as error:
                    await crowd.get_over(error, table)


async def _quick_seat(client, pool):
    """The table, or None after a refusal, which the diary has judged."""
    with contextlib.suppress(SetteError):
        return (await client.quick_seat(pool.name, _BUY_IN, CURRENCY)).table.table_id
    return None


async def _read(crowd, pool):
    return await crowd.operator.call(pb.GetPoolRequest(pool_id=pool.name, page_size=500))


async def change_pool(_site, crowd, rng):
    """Every table must come to have the change, also one that was opening just then."""
    pool = rng.choice(crowd.pools)
    config = pb.TableConfig(name=f"{pool.name} {rng.random()}", max_bet=rng.choice(_MAX_BETS))
    change = pb.ChangeSettings(config=config, reason="a test")
    request = pb.ChangePoolRequest(pool_id=pool.name, change=change)
    await crowd.operator.call(request)
    while True:
        found = await _read(crowd, pool)
        settings = {(table.config.name, table.config.max_bet) for table in found.tables}
        is_applied = found.pool.pool.applied_version == found.pool.pool.version
        if is_applied and settings <= {(config.name, config.max_bet)}:
            return
        await asyncio.sleep(_POLL_S)
