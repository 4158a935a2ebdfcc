import itertools

import numpy as np
import pytest
from scipy import stats

from sette_audit.randomness import battery, samples


def fair(random, packs=2_000, cards=40):
    sizes = np.resize(samples.LOT_SIZES, packs)
    lots = np.column_stack([sizes, random.integers(sizes)])
    return random.permuted(np.tile(np.arange(cards), (packs, 1)), axis=1), lots


def judge(packs, lots):
    counts = battery.Counts(packs.shape[1])
    counts.add(packs, lots)
    return {result.name: result for result in battery.judge(counts)}


@pytest.mark.parametrize(("cards", "repeats"), [(40, 200), (6, 1_000)])
def test_p_values_are_uniform_for_a_fair_shuffle(cards, repeats):
    random = np.random.default_rng(1)
    reports = [judge(*fair(random, 1_000, cards)) for _ in range(repeats)]
    for name in reports[0]:
        assert stats.kstest([r[name].p for r in reports], "uniform").pvalue > 0.001, name


def test_each_statistic_has_its_stated_moments_over_all_orders_of_a_small_pack():
    lots = fair(np.random.default_rng(1), 9)[1]
    reports = [judge(np.array([range(6), p]), lots) for p in itertools.permutations(range(6))]
    scores = [report["correlation between packs"].statistic for report in reports]
    assert (np.mean(scores), np.var(scores)) == pytest.approx((0, 1))

    singles = []
    for order in itertools.permutations(range(6)):
        singles.append(battery.Counts(6))
        singles[-1].add(np.array([order]), lots)
    for name in ("card by position", "adjacent pairs"):
        scores, degrees = zip(*map(battery._TESTS[name], singles), strict=True)
        assert np.mean(scores) == pytest.approx(degrees[0])
    for name in ("correlation within packs", "runs up and down"):
        scores = [battery._TESTS[name](counts)[0] for counts in singles]
        assert (np.mean(scores), np.var(scores)) == pytest.approx((0, 1))


def ace_on_top(packs, lots):
    for pack in packs[::10]:
        pack[:] = np.roll(pack, -pack.argmin())


def two_cards_stick(packs, lots):
    for pack in packs[::8]:
        rest = [card for card in pack if card != 1]
        pack[:] = np.insert(rest, rest.index(0) + 1, 1)


def some_left_in_order(packs, lots):
    packs[::50] = np.arange(40)


def some_repeat(packs, lots):
    packs[1::30] = packs[::30]


def first_seat_favoured(packs, lots):
    lots[::8, 1] = 0


@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("card by position", ace_on_top),
        ("adjacent pairs", two_cards_stick),
        ("correlation within packs", some_left_in_order),
        ("runs up and down", some_left_in_order),
        ("correlation between packs", some_repeat),
        ("lots", first_seat_favoured),
    ],
)
def test_each_test_finds_the_bias_that_it_is_for(name, spoil):
    sample = fair(np.random.default_rng(2))
    assert judge(*sample)[name].corrected_p > 0.001
    spoil(*sample)
    assert judge(*sample)[name].corrected_p < 0.001


def test_batches_count_as_one_sample():
    packs, lots = fair(np.random.default_rng(3))
    counts = battery.Counts(40)
    counts.add(packs[:700], lots[:700])
    counts.add(packs[700:], lots[700:])
    assert battery.judge(counts) == list(judge(packs, lots).values())


def test_holms_correction_steps_down_and_keeps_the_order():
    assert battery.holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])
