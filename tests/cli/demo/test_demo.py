import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

SETTE = [sys.executable, "-m", "sette_cli"]


def sette(*args, **options):
    return subprocess.run(
        [*SETTE, *map(str, args)], capture_output=True, text=True, check=False, **options
    )


@pytest.mark.slow
def test_each_preset_is_played_for_exactly_the_rounds_asked_and_replayed(tmp_path):
    (tmp_path / "operator.pub").write_text("an earlier key")
    done = sette("demo", "--rounds", 4, "--out", tmp_path, "--json")
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert (result["ok"], result["rounds"], result["void_rounds"]) == (True, 20, 0)
    tables = result["tables"]
    presets = ["basic", "italian", "spanish", "brazilian", "casino"]
    assert [table["preset"] for table in tables] == presets
    assert all(table["rounds"] == 4 and table["bank_sales"] > 0 for table in tables)
    (balance,) = result["trial_balance"]
    assert balance["wallets"] == balance["deposited"] > 0
    assert result["in_transit"] == result["in_play"] == []

    again = sette("verify", tmp_path / "trail.sette", "--key", tmp_path / "operator.pub", "--json")
    assert json.loads(again.stdout).items() >= {"ok": True, "rounds": 20}.items()
    assert (tmp_path / "operator-1.pub").read_text() == "an earlier key"


@pytest.mark.slow
def test_a_round_and_the_trial_balance_are_shown_and_no_file_is_left(tmp_path):
    env = os.environ | {"TMPDIR": str(tmp_path)}
    done = sette("demo", "--rules", " Spanish", "--tables", 2, "--rounds", 1, env=env, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    for words in (
        "spanish rules",
        "buys the bank",
        "is dealt",
        "Verified 2 rounds",
        "Trial balance",
    ):
        assert words in done.stdout
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("args", "complaint"),
    [
        (["--rules", "french"], "basic, italian, spanish, brazilian"),
        (["--rounds", "0"], "--rounds"),
        (["--tables", "101"], "--tables"),
        (["--out", __file__], "is a file"),
    ],
)
def test_unusable_options_are_named_before_anything_starts(args, complaint):
    done = sette("demo", *args, "--json")
    assert done.returncode == 2
    assert complaint in json.loads(done.stdout)["error"]
    assert "Starting" not in done.stderr


def processes_of(session):
    listed = subprocess.run(["pgrep", "-s", str(session)], capture_output=True, check=False)
    return listed.stdout.split()


def has_a_seat(folder: Path):
    return any(b"stack/" in file.read_bytes() for file in folder.rglob("*.aof"))


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.slow
def test_stopping_the_demo_in_mid_play_leaves_nothing_behind(tmp_path, stop):
    with subprocess.Popen(
        [*SETTE, "demo", "--rounds", "1000"],
        env=os.environ | {"TMPDIR": str(tmp_path)},
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as demo:
        try:
            while not has_a_seat(tmp_path):
                assert demo.poll() is None
                time.sleep(0.05)
            assert len(processes_of(demo.pid)) >= 4
        finally:
            demo.send_signal(stop)
        _, said = demo.communicate()
    assert demo.returncode == 130
    assert "Traceback" not in said
    assert processes_of(demo.pid) == []
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_the_demo_plays_on_when_its_redis_is_killed(tmp_path):
    with subprocess.Popen(
        [*SETTE, "demo", "--tables", "1", "--rounds", "20", "--json"],
        env=os.environ | {"TMPDIR": str(tmp_path)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as demo:
        while not has_a_seat(tmp_path):
            assert demo.poll() is None
            time.sleep(0.05)
        os.kill(int(next(tmp_path.rglob("redis.pid")).read_text()), signal.SIGKILL)
        result, said = demo.communicate()
    assert "Redis died" in said
    assert json.loads(result).items() >= {"ok": True, "rounds": 20}.items()
