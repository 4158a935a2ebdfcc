"""Showing the calls that wait on platforms."""

from sette import v1 as pb
from sette_cli.args import dates
from sette_cli.render import answers
from sette_ledger.platform_calls import NAMES


def print_pending(found: pb.ListPendingResponse) -> None:
    answers.print_rows(
        ("Transaction", "Brand", "Player", "Call", "Amount", "Since", "Tries", "State"),
        (
            (
                each.call.transaction_id,
                each.brand,
                found.subjects.get(each.owner_id, each.owner_id),
                NAMES[each.call.kind],
                f"{each.call.amount} {each.currency}",
                dates.format_time(each.call.since_ms),
                each.call.attempts,
                _state(each),
            )
            for each in found.calls
        ),
        empty="No money waits on a platform.",
    )


def _state(each: pb.PendingCall) -> str:
    if each.frozen:
        return "held, as the wallet is frozen"
    return (
        f"stuck: {each.call.status}" if each.call.stuck else each.call.status or "not yet answered"
    )
