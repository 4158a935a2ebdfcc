"""A busy archiver works in a child process, and does as well without it."""

import asyncio

import psutil
import pytest

from sette_cli.local.stack import Stack
from sette_service.archive import archiver, child
from tests.service.archive.test_archiver import records_in_redis
from tests.service.casino import Casino, inside, unique, until

pytestmark = pytest.mark.slow


async def drained(casino):
    await until(lambda: asyncio.to_thread(lambda: records_in_redis(casino) == 0))


async def keep_busy(casino, until_true):
    async def pay():
        await asyncio.gather(
            *(
                casino.operator.deposit(unique("p"), 5, "EUR", reference="r")
                for _ in range(archiver.BOOKS_PER_TICK // 2 + 20)
            )
        )
        await asyncio.sleep(0.4)
        return until_true()

    async with asyncio.timeout(40):
        while not await pay():
            pass


async def test_the_child_archives_and_the_worker_takes_over_when_it_dies(bare, monkeypatch):
    monkeypatch.setattr(child, "RESTART_PAUSE_S", 60)
    async with inside(bare, archive_after_s=1, rate_limit=0) as (casino, services):
        await keep_busy(casino, lambda: services.archiver_child.process)
        own_steps, step = [], services.archiver.step
        services.archiver.step = lambda: own_steps.append(1) or step()
        await keep_busy(casino, lambda: True)
        await drained(casino)
        assert not own_steps

        services.archiver_child.process.kill()
        await keep_busy(casino, lambda: own_steps)
        await drained(casino)
        await casino.verified()


async def test_the_child_ends_when_there_is_little_to_do_and_with_its_worker(bare, monkeypatch):
    monkeypatch.setattr(child, "RESTART_PAUSE_S", 0.1)
    monkeypatch.setattr(child, "IDLE_S", 3)
    async with inside(bare, archive_after_s=1, rate_limit=0) as (casino, services):
        await keep_busy(casino, lambda: services.archiver_child.process)
        first = services.archiver_child.process.pid
        await until(lambda: asyncio.to_thread(lambda: not psutil.pid_exists(first)))
        await keep_busy(casino, lambda: services.archiver_child.process)
        second = services.archiver_child.process.pid
    assert not psutil.pid_exists(second)


async def test_the_child_of_a_killed_worker_ends_quietly(tmp_path):
    with Stack(tmp_path, 1, worker_args=["--rate-limit", "0"], archive_after_s=1) as stack:
        casino, parent = Casino(stack), psutil.Process(stack.worker_pids[0])
        await keep_busy(casino, parent.children)
        await drained(casino)
        await casino.aclose()
        [running] = parent.children()
        stack.workers[0].kill()
        ended = lambda: not running.is_running() or running.status() == psutil.STATUS_ZOMBIE  # noqa: E731
        await until(lambda: asyncio.to_thread(ended))
        log = stack.workers[0].log.read_text()
    assert "Traceback" not in log
    assert '"fault"' not in log
