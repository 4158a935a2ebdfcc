"""The reference platform's site, as `sette demo --platform` serves it."""

import asyncio
import json
import os
import re
import signal
import subprocess
import sys

import aiohttp
import pytest
from playwright.async_api import expect

from sette import v1 as pb
from sette_cli.demo.casino import open_casino
from sette_cli.local.stack import Stack
from sette_cli.platform import server
from sette_cli.platform.brand import ReferenceBrand
from sette_cli.platform.site import Site
from sette_client import Client
from sette_service import worker
from tests.service.platforms.world import keys
from tests.service.web.conftest import browser  # noqa: F401

MARKUP = "<img src=x onerror=alert(1)>"
SETTE = [sys.executable, "-m", "sette_cli"]


@pytest.fixture(scope="module")
async def casino(tmp_path_factory):
    opened, is_over = asyncio.Future(), asyncio.Event()

    # In a task of its own, since a task group must be left by the task that entered it.
    async def host(stack):
        async with open_casino(stack, ["basic"], 0) as running:
            opened.set_result(running)
            await is_over.wait()

    with Stack(tmp_path_factory.mktemp("casino"), workers=0) as stack:
        hosting = asyncio.create_task(host(stack))
        await asyncio.wait([opened, hosting], return_when=asyncio.FIRST_COMPLETED)
        yield opened.result() if opened.done() else hosting.result(), stack
        is_over.set()
        await hosting


@pytest.fixture
async def page(browser, casino):  # noqa: F811
    """It may not throw, ask anything of a third server, or be sent a token of the platform."""
    (url, site, *_), faults, asked, news = casino[0], [], [], []

    def keep(frame):
        news.append(frame)

    context = await browser.new_context(reduced_motion="reduce")
    context.on("request", lambda request: asked.append(request.url))
    opened = await context.new_page()
    opened.on("pageerror", lambda error: faults.append(error.message))
    opened.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
    opened.on("websocket", lambda socket: socket.on("framereceived", keep))
    await opened.goto(url)
    await expect(opened.locator("#balance")).to_have_text("100.00 EUR")
    yield opened
    await context.close()
    assert faults == []
    assert [each for each in asked if not each.startswith((url, site.game_url))] == []
    sent = repr([news, asked])
    assert not any(token in sent for brand in site.brands for token in brand.books.sessions)


def calls(page, call):
    return page.get_by_role("list", name="Calls to the wallet").locator(f"li.{call}")


async def open_game(page):
    await page.get_by_role("link", name="A Table for One").click()
    return page.frame_locator("iframe")


@pytest.mark.slow
async def test_a_sitting_shows_as_calls_also_through_a_fault(page):
    game, balance = await open_game(page), page.locator("#balance")
    play = game.get_by_role("button", name="Play with 10.00").first
    await page.get_by_role("button", name="Start the fault").click()
    await expect(page.get_by_text("Drop the answer: bet, 1 more.")).to_be_visible()
    await play.click()
    await expect(calls(page, "rollback")).to_contain_text("OK")
    await expect(page.get_by_text("The wallet behaves.")).to_be_visible()
    await expect(balance).to_have_text("100.00 EUR")

    await play.click()
    await expect(balance).to_have_text("90.00 EUR")
    await game.get_by_role("button", name="Leave", exact=True).click()
    await expect(calls(page, "win")).to_contain_text("10.00 EUR OK")
    await expect(balance).to_have_text("100.00 EUR")
    async with page.context.expect_page() as opening:
        await calls(page, "win").get_by_role("link", name="Rounds").click()
    frame = (await opening.value).get_by_title("The sitting's rounds")
    await expect(frame).to_have_attribute("src", re.compile("/platform/lido/#token="))


@pytest.mark.slow
async def test_each_brand_has_its_own_balance(page):
    await page.get_by_role("link", name="Deposit").click()
    await page.get_by_label("Amount in EUR").fill("19.99")
    await page.get_by_role("button", name="Add play money").click()
    await expect(page.locator("#balance")).to_have_text("119.99 EUR")
    await page.get_by_role("link", name="Visit Riva Casino").click()
    await expect(page.locator("#balance")).to_have_text("100.00 EUR")


