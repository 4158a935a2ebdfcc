"""Copying a private Redis as it is at one instant, while it serves, and putting it back."""

import contextlib
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from sette_cli.local.locks import take_lock
from sette_cli.local.redis_server import LocalRedis
from sette_cli.output import UnusableInput

_TIMEOUT_S = 10
_POLL_S = 0.02


@contextlib.contextmanager
def copied(
    url: str, folder: Path, instant: Callable[[], contextlib.AbstractContextManager[object]]
) -> Iterator[Path]:
    """An RDB file, for the length of the block, of a moment within the last block of `instant`.

    That block lasts only as long as Redis takes to fork.
    """
    dump = folder / "dump.rdb"
    try:
        lock = take_lock(folder / "backup.lock")
    except TimeoutError:
        raise UnusableInput(f"another backup of {folder.parent} is being taken") from None
    with lock:
        try:
            _save(url, folder, instant)
            yield dump
        finally:
            dump.unlink(missing_ok=True)


def install(copy: Path, folder: Path) -> None:
    """Make a new folder from an RDB file, which Redis ignores while it keeps an append-only one.

    Redis would also adopt the copy as that file, but then run any commands at the end of it.
    """
    folder.mkdir(0o700)
    dump = copy.rename(folder / "dump.rdb")
    loading = LocalRedis(folder, extra_args=["--appendonly", "no", "--maxmemory", "0"])
    with loading, _connected(loading.url) as client:
        # Only data is wanted of the copy. Whoever connects next loads our own functions.
        client.function_flush()
        client.config_set("appendonly", "yes")
        if _once_idle(client)["aof_last_bgrewrite_status"] != "ok":
            raise UnusableInput(f"Redis could not write its data in {folder}; is the disk full?")
    dump.unlink()


def _save(
    url: str, folder: Path, instant: Callable[[], contextlib.AbstractContextManager[object]]
) -> None:
    with _connected(url) as client:
        while True:
            before = _once_idle(client)
            try:
                with instant():
                    client.bgsave(schedule=False)
                break
            except redis.ResponseError as error:
                # Redis has one child at a time, and may just have begun to rewrite its log.
                if "child process" not in str(error) and "in progress" not in str(error):
                    raise
        after = _once_idle(client)
    if after["run_id"] != before["run_id"]:
        raise UnusableInput("Redis was restarted during the backup; take it again")
    if after["rdb_last_bgsave_status"] != "ok":
        raise UnusableInput(f"Redis could not write its copy; see {folder / 'redis.log'}")


def _once_idle(client: Any) -> dict[str, Any]:
    while True:
        info: dict[str, Any] = client.info("server", "persistence")
        if not (info["rdb_bgsave_in_progress"] or info["aof_rewrite_in_progress"]):
            return info
        time.sleep(_POLL_S)


@contextlib.contextmanager
def _connected(url: str) -> Iterator[Any]:
    try:
        with redis.Redis.from_url(
            url, socket_timeout=_TIMEOUT_S, retry=Retry(NoBackoff(), 0)
        ) as client:
            yield client
    except redis.RedisError as error:
        raise UnusableInput(f"cannot copy Redis: {error}") from None
