"""The contract of the sette table server. The messages are in `sette.v1`."""
