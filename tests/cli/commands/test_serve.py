"""`sette serve`, `keys`, `token` and `export`, as a new user meets them."""

import contextlib
import json
import os
import signal
import subprocess
import sys

import psutil
import pytest
import redis

from sette_cli.commands import serve as serve_command
from sette_cli.local import memory
from sette_cli.local.redis_server import LocalRedis, reach
from sette_client import Client
from sette_service.jobs.memory_watch import MARK_OF_MAXMEMORY, RESUME_OF_MARK
from tests.service.casino import until

SETTE = [sys.executable, "-m", "sette_cli"]


def sette(folder, *args):
    return subprocess.run([*SETTE, *args], cwd=folder, capture_output=True, text=True, check=False)


@pytest.mark.slow
async def test_serve_alone_makes_private_keys_and_keeps_money_across_restarts(tmp_path):
    for run in (1, 2):
        serve = [*SETTE, "serve", "--listen", "127.0.0.1:0"]
        with subprocess.Popen(serve, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as server:
            try:
                address = server.stdout.readline().split()[2].rstrip(",")
                token = sette(tmp_path, "token", "operator").stdout.strip()
                async with Client(address, token) as operator:
                    wallet = await operator.deposit("a", 50, "EUR", reference=f"run-{run}")
                assert wallet.balance == 50 * run
                assert sette(tmp_path, "export", "--address", address).returncode == 0
            finally:
                server.send_signal(signal.SIGINT)
            assert server.wait() == 0

    keys = tmp_path / "sette-data" / "keys"
    assert {path.stat().st_mode & 0o777 for path in keys.iterdir()} == {0o600}
    verified = sette(tmp_path, "verify", "trail.sette", "--key", keys / "operator.pub", "--json")
    assert json.loads(verified.stdout)["records"] == 2


@pytest.mark.slow
@pytest.mark.parametrize("workers", ["1", "2"])
async def test_a_private_redis_that_is_killed_is_started_again(tmp_path, workers):
    mark = ["--memory-mark", str(2**22)]
    serve = [*SETTE, "serve", "--listen", "127.0.0.1:0", "--workers", workers, *mark, "--json"]
    folder = tmp_path / "sette-data/redis"
    with subprocess.Popen(serve, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = json.loads(server.stdout.readline())["address"]
            token = sette(tmp_path, "token", "operator").stdout.strip()
            async with Client(address, token) as operator:
                await operator.deposit("a", 5, "EUR", reference="before")
                os.kill(int((folder / "redis.pid").read_text()), signal.SIGKILL)
                assert (await operator.deposit("a", 5, "EUR", reference="after")).balance == 10
            with reach(folder) as url:
                assert redis.from_url(url).info()["maxmemory"] > 2**42, "the mark is within reach"
            assert sette(tmp_path, "backup", "backup").returncode == 0
            pid = int((folder / "redis.pid").read_text())
        finally:
            server.terminate()
        assert server.wait() == 0
    assert not psutil.pid_exists(pid)


@pytest.mark.slow
async def test_of_two_first_runs_on_one_folder_one_serves_with_the_keys_that_are_there(tmp_path):
    serve = [*SETTE, "serve", "--listen", "127.0.0.1:0", "--json"]
    with (
        subprocess.Popen(serve, cwd=tmp_path, stdout=subprocess.PIPE) as one,
        subprocess.Popen(serve, cwd=tmp_path, stdout=subprocess.PIPE) as other,
    ):
        try:
            said = [json.loads(server.stdout.readline()) for server in (one, other)]
            loser, winner = sorted(said, key=lambda each: each["ok"])
            assert "in use by another sette" in loser["error"]
            assert sette(tmp_path, "export", "--address", winner["address"]).returncode == 0
            key = "sette-data/keys/operator.pub"
            assert sette(tmp_path, "verify", "trail.sette", "--key", key).returncode == 0
        finally:
            one.terminate()
            other.terminate()


def test_data_that_outgrew_the_private_limit_is_given_room_that_lasts(tmp_path, monkeypatch):
    with LocalRedis(tmp_path / "redis") as old, redis.from_url(old.url) as client:
        client.setrange("bulk", 80 * 2**20, "x")
    monkeypatch.setattr(memory, "redis_share_bytes", lambda: 50 * 2**20)
    with contextlib.ExitStack() as private:
        url = serve_command._start_private(private, tmp_path, tmp_path / "keys", None)
        first = redis.from_url(url).info()
        assert 0 < first["used_memory"] < first["maxmemory"] * MARK_OF_MAXMEMORY * RESUME_OF_MARK
        os.kill(first["process_id"], signal.SIGKILL)
        with reach(tmp_path / "redis") as url:
            again = redis.from_url(url).info()
        assert again["process_id"] != first["process_id"]
        assert again["maxmemory"] == first["maxmemory"]


def test_keys_are_never_replaced(tmp_path):
    assert sette(tmp_path, "keys").returncode == 0
    ring = (tmp_path / "sette-data/keys/ring.json").read_bytes()
    again = sette(tmp_path, "keys")
    assert (again.returncode, "already holds" in again.stderr) == (2, True)
    assert (tmp_path / "sette-data/keys/ring.json").read_bytes() == ring


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["token", "operator"], "`sette keys` makes keys"),
        (["token", "admin"], "player, operator, auditor"),
        (["token", "player"], "needs a subject"),
        (["export"], "`sette keys` makes keys"),
    ],
)
def test_a_mistake_gets_one_line(tmp_path, args, message):
    result = sette(tmp_path, *args)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert message in result.stderr


def test_a_failed_export_leaves_the_old_file(stack, tmp_path):
    (tmp_path / "trail.sette").write_bytes(b"old")
    token = stack.token("player", "p")
    result = sette(tmp_path, "export", "--address", stack.addresses[0], "--token", token)
    assert (result.returncode, "WRONG_ROLE" in result.stderr) == (2, True)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


@pytest.mark.slow
async def test_supervised_workers_share_a_port_and_one_that_dies_is_replaced(tmp_path):
    serve = [*SETTE, "serve", "--listen", "127.0.0.1:0", "--workers", "2", "--json"]
    with subprocess.Popen(serve, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = json.loads(server.stdout.readline())["address"]

            async def both():
                listening = [
                    child
                    for child in psutil.Process(server.pid).children()
                    if "spawn_main" in " ".join(child.cmdline())
                    and any(c.status == "LISTEN" for c in child.net_connections())
                ]
                return listening if len(listening) == 2 else None

            first = await both()
            for worker in first:
                worker.kill()
            token = sette(tmp_path, "token", "operator").stdout.strip()
            async with Client(address, token) as operator:
                assert (await operator.deposit("a", 5, "EUR", reference="r")).balance == 5
            second = await until(both)
            assert not set(first) & set(second)
            rival = sette(
                tmp_path, "serve", "--listen", address, "--workers", "2", "--data", "other"
            )
            assert (rival.returncode, "cannot listen" in rival.stderr) == (2, True)
        finally:
            server.terminate()
        assert server.wait() == 0
    assert not any(worker.is_running() for worker in second)
