"""Verifier keys of C2SP `signed-note`, and witnesses' signatures of C2SP `tlog-cosignature`."""

import base64
import re
from typing import NamedTuple

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from sette_audit.checkpoint import COSIGNATURE, ED25519, Checkpoint, note_key_id

MAX_NAME_CHARACTERS = 255

_KEY_BYTES = 32
_TIME_BYTES = 8
_VERIFIER_KEY = re.compile(r"([^\s+\x00-\x1f]+)\+([0-9a-fA-F]{8})\+([A-Za-z0-9+/=]+)")
_OWNERS = {ED25519: "a log", COSIGNATURE: "a witness"}


class Cosignature(NamedTuple):
    # When the witness says that it signed, in seconds since 1970.
    time_s: int
    # As in a note: the key's id, that time and the signature.
    signed: bytes


class VerifierKey(NamedTuple):
    name: str
    key_id: bytes
    public: bytes

    def cosignature_of(self, checkpoint: Checkpoint) -> Cosignature | None:
        """Raises ValueError if a line that claims to be by this witness's key is not."""
        found = None
        for name, signed in checkpoint.signatures:
            if name == self.name and signed.startswith(self.key_id):
                stamped = signed.removeprefix(self.key_id)
                time_s, signature = int.from_bytes(stamped[:_TIME_BYTES]), stamped[_TIME_BYTES:]
                message = f"cosignature/v1\ntime {time_s}\n{checkpoint.text}".encode()
                try:
                    Ed25519PublicKey.from_public_bytes(self.public).verify(signature, message)
                except InvalidSignature:
                    raise ValueError("its cosignature is false") from None
                found = Cosignature(time_s, signed)
        return found


def parse_key(text: str, kind: bytes) -> VerifierKey:
    """`kind` is the type of signature that the key must make. Raises ValueError, with the cause."""
    if not (found := _VERIFIER_KEY.fullmatch(text)):
        raise ValueError(f"{text[:60]!a} is no verifier key, which has the form NAME+ID+KEY")
    name, key_id = found[1], bytes.fromhex(found[2])
    if len(name) > MAX_NAME_CHARACTERS:
        raise ValueError(f"the key's name has over {MAX_NAME_CHARACTERS} characters")
    try:
        typed = base64.b64decode(found[3], validate=True)
    except ValueError:
        raise ValueError("the key is cut short or mistyped, as it is not Base64") from None
    stated, public = typed[:1], typed[1:]
    if stated != kind:
        whose = f"that of {_OWNERS[stated]}" if stated in _OWNERS else "which is not supported"
        raise ValueError(
            f"the key has type {stated.hex()}, {whose}; {_OWNERS[kind]} needs an Ed25519 key of "
            f"type {kind.hex()}"
        )
    if len(public) != _KEY_BYTES or key_id != note_key_id(name, public, kind):
        raise ValueError("the key is cut short or mistyped, as it does not fit its name and id")
    return VerifierKey(name, key_id, public)
