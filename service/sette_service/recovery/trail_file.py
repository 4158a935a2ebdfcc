"""An exported trail, proved and then held on disk for its leaves and records to be looked up."""

import asyncio
import contextlib
import sqlite3
from collections.abc import AsyncIterator, Iterator, Mapping
from pathlib import Path

from sette import v1 as pb
from sette_audit import frames
from sette_audit.frames import Kind, NotATrail
from sette_audit.scratch import scratch_database
from sette_audit.verdict import Fault
from sette_audit.verify import verify
from sette_book import chain
from sette_book.keys import KeyRing
from sette_service.archive import segments
from sette_service.runtime.settings import CannotStart


class Trail:
    def __init__(self, database: sqlite3.Connection) -> None:
        self.origin = ""
        self.size = 0
        self._run = database.execute
        self._run("CREATE TABLE leaves (position INTEGER PRIMARY KEY, head)")
        self._run("CREATE TABLE records (book, sequence, stored, PRIMARY KEY (book, sequence))")

    def read(self, path: Path, ends: Mapping[str, segments.End]) -> None:
        """Of the records, only those from each book's end in the archive on are kept."""
        with path.open("rb") as file:
            for frame in frames.read_frames(file, len(frames.PREAMBLE), path.stat().st_size):
                if frame.kind is Kind.HEADER:
                    self.origin = frame.parse(pb.TrailHeader).origin
                elif frame.kind is Kind.LEAVES:
                    for head in frame.parse(pb.TrailLeaves).heads:
                        row = (self.size, head.SerializeToString())
                        self._run("INSERT INTO leaves VALUES (?, ?)", row)
                        self.size += 1
                elif frame.kind in (Kind.SEGMENT, Kind.CONTINUATION):
                    segment = frame.parse(pb.TrailSegment)
                    self._keep(segment, ends.get(segment.book, segments.End()).sequence)

    def leaves(self, start: int) -> Iterator[pb.BookHead]:
        rows = self._run("SELECT head FROM leaves WHERE position >= ? ORDER BY position", (start,))
        return (pb.BookHead.FromString(head) for (head,) in rows)

    def heads(self) -> dict[str, int]:
        return dict(self._run("SELECT book, max(sequence) FROM records GROUP BY book"))

    def records(self, book: str, after: int, upto: int = 2**63 - 1) -> list[bytes]:
        """Encoded `StoredRecord`s."""
        among = "book = ? AND sequence > ? AND sequence <= ?"
        query = f"SELECT stored FROM records WHERE {among} ORDER BY sequence"
        return [stored for (stored,) in self._run(query, (book, after, upto))]

    def hash_of(self, book: str, sequence: int) -> bytes | None:
        found = self.records(book, sequence - 1, sequence) if sequence < 2**63 else []
        return chain.hash_of(pb.StoredRecord.FromString(found[0]).body) if found else None

    def _keep(self, segment: pb.TrailSegment, first: int) -> None:
        for stored in segment.records:
            if (sequence := pb.Record.FromString(stored.body).sequence) >= first:
                row = (segment.book, sequence, stored.SerializeToString())
                self._run("INSERT INTO records VALUES (?, ?, ?)", row)


@contextlib.asynccontextmanager
async def proved(
    path: Path, keys: KeyRing, origin: str, ends: Mapping[str, segments.End]
) -> AsyncIterator[Trail]:
    """Raises `CannotStart` unless it is a whole trail of this archive, signed with these keys."""
    with scratch_database() as database:
        trail = Trail(database)
        try:
            # A history in which a control was missed is still the true one, and must come back.
            key = keys.public_keys[0].key
            verdict = await asyncio.to_thread(verify, path, key, whole=True, check_facts=False)
            if verdict.failure:
                raise Fault.of(verdict.failure)
            trail.read(path, ends)
        except OSError as error:
            raise CannotStart(f"cannot read {path}: {error.strerror}") from None
        except NotATrail as error:
            raise CannotStart(f"{path} is not a trail: {error}") from None
        except Fault as fault:
            raise CannotStart(f"{path} cannot refill the archive: {fault}") from None
        if verdict.signer not in [public.key_id for public in keys.public_keys]:
            raise CannotStart(f"{path} is signed by key {verdict.signer}, which --keys lacks")
        if trail.origin != origin:
            raise CannotStart(
                f"{path} is a trail of {trail.origin!a}, and this archive is {origin}"
            )
        yield trail
