"""A casino's page that frames the game, and a player in front of it."""

import contextlib
from urllib.parse import urlsplit

from aiohttp import web
from playwright.async_api import expect

from sette import v1 as pb
from sette_book.names import HOUSE
from tests.service.casino import config, unique, until

_PAGE = """<!doctype html><body style="margin: 0">
<iframe style="display: block; width: 100vw; height: 100vh; border: 0"></iframe>
<script>
  addEventListener("message", ({ data }) => hear(data));
  const frame = document.querySelector("iframe");
  if (location.search) frame.sandbox = decodeURIComponent(location.search.slice(1));
  frame.src = decodeURIComponent(location.hash.slice(1));
</script>"""
# As a browser that blocks third-party cookies does in a frame.
DENY_STORAGE = """for (const name of ["localStorage", "sessionStorage"]) {
  Object.defineProperty(window, name, { get() { throw new DOMException("", "SecurityError"); } });
}"""


@contextlib.asynccontextmanager
async def casino_site(tls=None):
    """Gives its origin, which is another site than 127.0.0.1. `/play#URL` frames that address."""

    async def answer(request):
        text = _PAGE if request.path == "/play" else f"<h1>The casino's {request.path[1:]}</h1>"
        return web.Response(text=text, content_type="text/html")

    runner = web.ServerRunner(web.Server(answer, access_log=None), shutdown_timeout=0.1)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls).start()
        yield f"{'https' if tls else 'http'}://localhost:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()


async def solo_pool(operator):
    pool = unique("pool")
    await operator.deposit(None, 10**6, "EUR", reference=pool, owner_id=HOUSE)
    settings = config(name="A Table for One", house_banked=True)
    await operator.call(pb.CreatePoolRequest(pool_id=pool, config=settings, solo=True))
    return pool


class Framed:
    """`heard` has what the game told the casino's page."""

    def __init__(self, page):
        self.page, self.game, self.heard, self.faults = page, page.frame_locator("iframe"), [], []

    def hear(self, message):
        self.heard.append(message)

    async def open(self, site, url, sandbox=""):
        await self.page.goto("about:blank")
        await self.page.goto(f"{site}/play?{sandbox}#{url.replace('%', '%25')}")

    @property
    def frame(self):
        return self.page.frames[1]

    async def reload_frame(self):
        async with self.frame.expect_navigation():
            await self.frame.evaluate("setTimeout(() => location.reload())")

    def control(self, name):
        kinds = (self.game.get_by_role(role, name=name, exact=True) for role in ("button", "link"))
        return next(kinds).or_(next(kinds)).last

    async def press(self, *names):
        for name in names:
            await self.control(name).click()

    async def sees(self, text):
        await expect(self.game.get_by_text(text).first).to_be_visible()

    async def play_a_round(self):
        """Gives its number."""
        await self.press("Bet 0.10", "Stand")
        await expect(self.game.locator(".outcome")).to_be_visible()
        verify = self.game.get_by_role("button", name="Verify round")
        return int((await verify.inner_text()).split()[-1])

    @property
    def balances(self):
        return [each["balance"] for each in self.heard if each["type"] == "balance"]

    async def hears(self, **fields):
        async def has_come():
            return {"source": "sette"} | fields in self.heard[-1:]

        await until(has_come)


@contextlib.asynccontextmanager
async def framed(browser, width=800, height=600, **options):
    viewport = {"width": width, "height": height}
    async with await browser.new_context(
        viewport=viewport, reduced_motion="reduce", **options
    ) as context:
        player = Framed(await context.new_page())
        await player.page.expose_function("hear", player.hear)
        player.page.on("pageerror", lambda error: player.faults.append(error.message))
        yield player
    assert player.faults == []


async def is_refused_a_frame(player, site, url):
    """Whether the browser names `frame-ancestors` as the reason, and shows nothing of the page."""
    async with player.page.expect_console_message(lambda said: "frame-ancestors" in said.text):
        await player.open(site, url)
    return urlsplit(player.frame.url).netloc != urlsplit(url).netloc
