"""Writing the books to a trail file while play goes on."""

import asyncio
import hashlib
import sqlite3
from collections.abc import AsyncIterable, AsyncIterator, Mapping, Sequence
from typing import Protocol

from google.protobuf.message import DecodeError

from sette import v1 as pb
from sette_audit import frames
from sette_audit.claims import is_source
from sette_audit.frames import Frame, Kind
from sette_audit.matching import Stage, stages_in
from sette_audit.scratch import scratch_database
from sette_book import chain
from sette_book.keys import KeyRing

CHUNK_BYTES = 2**20
# A segment ends at the first carried state after this size, or in mid-draw at four times it.
SEGMENT_BYTES = 2**18
HEADS_PER_FRAME = 4096

_RECORDS_PER_TURN = 256


class Source(Protocol):
    """Where the books are kept. It gives only what is durable."""

    async def heads(self) -> dict[str, int]:
        """Every book's latest sequence. They need not be of one instant."""

    def records(self, book: str, after: int, upto: int | None) -> AsyncIterator[pb.StoredRecord]:
        """In order, to the present head if `upto` is None. An unknown book has none."""


async def export(
    source: Source,
    keys: KeyRing,
    now_ms: int,
    origin: str = "",
    leaves: AsyncIterable[Sequence[pb.BookHead]] | None = None,
) -> AsyncIterator[bytes]:
    """A whole trail, in chunks. Damaged books are written as they are, for `verify` to name.

    `leaves` are those of the log of heads named `origin`, a frame's worth at a time.
    """

    async def body() -> AsyncIterator[Frame]:
        # The leaves are read before the heads, so that the books reach as far as any of them.
        if leaves is not None:
            async for heads in leaves:
                yield Frame(Kind.LEAVES, pb.TrailLeaves(heads=heads).SerializeToString())
        ends = await _plan(source)
        async for frame in _books(source, {book: (0, end) for book, end in ends.items()}):
            yield frame

    header = pb.TrailHeader(keys=keys.public_keys, exported_ms=now_ms, origin=origin)
    async for chunk in _write(header, body(), keys):
        yield chunk


def export_part(
    source: Source, keys: KeyRing, now_ms: int, spans: Mapping[str, tuple[int, int]], covers: str
) -> AsyncIterator[bytes]:
    """A partial trail, of each book's records after an opening and up to a last one.

    An opening is 0 or a record that carries its state. `covers` says what was chosen, in words.
    """
    if not covers:
        raise ValueError("a partial trail must say what it covers")
    header = pb.TrailHeader(keys=keys.public_keys, exported_ms=now_ms, covers=covers)
    return _write(header, _books(source, spans), keys)


def seal(digest: bytes, keys: KeyRing, purpose: str = frames.SEAL_PURPOSE) -> Frame:
    key_id, signature = keys.sign(purpose, digest)
    return Frame(Kind.SEAL, frames.SEAL.pack(digest, bytes.fromhex(key_id), signature))


async def _write(
    header: pb.TrailHeader, body: AsyncIterator[Frame], keys: KeyRing
) -> AsyncIterator[bytes]:
    unsent = bytearray(frames.PREAMBLE + Frame(Kind.HEADER, header.SerializeToString()).encode())
    digest = hashlib.sha256(unsent)
    async for frame in body:
        encoded = frame.encode()
        digest.update(encoded)
        unsent += encoded
        while len(unsent) >= CHUNK_BYTES:
            yield bytes(unsent[:CHUNK_BYTES])
            del unsent[:CHUNK_BYTES]
    if unsent:
        yield bytes(unsent)
    yield seal(digest.digest(), keys, frames.seal_purpose(header)).encode()


