"""What a move is worth, in stakes and before rake. It depends on the cards held, never on luck."""

import functools
from collections.abc import Sequence

import msgspec

from sette_game import hands
from sette_game.cards import Card
from sette_game.config import Config
from sette_game.odds.pack import Kinds, with_card
from sette_game.odds.strategy import Limits, Spot, Strategy
from sette_game.rules import Rules

# Even, so that a royal's win is not rounded.
_STAKE = 2


class Values:
    def __init__(self, rules: Rules) -> None:
        self._strategy = Strategy(rules, Limits(_STAKE, _STAKE))
        self._kinds = self._strategy.pack.kinds
        self._gains = functools.cache(self._find_gains)
        self._gain_by_drawing = functools.cache(self._find_gain_by_drawing)
        # What a stake that is put down before the deal gains with best play.
        self.blind = self._strategy.outlook()[0] / _STAKE

    def prospect(self, cards: Sequence[Card], against: Sequence[Card]) -> float:
        """What a hand gains with best play. `against` is what it sees of the banker's."""
        return max(self.gains(cards, against).values())

    def gains(self, cards: Sequence[Card], against: Sequence[Card]) -> dict[str, float]:
        """What it gains by `draw` and, unless it must draw, by `stand`."""
        return self._gains(self._kinds(cards), self._kinds(against))

    def gift(self, banker: Sequence[Card], hand: Sequence[Card], *, draws: bool) -> float:
        """What a hand gains if the banker makes this move instead of the other."""
        gain = self._gain_by_drawing(self._kinds(banker), self._strategy.rank(self._kinds(hand)))
        return gain if draws else -gain

    def _find_gains(self, cards: Kinds, against: Kinds) -> dict[str, float]:
        choices = self._strategy.choices(Spot(cards, _STAKE, against=against))
        return {choice.move: choice.gain / _STAKE for choice in choices}

    def _find_gain_by_drawing(self, banker: Kinds, rank: int) -> float:
        """To a hand of this rank, if the banker draws and goes on by rote, instead of standing."""
        strategy = self._strategy
        gain = -float(hands.multiple(strategy.rules, rank, strategy.rank(banker)))
        for kind, chance in strategy.pack.draws(banker):
            held = with_card(banker, kind)
            for theirs, likelihood in strategy.banker(held).chances(held).items():
                gain += chance * likelihood * hands.multiple(strategy.rules, rank, theirs)
        return gain


_values = functools.lru_cache(maxsize=32)(Values)


def values_at(config: Config) -> Values:
    """Splits and exchanges are left out, so that overlooking one is no gift."""
    usual = Rules()
    return _values(
        msgspec.structs.replace(
            config.rules,
            split=usual.split,
            exchange_four=usual.exchange_four,
            rake_bps=usual.rake_bps,
            # The table's own total binds only the house.
            banker_stands_on=(config.rules if config.house_banked else usual).banker_stands_on,
        )
    )
