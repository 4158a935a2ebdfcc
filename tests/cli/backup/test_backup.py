"""`sette backup` during play, and `sette restore`."""

import asyncio
import contextlib
import json
import re
import shlex
import shutil
import sqlite3
import zipfile

import pytest
import redis
from typer.testing import CliRunner

from sette_cli.backup import file as backup_file
from sette_cli.backup import restoring, taking
from sette_cli.local import redis_copy
from sette_cli.local.redis_server import reach
from sette_cli.local.stack import Stack
from sette_cli.main import app
from sette_cli.output import UnusableInput
from sette_service.archive.database import Archive
from sette_service.auth import keyfiles
from sette_service.recovery import run
from sette_service.store import keyspace
from tests.service.casino import do, inside, refused, unique
from tests.service.commands import sette

NEVER_PASSES = {"bank_passes_on": "never"}


@pytest.fixture(autouse=True)
def no_listening_for_workers(monkeypatch):
    monkeypatch.setattr(run, "LISTEN_S", 0)


async def command(*words, code=0, **variables):
    result = await asyncio.to_thread(CliRunner().invoke, app, [*map(str, words)], env=variables)
    assert result.exit_code == code, (result.output, result.exception)
    return json.loads(result.stdout) if "--json" in words else result.output


@pytest.fixture(scope="module")
async def stopped(tmp_path_factory):
    """The folder of a service that took one deposit, with a backup taken after it stopped."""
    with Stack(tmp_path_factory.mktemp("stopped") / "data", workers=0) as stack:
        async with inside(stack) as (casino, _):
            await casino.operator.deposit("ana", 70, "EUR", reference="r")
    await command("backup", stack.folder.parent / "backup", "--data", stack.folder)
    return stack.folder


@pytest.fixture
def backup(stopped):
    return stopped.parent / "backup"


@pytest.mark.slow
async def test_a_backup_in_mid_round_plays_on_with_a_new_seed_and_frozen_wallets(bare, tmp_path):
    file, data = tmp_path / "backup", tmp_path / "new é" / "data"
    async with inside(bare) as (casino, _):
        table, players = await casino.seated(2, rules=NEVER_PASSES)
        await casino.play_round(table, players)
        stacks = [seat.stack for seat in (await casino.view(table)).seats]
        await do(players[0], table, "START")
        shown = (await do(players[1], table, "BET", 40)).table
        await sette(bare, "backup", file)
        await casino.play_round(table, players)
        await casino.operator.withdraw(players[0].subject, 4000, "EUR", reference="lost")
    assert not (bare.redis.folder / "dump.rdb").exists()

    said = await command("restore", file, "--data", data)
    assert "All play and all payments after" in said
    assert "40 EUR back" in said
    secrets = (file, data, *data.iterdir(), *(data / "keys").iterdir())
    assert [path for path in secrets if path.stat().st_mode & 0o077] == []
    with Stack(data, workers=0) as restored:
        async with inside(restored) as (casino, _):
            view = await casino.view(table)
            assert [seat.stack for seat in view.seats] == stacks
            assert view.commitment != shown.commitment
            with refused("WALLET_FROZEN"):
                await casino.operator.withdraw(players[0].subject, 4000, "EUR", reference="twice")
            await casino.play_round(table, [casino.client("player", p.subject) for p in players])
            await sette(restored, *shlex.split(re.search("`sette (wallet .*)`", said)[1]))
            await casino.operator.withdraw(players[1].subject, 1, "EUR", reference="new")
            await casino.verified()
            await casino.archived()
            await sette(
                restored, "monitor", "--once", "--from-start", "--key", bare.public_key_path
            )


@pytest.mark.slow
async def test_redis_and_the_archive_are_copied_at_one_instant(bare, tmp_path, monkeypatch):
    """Both copies are slow, and money moves and is archived before, between and after them."""
    loop, paid = asyncio.get_running_loop(), []

    async def pay():
        paid.append(player := await casino.player(1000))
        await player.sit(await casino.table(), 1000, "EUR")
        await casino.archived()

    def after_a_payment(real):
        def slow(*args):
            asyncio.run_coroutine_threadsafe(pay(), loop).result()
            return real(*args)

        return slow

    def bgsave(client, **options):
        writer = sqlite3.connect(bare.archive, timeout=0)
        with contextlib.closing(writer), pytest.raises(sqlite3.OperationalError, match="locked"):
            writer.execute("BEGIN IMMEDIATE")
        return real_bgsave(client, **options)

    real_bgsave, once_idle = redis.Redis.bgsave, redis_copy._once_idle
    monkeypatch.setattr(redis.Redis, "bgsave", bgsave)
    monkeypatch.setattr(redis_copy, "_once_idle", after_a_payment(once_idle))
    monkeypatch.setattr(taking._Reader, "copy_to", after_a_payment(taking._Reader.copy_to))
    async with inside(bare) as (casino, _):
        await sette(bare, "backup", tmp_path / "backup")
    monkeypatch.setattr(redis_copy, "_once_idle", once_idle)
    result = await command("restore", tmp_path / "backup", "--data", tmp_path / "new", "--json")
    counts = {name: result["recovery"][name] for name in ("rebuilt_books", "frozen_wallets")}
    assert (len(paid), counts) == (3, {"rebuilt_books": 0, "frozen_wallets": 1})


