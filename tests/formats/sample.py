"""Make a sample of all that a release stores: `python -m tests.formats.sample FOLDER`.

Make one for each new version of a format, and never make an old one again. The keys in a sample
guard nothing but the sample.
"""

import asyncio
import contextlib
import random
import shutil
import sqlite3
import sys
import tempfile
from pathlib import Path

import msgspec

from sette import v1 as pb
from sette_cli.local.stack import Stack
from sette_client import runner
from sette_game.rules import PRESETS
from sette_service.archive import checkpoints
from tests.service.casino import config, do, inside, legal, refused

SHARDS = 4
Commands = list[list[bytes]]


def commands_that_rebuild(store):
    """Not a dump file, which an older Redis could not read."""
    for key in sorted(store.scan_iter()):
        match store.type(key):
            case b"string" if store.pttl(key) < 0:
                yield [b"SET", key, store.get(key)]
            case b"hash":
                yield from ([b"HSET", key, *field] for field in store.hgetall(key).items())
            case b"set":
                yield [b"SADD", key, *store.smembers(key)]
            case b"zset":
                for member, score in store.zrange(key, 0, -1, withscores=True):
                    yield [b"ZADD", key, repr(score).encode(), member]
            case b"stream":
                for entry, fields in store.xrange(key):
                    yield [b"XADD", key, entry, *(part for f in fields.items() for part in f)]


async def seat(casino, table, count, **fields):
    await casino.operator.create_table(config(**fields), table)
    players = [
        casino.client("player", f"{table}-{n}", name=f"Bot {n}", bot=True) for n in range(count)
    ]
    for player in players:
        await casino.operator.deposit(player.subject, 5000, "EUR", reference="opening")
        await player.sit(table, 1000, "EUR")
    banker = (await casino.reaches(table, pb.PHASE_STARTING)).banker
    return players[banker:] + players[:banker]


async def make(stack, out):
    async with inside(stack, shards=SHARDS, archive_after_s=3600) as (casino, services):
        for preset in PRESETS:
            players = await seat(casino, preset, 3, rules={"preset": preset, "rake_bps": 500})
            after = (await casino.view(preset)).sequence
            await asyncio.gather(
                *(
                    runner.play(player, preset, random.Random(n), rounds=2, after=after)
                    for n, player in enumerate(players)
                )
            )
            await casino.operator.close_table(preset)
        await casino.operator.call(
            pb.RestrictPlayerRequest(
                player={"player": "basic-0"}, restriction=pb.RESTRICTION_EXCLUDED, reason="asked"
            )
        )
        for paused in (True, False):
            await casino.operator.call(pb.SetServicePauseRequest(paused=paused, reason="drill"))
        await services.archiver.flush()
        await checkpoints.advance(services.archive, services.keys)

        # What follows is in Redis alone: a round in mid-play, with a refusal noted.
        banker, player = await seat(casino, "live", 2)
        await do(banker, "live", "START")
        with refused("ABOVE_MAXIMUM"):
            await player.act("live", legal(await player.get_table("live"), "BET"), amount=101)
        await do(player, "live", "BET", 40)

        note = (await casino.operator.call(pb.GetCheckpointRequest())).note
        (out / "checkpoint").write_bytes(note.encode())
        (out / "trail.sette").write_bytes(await casino.trail())
        commands = list(commands_that_rebuild(casino.redis()))
        (out / "redis.msgpack").write_bytes(msgspec.msgpack.encode(commands))
        with contextlib.closing(sqlite3.connect(stack.archive)) as archive:
            archive.execute("VACUUM INTO ?", [str(out / "archive.sqlite")])
        shutil.copytree(stack.keys, out / "keys")


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir()
    with tempfile.TemporaryDirectory() as scratch, Stack(Path(scratch), workers=0) as bare:
        asyncio.run(make(bare, folder))
