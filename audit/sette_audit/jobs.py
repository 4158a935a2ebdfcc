"""Replaying stretches of a trail file, on every core if that pays."""

import collections
import multiprocessing
import os
import signal
import threading
from collections.abc import Generator, Iterable, Iterator, Mapping
from concurrent.futures import Future, ProcessPoolExecutor
from pathlib import Path
from typing import BinaryIO, NamedTuple

from sette import v1 as pb
from sette_audit.frames import Frame, Kind, read_frames
from sette_audit.replay import Run, replay
from sette_audit.verdict import Fault

# Under this size, starting processes takes longer than the replay.
_PARALLEL_BYTES = 4 * 2**20


class Job(NamedTuple):
    """Whole segments with their continuations, by their place in the file."""

    start: int
    end: int


def processes_for(size_bytes: int) -> int:
    return 1 if size_bytes < _PARALLEL_BYTES else cores()


def cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return min(os.cpu_count() or 1, 61)  # the most that Windows can wait for


def replay_jobs(
    path: Path, jobs: Iterable[Job], keys: Mapping[str, bytes], processes: int
) -> Generator[tuple[Job, list[Run]], None, None]:
    """The results in file order, with only a few of them held at a time."""
    if processes == 1:
        yield from ((job, _replay_job(path, job, keys)) for job in jobs)
        return
    # A fork would copy the caller's gRPC threads in whatever state they are.
    pool = ProcessPoolExecutor(processes, multiprocessing.get_context("spawn"), _follow_parent)
    running: collections.deque[tuple[Job, Future[list[Run]]]] = collections.deque()
    try:
        for job in jobs:
            running.append((job, pool.submit(_replay_job, path, job, keys)))
            if len(running) > 2 * processes:
                oldest, future = running.popleft()
                yield oldest, future.result()
        yield from ((job, future.result()) for job, future in running)
    finally:
        pool.shutdown(cancel_futures=True)


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and end when it does, even by SIGKILL."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=wait, daemon=True).start()


def _replay_job(path: Path, job: Job, keys: Mapping[str, bytes]) -> list[Run]:
    runs: list[Run] = []
    with path.open("rb") as file:
        try:
            for frame in read_frames(file, *job):
                if frame.kind is Kind.SEGMENT:
                    records = _Records(file, frame, job.end)
                    first = records.segment
                    opening = first.opening if first.HasField("opening") else None
                    runs.append(replay(first.book, opening, records, keys))
                    if runs[-1].failure:
                        break
        except Fault as fault:
            runs.append(Run("", failure=fault.failure))
    return runs


class _Records:
    """The records of a segment and its continuations, which are read anew on each pass, so that a
    draw of any length takes little memory."""

    def __init__(self, file: BinaryIO, frame: Frame, end: int) -> None:
        self.segment = frame.parse(pb.TrailSegment)
        self._rest = (file, frame.end, end)

    def __iter__(self) -> Iterator[pb.StoredRecord]:
        yield from self.segment.records
        for frame in read_frames(*self._rest):
            if frame.kind is not Kind.CONTINUATION:
                return
            more = frame.parse(pb.TrailSegment)
            if more.book != self.segment.book or more.HasField("opening") or not more.records:
                raise Fault(f"the frame at byte {frame.offset} does not continue the one before")
            yield from more.records
