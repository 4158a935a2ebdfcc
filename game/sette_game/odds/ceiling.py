"""An upper bound on best play: best play itself, in a game that is kinder to the player.

Every stake wins at the best rate that rounding gives any stake. And a hand that a split adds is
played with foresight of every card, which is worth at least as much as having watched the earlier
hands. With foresight those hands tell it nothing, and since unseen cards are as likely in one order
as in another, it can be counted as if they had drawn none. The first hand is played before the
others, and has nothing to watch.
"""

import functools

from sette_game import hands
from sette_game.odds.pack import Kinds, with_card
from sette_game.odds.strategy import Limits, Multiple, Spot, Strategy, after_rake
from sette_game.rules import Rules

# The rounding of a royal and its rake repeats after this many stakes, and matters less each time.
_ROUNDING_PERIOD = 20_000


@functools.lru_cache(maxsize=16)
def best_rate(rules: Rules, limits: Limits, won: Multiple) -> float:
    """The most that any stake keeps of a win of this multiple, in stakes."""
    period = _ROUNDING_PERIOD if rules.rake_bps else won.denominator
    stakes = range(limits.min_bet, min(limits.max_bet, limits.min_bet + period) + 1)
    return max(after_rake(rules, stake, won) / stake for stake in stakes)


class Ceiling(Strategy):
    def __init__(self, best: Strategy) -> None:
        rules, limits = best.rules, best.limits
        super().__init__(rules, limits, kept=lambda bet, won: bet * best_rate(rules, limits, won))
        self.banker = best.banker
        self._foreseen = functools.cache(self._foresee)
        self._worth = functools.cache(self._count_worth)
        self._best_rank = functools.cache(self._find_best_rank)

    def _later_gain(self, spot: Spot) -> float:
        stake, top = spot.stake, self.limits.max_bet
        # With foresight, only a hand that will win is raised.
        own = top if self.rules.raise_on_draw else stake
        added = top if self.rules.split == "at_least" else own
        wins, losses, added_wins = self._foreseen(spot._replace(stake=1), 0)
        return own * wins - stake * losses + added * added_wins

    def _foresee(self, spot: Spot, spare: int) -> tuple[float, float, float]:
        """For each unit staked: what the hand wins and loses, and what hands split from it win.

        It stands just before the card that would bust it. A picture that it could split off does
        both: it starts a hand that counts only if it wins, and is `spare`, to be kept if it helps.
        """
        rank, picture = self._best_rank(spot.cards, spare), self.pack.picture
        gone = spot.gone
        wins, losses = self._worth(rank, gone, spot.against)
        added_wins = 0.0
        if hands.is_final(rank) and len(spot.cards) > 1:
            return wins, losses, added_wins
        for kind, chance in self.pack.draws(gone):
            cards = with_card(spot.cards, kind)
            if self.rank(cards) == hands.BUST:
                continue
            if cards == (picture, picture):
                part = spot._replace(aside=with_card(spot.aside, picture))
                after, added = self._foreseen(part, spare + 1), self._foreseen(part, 0)
                added_wins += chance * (after[2] + added[0] + added[2])
            else:
                after = self._foreseen(Spot(cards, 1, spot.aside, spot.against), spare)
            # No card lowers a hand without busting it, so this one is taken instead of standing.
            stood = self._worth(rank, with_card(gone, kind), spot.against)
            wins += chance * (after[0] - stood[0])
            losses += chance * (after[1] - stood[1])
        return wins, losses, added_wins

    def _find_best_rank(self, cards: Kinds, spare: int) -> int:
        return max(self.rank(cards + (self.pack.picture,) * kept) for kept in range(spare + 1))

    def _count_worth(self, rank: int, gone: Kinds, against: Kinds) -> tuple[float, float]:
        """What standing on this rank wins and loses."""
        wins = losses = 0.0
        for theirs, chance in self.banker(against).chances(gone).items():
            if (paid := self._pay(1, rank, theirs)) > 0:
                wins += chance * paid
            else:
                losses -= chance * paid
        return wins, losses
