"""What `sette backup` refuses before it replaces anything."""

import contextlib
import shutil
import sqlite3

import msgspec
import pytest
import redis

from sette_cli.local.locks import take_lock
from sette_cli.local.redis_server import LocalRedis
from sette_cli.local.stack import Stack
from sette_service.archive import schema
from sette_service.auth import keyfiles
from sette_service.recovery import run
from sette_service.store import keyspace
from tests.cli.backup.test_backup import command
from tests.formats.sample import SHARDS, Commands
from tests.formats.test_samples import SAMPLES
from tests.service.casino import inside


@pytest.fixture
def released(tmp_path):
    """A data folder as release 0.1.0 left it."""
    data, sample = tmp_path / "data", SAMPLES[0]
    shutil.copytree(sample / "keys", data / "keys")
    shutil.copy(sample / "archive.sqlite", data)
    with LocalRedis(data / "redis") as server, redis.from_url(server.url).pipeline() as load:
        for each in msgspec.msgpack.decode((sample / "redis.msgpack").read_bytes(), type=Commands):
            load.execute_command(*each)
        load.execute()
    return data


async def serve_once(data):
    with Stack(data, workers=0) as stack:
        async with inside(stack, shards=SHARDS) as (casino, _):
            await casino.operator.deposit("ana", 1, "EUR", reference="r")
            await casino.archived()


async def refusal_after(harm, data):
    """The backup from before the harm must stay as it is."""
    await command("backup", file := data.parent / "backup", "--data", data)
    good = file.read_bytes()
    harm()
    said = await command("backup", file, "--data", data, code=2)
    assert file.read_bytes() == good
    return said


async def test_the_releases_data_is_backed_up_unchanged_and_restored(released, monkeypatch):
    monkeypatch.setattr(run, "LISTEN_S", 0)

    def stored():
        files = [released / "archive.sqlite", *released.glob("redis/appendonlydir/*")]
        return [file.read_bytes() for file in files]

    before = stored()
    await command("backup", file := released.parent / "backup", "--data", released)
    assert stored() == before
    await command("restore", file, "--data", released.parent / "new")
    await serve_once(released.parent / "new")


@pytest.mark.parametrize("upgraded", [False, True])
async def test_an_archive_that_lacks_segments_is_refused(released, upgraded):
    def lose_segments():
        with contextlib.closing(sqlite3.connect(released / "archive.sqlite")) as db, db:
            db.execute(f"DELETE FROM {schema.segments.name} WHERE position > 0")

    if upgraded:
        await serve_once(released)
    assert "older than Redis" in await refusal_after(lose_segments, released)


@pytest.mark.parametrize("upgraded", [False, True])
async def test_an_archive_that_lacks_retirements_is_refused(released, upgraded):
    def count_more():
        with LocalRedis(released / "redis") as server, redis.from_url(server.url) as client:
            client.hincrby(keyspace.key(1, keyspace.REQUESTS), keyspace.RETIREMENTS, 1000)

    if upgraded:
        await serve_once(released)
    assert "older than Redis" in await refusal_after(count_more, released)


async def test_a_ring_from_before_a_rotation_is_refused(released):
    old = (ring := released / "keys" / keyfiles.RING).read_bytes()
    await serve_once(released)
    keyfiles.add_keys(ring.parent, signing=True, sealing=True)
    keyfiles.activate_keys(ring.parent)
    await serve_once(released)
    assert "before a rotation" in await refusal_after(lambda: ring.write_bytes(old), released)


async def test_no_name_that_the_service_uses_is_taken_though_empty_or_absent(released):
    (released / "archive.sqlite-lock").touch()
    (link := released.parent / "link").symlink_to(released)
    for name in ("archive.sqlite-lock", "archive.sqlite-wal", "redis/owner.lock", "redis/dump.rdb"):
        assert "own data" in await command("backup", link / name, "--data", released, code=2)
    (empty := released / "monday.backup").touch()
    await command("backup", empty, "--data", released)


async def test_a_running_release_must_be_stopped_first(released):
    with take_lock(released / "redis/owner.lock"):
        said = await command("backup", released.parent / "backup", "--data", released, code=2)
    assert "too old for this during play. Stop it" in said