@pytest.mark.slow
async def test_backups_under_load_hold_all_that_was_answered_before_them(bare, tmp_path):
    answered, known = [], []

    async def keep_paying():
        while True:
            await casino.operator.deposit("ana", 1, "EUR", reference=unique())
            answered.append(1)

    async def keep_playing():
        while True:
            await casino.play_round(table, players)

    async with inside(bare, archive_after_s=0.05) as (casino, _):
        table, players = await casino.seated(2)
        await casino.operator.deposit("ana", 1, "EUR", reference=unique())
        busy = [asyncio.create_task(work()) for work in (keep_paying, keep_paying, keep_playing)]
        for n in range(3):
            casino.redis().bgrewriteaof()
            known.append(len(answered))
            await sette(bare, "backup", tmp_path / f"{n}.backup")
        assert all(task.cancel() for task in busy)
        await asyncio.wait(busy)
    for n, at_least in enumerate(known):
        data = tmp_path / str(n)
        result = await command("restore", tmp_path / f"{n}.backup", "--data", data, "--json")
        assert (result["recovery"]["rebuilt_books"], result["recovery"]["debits"]) == (0, [])
        with Stack(data, workers=0) as restored:
            async with inside(restored) as (casino, _):
                assert (await casino.operator.wallet("ana", "EUR")).balance > at_least
                await casino.verified()


async def test_a_stopped_service_is_restored_into_an_empty_disk(backup, tmp_path):
    (tmp_path / "lost+found").mkdir()
    await command("restore", backup, "--data", tmp_path)
    with Stack(tmp_path, workers=0) as restored:
        async with inside(restored) as (casino, _):
            assert (await casino.operator.wallet("ana", "EUR")).balance == 70


async def test_a_restore_never_touches_a_folder_in_use(stopped, backup):
    def contents():
        return {path: path.is_file() and path.read_bytes() for path in stopped.rglob("*")}

    before = contents()
    assert "is not empty" in await command("restore", backup, "--data", stopped, code=2)
    assert "Not a directory" in await command("restore", backup, "--data", backup, code=2)
    assert contents() == before


async def test_a_folder_taken_during_a_restore_is_left_to_its_taker(backup, tmp_path, monkeypatch):
    monkeypatch.setattr(restoring, "_recover", lambda _: keyfiles.create(tmp_path / "keys"))
    assert "is not empty" in await command("restore", backup, "--data", tmp_path, code=2)
    assert [path.name for path in tmp_path.iterdir()] == ["keys"]


async def test_a_restore_that_was_killed_is_never_served(backup, tmp_path):
    (tmp_path / "restoring").mkdir()
    for words in (["serve", "--listen", "127.0.0.1:0"], ["restore", backup]):
        assert "has not finished" in await command(*words, "--data", tmp_path, code=2)
    assert [path.name for path in tmp_path.iterdir()] == ["restoring"]


def repacked(backup, file, changes, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(backup) as source, zipfile.ZipFile(file, "w", method) as target:
        for name, content in ({n: source.read(n) for n in source.namelist()} | changes).items():
            target.writestr(name, content)


def manifest(**fields):
    return {backup_file.MANIFEST: json.dumps({"version": 1, "taken_ms": 0} | fields)}


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        (manifest(version=2), "has format 2; this release reads 1"),
        (manifest(files=["../outside"]) | {"../outside": "x"}, "which no backup has"),
        (manifest(files=["redis.rdb"]), "lacks archive.sqlite"),
        ({backup_file.MANIFEST: "[]"}, "damaged"),
        ({"redis.rdb": "REDIS9999"}, "Redis did not start"),
        ({"archive.sqlite": "not a database" * 99}, "not a database"),
        ({"keys/ring.json": "{}"}, "not a key ring"),
    ],
)
async def test_a_backup_with_wrong_contents_is_refused(backup, tmp_path, changes, said):
    repacked(backup, file := tmp_path / "changed", changes)
    assert said in await command("restore", file, "--data", tmp_path / "data", code=2)
    assert list(tmp_path.iterdir()) == [file]


