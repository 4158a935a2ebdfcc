"""The keys that check tokens, and an identity provider's set of them, kept current."""

import asyncio
import contextlib
import http.client
import json
import time
import urllib.request
import weakref
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import jwt
import structlog
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

from sette import v1 as pb
from sette.addresses import is_loopback
from sette_book.refusal import Refusal
from sette_service.runtime.settings import CannotStart

REFRESH_S = 60.0
# Anyone can send a token that names an unknown key, so what that costs is bounded.
LEAST_GAP_S = 1.0
MAX_WAITING = 64
TIMEOUT_S = 3.0
MAX_SET_BYTES = 1024 * 1024
_LEAST_RSA_BITS = 2048
# Two names for one algorithm. PyJWT knows only the first, unless it is told.
_ED25519 = ("EdDSA", "Ed25519")
with contextlib.suppress(ValueError):
    jwt.register_algorithm("Ed25519", jwt.get_algorithm_by_name("EdDSA"))

log = structlog.get_logger()


@dataclass(slots=True)
class TokenKey:
    public: Any
    algorithms: list[str]
    withdrawn: bool = False


def algorithms_for(public: object) -> list[str]:
    """The key decides the algorithm. A token's own word for it is never trusted."""
    if isinstance(public, ed25519.Ed25519PublicKey):
        return list(_ED25519)
    if isinstance(public, rsa.RSAPublicKey):
        return ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512"]
    if isinstance(public, ec.EllipticCurvePublicKey):
        return ["ES256", "ES384", "ES512"]
    return []


class KeySet:
    """Made in a running loop, it refreshes itself for as long as anything refers to it."""

    def __init__(self, url: str, on_withdrawal: Callable[[], None]) -> None:
        self.keys: dict[str, TokenKey] = {}
        # Why the last fetch failed; empty if it did not.
        self.trouble = ""
        self._url = _checked(url)
        self._on_withdrawal = on_withdrawal
        self._thread = ThreadPoolExecutor(1, "jwks")
        self._fetching = asyncio.Lock()
        # When the latest fetch began, and when the latest that ran to its end did.
        self._began_s = self._as_of_s = float("-inf")
        self._waiting = 0
        self._task = asyncio.create_task(_keep_current(weakref.ref(self)))

    async def look_for(self, kid: str) -> None:
        """Ask the provider about a key that is not known, as it may be a new one."""
        if self._waiting >= MAX_WAITING:
            raise _unavailable()
        self._waiting += 1
        try:
            await self.refresh(kid)
        finally:
            self._waiting -= 1
        if self.trouble and kid not in self.keys:
            raise _unavailable()

    async def refresh(self, unless_found: str | None = None) -> None:
        """Those who ask before a fetch begins all share it."""
        asked_s = time.monotonic()
        async with self._fetching:
            if self._as_of_s > asked_s or unless_found in self.keys:
                return
            await asyncio.sleep(max(self._began_s + LEAST_GAP_S - time.monotonic(), 0))
            self._began_s = time.monotonic()
            await self._fetch()
            self._as_of_s = self._began_s

    async def _fetch(self) -> None:
        try:
            async with asyncio.timeout(TIMEOUT_S):
                loop = asyncio.get_running_loop()
                fetched = await loop.run_in_executor(self._thread, _keys_at, self._url)
        except (OSError, ValueError, RecursionError, http.client.HTTPException) as error:
            cause = str(error)[:200] or "it does not answer"
            if cause != self.trouble:
                log.error("key set down", cause=cause)
            self.trouble = cause
            return
        kept = {kid: key for kid, key in self.keys.items() if fetched.get(kid) == key}
        for kid in self.keys.keys() - kept.keys():
            self.keys[kid].withdrawn = True
            self._on_withdrawal()
        if self.trouble or not len(kept) == len(fetched) == len(self.keys):
            log.info("key set read", usable_keys=len(fetched))
        self.keys, self.trouble = fetched | kept, ""


async def _keep_current(reference: "weakref.ref[KeySet]") -> None:
    while key_set := reference():
        await key_set.refresh()
        del key_set
        await asyncio.sleep(REFRESH_S)


def _checked(url: str) -> str:
    try:
        parts = urlsplit(url := url.strip())
        usable = parts.hostname and parts.port != 0 and parts.username is None and url.isascii()
    except ValueError:
        usable = False
    if not usable or parts.scheme not in ("http", "https"):
        raise CannotStart("--token-jwks takes a URL such as https://HOST/.well-known/jwks.json")
    if parts.scheme == "http" and not is_loopback(parts.hostname or ""):
        raise CannotStart("--token-jwks must be https, unless its host is loopback")
    return url


def _keys_at(url: str) -> dict[str, TokenKey]:
    body = _download(url)
    try:
        members = json.loads(body)["keys"]
    except (ValueError, KeyError, TypeError):
        members = None
    if not isinstance(members, list):
        raise ValueError("it is not JSON with a list of `keys`")
    return {member.get("kid", ""): key for member in members if (key := _usable(member))}


def _download(url: str) -> bytes:
    # Built by hand so that it has no handler for redirects, which could lead off https.
    opener = urllib.request.OpenerDirector()
    opener.add_handler(urllib.request.HTTPHandler())
    opener.add_handler(urllib.request.HTTPSHandler())
    if not is_loopback(urlsplit(url).hostname or ""):
        opener.add_handler(urllib.request.ProxyHandler())
    opener.addheaders = [("User-Agent", "sette"), ("Accept", "application/json, */*")]
    deadline_s, body = time.monotonic() + TIMEOUT_S, bytearray()
    with opener.open(url, timeout=TIMEOUT_S) as response:
        if response.status != http.HTTPStatus.OK:
            raise ValueError(f"it answers with status {response.status}")
        while chunk := response.read1(65_536):
            body += chunk
            if len(body) > MAX_SET_BYTES:
                raise ValueError(f"it is over {MAX_SET_BYTES} bytes")
            if time.monotonic() > deadline_s:
                raise TimeoutError
    return bytes(body)


def _usable(member: Any) -> TokenKey | None:
    """A set may also hold keys for encryption, and of kinds that are not for us."""
    try:
        if member.get("use", "sig") != "sig" or "verify" not in member.get("key_ops", ["verify"]):
            return None
        is_ed25519 = member.get("alg") in _ED25519
        public = jwt.PyJWK(member, "EdDSA" if is_ed25519 else None).key
    except (jwt.PyJWTError, AttributeError, KeyError, TypeError, ValueError, NotImplementedError):
        return None
    algorithms = [
        name for name in algorithms_for(public) if is_ed25519 or member.get("alg", name) == name
    ]
    weak = isinstance(public, rsa.RSAPublicKey) and public.key_size < _LEAST_RSA_BITS
    if weak or not algorithms or not isinstance(member.get("kid", ""), str):
        return None
    return TokenKey(public, algorithms)


def _unavailable() -> Refusal:
    detail = "the token names a key that is not known, and its issuer cannot be asked now"
    return Refusal(pb.REASON_ISSUER_UNAVAILABLE, detail)
