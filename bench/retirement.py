"""Whether Redis's memory follows what is live. Run from the root, as `make bench-retire`."""

import argparse
import asyncio
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import redis

from sette import v1 as pb
from sette_cli import eventloop
from sette_cli.local.stack import Stack
from sette_client import Client
from sette_service.runtime.settings import DEFAULT_SHARDS
from sette_service.store import keyspace

MOST_RATIO = 1.1
_TABLES_AT_ONCE = 100
_SETTLE_TIMEOUT_S = 600
_MOVES = (pb.ACTION_KIND_START, pb.ACTION_KIND_BET, pb.ACTION_KIND_STAND)
_CONFIG = pb.TableConfig(
    currency="EUR", min_bet=10, max_bet=100, time_limits=pb.TimeLimits(cut_ms=50)
)


async def table_life(stack: Stack, operator: Client, table_id: str) -> None:
    """Two new players pay in, play a round, and take all their money out again."""
    subjects = [f"{table_id}-{n}" for n in range(2)]
    players = [operator.with_token(stack.token("player", subject)) for subject in subjects]
    await operator.create_table(_CONFIG, table_id)
    for subject, player in zip(subjects, players, strict=True):
        await operator.deposit(subject, 1000, "EUR", reference="in")
        await player.sit(table_id, 1000, "EUR")
    while not await _round_is_over(players, table_id):  # noqa: ASYNC110
        await asyncio.sleep(0.05)
    await operator.close_table(table_id)
    for subject in subjects:
        balance = (await operator.wallet(subject, "EUR")).balance
        await operator.withdraw(subject, balance, "EUR", reference="out")


async def _round_is_over(players: list[Client], table_id: str) -> bool:
    for player in players:
        update = await player.get_table(table_id)
        # The drawing of lots was the first draw.
        if update.table.round > 2:
            return True
        legal = (each.action for each in update.seat.legal_actions)
        if action := next((action for action in legal if action.kind in _MOVES), None):
            await player.act(table_id, action)
    return False


async def level_after(stack: Stack, operator: Client, numbers: range) -> tuple[int, int]:
    """Redis's bytes when the last of these tables closes, and when nothing waits any more."""

    async def lives(left: Iterator[int]) -> None:
        for number in left:
            await table_life(stack, operator, f"t{number}")

    left = iter(numbers)
    await asyncio.gather(*(lives(left) for _ in range(_TABLES_AT_ONCE)))
    waiting = (keyspace.EXPIRIES, keyspace.RETIRING, keyspace.BACKLOG)
    keys = [key for shard in range(DEFAULT_SHARDS) for key in keyspace.keys(shard, *waiting)]
    with redis.Redis.from_url(stack.redis.url) as store:
        busy_bytes = store.info("memory")["used_memory"]
        async with asyncio.timeout(_SETTLE_TIMEOUT_S):
            while any(store.zcount(key, 0, "(inf") for key in keys):  # noqa: ASYNC110
                await asyncio.sleep(2)
        # Redis shrinks its tables and buffers some seconds later.
        await asyncio.sleep(10)
        return busy_bytes, store.info("memory")["used_memory"]


async def measure(stack: Stack, tables: int) -> float:
    print("  tables  at once kB  settled kB")
    levels = []
    async with Client(stack.addresses, stack.token("operator", "o")) as operator:
        for numbers in (range(tables // 10), range(tables // 10, tables)):
            busy_bytes, level_bytes = await level_after(stack, operator, numbers)
            print(
                f"{numbers.stop:8} {busy_bytes / 1000:11.0f} {level_bytes / 1000:11.0f}", flush=True
            )
            levels.append(level_bytes)
    return levels[1] / levels[0]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=10_000)
    options = parser.parse_args()
    if options.tables < 10:
        parser.error("--tables must be at least 10")
    with (
        tempfile.TemporaryDirectory() as folder,
        Stack(Path(folder), 1, archive_after_s=5) as stack,
    ):
        ratio = eventloop.run(measure(stack, options.tables))
    print(f"Memory after 10 times the tables: {ratio:.3f} times (at most {MOST_RATIO})")
    return int(ratio > MOST_RATIO)


if __name__ == "__main__":
    sys.exit(main())
