import pytest

from sette_audit import export
from sette_audit.verify import verify
from tests.audit.trails import KEY


@pytest.fixture
def check(tmp_path):
    """Verifies the bytes of a trail."""

    def run(trail, key=KEY, **options):
        path = tmp_path / "trail.sette"
        path.write_bytes(trail)
        return verify(path, key, **options)

    return run


@pytest.fixture
def short_segments(monkeypatch):
    """Every draw becomes a segment, and most need continuations."""
    monkeypatch.setattr(export, "SEGMENT_BYTES", 80)
