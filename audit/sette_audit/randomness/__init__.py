"""Statistical tests of the shuffle. Only `battery` needs SciPy."""
