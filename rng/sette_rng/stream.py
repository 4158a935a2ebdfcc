"""The random bytes that follow from a seed and the players' cuts."""

import hashlib
from collections.abc import Iterable, Mapping
from typing import TypeVar

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from sette_rng.commitment import check_seed, field

MAX_CUT_BYTES = 64

# A pack takes about 41 bytes, so one call into the cipher nearly always serves a whole shuffle.
_REFILL_BYTES = 64

T = TypeVar("T")


class Stream:
    """The keystream for one purpose of one draw: `pack`, `reshuffle/K` or `lots`.

    `cuts` maps seats to their cuts. Arguments outside the scheme's limits raise `ValueError`.
    """

    __slots__ = ("_ahead", "_cipher")

    def __init__(
        self, seed: bytes, commitment: bytes, cuts: Mapping[int, bytes], purpose: str
    ) -> None:
        check_seed(seed)
        info = b"sette/v1/" + purpose.encode()
        key = HKDF(SHA256(), length=32, salt=_salt(commitment, cuts), info=info).derive(seed)
        self._cipher = Cipher(algorithms.AES(key), modes.CTR(bytes(16))).encryptor()
        self._ahead = bytearray()

    def read(self, n: int) -> bytes:
        """Take the next `n` bytes."""
        if n < 0:
            raise ValueError(f"cannot read {n} bytes")
        taken = bytes(self._ahead[:n])
        del self._ahead[:n]
        return taken + self._cipher.update(bytes(n - len(taken)))

    def below(self, n: int) -> int:
        """Pick evenly from 0 to `n - 1`, where `n` is at most 256."""
        if not 1 <= n <= 256:
            raise ValueError(f"one byte picks among 1 to 256 choices, found {n}")
        # Bytes from here up would favour the low results.
        limit = 256 - 256 % n
        ahead = self._ahead
        while True:
            if not ahead:
                ahead += self._cipher.update(bytes(_REFILL_BYTES))
            byte = ahead.pop(0)
            if byte < limit:
                return byte % n

    def shuffle(self, items: Iterable[T]) -> list[T]:
        """Return up to 256 items in a new order, each order as likely as any other."""
        order = list(items)
        below = self.below
        for i in range(len(order) - 1, 0, -1):
            j = below(i + 1)
            order[i], order[j] = order[j], order[i]
        return order


def _salt(commitment: bytes, cuts: Mapping[int, bytes]) -> bytes:
    salt = hashlib.sha256(field(b"sette/v1/cuts") + field(commitment))
    for seat, cut in sorted(cuts.items()):
        if not 0 <= seat < 2**32:
            raise ValueError(f"a seat is numbered from 0 to 2^32 - 1, found {seat}")
        if not 1 <= len(cut) <= MAX_CUT_BYTES:
            raise ValueError(
                f"a cut is 1 to {MAX_CUT_BYTES} bytes, found {len(cut)} for seat {seat}"
            )
        salt.update(seat.to_bytes(4) + field(cut))
    return salt.digest()
