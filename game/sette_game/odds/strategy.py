"""The player's choices, each worked back from every way that the round can end.

Only the least and the greatest stake are tried. Each way of playing on pays in a straight line
with the stake, so the best of them peaks at one end or the other.
"""

import functools
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from typing import Literal, NamedTuple, TypeAlias

from sette_game import hands
from sette_game.cards import Card, is_four
from sette_game.odds.banker import Banker
from sette_game.odds.pack import Kinds, Pack, with_card
from sette_game.rules import Rules

Multiple: TypeAlias = int | Fraction


class Limits(NamedTuple):
    min_bet: int
    max_bet: int


class Spot(NamedTuple):
    """A hand that waits for a move."""

    cards: Kinds
    stake: int
    # The four that it exchanged, and the pictures that it or its forebears parted from.
    aside: Kinds = ()
    # The banker's first card, at an open deal.
    against: Kinds = ()

    @property
    def gone(self) -> Kinds:
        return tuple(sorted(self.cards + self.aside + self.against))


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
        kept: Callable[[int, Multiple], float] | None = None,
    ) -> None:
        self.rules, self.limits, self.stands_on = rules, limits, stands_on
        self.pack = Pack(rules)
        self.rank = functools.cache(functools.partial(hands.rank, rules))
        self.choose = functools.cache(self._choose)
        self.banker = functools.cache(functools.partial(Banker, rules, self.pack))
        self._kept = kept or functools.partial(after_rake, rules)
        self._pay = functools.cache(self._payment)

    def opening(self, first: Card, against: Kinds = ()) -> Spot:
        """The hand with this first card, at the stake to name for it."""
        stakes = self._stakes(self.limits.min_bet, self.rules.bet_after_card)
        spots = (Spot((first,), stake, (), against) for stake in stakes)
        return max(spots, key=lambda spot: self.choose(spot).gain)

    def outlook(self) -> tuple[float, float]:
        """Before the deal: the expected gain on a minimum bet, and the chance of a bust."""
        return self._mean(
            (self.opening(kind, against), shown * chance)
            for against, shown in self.bankers_cards().items()
            for kind, chance in self.pack.draws(against)
        )

    def bankers_cards(self) -> dict[Kinds, float]:
        """All that the player may see of the banker's hand, with its chance."""
        if not self.rules.open_deal:
            return {(): 1}
        return {(kind,): chance for kind, chance in self.pack.draws(())}

    def _choose(self, spot: Spot) -> Choice:
        rank = self.rank(spot.cards)
        if hands.is_final(rank):
            return self._stand(spot)
        if self.stands_on is not None:
            draws = rank < self.stands_on * 2 or self._must_draw(spot)
            return self._draw(spot, spot.stake) if draws else self._stand(spot)
        return max(self.choices(spot), key=lambda choice: choice.gain)

    def _must_draw(self, spot: Spot) -> bool:
        return hands.must_draw(self.rules, spot.cards, next(iter(spot.against), None))

    def choices(self, spot: Spot) -> Iterator[Choice]:
        """The moves that a hand which is not final may make, each followed by best play."""
        rules, picture = self.rules, self.pack.picture
        if not self._must_draw(spot):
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
        chances = self.banker(spot.against).chances(spot.gone)
        gain = sum(chance * self._pay(stake, rank, theirs) for theirs, chance in chances.items())
        return Choice("stand", stake, gain, 0)

    def _draw(self, spot: Spot, stake: int) -> Choice:
        after = (
            (Spot(with_card(spot.cards, kind), stake, spot.aside, spot.against), chance)
            for kind, chance in self.pack.draws(spot.gone)
        )
        return Choice("draw", stake, *self._mean(after))

    def _exchange(self, spot: Spot) -> Choice:
        after = (
            (Spot((kind,), spot.stake, spot.cards, spot.against), chance)
            for kind, chance in self.pack.draws(spot.gone)
        )
        return Choice("exchange", spot.stake, *self._mean(after))

    def _split(self, spot: Spot, stake: int) -> Choice:
        """Each part is played as if the other's draws were unseen, which makes their gains add."""
        picture = self.pack.picture
        part = Spot((picture,), spot.stake, with_card(spot.aside, picture), spot.against)
        first, second = self.choose(part), self._later_gain(part._replace(stake=stake))
        return Choice("split", stake, first.gain + second, first.bust)

    def _later_gain(self, spot: Spot) -> float:
        """Of the hand that a split adds."""
        return self.choose(spot).gain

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
        return self._kept(stake, multiple) if multiple > 0 else hands.payout(stake, multiple)


def after_rake(rules: Rules, stake: int, won: Multiple) -> int:
    winnings = hands.payout(stake, won)
    return winnings - hands.rake(rules, winnings)
