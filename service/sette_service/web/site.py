"""What the web port answers: calls, the reference table's files, and who may ask for them."""

import mimetypes
import re
from collections.abc import Sequence
from pathlib import Path

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sette_service.transport.dispatch import Dispatcher
from sette_service.web import handshake, platform_routes
from sette_service.web.files import page_files, with_office
from sette_service.web.gateway import Gateway
from sette_service.web.play_socket import PlaySocket

STATIC = Path(__file__).with_name("static")

_CALLS = "/sette.v1."
# Under this, a brand has the whole site, in a form that its own pages may frame.
_OF_A_BRAND = re.compile("/platform/([^/]+)(/.*)")
# 'self' also covers a WebSocket to the same host, in every browser that can run the page.
_POLICY = (
    "default-src 'self'; object-src 'none'; base-uri 'none'; form-action 'none'; "
    "frame-src 'none'; frame-ancestors {}; require-trusted-types-for 'script'"
)
_GUARDS = {
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    "cross-origin-opener-policy": "same-origin",
}
_RESPONSE_HEADERS = ("grpc-status", "grpc-message", "grpc-status-details-bin")
# Native gRPC needs HTTP/2, and the library speaks no base64 gRPC-Web.
_UNSPOKEN = re.compile(r"application/grpc(?!-web(\+|;|$))")

# Some systems' own tables call a module plain text, which a browser will not run.
mimetypes.add_type("text/javascript", ".js")


def site(dispatcher: Dispatcher, origins: Sequence[str] = ()) -> ASGIApp:
    gateway: ASGIApp = Gateway(dispatcher)
    settings, page = dispatcher.services.settings, page_files(STATIC)
    brands, unframed = settings.brands, with_office(page) if settings.office else page
    allowed = [handshake.read_origin(origin) for origin in origins]

    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        brand, framers = "", "'none'"
        if (under := _OF_A_BRAND.fullmatch(scope["path"])) and under[1] in brands:
            brand, scope["path"] = under.groups()
            framers = " ".join(brands[brand].frame_origins) or framers
        is_launch = brand and scope["path"] in platform_routes.ROUTES
        is_call = is_launch or scope["path"].startswith(_CALLS)
        # HTTP allows any Latin-1 in a header, and the Connect library decodes each as UTF-8.
        scope["headers"] = [
            (name, value.decode("latin-1").encode()) for name, value in scope["headers"]
        ]

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_GUARDS)
                headers["content-security-policy"] = _POLICY.format(framers)
                headers["cache-control"] = "no-store" if is_call else "no-cache"
            await send(message)

        try:
            if _UNSPOKEN.match(Headers(scope=scope).get("content-type", "").lower()):
                raise HTTPException(415, "This port speaks Connect and binary gRPC-Web.")
            if (scope["method"], scope["path"]) == ("GET", handshake.PLAY):
                connection = scope["state"]["connection"]
                response = handshake.accept(scope, allowed)
                connection.upgrade(response, PlaySocket(dispatcher, connection))
            elif is_launch:
                request = Request(scope, receive)
                said = await platform_routes.answer(dispatcher, brand, scope["path"], request)
                await said(scope, receive, send_guarded)
            else:
                files = page if brand else unframed
                await (gateway if is_call else files)(scope, receive, send_guarded)
        except HTTPException as error:
            refusal = PlainTextResponse(error.detail, error.status_code, error.headers)
            await refusal(scope, receive, send_guarded)

    if not origins:
        return answer
    return CORSMiddleware(
        answer,
        allow_origins=allowed,
        allow_methods=["POST"],
        # The origin is what is trusted. Its tracing and its proxies add headers of their own.
        allow_headers=["*"],
        expose_headers=_RESPONSE_HEADERS,
        max_age=7200,
    )
