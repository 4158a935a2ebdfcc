"""A player at a browser, whose every byte passes through a tap."""

import asyncio
import contextlib
from urllib.parse import urlencode, urlsplit

from playwright.async_api import expect

from tests.service.web.held_calls import OnConnect, OnSocket

COUNT_LOSSES = """async () => {
  window.losses = 0;
  (await import("./service.js")).service.on("lost", () => losses++);
}"""


class Tap:
    """Keeps all that the service sends, by connection, and can break the connections.

    WebSockets are "passed", "refused" as by an older worker, "unanswered", or "mute" once open.
    """

    async def open(self, url, sockets):
        self.sockets = sockets
        self.port, self.received, self.writers = urlsplit(url).port, [], []
        self.down = False
        self.server = await asyncio.start_server(self._carry, "127.0.0.1", 0)
        return f"http://127.0.0.1:{self.server.sockets[0].getsockname()[1]}"

    def forget(self):
        for received in self.received:
            received.clear()

    def holds(self, *forms):
        return any(form in received for form in forms for received in self.received)

    def holds_card(self, card):
        """In JSON, or after its length in protobuf."""
        return self.holds(f'"{card}"'.encode(), bytes([len(card)]) + card.encode())

    def cut(self):
        self.down = True
        for writer in self.writers:
            writer.transport.abort()

    async def _carry(self, from_browser, to_browser):
        try:
            if self.down:
                raise ConnectionRefusedError
            from_service, to_service = await asyncio.open_connection("127.0.0.1", self.port)
        except OSError:
            to_browser.close()
            return
        self.writers += to_browser, to_service
        self.received.append(received := bytearray())
        is_socket = False

        def upward(chunk):
            nonlocal is_socket
            is_socket |= chunk.startswith(b"GET /sette.v1.TableService/Play")
            if is_socket and self.sockets == "refused":
                return chunk.replace(b"/Play", b"/None")
            return b"" if is_socket and self.sockets == "unanswered" else chunk

        def downward(chunk):
            received.extend(chunk)
            is_frame = is_socket and not chunk.startswith(b"HTTP/")
            return b"" if is_frame and self.sockets == "mute" else chunk

        await asyncio.gather(
            _pump(from_browser, to_service, upward), _pump(from_service, to_browser, downward)
        )


async def _pump(reader, writer, passed):
    with contextlib.closing(writer), contextlib.suppress(OSError):
        while chunk := await reader.read(65536):
            writer.write(passed(chunk))


class Visitor:
    def __init__(self, client, name):
        self.client, self.name, self.tap, self.faults = client, name, Tap(), []

    async def open(self, browser, url, table, signed_in, sockets="passed", clock=False, **options):
        """With "held" sockets or none, `calls` can hold a call up."""
        self.url = await self.tap.open(url, sockets)
        self.context = await browser.new_context(reduced_motion="reduce", **options)
        self.page = await self.context.new_page()
        self.page.on("pageerror", lambda error: self.faults.append(error.message))
        self.page.on("console", self._note_breach)
        self.requests, self.sockets = [], []
        for event, seen in ("request", self.requests), ("websocket", self.sockets):
            self.page.on(event, lambda each, seen=seen: seen.append(each))
        self.calls = OnSocket() if sockets == "held" else OnConnect(self.page)
        if sockets == "held":
            await self.page.route_web_socket("**/Play?*", self.calls.carry)
        if clock:
            await self.page.clock.install()
        fragment = urlencode({"table": table} | ({"token": self.token} if signed_in else {}))
        await self.page.goto(f"{self.url}/#{fragment}")
        await self.page.evaluate(COUNT_LOSSES)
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
