"""A real PostgreSQL on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

import psycopg
import pytest

from sette_cli.local import conda

# PostgreSQL refuses to run as root.
NOBODY = 65534


class Postgres:
    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="sette-postgres-"))
        self.user = {}
        with pytest.MonkeyPatch.context() as patch:
            if os.geteuid() == 0:
                self.user = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
                os.chown(self.folder, NOBODY, NOBODY)
                # Root's own cache is closed to others.
                patch.setenv("XDG_CACHE_HOME", "/var/cache")
            self.programs = conda.install("postgresql", ">=15")
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        init = [self.programs / "initdb", "-D", "data", "-U", "sette", "-E", "UTF8", "--no-sync"]
        subprocess.run(
            [*init, "--no-locale"], cwd=self.folder, check=True, capture_output=True, **self.user
        )
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def url(self, database="postgres"):
        return f"postgresql://sette@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        name = f"d{uuid.uuid4().hex}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def start(self):
        serve = ["-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        self.server = subprocess.Popen(
            [self.programs / "postgres", *serve],
            cwd=self.folder,
            stderr=subprocess.DEVNULL,
            **self.user,
        )
        while self.server.poll() is None:
            try:
                return psycopg.connect(self.url()).close()
            except psycopg.OperationalError:
                time.sleep(0.05)
        raise RuntimeError("PostgreSQL did not start")

    def stop(self):
        """At once, as a crash would."""
        self.server.send_signal(signal.SIGQUIT)
        self.server.wait()
