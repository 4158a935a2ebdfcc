"""Turning what people type, and the files that they name, into values."""
