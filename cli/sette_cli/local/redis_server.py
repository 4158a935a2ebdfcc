"""A private, durable `redis-server` on loopback, for commands that were given no `--redis`."""

import contextlib
import json
import os
import re
import secrets
import shutil
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, Self
from urllib.parse import urlencode

import redis
import structlog
from redis.backoff import NoBackoff
from redis.retry import Retry

from sette_cli.local import conda, memory, url_socket
from sette_cli.local.locks import take_lock
from sette_cli.output import UnusableInput

_HOST = "127.0.0.1"
_OLDEST_MAJOR = 7  # Redis Functions
_START_TIMEOUT_S = 300  # a large append-only file is slow to load
_STOP_TIMEOUT_S = 10
_PORT_ATTEMPTS = 5
_LOOK_S = 0.1
_RESTART_PAUSE_S = 1.0
_MAX_RESTART_PAUSE_S = 15.0

# Runs in Redis's process group. Its input closes when the owner dies, even by SIGKILL.
_WATCHDOG = ["/bin/sh", "-c", "trap '' HUP; read line; kill -s TERM 0"]

log = structlog.get_logger()


def find_redis_server() -> Path:
    """Take `redis-server` from PATH if it is new enough, or else conda-forge's build."""
    found = shutil.which("redis-server")
    if found is not None and _major_version(found) >= _OLDEST_MAJOR:
        return Path(found).absolute()
    return conda.install("redis-server", f">={_OLDEST_MAJOR}") / "redis-server"


class _InUse(UnusableInput):
    """Another process owns the folder."""


class Certificates(NamedTuple):
    """PEM files. Servers and their clients both show the certificate, which names 127.0.0.1."""

    authority: Path
    certificate: Path
    key: Path


