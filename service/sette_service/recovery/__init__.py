"""Rebuilding a Redis that is lost, or older than the archive: survey, mend, install."""
