"""Redis: its keys, the commit, the durability gate and the start-up checks."""
