"""What the Dockerfile installs, from the files that it is given, serving as Compose would."""

import contextlib
import json
import re
import shutil
import subprocess
import types

import pytest
import redis

from sette_cli.local.redis_server import find_redis_server, free_port
from sette_cli.local.stack import Stack
from sette_service.auth import keyfiles
from tests.deploy.programs import DEPLOY, ROOT, attempt, environment, run
from tests.service.casino import Casino, until

pytestmark = pytest.mark.timeout(600)


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    source, target = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("image")
    for name in re.findall(
        r"^!(.*)", (DEPLOY / "Dockerfile.dockerignore").read_text(), re.MULTILINE
    ):
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, source / name)
    install = re.search(
        r"^RUN (sh .*) /opt/sette$", (DEPLOY / "Dockerfile").read_text(), re.MULTILINE
    )
    run(*install[1].split(), target, cwd=source)
    shutil.rmtree(source)
    return target / "bin"


@contextlib.contextmanager
def started(*command, cwd, **variables):
    env = environment(**variables)
    with subprocess.Popen(command, cwd=cwd, env=env, stdout=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.terminate()


@pytest.mark.parametrize("module", ["rattler", "pip", "pytest"])
def test_the_image_lacks(image, module):
    assert (
        f"No module named '{module}'" in attempt(image / "python", "-c", f"import {module}").stderr
    )


async def test_the_image_serves_and_monitors_on_our_redis_and_postgres(image, postgres, tmp_path):
    stack, port = Stack(tmp_path / "stack", workers=0), str(free_port())
    secrets, home = tmp_path / "secrets", tmp_path / "home"
    for folder in (secrets, home):
        folder.mkdir()
    for name in (keyfiles.RING, keyfiles.TOKEN_PUBLIC):
        shutil.copy(stack.keys / name, secrets)
    local = ("--bind", "127.0.0.1", "--port", port, "--requirepass", "word")
    stores = {
        "SETTE_REDIS": f"redis://:word@127.0.0.1:{port}",
        "SETTE_ARCHIVE": postgres.new_database(),
    }

    async def answers():
        with contextlib.suppress(redis.ConnectionError):
            return redis.Redis.from_url(stores["SETTE_REDIS"]).ping()

    with started(find_redis_server(), DEPLOY / "redis.conf", *local, cwd=tmp_path):
        await until(answers)
        serve = ("serve", "--json", "--listen", "127.0.0.1:0", "--metrics", "127.0.0.1:0")
        with started(image / "sette", *serve, "--keys", secrets, cwd=home, **stores) as worker:
            stack.workers = [types.SimpleNamespace(**json.loads(worker.stdout.readline()))]
            async with contextlib.aclosing(Casino(stack)) as casino:
                await casino.play_round(*await casino.seated(2))
                assert (await casino.verified()).rounds == 1
    assert worker.returncode == 0
    monitor = ("monitor", "--once", "--json", "--key", stack.public_key_path)
    assert json.loads(run(image / "sette", *monitor, cwd=home, **stores))["rounds"] == 1
    # The containers' file systems are read-only.
    assert list(home.iterdir()) == []
