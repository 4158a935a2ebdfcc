from pathlib import Path

import pytest

from tests.upgrade.versions import PRESENT, RELEASE, RELEASE_VENV, ROOT


@pytest.fixture(scope="session")
def released():
    """Asks the release about itself."""
    with RELEASE.program("surface") as step:
        yield step


@pytest.fixture(scope="session")
def present():
    with PRESENT.program("surface") as step:
        yield step


@pytest.fixture(scope="session", autouse=True)
def _each_version_runs_its_own_code(released, present):
    """Otherwise every check would compare a version with itself, and pass."""
    for package, old in released("locations").items():
        new = Path(present("location", package))
        assert Path(old).is_relative_to(RELEASE_VENV.resolve())
        assert new.parents[2] == ROOT.resolve()
        # An edit to the installed copy would pass for the release.
        for source in (RELEASE_VENV.parent / "source").glob(f"*/{package}/**/*.py"):
            inside = Path(*source.relative_to(RELEASE_VENV.parent).parts[3:])
            assert (Path(old).parent / inside).read_bytes() == source.read_bytes()
