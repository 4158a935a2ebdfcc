from contextlib import aclosing

import pytest

from sette_cli.stack import Stack
from tests.service.casino import Casino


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


@pytest.fixture
async def casino(stack):
    async with aclosing(Casino(stack)) as shared:
        yield shared


@pytest.fixture
async def own_casino(own_stack):
    async with aclosing(Casino(own_stack)) as own:
        yield own
