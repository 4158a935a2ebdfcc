"""The ways in which one player can give value to another, and how a chance to do so is graded."""

from typing import NamedTuple


class Way(NamedTuple):
    name: str
    column: str
    # Takes "3 of 5".
    words: str
    # The sizes from which a chance is graded bad, and gross. Below both, it is sound.
    bounds: tuple[float, float]
    # The share of each grade that is assumed of a room before it is seen.
    typical: tuple[float, float, float]


# In stakes. A choice with less than this between its moves is too close to call.
CLEAR_COST = 0.15
# The size of each of these four is what the moves of one round cost, in stakes.
_COSTS = (CLEAR_COST, 0.45)
DRAWING = Way("drawing", "bad_play", "drew badly in {} hands", _COSTS, (0.85, 0.09, 0.06))
STANDING = Way("standing", "bad_play", "stood badly in {} hands", _COSTS, (0.95, 0.03, 0.02))
BANK_DRAWING = Way(
    "bank drawing", "thrown_bank", "drew badly as banker in {} rounds", _COSTS, (0.9, 0.02, 0.08)
)
BANK_STANDING = Way(
    "bank standing", "thrown_bank", "stood badly as banker in {} rounds", _COSTS, (0.95, 0.02, 0.03)
)
# The mean stake of a spell, over the player's recent ones against other bankers at the table.
STAKING = Way(
    "staking", "swollen_stakes", "staked double or more in {} spells", (2, 4), (0.9, 0.07, 0.03)
)
# What was paid above the bank's worth, over that worth or a round's stakes, whichever is more.
BUYING = Way(
    "buying", "bad_sales", "overpaid for the bank in {} sales", (1.5, 3), (0.96, 0.03, 0.01)
)
# The share of the bank's worth that was not asked for.
SELLING = Way(
    "selling", "bad_sales", "all but gave the bank away in {} sales", (0.75, 0.95), (0.8, 0.1, 0.1)
)
WAYS = (DRAWING, STANDING, STAKING, BANK_DRAWING, BANK_STANDING, BUYING, SELLING)
