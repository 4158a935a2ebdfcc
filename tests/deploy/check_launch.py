"""A launch in a real browser: framed by an HTTPS site, through HAProxy, on two workers."""

import json
import ssl
import time

import aiohttp
import pytest
from playwright.async_api import expect

from sette_cli.local.redis_server import free_port
from sette_service.platforms import signatures
from tests.deploy.check_proxy import proxied
from tests.service import certificates
from tests.service.casino import until
from tests.service.platforms.world import CENT, heard, platform
from tests.service.web.conftest import browser  # noqa: F401
from tests.service.web.framing import casino_site, framed, is_refused_a_frame, solo_pool

LAUNCH_TTL_S = 8


@pytest.fixture
async def deployment(bare):
    files = certificates.for_loopback(bare.folder / "site")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(files.certificate, files.key)
    async with casino_site(tls) as site, casino_site(tls) as other, platform(bare.folder) as made:
        text = made.brands_file.read_text()
        made.brands_file.write_text(text.replace(json.dumps([made.origin]), json.dumps([site])))
        public = f"127.0.0.1:{free_port()}"
        flags = ["--brands", str(made.brands_file), "--launch-ttl", str(LAUNCH_TTL_S)]
        flags += ["--public-url", f"https://{public}", "--web"]
        for _ in range(2):
            web = f"127.0.0.1:{free_port()}"
            worker = bare.add_worker(*flags, "--web-listen", web)
            worker.web = web
            worker.start()
        async with proxied(bare, web=public) as casino:
            yield casino, made.lido, site, other


async def page_for(casino, brand, path, **fields):
    body = json.dumps(fields).encode()
    headers = {signatures.HEADER: signatures.sign(brand.keys.platform, body)}
    url = f"https://{casino.web}/platform/{brand.brand}/{path}"
    async with (
        aiohttp.ClientSession() as http,
        http.post(url, data=body, headers=headers, ssl=casino.trust) as answer,
    ):
        assert answer.status == 200, await answer.text()
        return (await answer.json())["url"]


async def test_a_framed_game_is_played_renewed_cashed_out_and_shown_to_support(
    deployment,
    browser,  # noqa: F811
):
    casino, lido, site, other = deployment
    pool = await solo_pool(casino.operator)
    account = lido.books.open_account("ann", "EUR", 5000 * CENT)
    asked = {"user": "ann", "token": lido.books.sign_in("ann"), "currency": "EUR"}
    asked |= {"game_code": pool, "lobby_url": f"{site}/lobby"}
    async with framed(browser, ignore_https_errors=True) as ann:
        assert await is_refused_a_frame(
            ann, other, await page_for(casino, lido, "game/url", **asked)
        )
        assert ann.heard == []

        sockets, acts = [], []
        ann.page.on("websocket", lambda socket: sockets.append(socket.url))
        ann.page.on("request", lambda each: each.url.endswith("/Act") and acts.append(each))
        await ann.open(site, await page_for(casino, lido, "game/url", **asked))
        expired_s = time.time() + LAUNCH_TTL_S + 1
        await ann.press("Play with 10.00 EUR")

        async def has_expired():
            return time.time() > expired_s

        await until(has_expired)
        number = await ann.play_a_round()
        assert [url.partition("sette.v1")[0] for url in sockets] == [
            f"wss://{casino.web}/platform/lido/"
        ]
        assert acts == []
        await ann.press(f"Verify round {number}")
        await ann.sees("Verified in this browser.")
        await ann.press("Close", "Exit", "Cash out and exit")
        await ann.page.wait_for_url(f"{site}/lobby")
        assert (ann.heard[0]["type"], ann.balances[:2]) == ("ready", [5000, 4000])
        assert {"source": "sette", "type": "leave"} in ann.heard

        async def wins():
            return heard(lido, "win")

        [win] = await until(wins)
        assert account.balance == 4000 * CENT + win.fields["amount"]
        sitting = {"transaction_uuid": win.fields["transaction_uuid"]}
        await ann.open(site, await page_for(casino, lido, "game/round", **sitting))
        await expect(ann.game.get_by_role("button")).to_have_text(["View", "Verify"])
