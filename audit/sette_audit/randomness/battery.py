"""Tests for shuffles. A pack's cards are not independent, so each allows for how they depend."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import TypeAlias

import msgspec
import numpy as np
from numpy.typing import NDArray
from scipy import special

from sette_audit.randomness import samples
from sette_game.cards import PACK
from sette_game.draws import Draw

Numbers: TypeAlias = NDArray[np.int64]

_BATCH = 2_000


class Result(msgspec.Struct, frozen=True):
    name: str
    # Chi-square with these degrees of freedom; without any, a standard normal score.
    statistic: float
    degrees_of_freedom: int | None
    p: float
    corrected_p: float


class Counts:
    """All that the tests need, in memory that does not grow with the sample."""

    def __init__(self, cards: int) -> None:
        self.cards = cards
        self.packs = self.runs = 0
        self.places = np.zeros((cards, cards), np.int64)
        self.pairs = np.zeros((cards, cards), np.int64)
        self.lots = np.zeros((samples.LOT_SIZES.stop, samples.LOT_SIZES.stop), np.int64)
        self.centred = np.arange(cards) - (cards - 1) / 2
        self.within = self.between = 0.0
        self._last: NDArray[np.floating] = np.zeros((0, cards))

    def add(self, packs: Numbers, lots: Numbers) -> None:
        """A row of `packs` is an order of the cards; one of `lots` is a size and a choice."""
        self.packs += len(packs)
        np.add.at(self.places, (packs, np.arange(self.cards)), 1)
        np.add.at(self.pairs, (packs[:, :-1], packs[:, 1:]), 1)
        np.add.at(self.lots, (lots[:, 0], lots[:, 1]), 1)
        rising = packs[:, 1:] > packs[:, :-1]
        self.runs += len(packs) + int((rising[:, 1:] != rising[:, :-1]).sum())
        values = self.centred[packs]
        self.within += float((values * np.roll(values, 1, axis=1)).sum())
        values = np.concatenate([self._last, values])
        self.between += float((values[1:] * values[:-1]).sum())
        self._last = values[-1:]


def count(draw: Draw, shuffles: int, progress: Callable[[int], None] = lambda _: None) -> Counts:
    counts = Counts(len(PACK))
    drawn = ((draw.pack(t), samples.lot(draw, t)) for t in samples.tables(draw, shuffles))
    while batch := list(itertools.islice(drawn, _BATCH)):
        counts.add(np.array([pack for pack, _ in batch]), np.array([lot for _, lot in batch]))
        progress(len(batch))
    return counts


def judge(counts: Counts) -> list[Result]:
    scores = {name: test(counts) for name, test in _TESTS.items()}
    ps = [
        float(special.chdtrc(degrees, score) if degrees else 2 * special.ndtr(-abs(score)))
        for score, degrees in scores.values()
    ]
    return [
        Result(name, score, degrees, p, corrected)
        for (name, (score, degrees)), p, corrected in zip(scores.items(), ps, holm(ps), strict=True)
    ]


def holm(ps: Sequence[float]) -> list[float]:
    """Holm's correction, which holds however the tests depend on each other."""
    corrected, highest = list(ps), 0.0
    for rank, index in enumerate(sorted(range(len(ps)), key=ps.__getitem__)):
        corrected[index] = highest = max(highest, min(1.0, ps[index] * (len(ps) - rank)))
    return corrected


def _card_by_position(counts: Counts) -> tuple[float, int]:
    """Every pack fills each row and column once, which inflates Pearson's sum by n/(n-1)."""
    n = counts.cards
    expected = counts.packs / n
    pearson = float(((counts.places - expected) ** 2).sum()) / expected
    return pearson * (n - 1) / n, (n - 1) ** 2


def _adjacent_pairs(counts: Counts) -> tuple[float, int]:
    """How often each card directly follows each other.

    Row and column totals tell only which cards came last and first, so they are projected out.
    What is left has two eigenspaces: the symmetric part, of variance 1/n a pack, and the
    antisymmetric, of (n+1)/(n(n-1)), since "a then b" rules out "b then a".
    """
    n, pairs = counts.cards, counts.pairs
    even, odd = (pairs + pairs.T) / 2, (pairs - pairs.T) / 2
    rows = even.sum(axis=1)
    even += rows.sum() / ((n - 1) * (n - 2)) - (rows[:, None] + rows) / (n - 2)
    np.fill_diagonal(even, 0)
    rows = odd.sum(axis=1)
    odd -= (rows[:, None] - rows) / n
    weighted = float((even**2).sum()) * n + float((odd**2).sum()) * n * (n - 1) / (n + 1)
    return weighted / counts.packs, n * n - 3 * n + 1


def _within_packs(counts: Counts) -> tuple[float, None]:
    """Products of neighbours round the pack, with their exact moments over all orders."""
    n = counts.cards
    squares, fourths = (float((counts.centred**power).sum()) for power in (2, 4))
    mean = -squares / (n - 1)
    second = (squares**2 - fourths) / (n - 1) + (squares**2 - 2 * fourths) / ((n - 1) * (n - 2))
    return _score(counts.within, counts.packs, mean, second - mean**2), None


def _between_packs(counts: Counts) -> tuple[float, None]:
    """Spearman's correlation of each pack with the one before; the terms are independent."""
    squares = float((counts.centred**2).sum())
    return _score(counts.between / squares, counts.packs - 1, 0, 1 / (counts.cards - 1)), None


def _runs(counts: Counts) -> tuple[float, None]:
    n = counts.cards
    return _score(counts.runs, counts.packs, (2 * n - 1) / 3, (16 * n - 29) / 90), None


def _lots(counts: Counts) -> tuple[float, int]:
    pearson = 0.0
    for size in samples.LOT_SIZES:
        chosen = counts.lots[size, :size]
        pearson += float(((chosen - chosen.mean()) ** 2).sum() / chosen.mean())
    return pearson, sum(size - 1 for size in samples.LOT_SIZES)


def _score(total: float, terms: int, mean: float, variance: float) -> float:
    return (total - terms * mean) / math.sqrt(terms * variance)


_TESTS: dict[str, Callable[[Counts], tuple[float, int | None]]] = {
    "card by position": _card_by_position,
    "adjacent pairs": _adjacent_pairs,
    "correlation within packs": _within_packs,
    "correlation between packs": _between_packs,
    "runs up and down": _runs,
    "lots": _lots,
}
