"""Showing the calls that wait on platforms."""

from sette import v1 as pb
from sette_cli.args import dates
from sette_cli.output import plain, stdout
from sette_ledger.platform_calls import NAMES


def print_pending(found: pb.ListPendingResponse) -> None:
    """Not as a table, which would break the ids that are to be copied."""
    for each in found.calls:
        call, player = each.call, found.subjects.get(each.owner_id, each.owner_id)
        what = f"{NAMES[call.kind]} of {call.amount} {each.currency}"
        stdout.print(plain(f"{call.transaction_id}  {what}, {each.brand}, {player}"), style="bold")
        since = dates.format_time(call.since_ms)
        stdout.print(plain(f"  since {since}; tries: {call.attempts}; {_state(each)}"))
    if not found.calls:
        stdout.print("No money waits on a platform.")


def _state(each: pb.PendingCall) -> str:
    if each.frozen:
        return "held, as the wallet is frozen"
    return (
        f"stuck: {each.call.status}" if each.call.stuck else each.call.status or "not yet answered"
    )
