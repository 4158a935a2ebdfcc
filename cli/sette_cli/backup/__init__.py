"""Backups of the default set-up: the file, taking one during play, and restoring it."""
