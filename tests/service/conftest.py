import pytest

from sette_service.archive.archiver import Archiver
from sette_service.recovery import run


@pytest.fixture
def unheard(monkeypatch):
    """Only the test archives, and recovery does not spend time listening for workers."""

    async def nothing(*_):
        pass

    monkeypatch.setattr(Archiver, "run", nothing)
    monkeypatch.setattr(run, "LISTEN_S", 0)
