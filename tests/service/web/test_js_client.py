"""The JavaScript client in Node, as `npm pack` gives it, against a real worker."""

import asyncio
import json
import os
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]

pytestmark = pytest.mark.slow

on_both = pytest.mark.parametrize(
    "flag", ["--experimental-websocket", "--no-experimental-websocket"], ids=["socket", "connect"]
)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    if not shutil.which("npm"):
        in_ci = os.environ.get("CI") == "true"
        (pytest.fail if in_ci else pytest.skip)("these tests need Node.js 20 or newer, with npm")
    folder = tmp_path_factory.mktemp("project")
    subprocess.run(["npm", "pack", "--silent", ROOT / "client/js"], cwd=folder, check=True)
    install = ["npm", "install", "--prefix", ".", "--offline", "--no-audit", *folder.glob("*.tgz")]
    subprocess.run(install, cwd=folder, check=True)
    return folder


async def node(project, flag, script, **variables):
    """The script must end by itself: the client may leave no timer or socket behind."""
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    done = await asyncio.to_thread(
        subprocess.run,
        ["node", flag, shutil.copy(script, project)],
        cwd=project,
        env=os.environ | variables | {"PATH": path},
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@on_both
async def test_the_example_plays_and_verifies_a_round(web, project, flag):
    example = ROOT / "examples/node/round.mjs"
    said = await node(project, flag, example, SETTE_URL=web.url, SETTE_DATA=str(web.stack.folder))
    assert "North's check of the shuffle: verified" in said


@on_both
async def test_retries_tokens_errors_and_watches(web, project, flag):
    tokens = {
        "operator": web.stack.token("operator", "op"),
        "ann": web.stack.token("player", "ann"),
        "expired": web.stack.token("player", "ann", ttl_s=-5),
    }
    casino = json.dumps({"url": web.url, "tokens": tokens})
    said = await node(project, flag, Path(__file__).with_name("client_cases.mjs"), CASINO=casino)
    assert "pass 10" in said
