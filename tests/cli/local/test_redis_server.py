import os
import signal
import socket
import subprocess
import sys
import time

import pytest
import redis

from sette_cli.local import memory, redis_server
from sette_cli.local.redis_server import LocalRedis, find_redis_server, reach
from sette_cli.output import UnusableInput

OWNER = """
import pathlib, sys, redis
from sette_cli.local_redis import LocalRedis
with LocalRedis(pathlib.Path(sys.argv[1])) as server:
    redis.Redis.from_url(server.url).set("stake", 5)
    try:
        print(server.pid, server.port, flush=True)
        sys.stdin.read()
    except KeyboardInterrupt:
        print(redis.Redis.from_url(server.url).incr("stake"))
"""


def ask(server, *command):
    with redis.Redis.from_url(server.url, decode_responses=True) as client:
        return client.execute_command(*command)


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def owner(tmp_path):
    """Another process that runs a Redis in `tmp_path`, with that Redis's pid and port."""
    with subprocess.Popen(
        [sys.executable, "-c", OWNER, tmp_path],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        process_group=0,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # noqa: PLW1509
    ) as process:
        yield process, *map(int, process.stdout.readline().split())


def test_it_is_durable_and_on_loopback_only(tmp_path):
    wanted = {
        "appendonly": "yes",
        "appendfsync": "always",
        "maxmemory-policy": "noeviction",
        "maxmemory": str(memory.redis_share_bytes()),
        "bind": "127.0.0.1",
    }
    with LocalRedis(tmp_path / "new folder é") as server, redis.from_url(server.url) as client:
        assert client.config_get(*wanted) == wanted
        assert server.folder.stat().st_mode & 0o777 == 0o700
    assert not listens(server.port)


def test_the_password_is_required_and_in_no_file_or_command_line(tmp_path):
    with LocalRedis(tmp_path, extra_args=["--set-proc-title", "no"]) as server:
        with pytest.raises(redis.AuthenticationError):
            redis.from_url(f"redis://127.0.0.1:{server.port}").ping()
        command_line = subprocess.check_output(["ps", "-ww", "-o", "args=", "-p", str(server.pid)])
        files = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert b"--set-proc-title" in command_line
    assert server.password.encode() not in command_line + files


@pytest.mark.parametrize("end", [LocalRedis.stop, LocalRedis.kill])
def test_it_restarts_at_the_same_address_with_its_data(tmp_path, end):
    with LocalRedis(tmp_path) as server:
        url = server.url
        ask(server, "SET", "stake", 5)
        end(server)
        assert not listens(server.port)
        server.start()
        assert (server.url, ask(server, "GET", "stake")) == (url, "5")


def test_a_port_taken_before_the_first_start_is_replaced(tmp_path):
    server = LocalRedis(tmp_path)
    with socket.create_server(("127.0.0.1", server.port)) as squatter, server:
        assert server.port != squatter.getsockname()[1]
        assert ask(server, "PING")


def test_a_folder_in_use_is_refused_and_its_redis_unharmed(tmp_path):
    with LocalRedis(tmp_path) as first:
        with pytest.raises(UnusableInput, match="in use by another sette"):
            LocalRedis(tmp_path).start()
        assert ask(first, "PING")


def test_ctrl_c_leaves_redis_up_while_its_owner_finishes(owner):
    process, pid, port = owner
    assert os.getpgid(pid) != process.pid
    os.killpg(process.pid, signal.SIGINT)
    assert process.stdout.read() == b"6\n"
    assert not listens(port)


def test_redis_ends_with_a_killed_owner_and_its_data_is_kept(owner, tmp_path):
    process, _, port = owner
    process.kill()
    process.wait()
    while listens(port):
        time.sleep(0.01)
    with LocalRedis(tmp_path) as heir:
        assert ask(heir, "GET", "stake") == "5"


