"""The `sette` command."""

from sette.moved import keep_old_paths

keep_old_paths()
