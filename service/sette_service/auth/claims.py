"""Where in a token its issuer puts the caller's role and name."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sette import v1 as pb
from sette_book.names import clean_name
from sette_book.refusal import Refusal

ROLES = {"player": pb.ROLE_PLAYER, "operator": pb.ROLE_OPERATOR, "auditor": pb.ROLE_AUDITOR}
# Providers often give every account the default role, so it must not hide a staff role.
_PRECEDENCE = ("operator", "auditor", "player")


@dataclass(frozen=True, slots=True)
class ClaimNames:
    role: str = "role"
    # Empty if no name is to be shown.
    name: str = "name"

    def role_in(self, claims: Mapping[str, Any]) -> pb.Role.ValueType:
        found = _find(claims, self.role)
        if found is None:
            detail = f"the token has no claim {self.role!a}, which --token-role-claim names"
            raise Refusal(pb.REASON_TOKEN_INVALID, detail)
        listed = found if isinstance(found, list) else [found]
        for role in _PRECEDENCE:
            if role in listed:
                return ROLES[role]
        detail = f"the claim {self.role!a} must be, or list, one of {', '.join(ROLES)}"
        raise Refusal(pb.REASON_TOKEN_INVALID, detail)

    def name_in(self, claims: Mapping[str, Any]) -> str:
        found = _find(claims, self.name) if self.name else None
        return clean_name(found) if isinstance(found, str) else ""


def _find(claims: Mapping[str, Any], path: str) -> Any:
    """A dot may lead into an object or be part of a name, as in a URL. Longer names go first."""
    if path in claims:
        return claims[path]
    outer = path
    while outer := outer.rpartition(".")[0]:
        inner = claims.get(outer)
        if isinstance(inner, dict) and (found := _find(inner, path[len(outer) + 1 :])) is not None:
            return found
    return None
