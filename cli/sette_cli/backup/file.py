"""The backup file: a ZIP archive, whose first member gives its version and lists the others."""

import contextlib
import shutil
import struct
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import msgspec

from sette_cli.output import UnusableInput, progress
from sette_service.auth import keyfiles

VERSION = 1
MANIFEST = "sette-backup.json"
REDIS = "redis.rdb"
ARCHIVE = "archive.sqlite"
KEYS = "keys"
KEY_FILES = (keyfiles.RING, keyfiles.OPERATOR_PUBLIC, keyfiles.TOKEN_PRIVATE, keyfiles.TOKEN_PUBLIC)

_REQUIRED = {REDIS, ARCHIVE, f"{KEYS}/{keyfiles.RING}"}
_KNOWN = {REDIS, ARCHIVE, *(f"{KEYS}/{name}" for name in KEY_FILES)}
# zipfile unpacks the other methods with no bound on memory.
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_FIRST_NAME_AT = 30  # in a ZIP archive
_MAX_MANIFEST_BYTES = 2**16
_CHUNK_BYTES = 2**20
# All that zipfile raises for a damaged file.
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    struct.error,
    EOFError,
    KeyError,
    OverflowError,
    RuntimeError,
    ValueError,
    msgspec.DecodeError,
)


class Manifest(msgspec.Struct, forbid_unknown_fields=True):
    version: int
    # The moment that Redis and the archive were both copied at.
    taken_ms: Annotated[int, msgspec.Meta(ge=0, lt=10**14)]
    files: list[str]


class _Versioned(msgspec.Struct):
    version: int


def is_backup(file: Path) -> bool:
    """By its first bytes, which a file that was cut short still has."""
    with file.open("rb") as opened:
        start = opened.read(_FIRST_NAME_AT + len(MANIFEST))
    return start.startswith(b"PK\x03\x04") and start.endswith(MANIFEST.encode())


def write(file: Path, taken_ms: int, members: dict[str, Path]) -> None:
    file.touch(0o600, exist_ok=False)
    # Hashes and signatures do not shrink, so more effort would gain little.
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as packed:
        packed.writestr(MANIFEST, msgspec.json.encode(Manifest(VERSION, taken_ms, [*members])))
        for name, path in members.items():
            with (
                path.open("rb") as source,
                packed.open(name, "w", force_zip64=True) as target,
                progress(f"Packing {name}", path.stat().st_size) as advance,
            ):
                while chunk := source.read(_CHUNK_BYTES):
                    advance(target.write(chunk))
    keyfiles.sync(file)


def unpack(file: Path, folder: Path) -> Manifest:
    """Every member is held to its checksum. An `OSError` is about `folder`, and not the file."""
    try:
        if not file.is_file():
            raise UnusableInput(f"there is no file {file}")
        if not is_backup(file):
            raise UnusableInput(f"{file} is not a file that `sette backup` wrote")
    except OSError as error:
        raise UnusableInput(f"cannot read {file}: {error.strerror}") from None
    try:
        with _reading():
            packed = zipfile.ZipFile(file)
        with packed:
            if any(member.compress_type not in _METHODS for member in packed.infolist()):
                raise ValueError("it has a member that is neither stored nor deflated")
            manifest = _read_manifest(file, packed)
            size = sum(packed.getinfo(name).file_size for name in manifest.files)
            if size > (free := shutil.disk_usage(folder).free):
                raise UnusableInput(f"{file} unpacks to {size:,} bytes, and the disk has {free:,}")
            for name in manifest.files:
                _extract(packed, name, folder / name)
    except _DAMAGE as error:
        raise UnusableInput(f"{file} is damaged or cut short ({error}); use another copy") from None
    return manifest


def _read_manifest(file: Path, packed: zipfile.ZipFile) -> Manifest:
    with _reading(), packed.open(MANIFEST) as member:
        text = member.read(_MAX_MANIFEST_BYTES)
    # The version is read first, since a later one may have another form.
    if (version := msgspec.json.decode(text, type=_Versioned).version) != VERSION:
        raise UnusableInput(f"{file} has format {version}; this release reads {VERSION}")
    manifest = msgspec.json.decode(text, type=Manifest)
    # Only names that we know become paths.
    if unknown := set(manifest.files) - _KNOWN:
        raise ValueError(f"it lists {min(unknown)!a}, which no backup has")
    if missing := _REQUIRED - set(manifest.files):
        raise ValueError(f"it lacks {min(missing)}")
    return manifest


def _extract(packed: zipfile.ZipFile, name: str, path: Path) -> None:
    path.parent.mkdir(0o700, exist_ok=True)
    path.touch(0o600)
    with _reading():
        source = packed.open(name)
    with (
        source,
        path.open("wb") as target,
        progress(f"Unpacking {name}", packed.getinfo(name).file_size) as advance,
    ):
        while True:
            with _reading():
                chunk = source.read(_CHUNK_BYTES)
            if not chunk:
                break
            advance(target.write(chunk))
    keyfiles.sync(path)
    keyfiles.sync(path.parent)


@contextlib.contextmanager
def _reading() -> Iterator[None]:
    """A damaged offset makes a seek fail, which must not pass for a fault of the target's disk."""
    try:
        yield
    except OSError as error:
        raise zipfile.BadZipFile(error.strerror or str(error)) from None
