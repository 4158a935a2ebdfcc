"""How a worker is set up."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from sette.addresses import is_loopback
from sette_audit.witness_policy import Policy
from sette_book.names import brand_of
from sette_service.runtime.brands import Brand, SeamlessWallet

DEFAULT_ADDRESS = "127.0.0.1:50051"
DEFAULT_WEB_ADDRESS = "127.0.0.1:8080"
DEFAULT_AUDIENCE = "sette"
DEFAULT_SHARDS = 64


class CannotStart(Exception):
    """A setting, a file or Redis is not as a worker needs it. The message says what to change."""


@dataclass(frozen=True, kw_only=True)
class Settings:
    redis_url: str = field(repr=False)
    keys: Path
    # An SQLite file or a PostgreSQL URL.
    archive: str = field(repr=False)
    archive_after_s: float = 5.0
    retire_after_s: float = 60.0
    # For an archive whose disk a worker cannot see.
    archive_capacity_bytes: int | None = None
    memory_mark_bytes: int | None = None
    witness_policy: Policy | None = None
    listen: str = DEFAULT_ADDRESS
    shards: int = DEFAULT_SHARDS
    replicas: int = 0
    redis_timeout_s: float = 2.0
    accept_unsafe_redis: bool = False
    token_key: Path | None = None
    token_jwks: str | None = None
    token_audience: str = DEFAULT_AUDIENCE
    token_issuer: str | None = None
    token_role_claim: str = "role"
    token_name_claim: str = "name"
    tls_cert: Path | None = None
    tls_key: Path | None = None
    tls_client_ca: Path | None = None
    plaintext: bool = False
    rate_limit: int = 200
    metrics: str | None = None
    # Where to serve browsers, and the other origins whose pages may call.
    web: str | None = None
    web_origins: tuple[str, ...] = ()
    # Whether to serve the staff's console there, and keep the figures for its plots.
    office: bool = False
    # Only among workers that one supervisor started.
    share_port: bool = False
    grace_s: float = 10.0
    # By id. The default brand is never among them.
    brands: Mapping[str, Brand] = field(default_factory=dict)
    # The page's address as players reach it; empty if that is the web port itself.
    public_url: str = ""
    launch_ttl_s: int = 1_800
    # For the brands that name no interval of their own.
    reality_check_ms: int = 0

    def reality_check_of(self, player_id: str) -> int:
        brand = self.brands.get(brand_of(player_id))
        own_ms = brand.reality_check_ms if brand else None
        return self.reality_check_ms if own_ms is None else own_ms

    def wallet_of(self, owner_id: str) -> SeamlessWallet | None:
        brand = self.brands.get(brand_of(owner_id))
        return brand.wallet if brand else None


def host_and_port(flag: str, address: str) -> tuple[str, int]:
    host, _, port = address.strip().rpartition(":")
    if not (host and port.isascii() and port.isdigit() and int(port) < 2**16):
        raise CannotStart(f"{flag} takes HOST:PORT, not {address!a}")
    return host, int(port)


def check_private(host: str, settings: Settings) -> None:
    """Refuse to take tokens in the clear from other machines, unless that was asked for by name."""
    if not (settings.tls_cert or settings.plaintext or is_loopback(host)):
        raise CannotStart(
            f"{host} is not loopback, so tokens would travel in the clear; "
            "pass --tls-cert and --tls-key, or --plaintext behind a proxy that ends TLS"
        )
