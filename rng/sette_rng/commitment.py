"""Seeds, and the commitment that fixes one before any cut is taken."""

import hashlib
import secrets

SEED_BYTES = 32


def new_seed() -> bytes:
    """Take a fresh seed from the operating system."""
    return secrets.token_bytes(SEED_BYTES)


def commit(table_id: str, draw: int, seed: bytes) -> bytes:
    """Bind a seed to one draw of one table, without giving it away."""
    check_seed(seed)
    if not 1 <= draw < 2**64:
        raise ValueError(f"a draw is numbered from 1 to 2^64 - 1, found {draw}")
    return hashlib.sha256(
        field(b"sette/v1/commit") + field(table_id.encode()) + draw.to_bytes(8) + field(seed)
    ).digest()


def check_seed(seed: bytes) -> None:
    if len(seed) != SEED_BYTES:
        raise ValueError(f"a seed is {SEED_BYTES} bytes, found {len(seed)}")


def field(content: bytes) -> bytes:
    """Prefix the length, so that no two lists of fields join into the same bytes."""
    return len(content).to_bytes(4) + content
