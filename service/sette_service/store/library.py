"""The Redis Functions. Their names hold a hash of their source, so that two releases can share one
Redis during an upgrade."""

import hashlib
from importlib import resources

_LUA = resources.files(__package__).joinpath("functions.lua").read_text("utf-8")

NAME = f"sette_{hashlib.sha256(_LUA.encode()).hexdigest()[:8]}"
SOURCE = f"#!lua name={NAME}\n{_LUA.replace('LIBRARY', NAME)}"
