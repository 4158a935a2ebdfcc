"""`sette demo --web`."""

import json
import os
import signal
import socket
import subprocess
import sys

import pytest
from playwright.async_api import expect

from sette_game.rules import PRESETS
from tests.service.web.wire import fetch

DEMO = [sys.executable, "-m", "sette_cli", "demo"]


@pytest.fixture(scope="module")
def links(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("demo")
    with subprocess.Popen(
        [*DEMO, "--web", "--json"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(scratch)},
    ) as demo:
        try:
            yield json.loads(demo.stdout.readline())
        finally:
            demo.send_signal(signal.SIGINT)
            _, said = demo.communicate()
    assert (demo.returncode, list(scratch.iterdir())) == (0, []), said


@pytest.fixture
def lobby(links):
    return links["url"]


async def play_at(page, pool):
    tile = page.get_by_role("group", name=pool)
    await tile.get_by_role("button", name="Play with 1,000 CHIPS").click()
    await expect(page.get_by_role("group", name="Your seat")).to_be_visible()


@pytest.mark.slow
async def test_a_guest_needs_only_the_address_and_stays_the_same_guest(browser, lobby):
    page = await browser.new_page()
    await page.goto(lobby)
    await expect(page.get_by_text("3 playing now")).to_have_count(len(PRESETS))
    await play_at(page, "The Front Room")
    await expect(page.locator(".badge", has_text="Bot")).to_have_count(3)
    await page.goto(lobby)
    await expect(page.get_by_role("list", name="Your seats")).to_contain_text("The Front Room")
    await page.get_by_role("button", name="Wallet").click()
    await expect(page.get_by_text("9,000 CHIPS")).to_be_visible()
    await page.close()


@pytest.mark.slow
async def test_the_first_pool_deals_to_a_guest_alone(browser, lobby):
    page = await browser.new_page()
    await page.goto(lobby)
    await expect(page.locator(".tile").first).to_contain_text("Casino rules")
    await play_at(page, "A Table for One")
    await page.get_by_role("button", name="Bet 10").click()
    await expect(page.locator(".card")).to_have_count(2)
    await page.close()


@pytest.mark.slow
async def test_the_demo_has_a_link_to_its_back_office(browser, links):
    page = await browser.new_page()
    await page.goto(links["office_url"])
    await expect(page.get_by_role("region", name="Money")).to_contain_text("CHIPS")
    await page.close()


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 303),
        ({"host": "localhost:9000"}, 303),
        ({"host": "other.example"}, 403),
        ({"host": "127.0.0.1.other.example"}, 403),
        ({"host": "["}, 403),
        ({"origin": "http://other.example"}, 403),
        ({"origin": "http://127.0.0.1:1"}, 403),
        ({"sec-fetch-site": "cross-site"}, 403),
    ],
)
@pytest.mark.slow
async def test_no_other_site_is_given_a_token(lobby, headers, status):
    answer = await fetch(lobby, "/", None, headers)
    assert (answer.status, "token=" in str(answer.headers)) == (status, status == 303)


@pytest.mark.slow
def test_a_port_that_is_taken_is_named():
    with socket.create_server(("127.0.0.1", 0)) as holder:
        port = str(holder.getsockname()[1])
        command = [*DEMO, "--web", "--port", port]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 2
    assert f"cannot listen on 127.0.0.1:{port}" in done.stderr
