"""The page as a platform launches it: in another site's frame, in a real browser."""

import json
import re
import time
from urllib.parse import urlencode

import jwt
import pytest
from playwright.async_api import expect

from sette import v1 as pb
from sette_cli.local.stack import Stack
from sette_cli.platform.faults import Fault, Way
from tests.service.casino import unique, until
from tests.service.platforms.world import CENT, fragment, heard, platform
from tests.service.web.framing import (
    DENY_STORAGE,
    casino_site,
    framed,
    is_refused_a_frame,
    solo_pool,
)

pytestmark = pytest.mark.slow

SANDBOX = "allow-scripts allow-same-origin allow-forms allow-top-navigation"


@pytest.fixture(scope="module")
async def sites():
    async with casino_site() as lido, casino_site() as riva:
        yield lido, riva


async def casino(stack, sites, **settings):
    async with platform(stack.folder) as made:
        text = made.brands_file.read_text()
        for site in sites:
            text = text.replace(json.dumps([made.origin]), json.dumps([site]), 1)
        made.brands_file.write_text(text)
        async with made.worker(stack, **settings):
            made.site, made.pool = sites[0], await solo_pool(made.operator)
            yield made


@pytest.fixture(scope="module")
async def w(tmp_path_factory, sites):
    with Stack(tmp_path_factory.mktemp("launch"), workers=0) as stack:
        async for made in casino(stack, sites):
            yield made


@pytest.fixture
async def brief(bare, sites):
    async for made in casino(bare, sites, launch_ttl_s=10):
        yield made


@pytest.fixture
async def ann(browser):
    async with framed(browser) as player:
        yield player


async def launch(w, cents=5000, brand=None, game=None, **more):
    brand, user = brand or w.lido, unique("user")
    brand.faults.clear()
    brand.books.open_account(user, "EUR", cents * CENT)
    links = {"lobby_url": f"{w.site}/lobby?a=1&b=2", "deposit_url": f"{w.site}/cashier"}
    return await w.launch(brand, game or w.pool, user, **links | more)


async def test_a_launched_player_plays_and_the_casino_hears_of_it(w, ann):
    player = await launch(w, lang="en-GB")
    calls = len(heard(w.lido))
    await ann.open(w.site, player.url)
    await ann.hears(type="balance", currency="EUR", balance=5000)
    assert ann.heard[0] == {"source": "sette", "type": "ready"}
    await expect(ann.control("Play with 10.00 EUR")).to_be_visible()
    assert (len(heard(w.lido)), fragment(ann.frame.url)) == (calls, {"pool": w.pool})

    await ann.press("Play with 10.00 EUR")
    await ann.play_a_round()
    [seat] = await player.seats()
    await ann.press("Leave")
    await ann.hears(type="balance", currency="EUR", balance=4000 + seat.stack)
    assert ann.balances == [5000, 4000, 4000 + seat.stack]
    await ann.sees(re.compile(rf"Net [+−]?{abs(seat.stack - 1000) / 100:.2f} EUR"))
    await ann.press("Exit")
    await ann.hears(type="leave")
    await ann.page.wait_for_url(f"{w.site}/lobby?a=1&b=2")


async def test_without_storage_a_reload_keeps_the_seat_and_the_ways_back(w, browser):
    player = await launch(w)
    async with framed(browser, 390, 720) as ann:
        await ann.page.add_init_script(DENY_STORAGE)
        await ann.open(w.site, player.url)
        await ann.press("Play with 10.00 EUR")
        await expect(ann.control("Leave")).to_be_visible()
        await ann.reload_frame()
        await ann.press(f"Verify round {await ann.play_a_round()}")
        await ann.sees("Verified in this browser.")
        assert await ann.frame.evaluate("document.documentElement.scrollWidth") == 390
        await ann.press("Close", "Deposit")
        await ann.page.wait_for_url(f"{w.site}/cashier")


async def test_a_launch_returns_to_the_seat_and_an_exit_offers_to_cash_it_out(w, ann):
    player = await launch(w, lobby_url=None)
    await player.quick_seat(w.pool, 1234, "EUR")
    await ann.open(w.site, player.url)
    await expect(ann.control("Bet 0.10")).to_be_visible()
    await ann.press("Exit")
    await ann.sees("You have 12.34 EUR at")
    await ann.press("Keep my seat and exit")
    await ann.hears(type="leave")
    assert len(await player.seats()) == 1
    await ann.press("Exit", "Cash out and exit")
    await ann.hears(type="balance", currency="EUR", balance=5000)
    assert [each["type"] for each in ann.heard].count("leave") == 2


async def test_refused_buy_ins_and_a_silent_platform_are_explained(w, ann):
    player = await launch(w, game=await w.casino.table())
    await ann.open(w.site, player.url, SANDBOX)
    await ann.press("Take a seat")
    await ann.sees("Your wallet holds 50.00 EUR.")
    player.account.balance = 5 * CENT
    await ann.press("Sit down with 10.00")
    await ann.sees("Your wallet does not hold that much.")
    await expect(ann.game.get_by_role("dialog").get_by_role("link", name="Deposit")).to_be_visible()
    await ann.hears(type="balance", currency="EUR", balance=5)

    player.account.balance = 5000 * CENT
    w.lido.faults += [Fault(Way.DROP_ANSWER, ("bet",), 1), Fault(Way.FAIL, ("balance",))]
    await ann.press("Sit down with 10.00")
    await ann.sees("Whatever it took is being returned.")
    await ann.sees("Balance unknown")
    await ann.press("Close", "Take a seat")
    await ann.sees("The casino did not give your balance")
    await w.settled()
    await ann.press("Sit down with 10.00")
    await expect(ann.control("Leave")).to_be_visible()

    w.lido.faults[:] = [Fault(Way.FAIL, ("win",))]
    await ann.press("Leave")
    await ann.sees("+10.00 on its way")
    await ann.game.get_by_role("button", name="Wallet").click()
    await ann.sees("10.00 EUR is on its way to your balance.")
    w.lido.faults.clear()
    await ann.hears(type="balance", currency="EUR", balance=5000)
    assert 0 not in ann.balances
    await ann.press("Close", "Exit")
    await ann.page.wait_for_url(re.compile("/lobby"))


