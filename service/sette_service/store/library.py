"""The Redis Functions. Their names hold a hash of their source, so that two releases can share one
Redis during an upgrade."""

import hashlib
from importlib import resources

# Each may use the local functions of those before it.
_PARTS = ("shared", "filter", "commit", "timers", "quarantine", "backlog", "retire")
_FOLDER = resources.files(__package__) / "lua"
_LUA = "\n".join((_FOLDER / f"{part}.lua").read_text("utf-8") for part in _PARTS)

NAME = f"sette_{hashlib.sha256(_LUA.encode()).hexdigest()[:8]}"
SOURCE = f"#!lua name={NAME}\n{_LUA.replace('LIBRARY', NAME)}"
