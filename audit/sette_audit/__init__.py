"""Trail files, and their proof by replay."""

from sette.moved import keep_old_paths

keep_old_paths()
