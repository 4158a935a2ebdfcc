"""The programs that `make deploy-check` runs."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from sette_cli.local import conda

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
_DEBIAN = {"haproxy": "haproxy", "promtool": "prometheus"}


def program(name):
    if name not in _DEBIAN:
        return conda.install(name) / name
    found = shutil.which(name) or shutil.which(name, path="/usr/sbin")
    return found or pytest.fail(f"{name} is not on PATH; Debian has it in `{_DEBIAN[name]}`")


def environment(**variables):
    """Without the caller's own deployment in it."""
    ours = ("SETTE_", "REDIS_", "POSTGRES_", "COMPOSE_", "PUBLISH")
    return {k: v for k, v in os.environ.items() if not k.startswith(ours)} | variables


def attempt(*command, cwd=None, **variables):
    env = environment(**variables)
    return subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, check=False)


def run(*command, **options):
    done = attempt(*command, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
