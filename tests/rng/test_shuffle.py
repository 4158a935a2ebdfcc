import json
import math
import random
from itertools import permutations
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chi2, chisquare

from sette_rng import SEED_BYTES, Stream, commit, new_seed
from tests.rng import literal

VECTORS = json.loads((Path(__file__).parents[1] / "cases/shuffle.json").read_bytes())
PACK = [rank + suit for suit in "dhsc" for rank in "A234567JQK"]
SEED = bytes(range(32))
COMMITMENT = commit("t1", 1, SEED)


def stream(cuts=None, seed=SEED):
    return Stream(seed, COMMITMENT, cuts or {}, "pack")


@pytest.mark.parametrize("vector", VECTORS, ids=lambda vector: vector["commitment"][:8])
def test_published_vectors_are_reproduced(vector):
    seed = bytes.fromhex(vector["seed"])
    cuts = {int(seat): bytes.fromhex(cut) for seat, cut in vector["cuts"].items()}
    commitment = commit(vector["table"], vector["draw"], seed)
    discards = sorted(vector["discards"].split(), key=PACK.index)

    assert commitment.hex() == vector["commitment"]
    assert Stream(seed, commitment, cuts, "pack").shuffle(PACK) == vector["pack"].split()
    assert Stream(seed, commitment, cuts, "lots").below(7) == vector["lots_among_7"]
    reshuffled = Stream(seed, commitment, cuts, "reshuffle/1").shuffle(discards)
    assert reshuffled == vector["reshuffle_1"].split()


@settings(derandomize=True, deadline=None)
@given(
    table=st.text(),
    draw=st.integers(1, 2**64 - 1),
    seed=st.binary(min_size=32, max_size=32),
    cuts=st.dictionaries(st.integers(0, 2**32 - 1), st.binary(min_size=1, max_size=64)),
    purpose=st.sampled_from(["pack", "lots", "reshuffle/1", "reshuffle/12"]),
    steps=st.lists(st.tuples(st.integers(0, 100), st.integers(1, 256)), min_size=1, max_size=5),
)
def test_any_mix_of_calls_follows_the_literal_scheme(table, draw, seed, cuts, purpose, steps):
    commitment = commit(table, draw, seed)
    assert commitment == literal.commitment(table, draw, seed)

    fast = Stream(seed, commitment, cuts, purpose)
    slow = literal.stream(seed, commitment, cuts, purpose)
    for length, n in steps:
        assert fast.below(n) == literal.below(slow, n)
        assert fast.read(length) == bytes(next(slow) for _ in range(length))
        assert fast.shuffle(range(n)) == literal.shuffle(slow, list(range(n)))


def naive_swap(source, items):
    order = list(items)
    for i in range(len(order)):
        j = source.below(len(order))
        order[i], order[j] = order[j], order[i]
    return order


def streams(count):
    seeds = random.Random(7)
    return (stream(seed=seeds.randbytes(SEED_BYTES)) for _ in range(count))


def card_by_position_p_value(shuffle, packs=10_000, size=40):
    counts = [0] * size**2
    for source in streams(packs):
        for position, card in enumerate(shuffle(source, range(size))):
            counts[card * size + position] += 1
    # Each pack fills every row and column once, which inflates Pearson's sum by n / (n - 1).
    return chi2.sf(chisquare(counts).statistic * (size - 1) / size, (size - 1) ** 2)


def test_every_card_is_as_likely_in_every_position():
    assert card_by_position_p_value(Stream.shuffle) > 0.001


def test_the_same_measure_catches_a_naive_swap_shuffle():
    assert card_by_position_p_value(naive_swap) < 1e-9


def test_every_order_of_a_few_cards_is_as_likely():
    counts = dict.fromkeys(permutations(range(4)), 0)
    for source in streams(200 * math.factorial(4)):
        counts[tuple(source.shuffle(range(4)))] += 1
    assert chisquare(list(counts.values())).pvalue > 0.001


def test_shuffling_leaves_the_given_cards_alone():
    cards = list(PACK)
    assert stream().shuffle(cards) != PACK
    assert cards == PACK
    assert stream().shuffle([]) == []


def test_each_seed_is_new():
    seeds = {new_seed() for _ in range(100)}
    assert len(seeds) == 100
    assert {len(seed) for seed in seeds} == {SEED_BYTES}


@pytest.mark.parametrize(
    ("attempt", "reason"),
    [
        (lambda: commit("t1", 0, SEED), "a draw is"),
        (lambda: commit("t1", 2**64, SEED), "a draw is"),
        (lambda: commit("t1", 1, SEED[1:]), "a seed is 32 bytes, found 31"),
        (lambda: stream(seed=b""), "a seed is 32 bytes, found 0"),
        (lambda: stream({0: b""}), "a cut is 1 to 64"),
        (lambda: stream({0: bytes(65)}), "a cut is 1 to 64"),
        (lambda: stream({-1: b"x"}), "a seat is"),
        (lambda: stream().below(0), "1 to 256"),
        (lambda: stream().shuffle(range(257)), "1 to 256"),
        (lambda: stream().read(-1), "cannot read"),
    ],
)
def test_arguments_outside_the_scheme_are_refused(attempt, reason):
    with pytest.raises(ValueError, match=reason):
        attempt()