async def _plan(source: Source) -> dict[str, int]:
    """How far to export each book, so that no stage of a transfer lacks the stage before it, and
    no fact the record that it was read from.

    This ends, however busy the books: whatever is wanted was written before `heads` returned.
    """
    ends = dict(await source.heads())
    with scratch_database() as database:
        wants = _Wants(database)
        for book, end in ends.items():
            async for _, record in _read(source, book, 0, end):
                wants.note(record)
        while (wanted := wants.next_book()) is not None:
            async for _, record in _read(source, wanted, ends.get(wanted, 0), None):
                ends[wanted] = ends.get(wanted, 0) + 1
                wants.note(record)
                if not wants.any_of(wanted):
                    break
            wants.give_up(wanted)
    return ends | {book: end for book, end in (await source.heads()).items() if is_source(book)}


class _Wants:
    """The stages of transfers that the export holds, and those that it still wants of a book."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._run = database.execute
        self._run("CREATE TABLE stages (id, stage, wanted_of, PRIMARY KEY (id, stage))")
        self._run("CREATE INDEX wants ON stages (wanted_of) WHERE wanted_of IS NOT NULL")

    def note(self, record: pb.Record) -> None:
        for stage, outcome in stages_in(record):
            transfer = outcome.transfer
            self._run("REPLACE INTO stages VALUES (?, ?, NULL)", (transfer.transfer_id, stage))
            if stage != Stage.SENT:
                other = transfer.source if stage == Stage.RECEIVED else transfer.destination
                want = (transfer.transfer_id, stage - 1, other)
                self._run("INSERT OR IGNORE INTO stages VALUES (?, ?, ?)", want)

    def next_book(self) -> str | None:
        row = self._run("SELECT wanted_of FROM stages WHERE wanted_of IS NOT NULL").fetchone()
        return str(row[0]) if row else None

    def any_of(self, book: str) -> bool:
        return bool(self._run("SELECT 1 FROM stages WHERE wanted_of = ?", (book,)).fetchone())

    def give_up(self, book: str) -> None:
        self._run("UPDATE stages SET wanted_of = NULL WHERE wanted_of = ?", (book,))


async def _books(source: Source, spans: Mapping[str, tuple[int, int]]) -> AsyncIterator[Frame]:
    heads = []
    for book, (opening, end) in sorted(spans.items()):
        if end <= opening:
            continue
        kind, segment, size, last = Kind.SEGMENT, pb.TrailSegment(book=book), 0, b""
        if opening:
            async for stored in source.records(book, opening - 1, opening):
                segment.opening.CopyFrom(stored)
        async for stored, record in _read(source, book, opening, end):
            segment.records.append(stored)
            last = stored.body
            size += len(last)
            carries = record.HasField("carried")
            if carries and (size >= SEGMENT_BYTES or kind is Kind.CONTINUATION):
                yield Frame(kind, segment.SerializeToString())
                kind, segment, size = Kind.SEGMENT, pb.TrailSegment(book=book, opening=stored), 0
            elif size >= 4 * SEGMENT_BYTES:
                yield Frame(kind, segment.SerializeToString())
                kind, segment, size = Kind.CONTINUATION, pb.TrailSegment(book=book), 0
        if segment.records:
            yield Frame(kind, segment.SerializeToString())
        heads.append((book, end, chain.hash_of(last)))
    for start in range(0, len(heads) or 1, HEADS_PER_FRAME):
        manifest = pb.TrailManifest()
        for book, end, digest in heads[start : start + HEADS_PER_FRAME]:
            manifest.heads.add(book=book, sequence=end, hash=digest)
        yield Frame(Kind.MANIFEST, manifest.SerializeToString())


async def _read(
    source: Source, book: str, after: int, upto: int | None
) -> AsyncIterator[tuple[pb.StoredRecord, pb.Record]]:
    count = 0
    async for stored in source.records(book, after, upto):
        try:
            record = pb.Record.FromString(stored.body)
        except DecodeError:
            record = pb.Record()
        yield stored, record
        count += 1
        if count % _RECORDS_PER_TURN == 0:
            # The same event loop is serving players.
            await asyncio.sleep(0)
