"""One brand of the reference platform: its wallet over HTTP, and its calls to the game."""

import asyncio
import json
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

import aiohttp
from aiohttp import web
from cryptography.hazmat.primitives import serialization as pem
from cryptography.hazmat.primitives.asymmetric import rsa

from sette_cli.platform import faults
from sette_cli.platform.books import Books
from sette_cli.platform.faults import Fault, Way
from sette_service.platforms import signatures

PATHS = {
    "balance": "/user/balance",
    "bet": "/transaction/bet",
    "win": "/transaction/win",
    "rollback": "/transaction/rollback",
}
_REMEMBERED = 10_000


class Keys(NamedTuple):
    """In real life each side has its own private key, and only the other's public one."""

    game: rsa.RSAPrivateKey
    platform: rsa.RSAPrivateKey

    @classmethod
    def generate(cls) -> "Keys":
        return cls(*(rsa.generate_private_key(65537, signatures.MIN_KEY_BITS) for _ in range(2)))

    def for_the_game(self) -> tuple[bytes, bytes]:
        """The contents of its `signing_key` and its `platform_key`."""
        form, public = pem.Encoding.PEM, self.platform.public_key()
        return (
            self.game.private_bytes(form, pem.PrivateFormat.PKCS8, pem.NoEncryption()),
            public.public_bytes(form, pem.PublicFormat.SubjectPublicKeyInfo),
        )


class Heard(NamedTuple):
    call: str
    body: bytes
    # Empty if the books never saw it.
    status: str
    fault: Way | None

    @property
    def fields(self) -> dict[str, Any]:
        return _fields_in(self.body)


class ReferenceBrand:
    def __init__(self, brand: str, keys: Keys) -> None:
        self.brand = brand
        self.keys = keys
        self.books = Books()
        self.faults: list[Fault] = []
        self.heard = deque[Heard](maxlen=_REMEMBERED)
        self.on_heard: list[Callable[[Heard], None]] = []
        self.in_flight = self.most_in_flight = 0

    def routes(self) -> list[web.RouteDef]:
        """Its wallet's `url` ends with `/BRAND/wallet`."""
        return [web.post(f"/{self.brand}/wallet{path}", self._serve) for path in PATHS.values()]

    async def call_game(self, web_url: str, path: str, **fields: object) -> tuple[int, Any]:
        """Such as `game/url`. Gives the HTTP status and the answer."""
        body = json.dumps(fields).encode()
        headers = {signatures.HEADER: signatures.sign(self.keys.platform, body)}
        url = f"{web_url}/platform/{self.brand}/{path}"
        async with aiohttp.request("POST", url, data=body, headers=headers) as response:
            return response.status, await response.json()

    async def _serve(self, request: web.Request) -> web.Response:
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            return await self._answer(request.path.rpartition("/")[2], request)
        finally:
            self.in_flight -= 1

    async def _answer(self, call: str, request: web.Request) -> web.Response:
        body, fault = await request.read(), faults.take(self.faults, call)
        way, said = fault.way if fault else None, dict[str, Any]()
        if fault and way is Way.DELAY_REQUEST:
            await asyncio.sleep(fault.delay_s)
        if fault and way is Way.FAIL:
            said = {"status": fault.status}
        elif way is not Way.DROP_REQUEST:
            said = self._decide(call, body, request.headers.get(signatures.HEADER, ""))
        self.heard.append(heard := Heard(call, body, said.get("status", ""), way))
        for listener in self.on_heard:
            listener(heard)
        if fault and way is Way.DELAY_ANSWER:
            await asyncio.sleep(fault.delay_s)
        if way in (Way.DROP_REQUEST, Way.DROP_ANSWER) and request.transport:
            request.transport.abort()
        if fault and way is Way.GARBLE:
            return web.Response(body=fault.body, status=fault.http_status)
        return web.json_response(said)

    def _decide(self, call: str, body: bytes, signature: str) -> dict[str, Any]:
        if not signatures.verifies(self.keys.game.public_key(), body, signature):
            return {"status": "RS_ERROR_INVALID_SIGNATURE"}
        return self.books.answer(call, _fields_in(body))


def _fields_in(body: bytes) -> dict[str, Any]:
    try:
        fields = json.loads(body)
    except ValueError:
        return {}
    return fields if isinstance(fields, dict) else {}
