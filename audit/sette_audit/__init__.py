"""Trail files, and their proof by replay."""
