"""Who is calling: minting and checking JSON Web Tokens."""

import functools
import time
from dataclasses import dataclass
from typing import Any

import jwt
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.hazmat.primitives.asymmetric.types import PublicKeyTypes

from sette import v1 as pb
from sette_book.keys import KeyRing
from sette_book.names import check_id, check_text
from sette_book.refusal import Refusal
from sette_game.views import Label
from sette_service.settings import DEFAULT_AUDIENCE, CannotStart

ROLES = {"player": pb.ROLE_PLAYER, "operator": pb.ROLE_OPERATOR, "auditor": pb.ROLE_AUDITOR}

MAX_TOKEN_CHARACTERS = 8_000
_CACHED_TOKENS = 65_536


@dataclass(frozen=True, slots=True)
class Caller:
    role: pb.Role.ValueType
    # The opaque id under which the caller appears in the books.
    id: str = ""
    subject: str = ""
    label: Label = Label()  # noqa: RUF009 (frozen)
    expires_s: float = float("inf")

    def check_fresh(self) -> None:
        if time.time() >= self.expires_s:
            raise _expired()


SERVICE = Caller(pb.ROLE_SERVICE)


def mint(
    key: ed25519.Ed25519PrivateKey,
    role: str,
    subject: str,
    *,
    ttl_s: int,
    name: str = "",
    bot: bool = False,
    audience: str = DEFAULT_AUDIENCE,
    issuer: str | None = None,
) -> str:
    claims = {"sub": subject, "role": role, "aud": audience, "exp": int(time.time()) + ttl_s}
    optional = {"name": name, "bot": bot, "iss": issuer}
    return jwt.encode(claims | {k: v for k, v in optional.items() if v}, key, algorithm="EdDSA")


class Authenticator:
    def __init__(
        self, key: PublicKeyTypes, ring: KeyRing, audience: str, issuer: str | None
    ) -> None:
        self._ring = ring
        self._decode = functools.partial(
            jwt.decode,
            key=key,  # type: ignore[arg-type]
            algorithms=_algorithms(key),
            audience=audience,
            issuer=issuer,
            # An issuer's clock that runs a little fast must not lock its players out.
            options={"require": ["exp", "sub", "aud"], "verify_iat": False},
        )
        # Checking a signature costs more than deciding a command.
        self._verified = functools.lru_cache(_CACHED_TOKENS)(self._verify)

    async def caller(self, token: str) -> Caller:
        if not token:
            raise Refusal(pb.REASON_TOKEN_MISSING, "the call has no `Bearer` token")
        if len(token) > MAX_TOKEN_CHARACTERS:
            raise Refusal(pb.REASON_TOKEN_INVALID, "the token is too long")
        caller = self._verified(token)
        caller.check_fresh()
        return caller

    def _verify(self, token: str) -> Caller:
        try:
            return self._caller_from(self._decode(token))
        except jwt.ExpiredSignatureError:
            raise _expired() from None
        except jwt.InvalidAudienceError:
            raise Refusal(pb.REASON_WRONG_AUDIENCE, "the token is for another audience") from None
        except jwt.PyJWTError as error:
            raise Refusal(pb.REASON_TOKEN_INVALID, f"bad token: {str(error)[:100]!a}") from None

    def _caller_from(self, claims: dict[str, Any]) -> Caller:
        role, name = claims.get("role"), claims.get("name") or ""
        if not isinstance(role, str) or role not in ROLES:
            raise Refusal(pb.REASON_TOKEN_INVALID, f"`role` must be one of {', '.join(ROLES)}")
        if not isinstance(name, str):
            raise Refusal(pb.REASON_TOKEN_INVALID, "`name` must be text")
        subject = check_id("the token's subject", claims["sub"])
        label = Label(check_text("the token's name", name), claims.get("bot") is True)
        opaque_id = self._ring.opaque_id(subject)
        return Caller(ROLES[role], opaque_id, subject, label, float(claims["exp"]))


def _algorithms(key: PublicKeyTypes) -> list[str]:
    """The key decides the algorithm. A token's own word for it is never trusted."""
    if isinstance(key, ed25519.Ed25519PublicKey):
        return ["EdDSA"]
    if isinstance(key, rsa.RSAPublicKey):
        return ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512"]
    if isinstance(key, ec.EllipticCurvePublicKey):
        return ["ES256", "ES384", "ES512"]
    raise CannotStart("the token key must be an Ed25519, RSA or elliptic-curve key")


def _expired() -> Refusal:
    return Refusal(pb.REASON_TOKEN_EXPIRED, "the token has expired")
