"""The player's choices, each worked back from every way that the round can end.

Only the least and the greatest stake are tried. Each way of playing on pays in a straight line
with the stake, so the best of them peaks at one end or the other.
"""

import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Literal, NamedTuple

from sette_game import hands
from sette_game.cards import Card, is_four
from sette_game.odds.banker import Banker
from sette_game.odds.pack import Kinds, Pack, with_card
from sette_game.rules import Rules


class Limits(NamedTuple):
    min_bet: int
    max_bet: int


class Spot(NamedTuple):
    """A hand that waits for a move."""

    cards: Kinds
    stake: int
    # The four that it exchanged, and the pictures that it or its forebears parted from.
    aside: Kinds = ()


class Choice(NamedTuple):
    move: Literal["stand", "draw", "split", "exchange"]
    # The hand's stake after the move; for a split, the new hand's.
    stake: int
    # Expected money, and the chance of a bust (of a split hand's first part).
    gain: float
    bust: float


class Strategy:
    """Best play or, with `stands_on`, drawing below that total and taking no other option.

    `kept` gives what a stake brings after rake when it wins a multiple.
    """

    def __init__(
        self,
        rules: Rules,
        limits: Limits,
        stands_on: float | None = None,
        kept: Callable[[int, int], float] | None = None,
    ) -> None:
        self.rules, self.limits, self.stands_on = rules, limits, stands_on
        self.pack = Pack(rules)
        self.rank = functools.cache(functools.partial(hands.rank, rules))
        self.choose = functools.cache(self._choose)
        self._banker = Banker(rules, self.pack)
        self._kept = kept or (lambda stake, won: stake * won - hands.rake(rules, stake * won))
        self._pay = functools.cache(self._payment)

    def opening(self, first: Card) -> Spot:
        """The hand with this first card, at the stake to name for it."""
        stakes = self._stakes(self.limits.min_bet, self.rules.bet_after_card)
        spots = (Spot((first,), stake) for stake in stakes)
        return max(spots, key=lambda spot: self.choose(spot).gain)

    def outlook(self) -> tuple[float, float]:
        """Before the deal: the expected gain on a minimum bet, and the chance of a bust."""
        return self._mean((self.opening(kind), chance) for kind, chance in self.pack.draws(()))

    def _choose(self, spot: Spot) -> Choice:
        rank = self.rank(spot.cards)
        if hands.is_final(rank):
            return self._stand(spot)
        if self.stands_on is not None:
            return self._draw(spot, spot.stake) if rank < self.stands_on * 2 else self._stand(spot)
        return max(self._choices(spot), key=lambda choice: choice.gain)

    def _choices(self, spot: Spot) -> Iterator[Choice]:
        rules, picture = self.rules, self.pack.picture
        yield self._stand(spot)
        for stake in self._stakes(spot.stake, rules.raise_on_draw):
            yield self._draw(spot, stake)
        if rules.split != "none" and spot.cards == (picture, picture):
            for stake in self._stakes(spot.stake, rules.split == "at_least"):
                yield self._split(spot, stake)
        if rules.exchange_four and len(spot.cards + spot.aside) == 1 and is_four(spot.cards[0]):
            yield self._exchange(spot)

    def _stand(self, spot: Spot) -> Choice:
        rank, stake = self.rank(spot.cards), spot.stake
        if rank == hands.BUST:
            return Choice("stand", stake, self._pay(stake, rank, hands.BUST), 1)
        chances = self._banker.chances(tuple(sorted(spot.cards + spot.aside)))
        gain = sum(chance * self._pay(stake, rank, theirs) for theirs, chance in chances.items())
        return Choice("stand", stake, gain, 0)

    def _draw(self, spot: Spot, stake: int) -> Choice:
        after = (
            (Spot(with_card(spot.cards, kind), stake, spot.aside), chance)
            for kind, chance in self.pack.draws(spot.cards + spot.aside)
        )
        return Choice("draw", stake, *self._mean(after))

    def _exchange(self, spot: Spot) -> Choice:
        draws = self.pack.draws(spot.cards)
        after = ((Spot((kind,), spot.stake, spot.cards), chance) for kind, chance in draws)
        return Choice("exchange", spot.stake, *self._mean(after))

    def _split(self, spot: Spot, stake: int) -> Choice:
        """Each part is played as if the other's draws were unseen, which makes their gains add."""
        cards, aside = (self.pack.picture,), with_card(spot.aside, self.pack.picture)
        first, second = (self.choose(Spot(cards, each, aside)) for each in (spot.stake, stake))
        return Choice("split", stake, first.gain + second.gain, first.bust)

    def _mean(self, spots: Iterable[tuple[Spot, float]]) -> tuple[float, float]:
        gain = bust = 0.0
        for spot, chance in spots:
            choice = self.choose(spot)
            gain += chance * choice.gain
            bust += chance * choice.bust
        return gain, bust

    def _stakes(self, stake: int, may_rise: bool) -> list[int]:
        return sorted({stake, self.limits.max_bet}) if may_rise and not self.stands_on else [stake]

    def _payment(self, stake: int, player_rank: int, banker_rank: int) -> float:
        multiple = hands.multiple(self.rules, player_rank, banker_rank)
        return self._kept(stake, multiple) if multiple > 0 else stake * multiple
