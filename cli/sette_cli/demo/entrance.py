"""The demo's way in: whoever opens its address is given a name, play money and a token.

Nothing else hands out tokens, and this does so only to a browser on this machine that came of its
own accord, not at the bidding of another site's page.
"""

import secrets
from collections.abc import Awaitable, Callable
from urllib.parse import urlsplit

from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from sette.addresses import is_loopback

MAX_GUESTS = 1_000

_COOKIE = "sette-demo-guest"


class Entrance:
    """Stands before the site. `welcome` funds the guest with that number, and gives their token."""

    def __init__(self, site: ASGIApp, welcome: Callable[[int], Awaitable[str]]) -> None:
        self._site = site
        self._welcome = welcome
        # Guests' numbers, by the secret in their cookie.
        self._guests: dict[str, int] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        answer = self._site
        if not _is_own(request):
            refusal = "The demo answers only its own pages. Type its address into the browser."
            answer = PlainTextResponse(refusal, 403)
        elif (request.method, scope["path"]) == ("GET", "/"):
            answer = await self._let_in(request.cookies.get(_COOKIE, ""))
        await answer(scope, receive, send)

    async def _let_in(self, secret: str) -> Response:
        if secret not in self._guests:
            if len(self._guests) >= MAX_GUESTS:
                return PlainTextResponse(f"The demo has had {MAX_GUESTS} guests. Restart it.", 429)
            secret = secrets.token_urlsafe()
            self._guests[secret] = len(self._guests) + 1
        token = await self._welcome(self._guests[secret])
        answer = RedirectResponse(f"/index.html#token={token}", 303, {"cache-control": "no-store"})
        answer.set_cookie(_COOKIE, secret, httponly=True, samesite="strict")
        return answer


def _is_own(request: Request) -> bool:
    """The host is checked because another site can make its own name resolve to loopback."""
    host = request.headers.get("host", "")
    try:
        name = urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return False
    return (
        is_loopback(name)
        and request.headers.get("origin") in (None, f"http://{host}")
        and request.headers.get("sec-fetch-site") in (None, "none", "same-origin")
    )
