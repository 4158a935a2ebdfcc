"""How a worker is set up."""

from dataclasses import dataclass, field
from pathlib import Path

from sette_service.store.layout import DEFAULT_SHARDS

DEFAULT_ADDRESS = "127.0.0.1:50051"
DEFAULT_AUDIENCE = "sette"


class CannotStart(Exception):
    """A setting, a file or Redis is not as a worker needs it. The message says what to change."""


@dataclass(frozen=True, kw_only=True)
class Settings:
    redis_url: str = field(repr=False)
    keys: Path
    # An SQLite file or a PostgreSQL URL.
    archive: str = field(repr=False)
    archive_after_s: float = 5.0
    memory_mark_bytes: int | None = None
    listen: str = DEFAULT_ADDRESS
    shards: int = DEFAULT_SHARDS
    replicas: int = 0
    redis_timeout_s: float = 2.0
    accept_unsafe_redis: bool = False
    token_key: Path | None = None
    token_audience: str = DEFAULT_AUDIENCE
    token_issuer: str | None = None
    tls_cert: Path | None = None
    tls_key: Path | None = None
    tls_client_ca: Path | None = None
    plaintext: bool = False
    grace_s: float = 10.0
