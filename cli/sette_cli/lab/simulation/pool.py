"""Spreading batches over processes. A seed gives the same tally however many there are."""

import multiprocessing
import os
import signal
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ProcessPoolExecutor

from sette_cli.lab.simulation.rounds import BATCH_ROUNDS, Setup, play_batch
from sette_cli.lab.simulation.tally import Tally

_QUEUED_PER_PROCESS = 4


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def play(setup: Setup, rounds: int, processes: int) -> Iterator[Tally]:
    """Each batch's tally, in order."""
    starts = range(0, rounds, BATCH_ROUNDS)
    batches = ((n, min(BATCH_ROUNDS, rounds - start)) for n, start in enumerate(starts))
    processes = min(processes, len(starts))
    if processes == 1:
        yield from (play_batch(setup, *batch) for batch in batches)
        return
    pool = ProcessPoolExecutor(processes, multiprocessing.get_context("spawn"), _ignore_ctrl_c)
    queued: deque[Future[Tally]] = deque()
    try:
        for batch in batches:
            queued.append(pool.submit(play_batch, setup, *batch))
            if len(queued) >= processes * _QUEUED_PER_PROCESS:
                yield queued.popleft().result()
        yield from (future.result() for future in queued)
    finally:
        pool.shutdown(cancel_futures=True)


def _ignore_ctrl_c() -> None:
    """The parent hears it too, and stops the pool without a traceback from each child."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
