"""How the banker's hand ends, given the cards that are known to be gone."""

import functools
from collections import Counter, defaultdict
from math import perm

from sette_game import hands
from sette_game.cards import PACK
from sette_game.odds.pack import Kinds, Pack, with_card
from sette_game.rules import Rules


class Banker:
    """The banker's first card is unseen, so it counts as if dealt after the player has stood."""

    def __init__(self, rules: Rules, pack: Pack) -> None:
        self._pack = pack
        # By the cards that are not pictures: the rank, pictures and size of each last hand.
        self._endings: defaultdict[Kinds, Counter[tuple[int, int, int]]] = defaultdict(Counter)
        for cards, orders in _last_hands(rules, pack).items():
            shape = (hands.rank(rules, cards), cards.count(pack.picture), len(cards))
            self._endings[self._pips(cards)][shape] += orders
        self._ways = functools.cache(self._count_ways)
        self.chances = functools.cache(self._chances)

    def _chances(self, gone: Kinds) -> dict[int, float]:
        """The chance of each rank."""
        picture = self._pack.picture
        pictures_left = self._pack.counts[picture] - gone.count(picture)
        chances: defaultdict[int, float] = defaultdict(float)
        for (rank, pictures, size), ways in self._ways(self._pips(gone)).items():
            chances[rank] += (
                ways * perm(pictures_left, pictures) / perm(len(PACK) - len(gone), size)
            )
        return chances

    def _count_ways(self, pips_gone: Kinds) -> Counter[tuple[int, int, int]]:
        """Most hands differ only in their pictures, so the rest is counted once for them all."""
        left = self._pack.counts - Counter(pips_gone)
        ways: Counter[tuple[int, int, int]] = Counter()
        for pips, shapes in self._endings.items():
            choices = 1
            for kind in set(pips):
                choices *= perm(left[kind], pips.count(kind))
            for shape, orders in shapes.items():
                ways[shape] += choices * orders
        return ways

    def _pips(self, cards: Kinds) -> Kinds:
        return tuple(kind for kind in cards if kind != self._pack.picture)


def _last_hands(rules: Rules, pack: Pack) -> Counter[Kinds]:
    """Every hand on which the banker stops, with the number of orders that lead to it."""
    last: Counter[Kinds] = Counter()
    drawing: Counter[Kinds] = Counter({(): 1})
    while drawing:
        before, drawing = drawing, Counter()
        for cards, orders in before.items():
            for kind, _ in pack.draws(cards):
                longer = with_card(cards, kind)
                draws = hands.banker_draws(rules, hands.rank(rules, longer))
                (drawing if draws else last)[longer] += orders
    return last
