"""The bytes of a trail file: a preamble, then frames, the last of which seals all before it."""

import enum
import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple, TypeVar

from google.protobuf.message import DecodeError, Message

from sette import v1 as pb
from sette_audit.verdict import Fault

# The high bit and the line ending show up a transfer that treated the file as text.
MAGIC = b"\x89sette\r\n"
VERSION = 1
PREAMBLE = MAGIC + VERSION.to_bytes(4)
MAX_FRAME_BYTES = 16 * 2**20

SEAL_PURPOSE = "trail"
# Even a verifier that overlooks the header's `covers` cannot take a part for the whole.
PART_SEAL_PURPOSE = "part"
# Digest, key id and signature. Nothing covers these bytes, so they must have just one spelling,
# which a protobuf message would not.
SEAL = struct.Struct("32s8s64s")

_PREFIX = struct.Struct(">cI")

M = TypeVar("M", bound=Message)


class NotATrail(Exception):
    """The file is of another kind, or of a version that this release does not read."""


class Kind(enum.Enum):
    HEADER = b"H"
    LEAVES = b"L"
    SEGMENT = b"S"
    CONTINUATION = b"C"
    MANIFEST = b"M"
    SEAL = b"Z"


class Frame(NamedTuple):
    kind: Kind
    payload: bytes
    offset: int = 0

    @property
    def end(self) -> int:
        return self.offset + _PREFIX.size + len(self.payload)

    def encode(self) -> bytes:
        if len(self.payload) > MAX_FRAME_BYTES:
            raise ValueError(f"a frame holds {MAX_FRAME_BYTES} bytes, not {len(self.payload)}")
        return _PREFIX.pack(self.kind.value, len(self.payload)) + self.payload

    def parse(self, message: type[M]) -> M:
        try:
            return message.FromString(self.payload)
        except DecodeError:
            raise Fault(f"the frame at byte {self.offset} is damaged") from None


def seal_purpose(header: pb.TrailHeader) -> str:
    return PART_SEAL_PURPOSE if header.covers else SEAL_PURPOSE


def read_preamble(file: BinaryIO) -> None:
    found = file.read(len(PREAMBLE))
    if not found:
        raise NotATrail("it is empty")
    if not MAGIC.startswith(found[: len(MAGIC)]):
        raise NotATrail("it does not begin as a trail does")
    if len(found) < len(PREAMBLE):
        raise _truncated(len(found))
    if found != PREAMBLE:
        version = int.from_bytes(found[len(MAGIC) :])
        raise NotATrail(f"its format is version {version}, and this release reads {VERSION}")


def read_frame(file: BinaryIO, offset: int) -> Frame:
    file.seek(offset)
    prefix = file.read(_PREFIX.size)
    if len(prefix) < _PREFIX.size:
        raise _truncated(offset + len(prefix))
    letter, length = _PREFIX.unpack(prefix)
    try:
        kind = Kind(letter)
    except ValueError:
        raise Fault(f"the frame at byte {offset} is of no known kind") from None
    if length > MAX_FRAME_BYTES:
        raise Fault(f"the frame at byte {offset} is too long", f"at most {MAX_FRAME_BYTES}", length)
    payload = file.read(length)
    if len(payload) < length:
        raise _truncated(offset + _PREFIX.size + len(payload))
    return Frame(kind, payload, offset)


def read_frames(file: BinaryIO, start: int, end: int) -> Iterator[Frame]:
    """Each read seeks first, so several of these can share a file."""
    while start < end:
        frame = read_frame(file, start)
        yield frame
        start = frame.end


def _truncated(size: int) -> Fault:
    return Fault(f"the file is truncated: it ends after {size} bytes, before its seal")
