"""The main flows in Firefox, by Selenium, since Playwright drives only its own build of it."""

import asyncio
import os
import shutil

import pytest
from selenium import webdriver
from selenium.common import ElementClickInterceptedException, StaleElementReferenceException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from sette_cli.local import conda
from tests.service.casino import until
from tests.service.web.test_history import verifies
from tests.service.web.test_pools import open_pool
from tests.service.web.tools import program

pytestmark = pytest.mark.slow

# geckodriver turns off updates, telemetry and safe browsing. These stop the rest.
NO_BACKGROUND_NETWORKING = {
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "dom.push.connection.enabled": False,
}


@pytest.fixture
def firefox(tmp_path):
    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox-esr", "firefox")
    options.add_argument("--headless")
    downloads = {"browser.download.folderList": 2, "browser.download.dir": str(tmp_path)}
    quiet = {"browser.download.alwaysOpenPanel": False, "ui.prefersReducedMotion": 1}
    for name, value in (NO_BACKGROUND_NETWORKING | downloads | quiet).items():
        options.set_preference(name, value)
    # Given a path, Selenium fetches no driver and reports no statistics.
    driver = shutil.which("geckodriver") or str(conda.install("geckodriver") / "geckodriver")
    # A release build lets the settings' server be changed only with this variable.
    service = webdriver.FirefoxService(
        driver, env=os.environ | {"MOZ_REMOTE_SETTINGS_DEVTOOLS": "1"}
    )
    with webdriver.Firefox(options, service) as browser:
        yield browser


def find(browser, path):
    def usable(_):
        found = browser.find_elements(By.XPATH, path)
        return [each for each in found if each.is_displayed() and each.is_enabled()]

    return _waiting(browser).until(usable, path)[-1]


def press(browser, *names):
    for name in names:
        path = f'//button[starts-with(normalize-space(), "{name}")]'
        _waiting(browser).until(lambda _, path=path: find(browser, path).click() or True)


def sees(browser, words):
    _waiting(browser).until(lambda _: words in find(browser, "//body").text, words)


def _waiting(browser):
    # A button that has just taken another's place lets no click through for a moment.
    passing = [StaleElementReferenceException, ElementClickInterceptedException]
    return WebDriverWait(browser, 30, 0.1, passing)


def visit(browser, url, token):
    browser.get(url)
    find(browser, "//main//input").send_keys(token, Keys.ENTER)
    press(browser, "Play with 10.00", "Bet 0.10", "Stand")
    find(browser, '//button[starts-with(., "Verify round")]')

    press(browser, "History", "View")
    sees(browser, "Stack from 10.00 to")
    ActionChains(browser).send_keys(Keys.HOME, Keys.ARROW_RIGHT).perform()
    sees(browser, "Ann bets 0.10.")
    press(browser, "Verify")
    sees(browser, "Verified in this browser.")
    sees(browser, "the operator could not choose your cards alone")
    press(browser, "Save the receipt")
    sees(browser, "The receipt is the file")
    press(browser, "Close", "Close", "Close", "Leave")


async def test_a_player_signs_in_plays_looks_back_verifies_and_leaves(web, firefox, tmp_path):
    # With no wild card, no first card ends the hand or forbids standing.
    await open_pool(web, solo=True, house_banked=True, rules={"preset": "basic"})
    ann = await web.player(name="Ann")
    # The worker runs on this loop, which Selenium would block.
    await asyncio.to_thread(
        visit, firefox, web.url, web.stack.token("player", ann.subject, name="Ann")
    )

    async def is_paid():
        return await web.balance(ann) in (4990, 5010)

    async def saved():
        return [file for file in tmp_path.glob("receipt-*.sette") if file.stat().st_size]

    await until(is_paid)
    [receipt] = await until(saved)
    await verifies(receipt)
