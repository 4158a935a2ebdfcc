"""The pack as counting sees it: cards that play alike are one kind, and order is forgotten."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TypeAlias

from sette_game.cards import BY_NAME, HALVES, PACK, Card, is_picture
from sette_game.rules import Rules

# Kinds, sorted. A kind is named by one of its cards, so that `hands` can rank it.
Kinds: TypeAlias = tuple[Card, ...]


def with_card(kinds: Kinds, kind: Card) -> Kinds:
    return tuple(sorted((*kinds, kind)))


class Pack:
    def __init__(self, rules: Rules) -> None:
        self.wild = BY_NAME.get(rules.wild)
        plain = {HALVES[card]: card for card in PACK if card != self.wild}
        self._kind_of = [card if card == self.wild else plain[HALVES[card]] for card in PACK]
        self.counts = Counter(self._kind_of)
        self.picture = next(filter(is_picture, plain.values()))

    def kinds(self, cards: Iterable[Card]) -> Kinds:
        return tuple(sorted(self._kind_of[card] for card in cards))

    def draws(self, gone: Kinds) -> Iterator[tuple[Card, float]]:
        """Each kind that can come next, with its chance."""
        for kind, count in self.counts.items():
            if left := count - gone.count(kind):
                yield kind, left / (len(PACK) - len(gone))
