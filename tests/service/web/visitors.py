"""A player at a browser, whose every byte passes through a tap."""

import asyncio
import contextlib
from urllib.parse import urlencode, urlsplit

from playwright.async_api import expect


class Tap:
    """Keeps all that the service sends, by connection, and can break the connections."""

    async def open(self, url):
        self.port, self.received, self.writers = urlsplit(url).port, [], []
        self.down = False
        self.server = await asyncio.start_server(self._carry, "127.0.0.1", 0)
        return f"http://127.0.0.1:{self.server.sockets[0].getsockname()[1]}"

    def forget(self):
        for received in self.received:
            received.clear()

    def holds(self, text):
        return any(text.encode() in received for received in self.received)

    def cut(self):
        self.down = True
        for writer in self.writers:
            writer.transport.abort()

    async def _carry(self, from_browser, to_browser):
        if self.down:
            to_browser.close()
            return
        from_service, to_service = await asyncio.open_connection("127.0.0.1", self.port)
        self.writers += to_browser, to_service
        self.received.append(received := bytearray())
        await asyncio.gather(
            _pump(from_browser, to_service, bytearray()), _pump(from_service, to_browser, received)
        )


async def _pump(reader, writer, copy):
    with contextlib.closing(writer), contextlib.suppress(OSError):
        while chunk := await reader.read(65536):
            copy += chunk
            writer.write(chunk)


class Visitor:
    def __init__(self, client, name):
        self.client, self.name, self.tap, self.faults = client, name, Tap(), []

    async def open(self, browser, url, table, signed_in, **options):
        self.url = await self.tap.open(url)
        self.context = await browser.new_context(reduced_motion="reduce", **options)
        self.page = await self.context.new_page()
        self.page.on("pageerror", lambda error: self.faults.append(error.message))
        self.page.on("console", self._note_breach)
        fragment = urlencode({"table": table} | ({"token": self.token} if signed_in else {}))
        await self.page.goto(f"{self.url}/#{fragment}")
        if table and signed_in:
            # The log and the wallet know only of what comes after the page's first view.
            await expect(self.page.locator(".felt")).to_be_visible()

    async def close(self):
        await self.context.close()
        self.tap.cut()
        self.tap.server.close()

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    async def press(self, *names):
        for name in names:
            await self.button(name).click()

    async def sit(self):
        await self.press("Take a seat")
        await self.page.get_by_role("button", name="Sit down with").click()
        await expect(self.button("Leave")).to_be_visible()

    async def sees(self, text):
        await expect(self.page.get_by_text(text).first).to_be_visible()

    def cards(self, seat="Your seat"):
        return self.page.get_by_role("group", name=seat).locator(".card use")

    async def sees_cards(self, cards, seat="Your seat"):
        await expect(self.cards(seat)).to_have_count(len(cards))
        for nth, card in enumerate(cards):
            await expect(self.cards(seat).nth(nth)).to_have_attribute(
                "href", f"cards.svg#card-{card}"
            )

    def _note_breach(self, message):
        if "Content Security Policy" in message.text:
            self.faults.append(message.text)
