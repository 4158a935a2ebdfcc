"""What a table's rules are worth to one player against a banker who plays by rote."""

from sette_game.odds.pricing import Note, Odds, price
from sette_game.odds.strategy import Limits

__all__ = ["Limits", "Note", "Odds", "price"]
