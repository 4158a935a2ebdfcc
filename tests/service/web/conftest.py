from contextlib import aclosing

import pytest
from playwright.async_api import async_playwright, expect

from sette_cli.local.stack import Stack
from sette_service import worker
from tests.service.casino import Casino
from tests.service.web.tools import program
from tests.service.web.visitors import Visitor


@pytest.fixture(scope="module")
async def web(tmp_path_factory):
    """A casino whose one worker runs in this process and serves browsers."""
    with Stack(tmp_path_factory.mktemp("web"), workers=0) as stack:
        async with worker.running(stack.settings(web="127.0.0.1:0")) as running:
            stack.workers = [running]
            try:
                async with aclosing(Casino(stack)) as casino:
                    casino.url, casino.services = running.web_url, running.services
                    casino.dispatcher = running.dispatcher
                    yield casino
            finally:
                stack.workers = []


@pytest.fixture(scope="module")
async def browser():
    chromium = program("chromium", "chromium-browser", "google-chrome")
    expect.set_options(timeout=30_000)
    async with async_playwright() as playwright:
        launched = await playwright.chromium.launch(executable_path=chromium)
        yield launched
        await launched.close()


@pytest.fixture
async def visit(browser, web):
    """Opens a browser of its own for a funded player. No page may throw or break its policy."""
    visitors = []

    async def arrive(table="", *, name="Ann", balance=5000, signed_in=True, url=None, **options):
        visitors.append(visitor := Visitor(await web.player(balance, name=name), name))
        visitor.token = web.stack.token("player", visitor.client.subject, name=name)
        await visitor.open(browser, url or web.url, table, signed_in, **options)
        return visitor

    yield arrive
    for visitor in visitors:
        await visitor.close()
    assert [fault for visitor in visitors for fault in visitor.faults] == []
