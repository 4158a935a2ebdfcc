"""Who is calling, and the keys that a worker holds."""