def test_an_orphan_that_lives_on_never_shares_its_folder(owner, tmp_path, monkeypatch):
    process, pid, _ = owner
    monkeypatch.setattr(redis_server, "_STOP_TIMEOUT_S", 0.2)
    listing = subprocess.check_output(["ps", "-A", "-o", "pid=,ppid="], text=True)
    pairs = [tuple(map(int, line.split())) for line in listing.splitlines()]
    [watchdog] = [child for child, parent in pairs if parent == process.pid and child != pid]
    os.kill(watchdog, signal.SIGKILL)
    process.kill()
    process.wait()
    try:
        with pytest.raises(UnusableInput, match="left from an earlier run"):
            LocalRedis(tmp_path).start()
        assert int((tmp_path / "redis.pid").read_text()) == pid
    finally:
        os.kill(pid, signal.SIGKILL)


def test_a_failed_start_gives_the_cause_and_frees_the_folder(tmp_path):
    with pytest.raises(UnusableInput, match="no-such-setting"):
        LocalRedis(tmp_path, extra_args=["--no-such-setting", "1"]).start()
    with LocalRedis(tmp_path) as server:
        assert ask(server, "PING")


def test_a_file_in_place_of_the_folder_is_named(tmp_path):
    (tmp_path / "data").touch()
    with pytest.raises(UnusableInput, match=r"cannot start Redis in .*data"):
        LocalRedis(tmp_path / "data").start()


@pytest.mark.parametrize("name", ["short", "long" * 40])
def test_a_running_redis_is_reached_by_its_owner_alone_and_left_running(tmp_path, name):
    with LocalRedis(tmp_path / name) as server:
        with reach(tmp_path / name) as url:
            assert url == server.url
        assert (server.folder / "owner.sock").stat().st_mode & 0o777 == 0o600
        assert ask(server, "PING")
    assert not (server.folder / "owner.sock").exists()


def test_reaching_starts_a_redis_for_the_block_once_its_owner_is_dead(owner, tmp_path):
    process, _, port = owner
    with reach(tmp_path) as url:
        assert url.endswith(f":{port}")
    process.kill()
    process.wait()
    with reach(tmp_path) as url, redis.from_url(url) as client:
        assert client.get("stake") == b"5"
    assert not listens(int(url.rpartition(":")[2]))


def test_a_restart_that_fails_keeps_the_folder_and_is_tried_again(tmp_path, monkeypatch):
    monkeypatch.setattr(redis_server, "_RESTART_PAUSE_S", 0.01)
    with LocalRedis(tmp_path) as server, server.kept_running():
        ask(server, "SET", "stake", 5)
        (log := tmp_path / "redis.log").write_text("")
        [manifest] = tmp_path.rglob("*.manifest")
        whole = manifest.read_bytes()
        manifest.write_text("damaged\n")
        os.kill(server.pid, signal.SIGKILL)
        while "manifest" not in log.read_text():
            time.sleep(0.01)
        with pytest.raises(UnusableInput, match="in use by another sette"):
            LocalRedis(tmp_path).start()
        manifest.write_bytes(whole)
        with reach(tmp_path) as url:
            assert (url, ask(server, "GET", "stake")) == (server.url, "5")
    assert not listens(server.port)


def put_on_path(folder, monkeypatch, version):
    program = folder / "redis-server"
    program.write_text(f"#!/bin/sh\necho Redis server v={version} bits=64\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(folder))
    return program


@pytest.mark.parametrize("version", ["7.0.15", "10.0.0"])
def test_a_recent_redis_on_path_is_preferred(tmp_path, monkeypatch, version):
    assert put_on_path(tmp_path, monkeypatch, version) == find_redis_server()


def test_an_old_redis_and_no_way_to_install_gives_advice(tmp_path, monkeypatch):
    put_on_path(tmp_path, monkeypatch, "6.2.14")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("SETTE_CONDA_CHANNEL", (tmp_path / "no-channel").as_uri())
    for _ in range(2):  # the first failure must not pass for an install
        with pytest.raises(UnusableInput, match=r"cannot install redis-server.*on PATH"):
            find_redis_server()
