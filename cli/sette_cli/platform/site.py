"""The reference platform's casino site: its pages, and what they may ask of it.

It holds play money and asks nobody to sign in, so it obeys only its own pages.
"""

import asyncio
import contextlib
import functools
import secrets
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias
from urllib.parse import urlsplit

import aiohttp
import msgspec
from aiohttp import web

from sette.addresses import is_loopback
from sette_cli.platform.books import Account
from sette_cli.platform.brand import ReferenceBrand
from sette_cli.platform.call_log import CallLog
from sette_cli.platform.faults import Fault, Way
from sette_service.platforms import wire

CURRENCY = "EUR"
MAX_GUESTS = 1_000
# In minor units.
WELCOME = 10_000
MAX_DEPOSIT = 1_000_000

_STATIC = Path(__file__).with_name("static")
_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}
_PAGES = ("", "deposit", "play/{game}", "round/{round}")
_POLICY = (
    "default-src 'self'; img-src data:; object-src 'none'; base-uri 'none'; form-action 'none'; "
    "frame-src {}; frame-ancestors 'none'; require-trusted-types-for 'script'"
)
_COOKIE = "sette-platform-guest"

Handler: TypeAlias = Callable[[web.Request], Awaitable[web.StreamResponse]]


class _Deposit(msgspec.Struct):
    amount: Annotated[int, msgspec.Meta(ge=1, le=MAX_DEPOSIT)]


class _Launch(msgspec.Struct):
    game_code: str
    lang: str = "en"


class _Round(msgspec.Struct):
    round: str
    user: str


class _Misbehave(msgspec.Struct):
    # None ends the fault.
    way: Way | None = None
    calls: tuple[Literal["balance", "bet", "win", "rollback"], ...] = ()
    times: Annotated[int, msgspec.Meta(ge=1, le=1_000)] | None = None
    delay_s: Annotated[float, msgspec.Meta(ge=0, le=60)] = Fault.delay_s
    status: Annotated[str, msgspec.Meta(pattern=r"\ARS_ERROR_[A-Z_]{1,48}\Z")] = Fault.status


