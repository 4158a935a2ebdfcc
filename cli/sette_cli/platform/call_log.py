"""What the site shows of a brand's wallet: its latest calls, and the fault that is in force."""

import asyncio
import math
import time
from collections import deque
from collections.abc import AsyncIterator
from typing import Any

from sette_cli.platform.brand import Heard, ReferenceBrand

KEPT_CALLS = 200

# Listed, so that the token is never among them.
_SHOWN = (
    *("supplier_user", "game_code", "amount", "currency", "round", "round_closed"),
    *("transaction_uuid", "reference_transaction_uuid", "request_uuid", "meta"),
)
_MAX_CHARACTERS = 200


class CallLog:
    def __init__(self, brand: ReferenceBrand) -> None:
        self._faults = brand.faults
        self._calls = deque[dict[str, Any]](maxlen=KEPT_CALLS)
        self._count = 0
        self._changed = asyncio.Event()
        brand.on_heard.append(self._add)

    def wake(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()

    async def follow(self) -> AsyncIterator[dict[str, Any]]:
        """At once, and after every change. Each call is given once."""
        seen = 0
        while True:
            calls = [call for call in self._calls if call["number"] > seen]
            seen, changed = self._count, self._changed
            yield {"calls": calls, "fault": self._fault()}
            await changed.wait()

    def _add(self, heard: Heard) -> None:
        self._count += 1
        fields = heard.fields
        shown = {name: _bounded(fields[name]) for name in _SHOWN if name in fields}
        about = {"call": heard.call, "status": heard.status, "fault": heard.fault}
        self._calls.append(
            {"number": self._count, "time_ms": time.time_ns() // 10**6, "fields": shown, **about}
        )
        self.wake()

    def _fault(self) -> dict[str, Any] | None:
        for fault in self._faults:
            if fault.times > 0:
                times = None if math.isinf(fault.times) else fault.times
                return {"way": fault.way, "calls": fault.calls, "times": times}
        return None


def _bounded(value: object) -> object:
    """A call with a bad signature is shown too, and could hold anything."""
    text = str(value)
    is_plain = len(text) <= _MAX_CHARACTERS and (
        isinstance(value, str | int)
        or (isinstance(value, dict) and all(isinstance(each, int) for each in value.values()))
    )
    return value if is_plain else text[:_MAX_CHARACTERS]
