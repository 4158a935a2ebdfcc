"""Making and rotating keys, and rings that are out of date."""

import contextlib
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from sette_book import names
from sette_cli.local.redis_cluster import ask
from sette_service import startup, worker
from sette_service.archive.database import Archive
from sette_service.auth import keyfiles
from sette_service.runtime.settings import DEFAULT_SHARDS, CannotStart
from sette_service.store import keyspace
from tests.service.casino import inside, until
from tests.service.commands import sette

BOTH = {"signing": True, "sealing": True}


def winners_of(work, count=8):
    together = threading.Barrier(count)

    def one(_):
        together.wait()
        with contextlib.suppress(CannotStart):
            return [work()]

    with ThreadPoolExecutor(count) as threads:
        return [won[0] for won in threads.map(one, range(count)) if won]


def test_of_those_who_make_keys_at_once_only_one_does(tmp_path):
    assert len(winners_of(lambda: keyfiles.create(tmp_path))) == 1


def test_those_who_start_on_one_new_folder_all_get_the_same_keys(tmp_path):
    def first_run():
        keyfiles.create(tmp_path / "keys", unless_present=True)
        return tuple(keyfiles.read(path) for path in sorted((tmp_path / "keys").glob("*.*")))

    seen = winners_of(first_run)
    assert (len(seen), len(set(seen)), len(seen[0])) == (8, 1, 4)


def test_of_those_who_add_keys_at_once_only_one_does(tmp_path):
    keyfiles.create(tmp_path)
    [ring] = winners_of(lambda: keyfiles.add_keys(tmp_path, **BOTH))
    assert ring.file == keyfiles.read_ring(tmp_path).file


async def start(stack, **settings):
    async with worker.running(stack.settings(**settings)):
        pass


async def rotate(stack, **purposes):
    """Gives the folders of keys from before each step."""
    first = shutil.copytree(stack.keys, stack.folder / "first")
    keyfiles.add_keys(stack.keys, **purposes)
    second = shutil.copytree(stack.keys, stack.folder / "second")
    async with inside(stack) as (casino, _):
        await casino.table()
    await start(stack, keys=first)
    keyfiles.activate_keys(stack.keys)
    async with inside(stack) as (casino, services):

        async def recorded():
            return await services.store.sequence(names.LOG) == sum(purposes.values())

        await until(recorded)
        await casino.play_round(*await casino.seated(2))
    return first, second


@pytest.mark.slow
@pytest.mark.parametrize("purposes", [BOTH, BOTH | {"sealing": False}, BOTH | {"signing": False}])
async def test_a_ring_from_before_a_rotation_is_refused(bare, tmp_path, purposes):
    first, second = await rotate(bare, **purposes)
    with pytest.raises(CannotStart, match="from before a rotation"):
        await start(bare, keys=first)
    (tmp_path / "down").write_text("not a database" * 99)
    with pytest.raises(CannotStart, match=r"put the newest ring\.json back"):
        await start(bare, keys=first, archive=str(tmp_path / "down"))

    async with inside(bare, keys=second) as (casino, _):
        await casino.play_round(*await casino.seated(2))
        assert (await casino.verified()).rounds == 2
        await casino.archived()
        await sette(bare, "monitor", "--once", "--from-start", "--key", bare.public_key_path)


async def test_a_ring_rotated_from_an_old_copy_is_refused(bare):
    old = shutil.copytree(bare.keys, bare.folder / "old")
    for folder in (bare.keys, old):
        keyfiles.add_keys(folder, **BOTH)
    async with inside(bare) as (casino, _):
        await casino.table()
    with pytest.raises(CannotStart, match="rotated from an old copy"):
        await start(bare, keys=old)


@pytest.mark.parametrize("at", [3, -1], ids=["the key's id", "the contents"])
async def test_a_damaged_log_does_not_pass_for_an_old_ring(bare, at):
    await rotate(bare, **BOTH)
    key = keyspace.book_key(keyspace.shard_of(names.LOG, DEFAULT_SHARDS), names.LOG)
    sealed = bytearray(ask(bare.redis, "HGET", key, "snapshot"))
    sealed[at] ^= 1
    ask(bare.redis, "HSET", key, "snapshot", bytes(sealed))
    with contextlib.closing(Archive(bare.archive)) as archive:
        await startup.prepare(bare.settings(), keyfiles.read_ring(bare.keys), archive)
