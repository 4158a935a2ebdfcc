"""The shuffle written slowly, a line for each line of its definition, to check the fast one."""

import hashlib
import hmac
import itertools
import struct

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes


def field(x):
    return struct.pack(">I", len(x)) + x


def commitment(table_id, draw, seed):
    parts = [field(b"sette/v1/commit"), field(table_id.encode()), struct.pack(">Q", draw)]
    return hashlib.sha256(b"".join(parts) + field(seed)).digest()


def stream(seed, commitment, cuts, purpose):
    salted = field(b"sette/v1/cuts") + field(commitment)
    for seat in sorted(cuts):
        salted += struct.pack(">I", seat) + field(cuts[seat])
    salt = hashlib.sha256(salted).digest()

    # HKDF and counter mode are spelt out, so that a misuse of either library call would show.
    extracted = hmac.digest(salt, seed, "sha256")
    key = hmac.digest(extracted, f"sette/v1/{purpose}".encode() + b"\x01", "sha256")
    aes = Cipher(algorithms.AES(key), modes.ECB()).encryptor()
    for counter in itertools.count():
        yield from aes.update(counter.to_bytes(16, "big"))


def below(stream, n):
    b = next(stream)
    while b >= 256 - 256 % n:
        b = next(stream)
    return b % n


def shuffle(stream, a):
    for i in reversed(range(1, len(a))):
        j = below(stream, i + 1)
        a[i], a[j] = a[j], a[i]
    return a
