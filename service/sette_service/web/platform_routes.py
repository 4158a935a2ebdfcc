"""The signed calls that a platform makes to the web port."""

import time
from collections.abc import Awaitable, Callable
from typing import Any

import msgspec
import structlog
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from sette import v1 as pb
from sette_book.refusal import Refusal
from sette_service.api import launching
from sette_service.platforms import signatures
from sette_service.runtime import logs, metrics
from sette_service.transport.dispatch import Dispatcher, shutting_down
from sette_service.web import connections

MAX_BODY_BYTES = 64 * 1024

ROUTES: dict[str, tuple[type[msgspec.Struct], Callable[..., Awaitable[Any]]]] = {
    "/game/url": (launching.GameUrl, launching.game_url),
    "/game/list": (launching.GameList, launching.game_list),
    "/game/round": (launching.GameRound, launching.game_round),
}
# By the hundreds of a reason's number.
_STATUSES = {1: 400, 2: 400, 3: 404, 5: 401, 7: 503, 8: 503}

log = structlog.get_logger()


async def answer(dispatcher: Dispatcher, brand: str, path: str, request: Request) -> Response:
    if request.method != "POST":
        raise HTTPException(405, "This takes POST.", {"allow": "POST"})
    began_s, reason, status = time.perf_counter(), pb.REASON_UNSPECIFIED, 200
    try:
        said = await _serve(dispatcher, brand, path, request)
    except Exception as error:
        if not isinstance(error, Refusal):
            log.error("fault", rpc=path, fault=logs.fault(error))
            error = Refusal(pb.REASON_INTERNAL, "the service met a fault of its own")
        reason, status = error.reason, _STATUSES.get(error.reason // 100, 500)
        said = {"error": error.name, "message": error.detail}
    metrics.count_call(path[1:], reason, time.perf_counter() - began_s)
    return Response(msgspec.json.encode(said), status, media_type="application/json")


async def _serve(dispatcher: Dispatcher, brand: str, path: str, request: Request) -> Any:
    services, body = dispatcher.services, await _read(request)
    link, signature = services.platforms.links.get(brand), request.headers.get(signatures.HEADER)
    if not (link and signature and signatures.verifies(link.platform_key, body, signature)):
        detail = f"{signatures.HEADER} is not a signature of the body by this brand's platform_key"
        raise Refusal(pb.REASON_TOKEN_INVALID, detail)
    connections.saw_token()
    if dispatcher.closed:
        raise shutting_down()
    form, handler = ROUTES[path]
    try:
        asked = msgspec.json.decode(body.removeprefix(b"\xef\xbb\xbf").strip() or b"{}", type=form)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise Refusal(pb.REASON_MALFORMED_REQUEST, f"bad JSON: {str(error)[:200]}") from None
    public_url = services.settings.public_url or str(request.base_url)
    return await handler(services, brand, f"{public_url.rstrip('/')}/platform/{brand}/", asked)


async def _read(request: Request) -> bytes:
    body = b""
    try:
        async for chunk in request.stream():
            if len(body := body + chunk) > MAX_BODY_BYTES:
                detail = f"a request may have {MAX_BODY_BYTES} bytes"
                raise Refusal(pb.REASON_MESSAGE_TOO_LARGE, detail)
    except ClientDisconnect:
        raise Refusal(pb.REASON_MALFORMED_REQUEST, "the request was cut short") from None
    return body
