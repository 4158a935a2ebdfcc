"""Commitments, unbiased draws and the shuffle, which anyone can recompute from a revealed seed."""

from sette_rng.commitment import SEED_BYTES, commit, new_seed
from sette_rng.stream import MAX_CUT_BYTES, Stream

__all__ = ["MAX_CUT_BYTES", "SEED_BYTES", "Stream", "commit", "new_seed"]
