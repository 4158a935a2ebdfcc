"""Turning a table's commits into updates for those who watch it."""