@pytest.mark.parametrize("method", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
async def test_only_stored_or_deflated_members_are_unpacked(backup, tmp_path, method):
    repacked(backup, file := tmp_path / "changed", {}, method)
    said = await command("restore", file, "--data", tmp_path / "data", code=2)
    assert "neither stored nor deflated" in said


async def test_commands_after_the_copy_of_redis_are_not_run(backup, tmp_path):
    with zipfile.ZipFile(backup) as packed:
        longer = packed.read("redis.rdb") + b"*3\r\n$3\r\nSET\r\n$5\r\nextra\r\n$1\r\n1\r\n"
    repacked(backup, file := tmp_path / "changed", {"redis.rdb": longer})
    await command("restore", file, "--data", tmp_path / "data")
    with reach(tmp_path / "data/redis") as url, redis.from_url(url) as client:
        assert (client.exists("extra"), client.exists(keyspace.IDENTITY)) == (0, 1)
    assert not (tmp_path / "data/redis/dump.rdb").exists()


async def test_unfreezing_is_not_advised_when_nothing_is_frozen(bare, tmp_path):
    async with inside(bare):
        await sette(bare, "backup", tmp_path / "backup")
    assert "unfreeze" not in await command("restore", tmp_path / "backup", "--data", tmp_path / "d")


async def test_a_foreign_or_cut_file_is_named_and_leaves_nothing(stopped, backup, tmp_path):
    (cut := tmp_path / "cut").write_bytes(backup.read_bytes()[:-40])
    (empty := tmp_path / "empty").touch()
    other = shutil.make_archive(tmp_path / "other", "zip", stopped / "keys")
    for file, said in {
        cut: "damaged or cut short",
        empty: "not a file that `sette backup` wrote",
        other: "not a file that `sette backup` wrote",
        tmp_path: "there is no file",
        tmp_path / "none": "there is no file",
    }.items():
        assert said in await command("restore", file, "--data", tmp_path / "data", code=2)
        assert not (tmp_path / "data").exists()


@pytest.mark.slow
def test_no_flipped_bit_changes_what_is_restored(tmp_path, monkeypatch):
    monkeypatch.setattr(keyfiles, "sync", lambda _: None)
    monkeypatch.setattr(backup_file, "progress", lambda *_: contextlib.nullcontext(int))
    (content := tmp_path / "content").write_bytes(b"seven and a half")
    names, file = ["redis.rdb", "archive.sqlite", "keys/ring.json"], tmp_path / "backup"
    backup_file.write(file, 7, dict.fromkeys(names, content))
    whole = file.read_bytes()
    for bit in range(8 * len(whole)):
        file.write_bytes((int.from_bytes(whole) ^ 1 << bit).to_bytes(len(whole)))
        with contextlib.suppress(UnusableInput):
            assert backup_file.unpack(file, tmp_path) == backup_file.Manifest(1, 7, names)
            assert {(tmp_path / name).read_bytes() for name in names} == {content.read_bytes()}


async def test_a_backup_replaces_only_a_backup(stopped, backup, tmp_path):
    ring = stopped / "keys" / keyfiles.RING
    for file in (ring, tmp_path):
        assert "is not a backup" in await command("backup", file, "--data", stopped, code=2)
    assert keyfiles.read_ring(ring.parent)
    (older := shutil.copy(backup, tmp_path / "older")).chmod(0o644)
    result = await command("backup", older, "--data", stopped, "--json")
    assert (older.stat().st_size, older.stat().st_mode & 0o777) == (result["bytes"], 0o600)


async def test_a_backup_that_could_not_be_restored_is_refused(stopped, tmp_path):
    keyfiles.create(tmp_path / "keys")
    with contextlib.closing(Archive(str(tmp_path / "other.sqlite"))) as other:
        await other.open()
    file = tmp_path / "backup"
    for variables, said in [
        ({"SETTE_KEYS": str(tmp_path / "keys")}, "other keys"),
        ({"SETTE_ARCHIVE": str(tmp_path / "other.sqlite")}, "another archive"),
        ({"SETTE_ARCHIVE": "postgresql://127.0.0.1:1/sette"}, "backups.md"),
        ({"SETTE_REDIS": "redis://127.0.0.1:1"}, "backups.md"),
        ({"SETTE_DATA": str(tmp_path / "misspelt")}, "there is no archive"),
    ]:
        assert said in await command(
            "backup", file, code=2, **{"SETTE_DATA": str(stopped)} | variables
        )
        assert not file.exists()
    assert "No such file" in await command("backup", file / "x", "--data", stopped, code=2)
