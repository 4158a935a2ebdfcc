"""How long to let a batch gather.

A batch costs more than the commands in it. So the busier a worker is, the further apart it spaces
them, and one with time to spare keeps nobody waiting.
"""

import asyncio
import time

# Between two batches, for a worker that uses this share of a core or more.
MAX_INTERVAL_S = 0.024
_BUSY_SHARE = 0.5
ENOUGH_FOR_A_BATCH = 64
# Over which the worker's use of its core is measured.
_WINDOW_S = 0.05


class Pacing:
    def __init__(self) -> None:
        self._began_s = self._interval_s = 0.0
        self._window = time.monotonic(), time.process_time()

    async def gather(self, waiting: int) -> None:
        early_s = self._began_s + self._interval_s - time.monotonic()
        if early_s > 0 and waiting < ENOUGH_FOR_A_BATCH:
            await asyncio.sleep(early_s)

    def begin(self) -> None:
        self._began_s = now_s = time.monotonic()
        since_s, cpu_then_s = self._window
        if now_s - since_s >= _WINDOW_S:
            cpu_s = time.process_time()
            share = (cpu_s - cpu_then_s) / (now_s - since_s)
            self._interval_s = MAX_INTERVAL_S * min(share / _BUSY_SHARE, 1)
            self._window = now_s, cpu_s
