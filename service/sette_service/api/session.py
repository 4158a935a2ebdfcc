"""TableService: what a token stands for, and renewing one that a launch gave."""

import time

from sette import v1 as pb
from sette_book import names
from sette_book.refusal import Refusal
from sette_ledger.platform_calls import NO_TOKEN
from sette_service.auth import launch_tokens
from sette_service.auth.tokens import Caller
from sette_service.services import Services

# The platform has ended the player's session. Its being down ends nothing.
_ENDED = (NO_TOKEN, "RS_ERROR_INVALID_TOKEN", "RS_ERROR_TOKEN_EXPIRED", "RS_ERROR_USER_DISABLED")
_LAST_MS = 2**53


async def get_session(
    services: Services, caller: Caller, _: pb.GetSessionRequest
) -> pb.GetSessionResponse:
    session = pb.GetSessionResponse(
        player_id=caller.id,
        subject=caller.subject,
        role=caller.role,
        brand=caller.brand,
        renewable=caller.launched is not None,
        expires_ms=int(min(caller.expires_s * 1000, _LAST_MS)),
        now_ms=services.now_ms(),
        view=pb.SittingView(**caller.view._asdict()) if caller.view else None,
    )
    if brand := services.settings.brands.get(caller.brand):
        session.brand_name, session.seamless = brand.name, brand.wallet is not None
        session.frame_origins.extend(brand.frame_origins)
    return session


async def renew_token(
    services: Services, caller: Caller, _: pb.RenewTokenRequest
) -> pb.RenewTokenResponse:
    if (launched := caller.launched) is None:
        raise Refusal(pb.REASON_NOT_LAUNCHED, "only a token from a launch can be renewed")
    wallet = names.wallet_book(caller.id, launched.currency)
    link = services.platforms.link_of(wallet)
    if (
        link is None
        or (await services.platforms.balance(wallet, link, launched.launch_id)).status in _ENDED
    ):
        raise Refusal(pb.REASON_TOKEN_EXPIRED, "the platform has ended the session")
    last_s = launched.at_s + launch_tokens.MAX_SESSION_S
    if caller.expires_s >= last_s:
        raise Refusal(pb.REASON_TOKEN_EXPIRED, "the session has lasted as long as it may")
    expires_s = min(int(time.time()) + services.settings.launch_ttl_s, last_s)
    token = launch_tokens.mint(services.keys, caller.brand, caller.subject, expires_s, launched)
    return pb.RenewTokenResponse(token=token, expires_ms=expires_s * 1000)
