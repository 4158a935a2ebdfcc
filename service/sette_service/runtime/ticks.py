"""The beat to which a worker's polls keep.

Waking up costs an idle worker more than what it then does, so all polls wake together, and share
a round trip to Redis.
"""

import asyncio
import random
import time

TICK_S = 0.4
# So that the workers of one machine do not all poll at once.
_PHASE_S = random.uniform(0, TICK_S)
# The loop's timers count whole milliseconds, and may fire a little early.
_EARLY_S = 0.005


async def after(seconds: float = TICK_S) -> None:
    """Until the last tick within this time. Less than a tick is simply slept."""
    if seconds >= TICK_S:
        seconds -= (time.monotonic() + _PHASE_S + seconds + _EARLY_S) % TICK_S - _EARLY_S
    await asyncio.sleep(seconds)
