"""Checkpoints of the log of heads: C2SP `tlog-checkpoint` text in a C2SP `signed-note`."""

import base64
import hashlib
import re
from collections.abc import Iterable
from typing import NamedTuple

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from sette_audit.merkle import HASH_BYTES
from sette_book.keys import KeyRing

MAX_NOTE_CHARACTERS = 2**17
# The types of signature in a note: a log's, and a witness's.
ED25519 = b"\x01"
COSIGNATURE = b"\x04"

_LEAF_TAG = b"sette/v1/head\x00"
_KEY_ID_BYTES = 4
_DASH = "\N{EM DASH}"
_SIGNATURE_LINE = re.compile(rf"{_DASH} ([^\s+]+) (\S+)")


class Checkpoint(NamedTuple):
    origin: str
    size: int
    root: bytes
    # What was signed, with any extension lines.
    text: str
    # Each key's name, and its id followed by its signature.
    signatures: tuple[tuple[str, bytes], ...]

    def signer(self, keys: Iterable[bytes]) -> bytes | None:
        """Which of these public keys signed it. Others, such as a witness's, are ignored."""
        signer = None
        for key in keys:
            for name, signed in self.signatures:
                if (name, signed[:_KEY_ID_BYTES]) == (self.origin, note_key_id(self.origin, key)):
                    try:
                        public = Ed25519PublicKey.from_public_bytes(key)
                        public.verify(signed[_KEY_ID_BYTES:], self.text.encode())
                    except (InvalidSignature, ValueError):
                        return None
                    signer = key
        return signer


def leaf(book: str, sequence: int, digest: bytes) -> bytes:
    if len(digest) != HASH_BYTES:
        raise ValueError(f"a head's hash has {HASH_BYTES} bytes, not {len(digest)}")
    return _LEAF_TAG + sequence.to_bytes(8) + digest + book.encode()


def sign(origin: str, size: int, root: bytes, keys: KeyRing) -> str:
    """A note's signature takes no purpose. It can serve no other, as its text has no zero byte."""
    text = f"{origin}\n{size}\n{_encode(root)}\n"
    active = keys.file.active_signing
    signer = Ed25519PrivateKey.from_private_bytes(keys.file.signing[active].secret)
    signed = note_key_id(origin, keys.public_keys[active].key) + signer.sign(text.encode())
    return f"{text}\n{signature_line(origin, signed)}"


def signature_line(name: str, signed: bytes) -> str:
    return f"{_DASH} {name} {_encode(signed)}\n"


def verifier_key(origin: str, key: bytes) -> str:
    """The form in which other transparency tools take the key."""
    return f"{origin}+{note_key_id(origin, key).hex()}+{_encode(ED25519 + key)}"


def parse(note: str) -> Checkpoint:
    """Checks the form but no signature. Raises ValueError, with the cause."""
    if len(note) > MAX_NOTE_CHARACTERS:
        raise ValueError(f"it has over {MAX_NOTE_CHARACTERS} characters")
    if re.search(r"[\x00-\x09\x0b-\x1f\ud800-\udfff]", note):
        raise ValueError("it holds a control character")
    text, _, signed = note.rpartition("\n\n")
    lines = text.split("\n")
    if len(lines) < 3 or not all(lines) or not signed.endswith("\n"):
        raise ValueError("it needs an origin, a size, a root hash, an empty line and a signature")
    origin, size, root = lines[0], lines[1], _decode(lines[2], "its root hash")
    if not re.fullmatch(r"0|[1-9][0-9]{0,19}", size) or int(size) >= 2**64:
        raise ValueError("its second line is not a size")
    if len(root) != HASH_BYTES:
        raise ValueError(f"its root hash has {len(root)} bytes, not {HASH_BYTES}")
    signatures = []
    for line in signed[:-1].split("\n"):
        if not (found := _SIGNATURE_LINE.fullmatch(line)):
            raise ValueError("a signature's line needs an em dash, a name and the signature")
        signatures.append((found[1], _decode(found[2], "a signature")))
    return Checkpoint(origin, int(size), root, text + "\n", tuple(signatures))


def note_key_id(name: str, key: bytes, kind: bytes = ED25519) -> bytes:
    return hashlib.sha256(name.encode() + b"\n" + kind + key).digest()[:_KEY_ID_BYTES]


def _encode(raw: bytes) -> str:
    return base64.b64encode(raw).decode()


def _decode(text: str, what: str) -> bytes:
    try:
        return base64.b64decode(text, validate=True)
    except ValueError:
        raise ValueError(f"{what} is not Base64") from None