@pytest.mark.slow
async def test_only_the_frame_is_listened_to(page):
    await expect((await open_game(page)).get_by_role("button").first).to_be_visible()
    post = "balance => parent.postMessage({source: 'sette', type: 'balance', balance}, '*')"
    await page.evaluate(post, 111)
    await page.frames[1].evaluate(post, 222)
    messages = page.get_by_role("list", name="Messages from the frame")
    await expect(messages).to_contain_text("2.22")
    await expect(messages).not_to_contain_text("1.11")


@pytest.mark.slow
async def test_names_and_calls_stay_text(page, casino):
    (url, *_), stack = casino
    config = pb.TableConfig(name=MARKUP, currency="EUR", min_bet=10, max_bet=100)
    async with (
        worker.running(stack.settings()) as another,
        Client(another.address, stack.token("operator", "test")) as operator,
    ):
        await operator.create_pool("marked", config)
    await page.reload()
    await expect(page.get_by_role("link", name=MARKUP)).to_be_visible()
    unsigned = {"supplier_user": MARKUP, "amount": [MARKUP], "round": {"a": MARKUP}}
    async with aiohttp.request("POST", f"{url}/lido/wallet/transaction/bet", json=unsigned):
        await expect(calls(page, "bet").first).to_contain_text("INVALID_SIGNATURE")
    await expect(calls(page, "bet").first.locator("p")).to_have_text(MARKUP)
    await page.goto(f"{url}/lido/play/nothing")
    await expect(page.get_by_role("alert")).to_contain_text("no open game 'nothing'")


@pytest.mark.parametrize(
    ("headers", "fields", "status"),
    [
        ({"origin": "OWN"}, {}, 200),
        ({"origin": "https://casino.test", "host": "casino.test"}, {}, 200),
        ({}, {}, 403),
        ({"origin": "null"}, {}, 403),
        ({"origin": "http://127.0.0.1:1"}, {}, 403),
        ({"origin": "http://other.test", "host": "other.test"}, {}, 403),
        ({"origin": "OWN"}, {"way": "explode"}, 400),
        ({"origin": "OWN"}, {"delay_s": 61}, 400),
    ],
)
async def test_the_controls_obey_only_the_sites_own_pages(headers, fields, status):
    site = Site([brand := ReferenceBrand("lido", keys("lido"))])
    site.origin = "https://casino.test"
    async with server.serving(site.routes()) as url:
        headers = {name: value.replace("OWN", url) for name, value in headers.items()}
        order, path = {"way": "fail"} | fields, f"{url}/lido/api/fault"
        async with aiohttp.request("POST", path, json=order, headers=headers) as answer:
            assert (answer.status, len(brand.faults)) == (status, status == 200)


@pytest.mark.slow
def test_the_demo_prints_a_check_that_passes_and_leaves_nothing_behind(tmp_path):
    command, variables = [*SETTE, "demo", "--platform"], os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=variables, text=True) as demo:
        try:
            printed = next(line for line in demo.stdout if "platform check" in line)
            words, _, token_file = printed.strip().partition(" < ")
            with open(token_file) as token:  # noqa: PTH123
                said = subprocess.check_output([*SETTE, *words.split()[1:], "--json"], stdin=token)
        finally:
            demo.send_signal(signal.SIGINT)
    assert (json.loads(said)["ok"], demo.returncode, list(tmp_path.iterdir())) == (True, 0, [])


@pytest.mark.slow
def test_the_demo_ends_quietly_when_nobody_reads_what_it_prints(tmp_path):
    command, variables = [*SETTE, "demo", "--platform"], os.environ | {"TMPDIR": str(tmp_path)}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=variables, text=True, **pipes) as demo:
        demo.stdout.close()
        assert "Traceback" not in demo.stderr.read()
    assert (demo.returncode, list(tmp_path.iterdir())) == (141, [])
