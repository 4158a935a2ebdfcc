"""Redis's clock, which all workers share."""

import time

# A reading can only be late, by the time that its reply took.
_LATE_READING_MS = 500


class Clock:
    def __init__(self) -> None:
        self._offset_ms = 0

    def now_ms(self) -> int:
        return time.monotonic_ns() // 1_000_000 + self._offset_ms

    def observe(self, redis_ms: int) -> None:
        """Follow a reading, unless it is behind by no more than a slow reply explains."""
        if not 0 < self.now_ms() - redis_ms < _LATE_READING_MS:
            self.set(redis_ms)

    def set(self, redis_ms: int) -> None:
        self._offset_ms += redis_ms - self.now_ms()
