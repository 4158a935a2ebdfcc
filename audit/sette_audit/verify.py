"""Proving a trail file, offline and in one pass."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import BinaryIO

from sette import v1 as pb
from sette_audit import frames
from sette_audit.checkpoint import Checkpoint
from sette_audit.fact_check import FactCheck
from sette_audit.frames import Frame, Kind, NotATrail
from sette_audit.jobs import Job, processes_for, replay_jobs
from sette_audit.scratch import scratch_database
from sette_audit.tally import Tally
from sette_audit.verdict import Fault, Verdict
from sette_audit.witnessed import Witnessed
from sette_book.keys import is_chain, key_id, verifies

__all__ = ["NotATrail", "Verdict", "trusted_keys", "verify"]

# Small books share a job, so that handing it to a process costs little beside its replay.
JOB_BYTES = 2**17


def verify(
    path: Path,
    key: bytes | None = None,
    *,
    checkpoint: Checkpoint | None = None,
    whole: bool = False,
    progress: Callable[[int], None] | None = None,
    jobs: int | None = None,
    check_facts: bool = True,
) -> Verdict:
    """Check every byte of a trail, and name the first fault if there is one.

    `key` is the operator's raw Ed25519 public key; without it, anyone may have signed the file.
    `checkpoint` is one saved earlier: all that it covered must be in the trail, unchanged.
    `whole` fails a partial trail, which otherwise passes with `partial` set.
    Without `check_facts`, pauses, exclusions and limits are taken as the records state them.
    `progress` is told how many more bytes are done. `jobs` is the number of processes that replay:
    by default one a core, or just this one for a small file. They are spawned, so a calling script
    needs the usual `__main__` guard. Raises `NotATrail` or `OSError` if there is nothing to check.
    """
    if path.exists() and not path.is_file():
        raise NotATrail("it is a folder" if path.is_dir() else "it is not a regular file")
    verdict, advance = Verdict(), progress or (lambda _: None)
    with path.open("rb") as file, scratch_database() as database:
        size = path.stat().st_size
        tally, done = Tally(database, verdict), 0
        try:
            reader = _Reader(file)
            header = reader.take(Kind.HEADER).parse(pb.TrailHeader)
            keys, signers = trusted_keys(header.keys, key, "trail")
            verdict.exported_ms = header.exported_ms
            verdict.partial, verdict.covers = bool(header.covers), header.covers or None
            if verdict.partial and (whole or checkpoint):
                raise Fault("the trail is partial", "a whole trail", header.covers)
            witnessed = checkpoint and Witnessed(database, checkpoint, header, reader.leaves())
            facts = FactCheck(database) if check_facts and not verdict.partial else None
            reader.skip(Kind.LEAVES)
            results = replay_jobs(path.resolve(), reader.jobs(), keys, jobs or processes_for(size))
            with closing(results):
                for job, runs in results:
                    for run in runs:
                        tally.add(run)
                        if facts:
                            facts.add(run.book, run.claims)
                        if witnessed:
                            witnessed.strike(run)
                    advance(job.end - done)
                    done = job.end
            # A file cut short lacks books, which is no reason to blame their transfers.
            reader.expect(Kind.MANIFEST)
            if witnessed:
                witnessed.close()
            tally.close_books()
            tally.check_heads(reader.heads())
            if facts:
                facts.close(header.exported_ms)
            verdict.signer = _check_seal(reader, signers, frames.seal_purpose(header), size)
        except Fault as fault:
            verdict.failure = fault.failure
            return verdict
        tally.report()
        if facts:
            facts.report(verdict)
    advance(size - done)
    verdict.ok, verdict.signer_checked = True, key is not None
    verdict.checkpoint_size = checkpoint.size if checkpoint else None
    return verdict


class _Reader:
    """Walks the frames in order, hashing each as it is taken."""

    def __init__(self, file: BinaryIO) -> None:
        frames.read_preamble(file)
        self.digest = hashlib.sha256(frames.PREAMBLE)
        self._file = file
        self._offset = len(frames.PREAMBLE)
        self._next: Frame | None = None

    def expect(self, kind: Kind) -> Frame:
        frame = self._peek()
        if frame.kind is not kind:
            what = f"the frame at byte {frame.offset} is out of place"
            raise Fault(what, f"a {kind.name.lower()}", f"a {frame.kind.name.lower()}")
        return frame

    def take(self, kind: Kind) -> Frame:
        frame = self.expect(kind)
        self.digest.update(frame.encode())
        self._offset, self._next = frame.end, None
        return frame

    def skip(self, kind: Kind) -> None:
        while self._is_next(kind):
            self.take(kind)

    def leaves(self) -> Iterator[pb.BookHead]:
        while self._peek().kind is Kind.LEAVES:
            yield from self.take(Kind.LEAVES).parse(pb.TrailLeaves).heads

    def jobs(self) -> Iterator[Job]:
        start = self._offset
        while self._is_next(Kind.SEGMENT):
            self.take(Kind.SEGMENT)
            self.skip(Kind.CONTINUATION)
            if self._offset - start >= JOB_BYTES or not self._is_next(Kind.SEGMENT):
                yield Job(start, self._offset)
                start = self._offset

    def heads(self) -> Iterator[pb.BookHead]:
        while self._peek().kind is Kind.MANIFEST:
            yield from self.take(Kind.MANIFEST).parse(pb.TrailManifest).heads

    def _is_next(self, kind: Kind) -> bool:
        """A broken frame is left for `expect` to report, after any fault in the jobs before it."""
        try:
            return self._peek().kind is kind
        except Fault:
            return False

    def _peek(self) -> Frame:
        self._next = self._next or frames.read_frame(self._file, self._offset)
        return self._next


def trusted_keys(
    chain: Sequence[pb.PublicKey], trusted: bytes | None, owner: str
) -> tuple[dict[str, bytes], dict[str, bytes]]:
    """By id: the keys that may sign records, and those that may sign anything new."""
    if not chain or not is_chain(chain):
        raise Fault(f"the {owner}'s keys do not form a chain")
    keys = {public.key_id: public.key for public in chain}
    if trusted is None:
        return keys, keys
    if trusted not in keys.values():
        raise Fault(
            f"the {owner} is not signed with the given key", key_id(trusted), ", ".join(keys)
        )
    # Anyone can endorse a key, so those before the trusted one prove nothing by themselves.
    first = [public.key for public in chain].index(trusted)
    return keys, {public.key_id: public.key for public in chain[first:]}


def _check_seal(reader: _Reader, signers: dict[str, bytes], purpose: str, size: int) -> str:
    seal = reader.expect(Kind.SEAL)
    if len(seal.payload) != frames.SEAL.size:
        raise Fault("the seal has the wrong length", frames.SEAL.size, len(seal.payload))
    digest, signer_id, signature = frames.SEAL.unpack(seal.payload)
    signer: str = signer_id.hex()
    if signer not in signers:
        raise Fault("the file is sealed by the wrong key", " or ".join(signers), signer)
    if not verifies(signers[signer], purpose, digest, signature):
        raise Fault("the seal's signature is false", f"one by key {signer}", signature)
    if seal.end != size:
        raise Fault("bytes follow the seal", f"a file of {seal.end} bytes", size)
    if digest != reader.digest.digest():
        raise Fault("the file was changed after it was sealed", digest, reader.digest.digest())
    return signer
