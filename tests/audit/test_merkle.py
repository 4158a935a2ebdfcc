"""The tree against section 2.1 of RFC 6962, written out slowly and literally."""

from hashlib import sha256

import pytest

from sette_audit import merkle

LEAVES = [b"leaf %d" % n for n in range(35)]


def split(d):
    k = 1
    while 2 * k < len(d):
        k *= 2
    return k


def mth(d):
    if not d:
        return sha256(b"").digest()
    if len(d) == 1:
        return sha256(b"\x00" + d[0]).digest()
    k = split(d)
    return sha256(b"\x01" + mth(d[:k]) + mth(d[k:])).digest()


def path(m, d):
    if len(d) == 1:
        return []
    k = split(d)
    return [*path(m, d[:k]), mth(d[k:])] if m < k else [*path(m - k, d[k:]), mth(d[:k])]


def subproof(m, d, b=True):
    if m == len(d):
        return [] if b else [mth(d)]
    k = split(d)
    if m <= k:
        return [*subproof(m, d[:k], b), mth(d[k:])]
    return [*subproof(m - k, d[k:], False), mth(d[:k])]


def spoiled(proof):
    yield [*proof, bytes(32)]
    for at in range(len(proof)):
        yield [*proof[:at], *proof[at + 1 :]]
        yield [*proof[:at], bytes(32), *proof[at + 1 :]]


@pytest.fixture(scope="module")
def stored():
    tree = merkle.Frontier()
    return dict(node for leaf in LEAVES for node in tree.append(leaf)).__getitem__


def test_a_tree_resumed_at_any_size_has_the_root_of_the_rfc(stored):
    assert merkle.Frontier().root() == mth([])
    for size, leaf in enumerate(LEAVES):
        tree = merkle.Frontier(size, [stored(node) for node in merkle.Span(0, size).nodes()])
        tree.append(leaf)
        assert tree.root() == mth(LEAVES[: size + 1])


def test_inclusion_proofs_are_the_rfcs_and_prove_nothing_else(stored):
    for size in range(1, len(LEAVES) + 1):
        root = mth(LEAVES[:size])
        for at, leaf in enumerate(LEAVES[:size]):
            proof = [span.hash(stored) for span in merkle.inclusion_path(at, size)]
            assert proof == path(at, LEAVES[:size])
            assert merkle.proves_inclusion(leaf, at, size, root, proof)
            assert not merkle.proves_inclusion(b"other", at, size, root, proof)
            assert not merkle.proves_inclusion(leaf, at + 1, size, root, proof)
            assert not any(merkle.proves_inclusion(leaf, at, size, root, p) for p in spoiled(proof))


def test_consistency_proofs_are_the_rfcs_and_prove_nothing_else(stored):
    roots = [mth(LEAVES[:size]) for size in range(len(LEAVES) + 1)]
    proves = merkle.proves_consistency
    for size, root in enumerate(roots):
        for old in range(size + 1):
            proof = [span.hash(stored) for span in merkle.consistency_path(old, size)]
            assert proof == (subproof(old, LEAVES[:size]) if old else [])
            assert proves(old, roots[old], size, root, proof)
            assert not proves(old, bytes(32), size, root, proof)
            assert not any(proves(old, roots[old], size, root, p) for p in spoiled(proof))
            if 0 < old < size:
                assert not proves(old, roots[old], size, bytes(32), proof)
                assert not proves(size, root, old, roots[old], proof)
