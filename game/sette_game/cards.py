"""The 40-card pack. A card is its place in the standard order, which packs into one byte."""

from typing import TypeAlias

Card: TypeAlias = int

RANKS = "A234567JQK"
SUITS = "dhsc"
NAMES = tuple(rank + suit for suit in SUITS for rank in RANKS)
BY_NAME = {name: card for card, name in enumerate(NAMES)}
PACK = range(len(NAMES))
HIDDEN = "??"

# Values are counted in half points, so that all sums are whole.
HALVES = (2, 4, 6, 8, 10, 12, 14, 1, 1, 1) * len(SUITS)


def is_picture(card: Card) -> bool:
    return HALVES[card] == 1


def is_seven(card: Card) -> bool:
    return HALVES[card] == 14


def is_four(card: Card) -> bool:
    return HALVES[card] == 8


def suit_of(card: Card) -> str:
    return NAMES[card][1]


def points(halves: int) -> str:
    """Half points as a player says them: 13 is `6½`."""
    whole, half = divmod(halves, 2)
    return f"{whole or ''}½" if half else str(whole)
