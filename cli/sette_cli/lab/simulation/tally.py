"""What simulated rounds add up to."""

from dataclasses import astuple, dataclass
from math import sqrt
from statistics import NormalDist

# With fewer rounds than this, their mean is too far from normal for an interval.
MIN_ROUNDS_FOR_INTERVAL = 100


@dataclass(slots=True)
class Tally:
    """Whole numbers only, so that the order in which tallies are added cannot matter."""

    rounds: int = 0
    bets: int = 0
    first_bets: int = 0
    staked: int = 0
    gain: int = 0
    # Squared by round, not by seat: seats face one banker, so they win and lose together.
    gain_squares: int = 0
    busts: int = 0
    bank_passes: int = 0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*map(sum, zip(astuple(self), astuple(other), strict=True)))

    @property
    def gain_percent(self) -> float:
        return 100 * self.gain / self.first_bets

    def margin_percent(self, confidence: float) -> float | None:
        """Half the width of the interval round `gain_percent`, if there are rounds enough."""
        if self.rounds < MIN_ROUNDS_FOR_INTERVAL:
            return None
        spread = sqrt((self.rounds * self.gain_squares - self.gain**2) / (self.rounds - 1))
        return 100 * NormalDist().inv_cdf((1 + confidence) / 2) * spread / self.first_bets
