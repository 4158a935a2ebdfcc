"""The steps for PostgreSQL and a shared Redis, as the page gives them."""

import asyncio
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from sette_cli.local.redis_server import LocalRedis, find_redis_server
from sette_cli.local.stack import Stack
from tests.service.casino import do, inside, refused, unique

PAGE = Path(__file__).parents[2] / "docs/operators/backups.md"


def commands_under(heading):
    return re.search(rf"### {heading}\n.*?```sh\n(.*?)```", PAGE.read_text(), re.DOTALL)[1]


@pytest.mark.slow
@pytest.mark.parametrize("with_redis", [True, False])
async def test_a_backup_taken_during_play_is_restored_and_plays_on(postgres, tmp_path, with_redis):
    async def follow(heading, folder, redis, archive):
        lines = commands_under(heading).splitlines()
        script = "\n".join(line for line in lines if with_redis or "redis.rdb" not in line)
        programs = (Path(sys.executable).parent, postgres.programs, find_redis_server().parent)
        variables = os.environ | {
            "PATH": os.pathsep.join([*map(str, programs), os.environ["PATH"]]),
            "PGHOST": "127.0.0.1",
            "PGPORT": str(postgres.port),
            "PGUSER": "sette",
            "PGDATABASE": archive.rpartition("/")[2],
            "REDIS_HOST": "127.0.0.1",
            "REDIS_PORT": str(redis.port),
            "REDISCLI_AUTH": redis.password,
            "REDIS_DIR": str(redis.folder),
            "SETTE_REDIS": redis.url,
            "SETTE_ARCHIVE": archive,
            "SETTE_KEYS": str(folder / "keys"),
        }
        shell = ["sh", "-euc", script]
        await asyncio.to_thread(subprocess.run, shell, cwd=tmp_path, env=variables, check=True)

    async def keep_paying():
        while True:
            await casino.operator.deposit("ana", 1, "EUR", reference=unique())

    with Stack(tmp_path / "old", workers=0, archive=postgres.new_database()) as old:
        async with inside(old) as (casino, _):
            casino.redis().config_set("repl-diskless-sync-delay", 0)
            table, players = await casino.seated(2, rules={"bank_passes_on": "never"})
            await casino.play_round(table, players)
            await do(players[0], table, "START")
            shown = (await do(players[1], table, "BET", 40)).table
            await casino.archived()
            paying = asyncio.create_task(keep_paying())
            await follow("Take the backup", old.folder, old.redis, old.archive)
            assert paying.cancel()
            await casino.play_round(table, players)
    assert (tmp_path / "backup").stat().st_mode & 0o777 == 0o700

    folder, archive = tmp_path / "new", postgres.url(unique().replace("-", ""))
    redis = LocalRedis(folder / "redis")
    redis.folder.mkdir(parents=True)
    await follow("Put the copies in place", folder, redis, archive)
    new = Stack(folder, workers=0, archive=archive)
    with new:
        await follow("Recover", folder, new.redis, archive)
        async with inside(new) as (casino, _):
            assert (await casino.view(table)).commitment != shown.commitment
            with refused("WALLET_FROZEN"):
                await casino.operator.withdraw(players[0].subject, 1, "EUR", reference="early")
            await casino.play_round(table, [casino.client("player", p.subject) for p in players])
            verdict = await casino.verified()
            assert len(verdict.abandoned) == (0 if with_redis else 1)
