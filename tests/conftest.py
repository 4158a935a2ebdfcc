import sys
from contextlib import aclosing

import pytest
import structlog

from sette_cli.local.stack import Stack
from tests.postgres import Postgres
from tests.service.casino import Casino


@pytest.fixture(autouse=True)
def _logs_apart():
    """A command sets the level for the whole process. And by default a worker in this process
    would log to standard output, in among the JSON of a command."""
    structlog.reset_defaults()
    structlog.configure(logger_factory=structlog.PrintLoggerFactory(sys.__stderr__))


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


@pytest.fixture
def bare(tmp_path):
    """Redis and keys with no worker, for `casino.inside`."""
    with Stack(tmp_path / "bare", workers=0) as running:
        yield running


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as running:
        yield running


@pytest.fixture(params=["sqlite", "postgres"])
def bare_on_each_archive(request, tmp_path):
    """As `bare`, once with each kind of archive."""
    url = request.getfixturevalue("postgres").new_database() if request.param == "postgres" else ""
    with Stack(tmp_path / "bare", workers=0, archive=url) as running:
        yield running


@pytest.fixture(params=["play", "unary"])
async def either_way(request, stack):
    """As `casino`, once through `Play` and once through unary calls and `Watch`."""
    async with aclosing(Casino(stack, batch=request.param == "play")) as shared:
        yield shared
