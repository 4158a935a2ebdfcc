"""The Python client and its bots."""
