"""A released worker and a present one share a Redis and an archive, as in a rolling upgrade."""

import contextlib
import re

import pytest

from sette_cli.local.redis_server import LocalRedis
from tests.upgrade.versions import PRESENT, RELEASE, CannotServe

# What becomes of a released worker beside a present one: it "works", it "refuses" the books that
# the present one has written, or it is "fenced" out. Each is allowed, but a change must be meant.
OLD_WORKER = "fenced"

FENCE_REASONS = {"STORE_UNAVAILABLE", "WORKER_OUTDATED"}
FENCE_IN_THE_LOG = r"format \d+|newer release"
FENCE_AT_START = r"Redis holds format \d+; this release reads 1"


@pytest.fixture
def start(tmp_path):
    """Starts a worker of either version on the one Redis."""
    RELEASE.sette(tmp_path, "keys")
    with LocalRedis(tmp_path / "redis") as redis, contextlib.ExitStack() as workers:
        yield lambda version: workers.enter_context(
            version.serving(tmp_path, "--archive-after", "0.05", SETTE_REDIS=redis.url)
        )


@pytest.fixture
def step(tmp_path):
    with RELEASE.program("split_table", tmp_path) as step:
        yield step


def test_a_new_worker_joins_an_old_one(tmp_path, start, step):
    old = start(RELEASE)
    step("begin", old.address)
    new = start(PRESENT)
    play_on_both(step, old, new)
    prove(tmp_path, step, new)


def test_an_old_worker_joins_a_new_one(tmp_path, start, step):
    new = start(PRESENT)
    step("begin", new.address)
    if OLD_WORKER != "fenced":
        play_on_both(step, start(RELEASE), new)
    else:
        with pytest.raises(CannotServe, match=FENCE_AT_START):
            start(RELEASE)
        step("play_across", new.address, new.address)
    prove(tmp_path, step, new)


def play_on_both(step, old, new):
    outcomes = step("try_the_old_worker", old.address, new.address)
    writes, reads = set(outcomes["writes"]), set(outcomes["reads"])
    if OLD_WORKER == "works":
        assert writes == reads == {"ok"}
    elif OLD_WORKER == "refuses":
        assert writes | reads <= {"ok", "WORKER_OUTDATED"}
    else:
        assert writes <= FENCE_REASONS
        assert reads <= FENCE_REASONS | {"ok"}
        assert re.search(FENCE_IN_THE_LOG, old.log.read_text())
        found = PRESENT.sette(old.log.parent, "status", "--address", new.address, codes=(1,))
        assert "worker_fenced" in [problem["kind"] for problem in found["problems"]]
    step("play_across", old.address, new.address)
    old.stop()


def prove(folder, step, new):
    step("find_each_answer_once", new.address)
    money = step("check_accounts")
    PRESENT.sette(folder, "export", "trail.sette", "--address", new.address)
    key = "sette-data/keys/operator.pub"
    verdict = PRESENT.sette(folder, "verify", "trail.sette", "--whole", "--key", key)
    assert [balance["wallets"] for balance in verdict["trial_balance"]] == [money]
    # A worker that was fenced out is taken for gone once it has been silent for some seconds.
    for _ in range(60):
        found = PRESENT.sette(folder, "status", "--address", new.address, codes=(0, 1))
        if [problem["kind"] for problem in found["problems"]] != ["worker_fenced"]:
            break
    assert found["ok"], found
    new.stop()
