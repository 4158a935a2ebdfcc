"""What import-linter cannot see of the layout."""

import pkgutil
import subprocess
import sys
from pathlib import Path

import pytest

import sette_cli
import sette_service
from sette.moved import MOVED


@pytest.mark.parametrize("package", [sette_service, sette_cli], ids=lambda p: p.__name__)
def test_few_modules_lie_loose(package):
    modules = pkgutil.iter_modules(package.__path__)
    assert len([module for module in modules if not module.ispkg]) <= 5


def test_only_the_store_sends_commands_to_redis():
    root = Path(sette_service.__file__).parent
    senders = {
        path.relative_to(root).parts[0]
        for path in root.rglob("*.py")
        if any(call in path.read_text() for call in ("router.send", "primary.send", "store.call"))
    }
    assert senders == {"store"}


def test_each_old_path_gives_the_very_thing_that_moved():
    """In a process of its own, as the old names stay on the new modules."""
    script = (
        "import pkgutil, sette.moved as m\n"
        "for old, new in m.MOVED.items():\n"
        "    print(pkgutil.resolve_name(old) is pkgutil.resolve_name(new), old)"
    )
    said = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert said.stdout.splitlines() == [f"True {old}" for old in MOVED]
