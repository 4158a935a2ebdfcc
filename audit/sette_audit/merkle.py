"""The Merkle tree of RFC 6962: growing it, and making and checking its proofs.

A proof is a list of subtrees, each a range of leaves. Any of them is made of a few perfect
subtrees, the nodes, which never change once they are complete and so can be stored.
"""

import functools
import hashlib
from collections.abc import Callable, Sequence
from typing import NamedTuple

HASH_BYTES = 32
EMPTY_ROOT = hashlib.sha256().digest()


class Node(NamedTuple):
    """The perfect subtree of `2**level` leaves that has `position` others to its left."""

    level: int
    position: int


class Span(NamedTuple):
    """The subtree of the leaves from `start` up to, and without, `end`."""

    start: int
    end: int

    def nodes(self) -> list[Node]:
        nodes, start = [], self.start
        while start < self.end:
            level = (self.end - start).bit_length() - 1
            nodes.append(Node(level, start >> level))
            start += 1 << level
        return nodes

    def hash(self, stored: Callable[[Node], bytes]) -> bytes:
        return _fold([stored(node) for node in self.nodes()])

    def halves(self) -> tuple["Span", "Span"]:
        middle = self.start + (1 << (self.end - self.start - 1).bit_length() - 1)
        return Span(self.start, middle), Span(middle, self.end)


class Frontier:
    """All that a growing tree must remember: the hashes of `Span(0, size).nodes()`."""

    def __init__(self, size: int = 0, hashes: Sequence[bytes] = ()) -> None:
        self.size = size
        self.hashes = list(hashes)

    def append(self, leaf: bytes) -> list[tuple[Node, bytes]]:
        """Returns the nodes that this leaf completes."""
        level, position, digest = 0, self.size, hash_leaf(leaf)
        completed = [(Node(level, position), digest)]
        while position & 1:
            level, position = level + 1, position >> 1
            digest = _hash_pair(self.hashes.pop(), digest)
            completed.append((Node(level, position), digest))
        self.hashes.append(digest)
        self.size += 1
        return completed

    def root(self) -> bytes:
        return _fold(self.hashes)


def hash_leaf(leaf: bytes) -> bytes:
    return hashlib.sha256(b"\x00" + leaf).digest()


def inclusion_path(position: int, size: int) -> list[Span]:
    """The leaf's sibling, then that of each subtree above it. Needs `0 <= position < size`."""
    return _descend(size, position, lambda span: span.end - span.start == 1)[1]


def consistency_path(old_size: int, size: int) -> list[Span]:
    """The subtree that ends the old tree, unless it is all of it, then the siblings above."""
    if old_size in (0, size):
        return []
    last, siblings = _descend(size, old_size - 1, lambda span: span.end == old_size)
    return [last, *siblings] if last.start else siblings


def proves_inclusion(
    leaf: bytes, position: int, size: int, root: bytes, proof: Sequence[bytes]
) -> bool:
    if not 0 <= position < size or not _fits(path := inclusion_path(position, size), proof):
        return False
    digest = hash_leaf(leaf)
    for span, other in zip(path, proof, strict=True):
        digest = _hash_pair(other, digest) if span.end <= position else _hash_pair(digest, other)
    return digest == root


def proves_consistency(
    old_size: int, old_root: bytes, size: int, root: bytes, proof: Sequence[bytes]
) -> bool:
    if not 0 <= old_size <= size or not _fits(path := consistency_path(old_size, size), proof):
        return False
    if old_size == size:
        return old_root == root
    if old_size == 0:
        return old_root == EMPTY_ROOT
    steps = list(zip(path, proof, strict=True))
    old = new = steps.pop(0)[1] if path[0].end == old_size else old_root
    for span, other in steps:
        if span.start < old_size:
            old, new = _hash_pair(other, old), _hash_pair(other, new)
        else:
            new = _hash_pair(new, other)
    return (old, new) == (old_root, root)


def _descend(size: int, position: int, found: Callable[[Span], bool]) -> tuple[Span, list[Span]]:
    """The first subtree on the way to a leaf that is `found`, and those passed, lowest first."""
    span, siblings = Span(0, size), []
    while not found(span):
        left, right = span.halves()
        span, sibling = (left, right) if position < left.end else (right, left)
        siblings.append(sibling)
    return span, siblings[::-1]


def _fits(path: Sequence[Span], proof: Sequence[bytes]) -> bool:
    return len(proof) == len(path) and all(len(digest) == HASH_BYTES for digest in proof)


def _hash_pair(left: bytes, right: bytes) -> bytes:
    return hashlib.sha256(b"\x01" + left + right).digest()


def _fold(hashes: Sequence[bytes]) -> bytes:
    if not hashes:
        return EMPTY_ROOT
    return functools.reduce(lambda right, left: _hash_pair(left, right), reversed(hashes))
