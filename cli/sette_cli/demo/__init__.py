"""The tables and the lobby behind `sette demo`."""
