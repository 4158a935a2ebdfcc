"""The tokens that workers give to players whom a platform launches.

Their key is derived from the ring, and whatever it signs is a player's token, whatever that claims.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import jwt

from sette_book.keys import KeyRing

MAX_SESSION_S = 86_400
VIEW_TTL_S = 900

_ALGORITHM = "HS256"
_AUDIENCE = "sette/launch"
# The header that names the key.
_KEY = "sette-launch"


class Launched(NamedTuple):
    at_s: int
    currency: str
    # Ties the token to the platform's own of that launch, and to no later one.
    launch_id: str


class View(NamedTuple):
    """As `pb.SittingView` describes it."""

    table_id: str
    from_ms: int
    to_ms: int

    def holds(self, table_id: str, time_ms: int) -> bool:
        is_over = 0 < self.to_ms <= time_ms
        return table_id == self.table_id and self.from_ms <= time_ms and not is_over


class Claims(NamedTuple):
    brand: str
    subject: str
    expires_s: float
    launched: Launched | None
    view: View | None


def mint(ring: KeyRing, brand: str, subject: str, expires_s: int, use: Launched | View) -> str:
    key_id, key = next(iter(ring.launch_keys().items()))
    claims = {"sub": subject, "role": "player", "brand": brand, "aud": _AUDIENCE, "exp": expires_s}
    claims["view" if isinstance(use, View) else "launched"] = use
    return jwt.encode(claims, key, _ALGORITHM, headers={_KEY: key_id})


def is_one(header: Mapping[str, Any]) -> bool:
    return _KEY in header


def read(token: str, header: Mapping[str, Any], keys: Mapping[str, bytes]) -> Claims:
    """Raises what PyJWT does."""
    if (key := keys.get(str(header[_KEY]))) is None:
        raise jwt.InvalidSignatureError("this worker lacks the key of the launch")
    claims = jwt.decode(token, key, [_ALGORITHM], audience=_AUDIENCE)
    launched = Launched(*claims["launched"]) if "launched" in claims else None
    view = View(*claims["view"]) if "view" in claims else None
    return Claims(claims["brand"], claims["sub"], claims["exp"], launched, view)
