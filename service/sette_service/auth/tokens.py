"""Who is calling: minting and checking JSON Web Tokens."""

import functools
import time
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jwt
import structlog
from cryptography.hazmat.primitives.asymmetric import ed25519
from cryptography.hazmat.primitives.asymmetric.types import PublicKeyTypes

from sette import v1 as pb
from sette_book.keys import KeyRing
from sette_book.names import DEFAULT_BRAND, check_foreign_id
from sette_book.refusal import Refusal
from sette_game.views import Label
from sette_service.auth import keyfiles, launch_tokens
from sette_service.auth.claims import ROLES as ROLES
from sette_service.auth.claims import ClaimNames
from sette_service.auth.jwks import KeySet, TokenKey, algorithms_for
from sette_service.auth.launch_tokens import Launched, View
from sette_service.runtime.recent import Recent
from sette_service.runtime.settings import DEFAULT_AUDIENCE, CannotStart, Settings

ANY_ROLE = tuple(ROLES.values())
STAFF = (pb.ROLE_OPERATOR, pb.ROLE_AUDITOR)

MAX_TOKEN_CHARACTERS = 8_000
# An issuer's clock that runs a little fast must not lock its players out.
NOT_BEFORE_LEEWAY_S = 60
_CACHED_TOKENS = 65_536
# In the signed header of a token from `mint`, whose claims do not follow the worker's settings.
# Release 0.1.0 wrote none.
_MINTED_HERE = "sette"

log = structlog.get_logger()


@dataclass(frozen=True, slots=True)
class Caller:
    role: pb.Role.ValueType
    # The opaque id under which the caller appears in the books.
    id: str = ""
    subject: str = ""
    label: Label = Label()  # noqa: RUF009 (frozen)
    expires_s: float = float("inf")
    key: TokenKey | None = field(default=None, compare=False, repr=False)
    # A player always has one. Staff who have none reach all.
    brand: str = ""
    # Set if a platform launched the player, or if the token only shows one of their sittings.
    launched: Launched | None = None
    view: View | None = None

    @property
    def launch_id(self) -> str:
        return self.launched.launch_id if self.launched else ""

    def is_fresh(self, now_s: float) -> bool:
        return now_s < self.expires_s and not (self.key and self.key.withdrawn)

    def check_fresh(self) -> None:
        if time.time() >= self.expires_s:
            raise _expired()
        if self.key and self.key.withdrawn:
            raise Refusal(pb.REASON_TOKEN_INVALID, "the issuer has withdrawn the token's key")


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
    brand: str = "",
) -> str:
    claims = {"sub": subject, "role": role, "aud": audience, "exp": int(time.time()) + ttl_s}
    optional = {"name": name, "bot": bot, "iss": issuer, "brand": brand}
    claims |= {claim: value for claim, value in optional.items() if value}
    return jwt.encode(claims, key, algorithm="EdDSA", headers={_MINTED_HERE: 1})


def authenticator(settings: Settings, keys: KeyRing) -> "Authenticator":
    """Call it in the worker's loop. Beside a provider's key set, a local key is optional."""
    path = settings.token_key or settings.keys / keyfiles.TOKEN_PUBLIC
    needed = settings.token_key or not settings.token_jwks
    local = keyfiles.read_public(path) if needed or path.exists() else None
    names = ClaimNames(settings.token_role_claim.strip(), settings.token_name_claim.strip())
    if not names.role:
        raise CannotStart("--token-role-claim takes the name of a claim, such as roles")
    if settings.token_jwks and settings.token_issuer is None:
        log.warning("any issuer that signs with these keys is accepted; set --token-issuer")
    return Authenticator(
        local,
        keys,
        settings.token_audience,
        settings.token_issuer,
        settings.token_jwks,
        names,
        local_is_ours=_is_ours(local, settings.keys / keyfiles.TOKEN_PUBLIC),
        brands=settings.brands.keys(),
    )


def _is_ours(key: PublicKeyTypes | None, ours: Path) -> bool:
    """Whether the `sette` command signs with it. `--token-key` may name a provider's key."""
    try:
        return isinstance(key, ed25519.Ed25519PublicKey) and key == keyfiles.read_public(ours)
    except CannotStart:
        return False


class _UnknownKey(Exception):
    """Its argument is the `kid`."""