class Site:
    """Its addresses are set once the servers have their ports."""

    def __init__(self, brands: Sequence[ReferenceBrand]) -> None:
        self.brands = brands
        # The game's web port, as this platform calls it.
        self.game_url = ""
        # Behind a proxy: the origins at which browsers find the game, and this site.
        self.game_origin = self.origin = ""
        self._logs = {each.brand: CallLog(each) for each in brands}
        # Guests' user names, by the secret in their cookie.
        self._guests: dict[str, str] = {}
        # A browser remembers draws by player, and must not mix this run's with the last one's.
        self._run = secrets.token_hex(2)

    def routes(self) -> list[web.RouteDef]:
        """The brands' wallets are among them."""
        own: list[tuple[str, str, Handler]] = [("GET", "/", self._home)]
        files = (path for path in _STATIC.iterdir() if path.suffix in _TYPES)
        own += [("GET", f"/static/{path.name}", self._file(path)) for path in files]
        page = self._file(_STATIC / "index.html")
        calls = (self._enter, self._games, self._launch, self._round, self._deposit, self._fault)
        for each in self.brands:
            own += [("GET", f"/{each.brand}", self._home)]
            own += [("GET", f"/{each.brand}/{path}", page) for path in _PAGES]
            own += [("GET", f"/{each.brand}/api/news", functools.partial(self._news, each))]
            for call in calls:
                path = f"/{each.brand}/api/{call.__name__.removeprefix('_')}"
                own.append(("POST", path, functools.partial(call, each)))
        guarded = [web.route(method, path, self._guarded(serve)) for method, path, serve in own]
        return [*guarded, *(route for each in self.brands for route in each.routes())]

    def _guarded(self, serve: Handler) -> Handler:
        async def guarded(request: web.Request) -> web.StreamResponse:
            origin = self._own_origin(request)
            is_call = "/api/" in request.path
            if not origin or (is_call and request.headers.get("origin") != origin):
                raise web.HTTPForbidden(text="This site answers only its own pages.")
            try:
                return await serve(request)
            except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
                raise web.HTTPBadRequest(text=str(error)[:200]) from None

        return guarded

    def _own_origin(self, request: web.Request) -> str:
        """Empty for another name, since any site can make its own name resolve to loopback."""
        host = request.headers.get("host", "")
        if self.origin and host == urlsplit(self.origin).netloc:
            return self.origin
        with contextlib.suppress(ValueError):
            if is_loopback(urlsplit(f"//{host}").hostname or ""):
                return f"http://{host}"
        return ""

    def _file(self, path: Path) -> Handler:
        body = path.read_bytes()

        async def serve(_: web.Request) -> web.Response:
            game = self.game_origin or urlsplit(self.game_url)._replace(path="").geturl()
            headers = {
                "content-security-policy": _POLICY.format(game or "'none'"),
                "x-content-type-options": "nosniff",
                "cache-control": "no-cache",
            }
            kind = _TYPES[path.suffix]
            return web.Response(body=body, content_type=kind, charset="utf-8", headers=headers)

        return serve

    async def _home(self, request: web.Request) -> web.StreamResponse:
        raise web.HTTPSeeOther(f"/{request.path[1:] or self.brands[0].brand}/")

    async def _enter(self, brand: ReferenceBrand, request: web.Request) -> web.Response:
        """A guest has one name, and an account at each brand."""
        if (secret := request.cookies.get(_COOKIE, "")) not in self._guests:
            if len(self._guests) >= MAX_GUESTS:
                raise web.HTTPTooManyRequests(text=f"It has had {MAX_GUESTS} guests. Restart it.")
            secret = secrets.token_urlsafe()
            self._guests[secret] = user = f"guest-{self._run}-{len(self._guests) + 1}"
            for each in self.brands:
                each.books.open_account(user, CURRENCY, wire.to_wire(WELCOME, CURRENCY))
        names = {each.brand: each.name for each in self.brands}
        answer = web.json_response({"user": self._guests[secret], "brands": names})
        answer.set_cookie(_COOKIE, secret, httponly=True, samesite="Strict")
        return answer

    async def _games(self, brand: ReferenceBrand, _: web.Request) -> web.Response:
        return await self._ask_game(brand, "game/list")

    async def _launch(self, brand: ReferenceBrand, request: web.Request) -> web.Response:
        asked = msgspec.json.decode(await request.read(), type=_Launch)
        account, lobby = (
            self._account(brand, request),
            f"{self._own_origin(request)}/{brand.brand}/",
        )
        return await self._ask_game(
            brand,
            "game/url",
            user=account.user,
            token=brand.books.sign_in(account.user),
            currency=account.currency,
            game_code=asked.game_code,
            lang=asked.lang,
            lobby_url=lobby,
            deposit_url=f"{lobby}deposit",
        )

    async def _round(self, brand: ReferenceBrand, request: web.Request) -> web.Response:
        asked = msgspec.json.decode(await request.read(), type=_Round)
        return await self._ask_game(brand, "game/round", round=asked.round, user=asked.user)

    async def _deposit(self, brand: ReferenceBrand, request: web.Request) -> web.Response:
        asked = msgspec.json.decode(await request.read(), type=_Deposit)
        account = self._account(brand, request)
        account.balance += wire.to_wire(asked.amount, account.currency)
        self._logs[brand.brand].wake()
        return web.json_response({})

    async def _fault(self, brand: ReferenceBrand, request: web.Request) -> web.Response:
        asked = msgspec.json.decode(await request.read(), type=_Misbehave)
        brand.faults.clear()
        if asked.way:
            times = asked.times or Fault.times
            brand.faults.append(Fault(asked.way, asked.calls, times, asked.delay_s, asked.status))
        self._logs[brand.brand].wake()
        return web.json_response({})

    async def _news(self, brand: ReferenceBrand, request: web.Request) -> web.StreamResponse:
        account, socket = self._account(brand, request), web.WebSocketResponse(max_msg_size=1024)
        await socket.prepare(request)

        async def tell() -> None:
            with contextlib.suppress(ConnectionError):
                async for news in self._logs[brand.brand].follow():
                    balance = wire.from_wire(account.balance, account.currency)
                    await socket.send_json(news | {"balance": balance, "currency": CURRENCY})

        telling = asyncio.create_task(tell())
        try:
            # The page sends nothing, and reading is how its end is noticed.
            await socket.receive()
        finally:
            telling.cancel()
        return socket

    def _account(self, brand: ReferenceBrand, request: web.Request) -> Account:
        if (user := self._guests.get(request.cookies.get(_COOKIE, ""))) is None:
            raise web.HTTPUnauthorized(text="This site has forgotten you. Reload the page.")
        return brand.books.accounts[user]

    async def _ask_game(self, brand: ReferenceBrand, path: str, **fields: Any) -> web.Response:
        try:
            status, said = await brand.call_game(self.game_url, path, **fields)
        except (aiohttp.ClientError, OSError, ValueError):
            raise web.HTTPBadGateway(text=f"The game did not answer {path}.") from None
        if status != web.HTTPOk.status_code:
            raise web.HTTPBadGateway(text=f"The game refused {path}: {said.get('message')}.")
        return web.json_response(said, headers={"cache-control": "no-store"})
