"""What every control has in common: a reason, and its values before and after."""

from sette import v1 as pb
from sette_book.names import check_text
from sette_book.refusal import Refusal
from sette_book.step import Step

MAX_REASON_CHARACTERS = 500


def check_reason(reason: str) -> str:
    if not reason.strip():
        raise Refusal(pb.REASON_MALFORMED_REQUEST, "a control needs a reason")
    return check_text("reason", reason, MAX_REASON_CHARACTERS)


def record(step: Step, what: str, reason: str, before: str, after: str) -> None:
    """Refuses a control that changes nothing, so that each record of one is a real change."""
    check_reason(reason)
    if before == after:
        raise Refusal(pb.REASON_NO_CHANGE, f"nothing would change: it is already {after}")
    step.emit(controlled=pb.Controlled(what=what, reason=reason, before=before, after=after))


def record_pause(step: Step, of: str, order: pb.SetPause, *, was_paused: bool) -> None:
    step.require(pb.ROLE_OPERATOR)
    before, after = ("paused" if paused else "running" for paused in (was_paused, order.paused))
    record(step, f"{'pause' if order.paused else 'resume'}_{of}", order.reason, before, after)
