"""Holding a trail to an earlier checkpoint: every head that it covered must still be there."""

import itertools
import sqlite3
from collections.abc import Iterable, Iterator

from sette import v1 as pb
from sette_audit.checkpoint import Checkpoint, leaf
from sette_audit.merkle import HASH_BYTES, Frontier
from sette_audit.replay import Run
from sette_audit.verdict import Fault

_MAX_SEQUENCE = 2**63 - 1


class Witnessed:
    def __init__(
        self,
        database: sqlite3.Connection,
        checkpoint: Checkpoint,
        header: pb.TrailHeader,
        leaves: Iterable[pb.BookHead],
    ) -> None:
        """Takes as many leaves as the checkpoint covers, and checks that they give its root."""
        if checkpoint.signer(public.key for public in header.keys) is None:
            raise Fault("the checkpoint is not signed by any of the trail's keys")
        if header.origin != checkpoint.origin:
            raise Fault("the trail is of another log", checkpoint.origin, header.origin)
        self._run = database.execute
        self._run("CREATE TABLE leaves (book, sequence, hash)")
        tree = Frontier()
        covered = itertools.islice(leaves, min(checkpoint.size, _MAX_SEQUENCE))
        database.executemany("INSERT INTO leaves VALUES (?, ?, ?)", _grow(tree, covered))
        if tree.size < checkpoint.size:
            what = "the log is shorter than at the checkpoint"
            raise Fault(what, f"{checkpoint.size} leaves or more", tree.size)
        if tree.root() != checkpoint.root:
            raise Fault("the log was rewritten after the checkpoint", checkpoint.root, tree.root())
        self._run("CREATE INDEX by_record ON leaves (book, sequence)")

    def strike(self, run: Run) -> None:
        """Strike off the leaves that name this run's records."""
        first = run.head_sequence - run.records + 1
        among = "FROM leaves WHERE book = ? AND sequence BETWEEN ? AND ?"
        span = (run.book, first, run.head_sequence)
        for sequence, digest in self._run(f"SELECT sequence, hash {among} ORDER BY sequence", span):
            start = (sequence - first) * HASH_BYTES
            if (found := bytes(run.hashes[start : start + HASH_BYTES])) != digest:
                what = "this record, or one before it, was rewritten after the checkpoint"
                raise Fault(what, digest, found).at(run.book, record=sequence)
        self._run(f"DELETE {among}", span)

    def close(self) -> None:
        if row := self._run("SELECT book, sequence FROM leaves ORDER BY rowid").fetchone():
            raise Fault("a record that the checkpoint covers is gone").at(row[0], record=row[1])


def _grow(tree: Frontier, heads: Iterable[pb.BookHead]) -> Iterator[tuple[str, int, bytes]]:
    for head in heads:
        if len(head.hash) != HASH_BYTES or head.sequence > _MAX_SEQUENCE:
            raise Fault(f"leaf {tree.size} of the log is damaged")
        row = (head.book, head.sequence, head.hash)
        tree.append(leaf(*row))
        yield row
