"""The brands of a deployment, and how each one's platform is reached."""

from dataclasses import dataclass, field

DEFAULT_TIMEOUT_S = 5.0


@dataclass(frozen=True, slots=True)
class SeamlessWallet:
    url: str
    # RSA keys in PEM form: ours, and the platform's public one.
    signing_key: bytes = field(repr=False)
    platform_key: bytes = field(repr=False)
    timeout_s: float = DEFAULT_TIMEOUT_S


@dataclass(frozen=True, slots=True)
class Brand:
    name: str
    frame_origins: tuple[str, ...] = ()
    # None for a brand that uses Deposit and Withdraw.
    wallet: SeamlessWallet | None = None
    # Zero for none, and None to leave it to the worker's setting.
    reality_check_ms: int | None = None