class Authenticator:
    def __init__(
        self,
        local: PublicKeyTypes | None,
        ring: KeyRing,
        audience: str,
        issuer: str | None,
        jwks_url: str | None = None,
        names: ClaimNames = ClaimNames(),  # noqa: B008 (frozen)
        *,
        local_is_ours: bool = True,
        brands: Collection[str] = (),
    ) -> None:
        self._ring = ring
        self._launch_keys = ring.launch_keys()
        self._brands = brands
        self._names = names
        self._own_names = ClaimNames() if names.name else ClaimNames(name="")
        self._local = TokenKey(local, algorithms_for(local)) if local else None
        self._own_key = self._local if local_is_ours else None
        if self._local and not self._local.algorithms:
            raise CannotStart("the token key must be an Ed25519, RSA or elliptic-curve key")
        self._decode = functools.partial(
            jwt.decode,
            audience=audience,
            issuer=issuer,
            # PyJWT also grants it to `exp`, which `Caller.check_fresh` holds to the second.
            leeway=NOT_BEFORE_LEEWAY_S,
            options={"require": ["exp", "sub", "aud"], "verify_iat": False, "verify_jti": False},
        )
        # Checking a signature costs more than deciding a command.
        self._known = Recent[str, Caller](_CACHED_TOKENS)
        self.provider = KeySet(jwks_url, self._known.clear) if jwks_url else None

    def known(self, token: str) -> Caller | None:
        """Without waiting, if the token has been checked before and is still good."""
        caller = self._known.get(token)
        return caller if caller and caller.is_fresh(time.time()) else None

    def forget(self, ids: Collection[str]) -> None:
        """A token holds a subject and a name."""
        for token in [token for token, caller in self._known.items() if caller.id in ids]:
            del self._known[token]

    async def caller(self, token: str) -> Caller:
        if not token:
            raise Refusal(pb.REASON_TOKEN_MISSING, "the call has no `Bearer` token")
        if len(token) > MAX_TOKEN_CHARACTERS:
            raise Refusal(pb.REASON_TOKEN_INVALID, "the token is too long")
        try:
            caller = self._verified(token)
        except _UnknownKey as unknown:
            caller = await self._under_new_key(token, *unknown.args)
        caller.check_fresh()
        return caller

    async def _under_new_key(self, token: str, kid: str) -> Caller:
        if self.provider:
            await self.provider.look_for(kid)
        try:
            return self._verified(token)
        except _UnknownKey:
            detail = f"the issuer has no usable key with the `kid` {kid[:100]!a}"
            raise Refusal(pb.REASON_TOKEN_INVALID, detail) from None

    def _verified(self, token: str) -> Caller:
        if (caller := self._known.get(token)) is None:
            self._known.put(token, caller := self._verify(token))
        return caller

    def _key_of(self, header: dict[str, Any]) -> TokenKey:
        """A token that names a key is the provider's, if there is a provider."""
        kid = header.get("kid", "") if self.provider else ""
        key = (
            self.provider.keys.get(kid)
            if self.provider and (kid or not self._local)
            else self._local
        )
        if key is None:
            raise _UnknownKey(kid)
        return key

    def _verify(self, token: str) -> Caller:
        try:
            header = _header_in(token.partition(".")[0])
            if launch_tokens.is_one(header):
                return self._launched(launch_tokens.read(token, header, self._launch_keys))
            key = self._key_of(header)
            claims = self._decode(token, key.public, key.algorithms)
            expires_s = float(claims["exp"])
        except jwt.ExpiredSignatureError:
            raise _expired() from None
        except jwt.InvalidAudienceError:
            raise Refusal(pb.REASON_WRONG_AUDIENCE, "the token is for another audience") from None
        except (jwt.PyJWTError, OverflowError) as error:
            raise Refusal(pb.REASON_TOKEN_INVALID, f"bad token: {str(error)[:100]!a}") from None
        # With no provider, the operator's own issuer may sign with our key and follow the settings.
        is_own = key is self._own_key and (self.provider or _MINTED_HERE in header)
        names = self._own_names if is_own else self._names
        role = names.role_in(claims)
        subject = check_foreign_id("the token's subject", claims["sub"])
        label = Label(names.name_in(claims), claims.get("bot") is True)
        # With no brands here, an issuer may mean something of its own by the claim.
        has_brands = self._brands or _MINTED_HERE in header
        brand = self._check_brand(claims.get("brand") if has_brands else None, role)
        return Caller(
            role, self._ring.opaque_id(subject, brand), subject, label, expires_s, key, brand
        )

    def _launched(self, claims: launch_tokens.Claims) -> Caller:
        brand, subject = self._check_brand(claims.brand, pb.ROLE_PLAYER), claims.subject
        return Caller(
            pb.ROLE_PLAYER,
            self._ring.opaque_id(subject, brand),
            subject,
            expires_s=claims.expires_s,
            brand=brand,
            launched=claims.launched,
            view=claims.view,
        )

    def _check_brand(self, claim: object, role: pb.Role.ValueType) -> str:
        if claim is None:
            return DEFAULT_BRAND if role == pb.ROLE_PLAYER else ""
        # An empty one is refused, as it would widen a staff token to every brand.
        if not (isinstance(claim, str) and (claim == DEFAULT_BRAND or claim in self._brands)):
            detail = f"the token's brand {str(claim)[:40]!a} is not in this worker's --brands file"
            raise Refusal(pb.REASON_TOKEN_INVALID, detail)
        return claim


@functools.lru_cache(maxsize=64)
def _header_in(first_part: str) -> dict[str, Any]:
    """An issuer's tokens share theirs. Given a whole token, PyJWT would decode all of it."""
    return jwt.get_unverified_header(f"{first_part}..")


def _expired() -> Refusal:
    return Refusal(pb.REASON_TOKEN_EXPIRED, "the token has expired")