class LocalRedis:
    """One Redis with its data in `folder`. It restarts on the same port, password and data.

    `extra_args` are `redis-server` options, and override the defaults. Failures to start
    raise `UnusableInput`.
    """

    def __init__(
        self,
        folder: Path,
        *,
        extra_args: Sequence[str] = (),
        password: str = "",
        tls: Certificates | None = None,
    ) -> None:
        self.folder = folder.absolute()
        self.port = free_port()
        self.password = password or secrets.token_hex(24)
        self._tls = tls
        self._extra_args = tuple(extra_args)
        self._has_served = False
        self._giving_up = threading.Event()
        self._owner_lock: BinaryIO | None = None
        self._url_socket: url_socket.UrlSocket | None = None
        self._server: subprocess.Popen[bytes] | None = None
        self._watchdog: subprocess.Popen[bytes] | None = None

    @property
    def url(self) -> str:
        """The address with its password: keep it out of logs and command lines."""
        place = f":{self.password}@{_HOST}:{self.port}"
        if self._tls is None:
            return f"redis://{place}"
        files = zip(("ssl_ca_certs", "ssl_certfile", "ssl_keyfile"), self._tls, strict=True)
        return f"rediss://{place}?{urlencode(dict(files))}"

    @property
    def running(self) -> bool:
        return self._server is not None and self._server.poll() is None

    @property
    def pid(self) -> int:
        if self._server is None:
            raise RuntimeError("Redis is not running")
        return self._server.pid

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def start(self) -> None:
        """Return once Redis has loaded its data and answers. Does nothing if it is running."""
        if self.running:
            return
        try:
            self._claim_folder()
            self._launch(find_redis_server())
            if self._url_socket is None:
                self._url_socket = url_socket.UrlSocket(self.folder, self.url)
        except BaseException as error:
            self.stop()
            if isinstance(error, OSError):
                raise UnusableInput(f"cannot start Redis in {self.folder}: {error}") from None
            raise

    def stop(self) -> None:
        """Shut Redis down in good order and give up the folder."""
        try:
            if self._server is not None:
                self._server.terminate()
                with contextlib.suppress(subprocess.TimeoutExpired):
                    self._server.wait(_STOP_TIMEOUT_S)
        finally:
            self.kill()
            if self._url_socket is not None:
                self._url_socket.close()
                self._url_socket = None
            if self._owner_lock is not None:
                self._owner_lock.close()
                self._owner_lock = None

    def kill(self) -> None:
        """End Redis with SIGKILL, as a crash would. The folder stays claimed for a restart."""
        if self._watchdog is not None:
            # The group holds any child rewriting the append-only file. Its id cannot have
            # been reused, since the watchdog has not been waited for.
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self.pid, signal.SIGKILL)
            self._watchdog.communicate()
            self._watchdog = None
        if self._server is not None:
            self._server.kill()
            self._server.wait()
            self._server = None

    def leave_headroom(self) -> None:
        """Raise `maxmemory`, for restarts too, if the data has grown under a higher one or none."""
        try:
            with redis.Redis.from_url(self.url, socket_timeout=_STOP_TIMEOUT_S) as client:
                info: Any = client.info("memory")
                if not 0 < info["maxmemory"] < (limit := memory.with_headroom(info["used_memory"])):
                    return
                client.config_set("maxmemory", limit)
        except redis.RedisError as error:
            raise UnusableInput(f"cannot set the memory limit of Redis: {error}") from None
        self._extra_args += ("--maxmemory", str(limit))
        log.warning("raised maxmemory", used_bytes=info["used_memory"], max_bytes=limit)

    @contextlib.contextmanager
    def kept_running(self) -> Iterator[None]:
        """Within the block, a Redis that ends for any reason is started again."""
        keeper = threading.Thread(target=self._keep_running, name="redis-keeper", daemon=True)
        keeper.start()
        try:
            yield
        finally:
            self._giving_up.set()
            keeper.join()
            self._giving_up.clear()

    def _keep_running(self) -> None:
        pause_s = _RESTART_PAUSE_S
        while not self._giving_up.wait(_LOOK_S):
            if self.running:
                continue
            log.error("Redis died", code=self._server and self._server.returncode)
            try:
                # Not `start`, which gives up the folder if it fails.
                self._launch(find_redis_server())
            except (UnusableInput, OSError) as error:
                log.error("cannot start Redis again", cause=str(error))
                self.kill()
                pause_s = min(2 * pause_s, _MAX_RESTART_PAUSE_S)
            else:
                log.warning("Redis started again")
                pause_s = _RESTART_PAUSE_S
            self._giving_up.wait(pause_s)

    def _claim_folder(self) -> None:
        if self._owner_lock is not None:
            return
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            self._owner_lock = take_lock(self.folder / "owner.lock")
        except TimeoutError:
            raise _InUse(
                f"{self.folder} is in use by another sette; stop that one or choose another folder"
            ) from None

    def _launch(self, program: Path) -> None:
        log_file = self.folder / "redis.log"
        for _ in range(_PORT_ATTEMPTS):
            self.kill()
            with self._lock_data() as data_lock, log_file.open("ab") as output:
                log_start = output.tell()
                self._spawn(program, data_lock, output)
            if _answers(self.url, lambda: self.running and not self._giving_up.is_set()):
                self._has_served = True
                return
            said = log_file.read_bytes()[log_start:].decode(errors="replace")
            # Another process can take a free port first. Once clients know ours, it must stay.
            if self._has_served or "Address already in use" not in said:
                break
            self.port = free_port()
        last_words = " ".join(said.strip().splitlines()[-3:])
        raise UnusableInput(f"Redis did not start: {last_words} (see {log_file})")

    def _lock_data(self) -> BinaryIO:
        """Take the lock that Redis inherits, so that it lasts as long as an orphan does."""
        try:
            return take_lock(self.folder / "redis.lock", wait_s=_STOP_TIMEOUT_S)
        except TimeoutError:
            raise UnusableInput(
                f"{self.folder} is in use by a Redis left from an earlier run; "
                f"stop the process named in {self.folder / 'redis.pid'}"
            ) from None

    def _spawn(self, program: Path, data_lock: BinaryIO, output: BinaryIO) -> None:
        self._server = server = subprocess.Popen(
            [program, "-", *self._extra_args],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            cwd=self.folder,
            env=os.environ | {"LC_ALL": "C"},  # Redis exits if the user's locale is missing
            pass_fds=[data_lock.fileno()],
            process_group=0,  # Ctrl-C must not stop Redis before the workers have finished
            umask=0o077,
        )
        self._watchdog = subprocess.Popen(
            _WATCHDOG,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=server.pid,
        )
        # Through a pipe, the password is in neither the list of processes nor a file.
        assert server.stdin is not None
        with contextlib.suppress(BrokenPipeError), server.stdin as settings:
            settings.write(self._settings().encode())

    def _settings(self) -> str:
        return f"""
            bind {_HOST}
            {self._listening()}
            requirepass {self.password}
            masterauth {self.password}
            pidfile redis.pid
            appendonly yes
            appendfsync always
            save ""
            maxmemory {memory.redis_share_bytes()}
            maxmemory-policy noeviction
        """

    def _listening(self) -> str:
        if self._tls is None:
            return f"port {self.port}"
        authority, certificate, key = (json.dumps(str(p), ensure_ascii=False) for p in self._tls)
        return f"""
            port 0
            tls-port {self.port}
            tls-ca-cert-file {authority}
            tls-cert-file {certificate}
            tls-key-file {key}
            tls-replication yes
            tls-cluster yes
        """


@contextlib.contextmanager
def reach(folder: Path) -> Iterator[str]:
    """The URL of the Redis that runs in `folder`, or else of one started for the block."""
    url = url_socket.ask(folder)
    # Its owner may be starting it again, or may be stopping.
    if url and _answers(url, lambda: url_socket.ask(folder) == url):
        yield url
        return
    if url and url_socket.ask(folder) == url:
        raise UnusableInput(f"the Redis in {folder} does not answer; see {folder / 'redis.log'}")
    # No play fills this one, and the data may have grown under a higher limit.
    own = LocalRedis(folder, extra_args=["--maxmemory", "0"])
    try:
        own.start()
    except _InUse:
        raise UnusableInput(
            f"{folder} is in use by another sette, which cannot be reached: it is still starting, "
            "or is release 0.1.0 and too old for this during play. Stop it, and try again"
        ) from None
    with own:
        yield own.url


def _answers(url: str, may_yet: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + _START_TIMEOUT_S
    with redis.Redis.from_url(
        url, socket_timeout=1, socket_connect_timeout=1, retry=Retry(NoBackoff(), 0)
    ) as client:
        while may_yet() and time.monotonic() < deadline:
            with contextlib.suppress(redis.RedisError):
                return bool(client.ping())
            time.sleep(0.01)
    return False


def _major_version(program: str) -> int:
    try:
        said = subprocess.run([program, "--version"], capture_output=True, timeout=10, check=True)
    except (OSError, subprocess.SubprocessError):
        return 0
    match = re.search(rb"\bv=(\d+)\.", said.stdout)
    return int(match[1]) if match else 0


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((_HOST, 0))
        return int(probe.getsockname()[1])
