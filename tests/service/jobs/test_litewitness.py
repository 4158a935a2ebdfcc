"""Two workers and an unmodified litewitness, which Debian packages as `torchwood`."""

import asyncio
import contextlib
import re
import shlex
import shutil
import subprocess
import tempfile
import urllib.request
from pathlib import Path

import pytest

from sette_cli.local.redis_server import free_port
from sette_cli.local.stack import Stack
from tests.service.casino import Casino, unique, until
from tests.service.commands import sette

PROGRAMS = ("litewitness", "witnessctl", "ssh-agent", "ssh-add", "ssh-keygen")

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not all(map(shutil.which, PROGRAMS)), reason=f"it needs {PROGRAMS}"),
]


def run(folder, *command, **options):
    return subprocess.check_output(command, cwd=folder, text=True, **options)


@contextlib.contextmanager
def started(folder, *command):
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.terminate()


@pytest.fixture
async def litewitness():
    """Gives its folder, which has a short path for the agent's socket, and its policy file."""
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as running:
        folder, address = Path(name), f"127.0.0.1:{free_port()}"
        agent = folder / "litewitness.sock"
        run(folder, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "key")
        running.enter_context(started(folder, "ssh-agent", "-D", "-a", agent))
        await until(lambda: asyncio.to_thread(agent.exists))
        run(folder, shutil.which("ssh-add"), "-q", "key", env={"SSH_AUTH_SOCK": str(agent)})
        fingerprint = run(folder, "ssh-keygen", "-l", "-f", "key").split()[1]
        options = ("-name", "lite.example", "-key", fingerprint, "-listen", address)
        running.enter_context(started(folder, "litewitness", *options))

        def home_page():
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with contextlib.suppress(OSError), direct.open(f"http://{address}") as page:
                return page.read().decode()

        key = re.search(r"lite\.example\+\S+", await until(lambda: asyncio.to_thread(home_page)))[0]
        (folder / "policy").write_text(f"witness lite {key} http://{address}\nquorum lite\n")
        yield folder, folder / "policy"


async def test_it_cosigns_for_whichever_worker_is_left(litewitness, tmp_path):
    folder, policy = litewitness
    flag, file, trail = ("--witness-policy", str(policy)), tmp_path / "saved", tmp_path / "trail"
    with Stack(tmp_path / "stack", workers=0, worker_args=flag) as stack:
        # The first has begun to archive by the time that the second starts.
        stack.add_worker().start()
        for command in re.findall(r"witnessctl .*", await sette(stack, "witness")):
            run(folder, *shlex.split(command))
        stack.add_worker().start()
        sizes = []
        for is_killed in (False, True):
            if is_killed:
                stack.workers.pop(0).kill()
            async with contextlib.aclosing(Casino(stack)) as casino:
                for _ in range(5):
                    await casino.operator.deposit(unique(), 1, "EUR", reference="in")
                await casino.archived()

            async def saved():
                size = (await sette(stack, "checkpoint", file, *flag, "--json"))["size"]
                return size >= 5 * (len(sizes) + 1) and size

            sizes.append(await until(saved))
        await sette(stack, "export", trail)
        assert "lite cosigned it" in await sette(
            stack, "verify", trail, "--checkpoint", file, *flag
        )
        assert f"lite cosigned size {sizes[1]}," in await sette(stack, "status")
    assert f'"size":{sizes[1]},' in run(folder, "witnessctl", "list-logs")
