"""The signature on every request between sette and a platform, in either direction."""

import base64

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey, RSAPublicKey

HEADER = "X-Hub88-Signature"
MIN_KEY_BITS = 2048


def sign(key: RSAPrivateKey, body: bytes) -> str:
    return base64.b64encode(key.sign(body, padding.PKCS1v15(), hashes.SHA256())).decode()


def verifies(key: RSAPublicKey, body: bytes, signature: str) -> bool:
    try:
        key.verify(base64.b64decode(signature), body, padding.PKCS1v15(), hashes.SHA256())
    except (InvalidSignature, ValueError):
        return False
    return True


def private_key(pem: bytes) -> RSAPrivateKey:
    """Raises `ValueError`, with the cause."""
    try:
        key = serialization.load_pem_private_key(pem, password=None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, RSAPrivateKey):
        raise ValueError("it is not an unencrypted RSA private key in PEM form")
    _check_size(key.key_size)
    return key


def public_key(pem: bytes) -> RSAPublicKey:
    """Raises `ValueError`, with the cause."""
    try:
        key = serialization.load_pem_public_key(pem)
    except (ValueError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, RSAPublicKey):
        raise ValueError("it is not an RSA public key in PEM form")
    _check_size(key.key_size)
    return key


def _check_size(bits: int) -> None:
    if bits < MIN_KEY_BITS:
        raise ValueError(f"it has {bits} bits, and needs {MIN_KEY_BITS}")
