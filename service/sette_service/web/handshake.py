"""The request that turns a connection into a WebSocket for `Play`, and who may make it."""

import re
from collections.abc import Collection

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import Scope
from websockets import datastructures
from websockets.exceptions import InvalidHandshake, InvalidUpgrade
from websockets.http11 import Request
from websockets.server import ServerProtocol

from sette_service.runtime.settings import CannotStart

PLAY = "/sette.v1.TableService/Play"

_ORIGIN = re.compile(r"https?://([a-z0-9_.-]+|\[[0-9a-f:]+\])(:[0-9]{1,5})?")
_DEFAULT_PORT = re.compile(r"^(http://.*):80$|^(https://.*):443$")
_HEADERS = ("connection", "upgrade", "sec-websocket-key", "sec-websocket-version")


def accept(scope: Scope, origins: Collection[str]) -> bytes:
    """The response that opens the socket. Raises `HTTPException`."""
    headers = Headers(scope=scope)
    if not _is_allowed(headers, scope["scheme"], origins):
        raise HTTPException(403, "This origin may not open a WebSocket here. See --web-origin.")
    # No extension is agreed: the length of a compressed view would say something of its card.
    protocol = ServerProtocol()
    try:
        asked = datastructures.Headers([pair for pair in headers.items() if pair[0] in _HEADERS])
    except InvalidHandshake:
        raise HTTPException(400, "A header of the handshake has a forbidden character.") from None
    response = protocol.accept(Request(PLAY, asked, protocol=f"HTTP/{scope['http_version']}"))
    if isinstance(protocol.handshake_exc, InvalidUpgrade):
        raise HTTPException(426, "Play needs a WebSocket.", {"upgrade": "websocket"})
    if protocol.handshake_exc:
        raise HTTPException(response.status_code, response.body.decode())
    return response.serialize()


def read_origin(typed: str) -> str:
    """As a browser would send it."""
    origin = _plain(typed.strip().removesuffix("/"))
    if not _ORIGIN.fullmatch(origin):
        raise CannotStart(
            f"--web-origin takes one origin, such as https://casino.example, not {typed!a}"
        )
    return origin


def _is_allowed(headers: Headers, scheme: str, origins: Collection[str]) -> bool:
    """Browsers apply no CORS to a WebSocket. But a page can set none of these headers."""
    origin = headers.get("origin")
    if origin is None or origin in origins or headers.get("sec-fetch-site") == "same-origin":
        return True
    # A proxy may have ended TLS without saying so.
    is_secure = "https" in (scheme, _first(headers, "x-forwarded-proto"))
    return any(
        origin == _plain(f"{own_scheme}://{_first(headers, name)}")
        for own_scheme in (("https",) if is_secure else ("https", "http"))
        for name in ("host", "x-forwarded-host")
    )


def _first(headers: Headers, name: str) -> str:
    return headers.get(name, "").partition(",")[0].strip()


def _plain(origin: str) -> str:
    return _DEFAULT_PORT.sub(r"\1\2", origin.lower())
