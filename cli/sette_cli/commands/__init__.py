"""One module a command, named for it: a function `command`, or a typer `app` for a group."""
