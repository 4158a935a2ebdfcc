"""A token bucket for each caller."""

import time

from sette_service.runtime.recent import Recent

_TRACKED_CALLERS = 100_000


class Buckets:
    """What a caller takes is measured in the seconds that it needs to come back."""

    def __init__(self, depth_s: float) -> None:
        self._depth_s = depth_s
        # When each bucket will be full again.
        self._full_s = Recent[str, float](_TRACKED_CALLERS)

    def take(self, caller_id: str, cost_s: float) -> bool:
        now_s = time.monotonic()
        owed_s = self._full_s.get(caller_id, now_s) - now_s
        if owed_s > self._depth_s:
            return False
        self._full_s.put(caller_id, now_s + cost_s + max(owed_s, 0))
        return True
