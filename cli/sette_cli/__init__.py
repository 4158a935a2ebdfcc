"""The `sette` command."""
