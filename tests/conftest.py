import pytest

from sette_cli.stack import Stack


@pytest.fixture(scope="session")
def stack(tmp_path_factory):
    """Redis and two workers that all tests share, so none may stop or change them."""
    with Stack(tmp_path_factory.mktemp("stack")) as running:
        yield running


@pytest.fixture
def own_stack(tmp_path):
    """Redis and two workers that a test may break."""
    with Stack(tmp_path / "stack") as running:
        yield running
