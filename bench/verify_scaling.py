"""How `verify` scales with rounds and with cores. Run from the root, as `make bench-verify`."""

import argparse
import multiprocessing
import resource
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple, TypeVar

T = TypeVar("T")

MOST_TIME_RATIO = 11
MOST_MEMORY_RATIO = 1.5
_TABLES = 4
_MAXRSS_PER_MB = 2**20 if sys.platform == "darwin" else 2**10


class Cost(NamedTuple):
    wall_s: float
    parent_cpu_s: float
    total_cpu_s: float
    # The parent's peak, and the largest child's once for each.
    memory_mb: float


def write_trail(path: Path, rounds: int) -> None:
    """All that can grow does: each round adds a leaf to the log, and each tenth a top-up. Each
    hundredth adds a pause and a suspension, to which the facts of later records are held."""
    from sette import v1 as pb
    from tests.audit.trails import BUY_IN, Stamping

    casino = Stamping()
    books = [f"table/t{number}" for number in range(_TABLES)]
    for book in books:
        casino.open_table(book)
    for number in range(rounds):
        book = books[number % _TABLES]
        if number % 100 == 0:
            casino.pause().pause(False)
            casino.restrict("pa", pb.RESTRICTION_SUSPENDED, casino.now_ms + 1_000).wait(1_000)
        casino.play(1, book).archive()
        table = casino.states[book]
        for place, seat in list(table.seats.items()):
            lacking = BUY_IN - table.accounts[f"stack/{place}"]
            if lacking > BUY_IN // 2 or (place == 0 and number // _TABLES % 10 == 0):
                casino.deposit(seat.player_id, f"top-up {number}")
                top_up = casino.send(seat.player_id, book, max(lacking, 10), top_up=True)
                casino.resolve(casino.receive(top_up))
    path.write_bytes(casino.trail())
    path.with_suffix(".note").write_text(casino.note(), "utf-8")


def measure(path: Path, jobs: int) -> Cost:
    from sette_audit import checkpoint
    from sette_audit.verify import verify

    old = checkpoint.parse(path.with_suffix(".note").read_text("utf-8"))
    began_s, began_cpu_s = time.perf_counter(), time.process_time()
    verdict = verify(path, checkpoint=old, jobs=jobs)
    wall_s, cpu_s = time.perf_counter() - began_s, time.process_time() - began_cpu_s
    if not verdict.ok or verdict.unproved_facts:
        raise RuntimeError(verdict.failure or verdict.unproved_facts)
    own = resource.getrusage(resource.RUSAGE_SELF)
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    memory = own.ru_maxrss + (jobs * children.ru_maxrss if jobs > 1 else 0)
    total_cpu_s = cpu_s + children.ru_utime + children.ru_stime
    return Cost(wall_s, cpu_s, total_cpu_s, memory / _MAXRSS_PER_MB)


def apart(function: Callable[[Path, int], T], path: Path, number: int) -> T:
    """In a new process, since a peak of memory is never forgotten and is even inherited."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, path, number).result()


def main() -> int:
    from sette_audit.jobs import cores

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=4_000, help="N, the smaller trail")
    parser.add_argument("--repeats", type=int, default=3, help="the median of this many is shown")
    options = parser.parse_args()
    if min(options.rounds, options.repeats) < 1:
        parser.error("--rounds and --repeats must be at least 1")
    few, many = options.rounds, 10 * options.rounds
    cases = [(few, cores()), (many, cores()), (many, 1)]
    with tempfile.TemporaryDirectory() as folder:
        paths = {rounds: Path(folder, f"{rounds}.sette") for rounds in (few, many)}
        for rounds, path in paths.items():
            apart(write_trail, path, rounds)
        # Interleaved, so that a change in the machine's load falls on all cases alike.
        runs = [[apart(measure, paths[r], j) for r, j in cases] for _ in range(options.repeats)]
    costs = [
        Cost(*map(statistics.median, zip(*case, strict=True))) for case in zip(*runs, strict=True)
    ]
    print("  rounds  processes  wall s  parent CPU s  all CPU s  memory MB")
    for (rounds, jobs), (wall_s, parent_s, total_s, memory_mb) in zip(cases, costs, strict=True):
        print(
            f"{rounds:8} {jobs:10} {wall_s:7.2f} {parent_s:13.2f} {total_s:10.2f} {memory_mb:10.0f}"
        )
    small, large, single = costs
    time_ratio, memory_ratio = large.wall_s / small.wall_s, large.memory_mb / small.memory_mb
    print(f"Time at 10 times the rounds: {time_ratio:.2f} times (at most {MOST_TIME_RATIO})")
    print(f"Memory at 10 times the rounds: {memory_ratio:.2f} times (at most {MOST_MEMORY_RATIO})")
    print(f"{cores()} cores against one: {single.wall_s / large.wall_s:.2f} times as fast")
    print(f"The parent's share of the CPU: {large.parent_cpu_s / large.total_cpu_s:.1%}")
    return int(time_ratio > MOST_TIME_RATIO or memory_ratio > MOST_MEMORY_RATIO)


if __name__ == "__main__":
    sys.exit(main())
