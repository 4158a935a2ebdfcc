"""How the banker's hand ends, given the cards that are known to be gone."""

import functools
from collections import Counter, defaultdict
from math import perm

from sette_game import hands
from sette_game.cards import PACK
from sette_game.odds.pack import Kinds, Pack, with_card
from sette_game.rules import Rules


class Banker:
    """`shown` is the first card at an open deal, and must be among those that are gone.

    A first card that is unseen counts as if dealt after the player has stood.
    """

    def __init__(self, rules: Rules, pack: Pack, shown: Kinds = ()) -> None:
        self._pack = pack
        # By the drawn cards that are not pictures: the rank, pictures drawn and cards drawn.
        self._endings: defaultdict[Kinds, Counter[tuple[int, int, int]]] = defaultdict(Counter)
        for cards, orders in _last_draws(rules, pack, shown).items():
            shape = (hands.rank(rules, shown + cards), cards.count(pack.picture), len(cards))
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


def _last_draws(rules: Rules, pack: Pack, shown: Kinds) -> Counter[Kinds]:
    """Every set of draws after which the banker stops, with the number of its orders."""
    last: Counter[Kinds] = Counter()
    reached: Counter[Kinds] = Counter({(): 1})
    while reached:
        before, reached = reached, Counter()
        for cards, orders in before.items():
            held = shown + cards
            if held and not hands.draws_by_rote(rules, held):
                last[cards] = orders
                continue
            for kind, _ in pack.draws(held):
                reached[with_card(cards, kind)] += orders
    return last