async def test_another_site_can_neither_frame_the_page_nor_hear_it(w, sites, ann):
    player = await launch(w)
    assert await is_refused_a_frame(ann, sites[1], player.url)
    assert await is_refused_a_frame(ann, w.site, player.url.replace("/platform/lido", ""))
    # Riva may frame its own prefix, but what concerns Lido's player goes only to Lido.
    await ann.open(sites[1], player.url.replace("/lido/", "/riva/"))
    await ann.sees("50.00 EUR")
    await ann.frame.evaluate("parent.postMessage({source: 'sette', type: 'last'}, '*')")
    await ann.hears(type="last")
    assert len(ann.heard) == 1


async def test_two_brands_in_one_tab_keep_their_own_tokens_and_links(w, ann):
    page, launches = ann.page, {}
    for brand, cents in (w.lido, 1100), (w.riva, 2200):
        launches[cents] = await launch(w, cents, brand, deposit_url=f"{w.site}/{cents}")
        await page.goto(launches[cents].url)
        await expect(page.get_by_role("button", name="Wallet")).to_contain_text("EUR")
    for cents, player in launches.items():
        await page.goto(player.url.partition("#")[0])
        await expect(page.get_by_role("button", name="Wallet")).to_contain_text(f"{cents // 100}.")
        deposit = page.get_by_role("link", name="Deposit")
        await expect(deposit).to_have_attribute("href", f"{w.site}/{cents}")
    await page.goto(w.web_url)
    await expect(page.get_by_label("Your token")).to_be_visible()


async def test_a_link_that_is_no_web_address_and_a_game_that_is_gone_are_not_offered(w, ann):
    player = await launch(w)
    odd = {"lobby_url": "javascript:alert(1)", "deposit_url": "/cashier", "pool": "gone"}
    await ann.open(
        w.site, f"{player.url.partition('#')[0]}#{urlencode(fragment(player.url) | odd)}"
    )
    await ann.sees("There is no such game.")
    await expect(ann.game.get_by_role("link")).to_have_text(["Sette", "All games"])


@pytest.mark.parametrize("sockets", [True, False], ids=["socket", "connect"])
async def test_play_outlasts_its_tokens_until_the_platform_ends_the_session(brief, ann, sockets):
    if not sockets:
        await ann.page.add_init_script("delete window.WebSocket")
    await ann.page.goto(
        brief.web_url
    )  # so that the page's first load uses none of the token's life
    player = await launch(brief)
    await ann.open(brief.site, player.url)
    await ann.press("Play with 10.00 EUR")
    await expect(ann.game.locator(".felt")).to_be_visible()
    first = jwt.decode(fragment(player.url)["token"], options={"verify_signature": False})

    async def has_expired():
        return time.time() > first["exp"] + 1

    await until(has_expired)
    # Only the watch can bring this news.
    table = fragment(ann.frame.url)["table"]
    for paused, words in (True, "New rounds are paused."), (False, "Play resumes."):
        await brief.operator.call(
            pb.SetTablePauseRequest(table_id=table, paused=paused, reason="x")
        )
        await ann.sees(words)
    await ann.reload_frame()
    await ann.play_a_round()
    [seat] = await brief.operator.seats(player.subject, brand="lido")
    await ann.sees(re.compile(rf"Net [+−]?{abs(seat.stack - 1000) / 100:.2f} EUR"))

    brief.lido.books.sessions[player.platform_token].expired = True
    await ann.sees("Your session at the casino is ending.")

    async def has_ended():
        await ann.reload_frame()
        await expect(ann.game.locator(".felt, .banner")).to_be_visible()
        return await ann.game.get_by_text("This session has ended.").count()

    await until(has_ended)
    await ann.press("Back to the casino")
    await ann.page.wait_for_url(re.compile("/lobby"))


async def test_support_sees_one_sitting_and_leaves_the_players_token_alone(w, ann):
    player = await launch(w)
    await ann.open(w.site, player.url)
    await ann.press("Play with 10.00 EUR")
    number = await ann.play_a_round()
    asked = {"round": heard(w.lido, "bet")[-1].fields["round"], "user": player.subject}
    await ann.press("Leave", "Play again")
    await ann.game.get_by_role("button", name="Sit down with").click()
    await ann.play_a_round()
    _, said = await w.lido.call_game(w.web_url, "game/round", **asked)

    await ann.open(w.site, said["url"])
    await ann.sees(player.subject)
    await ann.reload_frame()
    await expect(ann.game.get_by_role("button")).to_have_text(["View", "Verify"])
    await ann.game.get_by_role("button", name=f"Verify round {number} at").click()
    await ann.sees("The seed and the cuts give the pack that the service reports.")

    # Not in a frame, where the browser may deny the page any storage.
    await ann.page.goto(player.url)
    await expect(ann.page.locator(".felt")).to_be_visible()
    for url, words in (
        (said["url"], "Rounds of a sitting"),
        (said["url"][:-3], "Open it from the casino again."),
        (said["url"].partition("#")[0], "You have a seat at"),
    ):
        await ann.page.goto("about:blank")
        await ann.page.goto(url)
        await expect(ann.page.get_by_text(words)).to_be_visible()
