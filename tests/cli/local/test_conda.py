import io
import json
import os
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

INSTALL = "from sette_cli.local import conda; print(conda.install('croupier', '>=1'))"


@pytest.fixture
def environment(tmp_path):
    """An empty cache, and a channel on disk with one small package."""
    index = {"name": "croupier", "version": "1", "build": "0", "build_number": 0, "depends": []}
    path = {"_path": "bin/croupier", "path_type": "hardlink"}
    files = {
        "bin/croupier": "ready",
        "info/index.json": json.dumps(index),
        "info/paths.json": json.dumps({"paths_version": 1, "paths": [path]}),
    }
    noarch = tmp_path / "channel/noarch"
    noarch.mkdir(parents=True)
    with tarfile.open(noarch / "croupier-1-0.tar.bz2", "w:bz2") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    packages = {"croupier-1-0.tar.bz2": index | {"subdir": "noarch"}}
    (noarch / "repodata.json").write_text(json.dumps({"packages": packages}))
    return os.environ | {
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
        "SETTE_CONDA_CHANNEL": noarch.parent.as_uri(),
    }


def begin_install(environment):
    pipe = subprocess.PIPE
    command = [sys.executable, "-c", INSTALL]
    return subprocess.Popen(command, env=environment, stdout=pipe, stderr=pipe, text=True)


def test_processes_that_race_install_once_and_say_so(environment):
    racers = [begin_install(environment) for _ in range(3)]
    folders, notices = zip(*(racer.communicate() for racer in racers), strict=True)

    assert [racer.returncode for racer in racers] == [0, 0, 0], notices
    assert "".join(notices).count("Installing croupier from conda-forge") == 1
    [folder] = set(folders)
    assert Path(folder.strip(), "croupier").read_text() == "ready"


def test_an_interrupted_install_is_done_again(environment, tmp_path):
    program = tmp_path / "cache/sette/conda/croupier/bin/croupier"
    program.parent.mkdir(parents=True)
    program.write_text("rea")
    begin_install(environment).communicate()
    assert program.read_text() == "ready"
