"""The load generator behind `sette bench`."""
