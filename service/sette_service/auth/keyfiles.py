"""The folder of keys: what is in it, making it, rotating its keys and reading it."""

import contextlib
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization as pem
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.asymmetric.types import PublicKeyTypes

from sette_book.keys import KeyRing
from sette_service.runtime.settings import CannotStart

RING = "ring.json"  # secret: workers sign, seal and name with it
OPERATOR_PUBLIC = "operator.pub"  # public: auditors check trails with it
TOKEN_PRIVATE = "token.key"  # secret: whoever mints tokens has it, and workers need not
TOKEN_PUBLIC = "token.pub"  # public: workers check tokens with it


def create(folder: Path, *, unless_present: bool = False) -> None:
    """Never overwrites a key, since books sealed under a lost ring cannot be opened."""
    if unless_present and (folder / RING).exists():
        return
    ring, minter = KeyRing.generate(), Ed25519PrivateKey.generate()
    files = {
        OPERATOR_PUBLIC: _public_pem(Ed25519PublicKey.from_public_bytes(ring.public_keys[0].key)),
        TOKEN_PUBLIC: _public_pem(minter.public_key()),
        TOKEN_PRIVATE: minter.private_bytes(
            pem.Encoding.PEM, pem.PrivateFormat.PKCS8, pem.NoEncryption()
        ),
        RING: ring.to_json(),
    }
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with _alone(folder):
            held = [name for name in files if (folder / name).exists()]
            if unless_present and RING in held:
                return
            if held:
                raise CannotStart(
                    f"{folder} already holds {', '.join(held)}, and keys are never replaced"
                )
            for name, content in files.items():
                write_private(folder / name, content)
    except OSError as error:
        raise CannotStart(f"cannot write keys to {folder}: {error.strerror}") from None


def add_keys(folder: Path, *, signing: bool, sealing: bool) -> KeyRing:
    """Step one of a rotation. Every older key stays, and stays active."""
    with _alone(folder):
        ring = read_ring(folder)
        for purpose, wanted in (("signing", signing), ("sealing", sealing)):
            ids, active = ring.key_ids()[purpose]
            if wanted and ids[active] != ids[-1]:
                raise CannotStart(f"{purpose} key {ids[-1]} still waits for `sette keys activate`")
        return _replace_ring(folder, ring.with_new_keys(signing=signing, sealing=sealing))


def activate_keys(folder: Path) -> KeyRing:
    """Step two, once every worker runs with the ring of step one."""
    with _alone(folder):
        ring = read_ring(folder)
        rotated = ring.with_newest_active()
        if rotated.file == ring.file:
            raise CannotStart("no key waits to be activated; `sette keys add` makes one")
        return _replace_ring(folder, rotated)


@contextlib.contextmanager
def _alone(folder: Path) -> Iterator[None]:
    """Two commands that both looked and then wrote would lose one's keys."""
    with contextlib.ExitStack() as held:
        # A folder that cannot be opened is reported by what reads or writes in it.
        if sys.platform != "win32" and folder.is_dir() and os.access(folder, os.R_OK):
            import fcntl

            descriptor = os.open(folder, os.O_RDONLY)
            held.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


def _replace_ring(folder: Path, ring: KeyRing) -> KeyRing:
    try:
        write_private(folder / RING, ring.to_json())
    except OSError as error:
        raise CannotStart(f"cannot write {folder / RING}: {error.strerror}") from None
    return ring


def write_private(path: Path, content: bytes) -> None:
    """Mode 0600, and whole or not at all."""
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    Path(file.name).replace(path)
    sync(path.parent)


def sync(path: Path) -> None:
    """Put a file, or the names in a folder, on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def read_ring(folder: Path) -> KeyRing:
    try:
        return KeyRing.from_json(read(folder / RING))
    except ValueError as error:
        raise CannotStart(f"{folder / RING} is not a key ring: {error}") from None


def read_minter(folder: Path) -> Ed25519PrivateKey:
    path = folder / TOKEN_PRIVATE
    try:
        key = pem.load_pem_private_key(read(path), password=None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PrivateKey):
        raise CannotStart(f"{path} is not an unencrypted Ed25519 private key in PEM form")
    return key


def read_public(path: Path) -> PublicKeyTypes:
    try:
        return pem.load_pem_public_key(read(path))
    except (ValueError, UnsupportedAlgorithm):
        raise CannotStart(f"{path} is not a public key in PEM form") from None


def read(path: Path) -> bytes:
    """A key or certificate, without the byte-order mark or UTF-16 that an editor may give it."""
    try:
        data = path.read_bytes()
    except OSError as error:
        ours = path.name in (RING, TOKEN_PRIVATE, TOKEN_PUBLIC)
        hint = "; `sette keys` makes keys, and --keys says where they are" if ours else ""
        raise CannotStart(f"cannot read {path}: {error.strerror}{hint}") from None
    encoding = "utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
    return data.decode(encoding, errors="replace").encode()


def _public_pem(key: Ed25519PublicKey) -> bytes:
    return key.public_bytes(pem.Encoding.PEM, pem.PublicFormat.SubjectPublicKeyInfo)
