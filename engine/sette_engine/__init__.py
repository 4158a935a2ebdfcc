"""The one way from a command to a record, which play, recovery and replay all take."""
