"""Rebuilding a Redis that is lost, or older than the archive: scan, repair, install."""
