"""Reading CPU and memory from the processes of a stack, and sizes from its Redis."""

import contextlib
import statistics
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import psutil
import redis

from sette_book import names
from sette_service.runtime.settings import DEFAULT_SHARDS
from sette_service.store import keyspace

# Records, rounds and notes that wait for the archive, and request ids.
_PASSING = {"chain", keyspace.ROUNDS, keyspace.SIDE_RECORDS, keyspace.REQUESTS, keyspace.EXPIRIES}
_SAMPLED_TABLES = 200
_SAMPLED_RECORDS = 50


class Sizes(NamedTuple):
    """The means of what one command stores, in bytes."""

    record: int
    snapshot: int
    outcome: int


def cpu_s(pids: Iterable[int]) -> float:
    """User and system time of all threads and children, such as Redis's rewrite of its log."""
    total_s = 0.0
    for parent in map(psutil.Process, pids):
        for process in (parent, *parent.children(recursive=True)):
            with contextlib.suppress(psutil.NoSuchProcess):
                spent = process.cpu_times()
                total_s += spent.user + spent.system + spent.children_user + spent.children_system
    return total_s


@contextlib.contextmanager
def metered(pids: Mapping[str, Sequence[int]]) -> Iterator[dict[str, float]]:
    """Gives a map that, after the block, has each one's CPU time, and ours as the `generator`'s."""
    spent_s: dict[str, float] = {}
    before = {who: cpu_s(theirs) for who, theirs in pids.items()}
    own_before = time.process_time()
    yield spent_s
    spent_s["generator"] = time.process_time() - own_before
    spent_s |= {who: cpu_s(theirs) - before[who] for who, theirs in pids.items()}


def resident_bytes(pids: Iterable[int]) -> int:
    return sum(psutil.Process(pid).memory_info().rss for pid in pids)


def used_bytes(store: Any) -> int:
    return int(store.info("memory")["used_memory"])


def live_bytes(store: Any) -> int:
    """Of every key but the trail and the request ids. Wallets are included."""
    pipeline = store.pipeline(transaction=False)
    for key in store.scan_iter(f"{keyspace.PREFIX}{{*", count=5000):
        if key.decode().split(":")[2] not in _PASSING:
            pipeline.memory_usage(key, samples=0)
    return sum(size or 0 for size in pipeline.execute())


def commit_sizes(store: Any, table_ids: list[str]) -> Sizes:
    records, snapshots, outcomes = [], [], []
    for book in map(names.table_book, table_ids[:_SAMPLED_TABLES]):
        shard = keyspace.shard_of(book, DEFAULT_SHARDS)
        latest = store.xrevrange(keyspace.chain_key(shard, book), count=_SAMPLED_RECORDS)
        records += [len(fields[b"r"]) for _, fields in latest]
        snapshots.append(store.hstrlen(keyspace.book_key(shard, book), "snapshot"))
        _, some = store.hscan(keyspace.key(shard, keyspace.REQUESTS))
        outcomes += [len(outcome) for name, outcome in some.items() if name != b"checked"]
    return Sizes(*(round(statistics.fmean(each or [0])) for each in (records, snapshots, outcomes)))


def connect(url: str) -> Any:
    return redis.Redis.from_url(url, protocol=2)
