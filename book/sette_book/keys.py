"""The key ring: signing what is public, sealing what is not, and hiding who is who."""

import functools
import hashlib
import hmac
import itertools
import secrets
from collections.abc import Sequence
from typing import Self

import msgspec
from cryptography.exceptions import InvalidSignature, InvalidTag
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from sette import v1 as pb
from sette_book.names import DEFAULT_BRAND
from sette_book.refusal import Refusal

RING_VERSION = 1
KEY_PURPOSE = "key"

_SEAL_VERSION = b"\x01"
_SEAL_HEADER_BYTES = 1 + 8
_NONCE_BYTES = 12
_KEY_BYTES = 32


class BrokenSeal(Exception):
    """Sealed bytes were altered, or belong to another book."""


class SigningKey(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    secret: bytes
    endorsement: bytes = b""


class RingFile(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A ring as it is stored. It may hold keys newer than the active ones, which are thus
    distributed before they are used."""

    version: int
    signing: list[SigningKey]
    sealing: list[bytes]
    active_signing: int
    active_sealing: int
    # Never rotated: every player's opaque id follows from it.
    naming: bytes

    def __post_init__(self) -> None:
        keys = (*(key.secret for key in self.signing), *self.sealing, self.naming)
        if any(len(key) != _KEY_BYTES for key in keys):
            raise ValueError(f"every key must have {_KEY_BYTES} bytes")
        if not 0 <= self.active_signing < len(self.signing):
            raise ValueError("active_signing names no key")
        if not 0 <= self.active_sealing < len(self.sealing):
            raise ValueError("active_sealing names no key")


class _Versioned(msgspec.Struct):
    version: int


def key_id(key: bytes) -> str:
    return hashlib.sha256(key).hexdigest()[:16]


def verifies(key: bytes, purpose: str, message: bytes, signature: bytes) -> bool:
    """Whether the Ed25519 public `key` signed `message` for this purpose."""
    try:
        Ed25519PublicKey.from_public_bytes(key).verify(signature, _tagged(purpose, message))
    except (InvalidSignature, ValueError):
        return False
    return True


def is_chain(keys: Sequence[pb.PublicKey]) -> bool:
    """Whether each key has its right id and is endorsed by the one before."""
    return all(key.key_id == key_id(key.key) for key in keys) and all(
        verifies(older.key, KEY_PURPOSE, newer.key, newer.endorsement)
        for older, newer in itertools.pairwise(keys)
    )


class KeyRing:
    def __init__(self, file: RingFile) -> None:
        self.file = file
        signers = [Ed25519PrivateKey.from_private_bytes(key.secret) for key in file.signing]
        publics = [signer.public_key().public_bytes_raw() for signer in signers]
        self.public_keys = [
            pb.PublicKey(key_id=key_id(public), key=public, endorsement=key.endorsement)
            for public, key in zip(publics, file.signing, strict=True)
        ]
        self._signer = signers[file.active_signing]
        self._signer_id = self.public_keys[file.active_signing].key_id
        self._sealers = {_header(key): key for key in file.sealing}
        self._naming = hmac.new(file.naming, digestmod="sha256")
        self._seal_header = _header(file.sealing[file.active_sealing])

    @classmethod
    def generate(cls) -> Self:
        signing, sealing, naming = (secrets.token_bytes(_KEY_BYTES) for _ in range(3))
        return cls(RingFile(RING_VERSION, [SigningKey(signing)], [sealing], 0, 0, naming))

    @classmethod
    def from_json(cls, data: bytes) -> Self:
        """Raises ValueError, with the cause, if `data` is not a ring that this release reads."""
        try:
            # The version is read first, since a later one may have another form.
            version = msgspec.json.decode(data, type=_Versioned).version
            if version != RING_VERSION:
                raise ValueError(f"its version is {version}, not {RING_VERSION}")
            return cls(msgspec.json.decode(data, type=RingFile))
        except msgspec.DecodeError as error:
            raise ValueError(str(error)) from error

    def to_json(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self.file)) + b"\n"

    def with_new_keys(self, *, signing: bool, sealing: bool) -> Self:
        """Step one of a rotation. The new keys can be read with, but are not yet used."""
        signers, sealers = list(self.file.signing), list(self.file.sealing)
        if signing:
            new, last = Ed25519PrivateKey.generate(), signers[-1].secret
            endorsed = _tagged(KEY_PURPOSE, new.public_key().public_bytes_raw())
            endorsement = Ed25519PrivateKey.from_private_bytes(last).sign(endorsed)
            signers.append(SigningKey(new.private_bytes_raw(), endorsement))
        if sealing:
            sealers.append(secrets.token_bytes(_KEY_BYTES))
        return type(self)(msgspec.structs.replace(self.file, signing=signers, sealing=sealers))

    def with_newest_active(self) -> Self:
        """Step two, once every worker holds the new keys."""
        signing, sealing = len(self.file.signing) - 1, len(self.file.sealing) - 1
        file = msgspec.structs.replace(self.file, active_signing=signing, active_sealing=sealing)
        return type(self)(file)

    def key_ids(self) -> dict[str, tuple[list[str], int]]:
        """By purpose: the ids from oldest to newest, and the place of the active one."""
        return {
            "signing": ([key.key_id for key in self.public_keys], self.file.active_signing),
            "sealing": ([key_id(key) for key in self.file.sealing], self.file.active_sealing),
        }

    def rotations(self) -> list[pb.UseKey]:
        """The active keys that took over from another."""
        return [
            pb.UseKey(purpose=purpose, key_id=ids[active], previous_key_id=ids[active - 1])
            for purpose, (ids, active) in self.key_ids().items()
            if active
        ]

    def sign(self, purpose: str, message: bytes) -> tuple[str, bytes]:
        """The active key's id and its signature."""
        return self._signer_id, self._signer.sign(_tagged(purpose, message))

    def opaque_id(self, subject: str, brand: str = "") -> str:
        """The name under which a token's subject appears in the books."""
        keyed, is_named = self._naming.copy(), brand not in ("", DEFAULT_BRAND)
        # No subject holds a zero byte, so two brands' players cannot be matched by their ids.
        keyed.update((f"\0{brand}\0{subject}" if is_named else subject).encode())
        return f"{brand}." * is_named + "p" + keyed.digest()[:12].hex()

    def launch_keys(self) -> dict[str, bytes]:
        """By id, the active one first. They sign the tokens of players whom a platform launches."""
        sealers = [self.file.sealing[self.file.active_sealing], *self.file.sealing]
        derive = functools.partial(HKDF, hashes.SHA256(), 32, None, _tagged("launch", b""))
        return {key_id(key): derive().derive(key) for key in sealers}

    def seal(self, book: str, purpose: bytes, plain: bytes) -> bytes:
        nonce = secrets.token_bytes(_NONCE_BYTES)
        cipher = _cipher(self._sealers[self._seal_header], book)
        return self._seal_header + nonce + cipher.encrypt(nonce, plain, purpose)

    def unseal(self, book: str, purpose: bytes, sealed: bytes) -> bytes:
        key = self._sealers.get(sealed[:_SEAL_HEADER_BYTES])
        if key is not None and (plain := _open(key, book, purpose, sealed)) is not None:
            return plain
        # If one of our keys opens it after all, then it is the header that is damaged.
        opened = (_open(other, book, purpose, sealed) for other in self._sealers.values())
        if key is not None or any(plain is not None for plain in opened):
            raise BrokenSeal(book)
        raise Refusal(pb.REASON_WORKER_OUTDATED, "this worker lacks the book's sealing key")


def _open(key: bytes, book: str, purpose: bytes, sealed: bytes) -> bytes | None:
    body = _SEAL_HEADER_BYTES + _NONCE_BYTES
    try:
        return _cipher(key, book).decrypt(sealed[_SEAL_HEADER_BYTES:body], sealed[body:], purpose)
    except (InvalidTag, ValueError):
        return None


def _header(sealing_key: bytes) -> bytes:
    return _SEAL_VERSION + bytes.fromhex(key_id(sealing_key))


def _tagged(purpose: str, message: bytes) -> bytes:
    """The tag keeps a signature made for one purpose from serving another."""
    return b"sette/v1/" + purpose.encode() + b"\x00" + message


@functools.lru_cache(maxsize=16_384)
def _cipher(key: bytes, book: str) -> AESGCM:
    """A key for each book keeps random nonces far from GCM's limit of 2^32 messages a key."""
    return AESGCM(HKDF(hashes.SHA256(), 32, None, _tagged("seal", book.encode())).derive(key))
