"""The ways in which the reference platform can be told to misbehave."""

import enum
import math
from dataclasses import dataclass


class Way(enum.StrEnum):
    # The connection is closed before the books are touched, or after.
    DROP_REQUEST = enum.auto()
    DROP_ANSWER = enum.auto()
    # It waits, and then touches the books; or the other way round.
    DELAY_REQUEST = enum.auto()
    DELAY_ANSWER = enum.auto()
    # It answers with `status`, and does nothing.
    FAIL = enum.auto()
    # It does what was asked, and answers with `body`.
    GARBLE = enum.auto()


@dataclass
class Fault:
    way: Way
    # Any of `balance`, `bet`, `win` and `rollback`; none means all.
    calls: tuple[str, ...] = ()
    # How many more calls it strikes.
    times: float = math.inf
    delay_s: float = 8.0
    status: str = "RS_ERROR_UNKNOWN"
    body: bytes = b"<html>Bad gateway</html>"
    http_status: int = 200


def take(faults: list[Fault], call: str) -> Fault | None:
    for fault in faults:
        if fault.times > 0 and (not fault.calls or call in fault.calls):
            fault.times -= 1
            return fault
    return None
