"""Many rounds through the real table, to measure what `sette_game.odds` works out."""
