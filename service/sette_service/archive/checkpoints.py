"""The log of heads: a Merkle tree over the archive's segments, its checkpoints and its proofs."""

from __future__ import annotations

import functools
from collections.abc import AsyncIterator, Sequence
from typing import TYPE_CHECKING

import sqlalchemy as sa

from sette import v1 as pb
from sette_audit import checkpoint, merkle
from sette_audit.export import HEADS_PER_FRAME
from sette_audit.merkle import Frontier, Node, Span
from sette_book.keys import KeyRing
from sette_book.refusal import Refusal
from sette_service.archive.schema import checkpoints, segments, tree
from sette_service.archive.segments import size as size_of_log

if TYPE_CHECKING:
    from sette_service.archive.database import Archive

# Bounds how long archiving waits for the writer's lock.
LEAVES_PER_COMMIT = 4096
_MAX_SEQUENCE = 2**63 - 1


def origin(archive: Archive) -> str:
    return f"sette/{archive.archive_id}"


async def advance(archive: Archive, keys: KeyRing) -> None:
    """Add the committed segments to the tree, and sign it. Any worker may, at any time."""
    goal = await archive.read(size_of_log)
    size = await archive.read(signed_size)
    while size < goal:
        size = await archive.write(functools.partial(_grow, origin(archive), keys))


async def latest(archive: Archive, keys: KeyRing) -> str:
    return await archive.read(lambda db: note_of(archive, keys, signed_size(db), db))


def note_of(archive: Archive, keys: KeyRing, size: int, connection: sa.Connection) -> str:
    """Empty if no checkpoint was signed at that size."""
    if size == 0:
        return checkpoint.sign(origin(archive), 0, merkle.EMPTY_ROOT, keys)
    query = sa.select(checkpoints.c.note).where(checkpoints.c.size == size)
    note: str | None = connection.scalar(query)
    if note is None:
        return ""
    stored = checkpoint.parse(note)
    if stored.signer(public.key for public in keys.public_keys[: keys.file.active_signing]):
        # It is from before a rotation, and auditors may know only the new key.
        return checkpoint.sign(stored.origin, stored.size, stored.root, keys)
    return note


async def leaves(archive: Archive) -> AsyncIterator[list[pb.BookHead]]:
    """Those committed when this begins, a page at a time."""
    count = await archive.read(size_of_log)
    for start in range(0, count, HEADS_PER_FRAME):
        page = Span(start, min(start + HEADS_PER_FRAME, count))
        yield await archive.read(functools.partial(_heads, page))


async def prove_inclusion(
    archive: Archive, book: str, sequence: int, size: int
) -> pb.GetInclusionProofResponse:
    def prove(connection: sa.Connection) -> pb.GetInclusionProofResponse:
        within = _known_size(connection, size)
        position = connection.scalar(
            sa.select(segments.c.position)
            .where(segments.c.book == book, segments.c.last >= min(sequence, _MAX_SEQUENCE))
            .order_by(segments.c.last)
            .limit(1)
        )
        if position is None or position >= within:
            detail = f"none of the first {within} leaves covers record {sequence} of {book!a}"
            raise Refusal(pb.REASON_UNKNOWN_LEAF, detail)
        return pb.GetInclusionProofResponse(
            head=_heads(Span(position, position + 1), connection)[0],
            position=position,
            size=within,
            hashes=_hashes(connection, merkle.inclusion_path(position, within)),
        )

    return await archive.read(prove)


async def prove_consistency(
    archive: Archive, old_size: int, size: int
) -> pb.GetConsistencyProofResponse:
    def prove(connection: sa.Connection) -> pb.GetConsistencyProofResponse:
        within = _known_size(connection, size)
        if old_size > within:
            raise Refusal(pb.REASON_UNKNOWN_LEAF, f"old_size is {old_size}, more than {within}")
        hashes = _hashes(connection, merkle.consistency_path(old_size, within))
        return pb.GetConsistencyProofResponse(size=within, hashes=hashes)

    return await archive.read(prove)


def _grow(name: str, keys: KeyRing, connection: sa.Connection) -> int:
    """This transaction writes no segments, so all that it signs was durable before it began."""
    size = signed_size(connection)
    heads = _heads(Span(size, size + LEAVES_PER_COMMIT), connection)
    if not heads:
        return size
    frontier = Frontier(size, [_stored(connection, node) for node in Span(0, size).nodes()])
    completed = [
        {"level": node.level, "position": node.position, "hash": digest}
        for head in heads
        for node, digest in frontier.append(checkpoint.leaf(head.book, head.sequence, head.hash))
    ]
    connection.execute(tree.insert(), completed)
    note = checkpoint.sign(name, frontier.size, frontier.root(), keys)
    connection.execute(checkpoints.insert().values(size=frontier.size, note=note))
    return frontier.size


def signed_size(connection: sa.Connection) -> int:
    return connection.scalar(sa.select(sa.func.max(checkpoints.c.size))) or 0


def _known_size(connection: sa.Connection, size: int) -> int:
    signed = signed_size(connection)
    if size > signed:
        raise Refusal(pb.REASON_UNKNOWN_LEAF, f"the log has {signed} leaves, not {size}")
    return size or signed


def _heads(span: Span, connection: sa.Connection) -> list[pb.BookHead]:
    rows = connection.execute(
        sa.select(segments.c.book, segments.c.last, segments.c.head)
        .where(segments.c.position >= span.start, segments.c.position < span.end)
        .order_by(segments.c.position)
    )
    return [pb.BookHead(book=book, sequence=last, hash=head) for book, last, head in rows]


def _hashes(connection: sa.Connection, path: Sequence[Span]) -> list[bytes]:
    return [span.hash(functools.partial(_stored, connection)) for span in path]


def _stored(connection: sa.Connection, node: Node) -> bytes:
    place = (tree.c.level == node.level, tree.c.position == node.position)
    return bytes(connection.execute(sa.select(tree.c.hash).where(*place)).scalar_one())
