"""Telling what a refill or an accepted gap did or would do, and the lists of any recovery."""

from sette_cli.args.dates import format_time
from sette_cli.output import plain, stdout
from sette_cli.render.verdicts import describe_gap, print_gap_records, print_list
from sette_service.recovery.report import Accepted, Refill, Supplied, ToReconcile, VoidRound

_RECOVER_NEXT = "Redis has lost data too, so run `sette recover` before any worker starts."
_START = "Start the workers."


def print_refill(report: Refill, *, accepts_gap: bool) -> None:
    added = f"{report.records:,} records in {report.segments:,} segments"
    if not report.needed:
        stdout.print("Nothing to refill: the archive lacks nothing that the trail or Redis has.")
    elif report.applied:
        stdout.print(f"Refilled the archive with {added}.", style="bold")
    else:
        stdout.print(
            f"Nothing was changed. --apply refills the archive with {added}.", style="bold"
        )
    if report.gap_remains:
        stdout.print(
            f"A gap remains: the trail is too old, and lacks {report.missing_segments:,} segments "
            "that Redis has counted.",
            style="bold yellow",
        )
        if not accepts_gap:
            stdout.print(
                "Refill from a later trail. If there is none, add --accept-gap to this command, "
                f"which also keeps {report.unlogged_records:,} more of this trail's records."
            )
    elif report.needs_recovery:
        stdout.print(_RECOVER_NEXT)
    elif report.needed:
        stdout.print(f"No record is lost. {_START}" if report.applied else "That closes the gap.")


def print_accepted(report: Accepted) -> None:
    if not report.needed:
        stdout.print("There is no gap: the archive lacks nothing that Redis has dropped.")
    elif not report.gap.records:
        done = "are derived again" if report.applied else "will be derived again with --apply"
        stdout.print(f"No record is lost. The ids that had retired {done}.")
    else:
        _print_gap(report)
    if report.needs_recovery:
        stdout.print(f"\n{_RECOVER_NEXT}")
    elif report.applied:
        stdout.print(f"\n{_START}")


def _print_gap(report: Accepted) -> None:
    if report.applied:
        stdout.print("The gap is accepted. `sette verify` will always report it:", style="bold")
    else:
        stdout.print(
            "Nothing was changed. After --apply, no trail or later copy can fill this gap, and "
            "`sette verify` will always report it:",
            style="bold",
        )
    stdout.print(plain(f"  Gap: {describe_gap(report.gap)}"))
    print_gap_records("Books that go on from their state in Redis", report.gap)
    print_void(report.void_rounds)
    print_list(
        "Transfers whose answer is lost; ask their owners whether they arrived",
        [*map(describe_transfer, report.presumed)],
    )
    print_list(
        "Damaged in Redis too, so what they held is unknown and gone", report.unreadable_books
    )
    if report.doubt_until_ms:
        stdout.print(
            f"\nUntil {format_time(report.doubt_until_ms)}, a reference that may have been used in "
            f"the gap is refused with RECORD_LOST. So are about "
            f"{report.doubt_percent:g}% of new ones."
        )
    if report.saved_to:
        stdout.print(f"\nRedis's own records of those books are saved in {plain(report.saved_to)}.")


def print_void(rounds: list[VoidRound]) -> None:
    print_list(
        "Void", [f"{r.table_id} round {r.round}: {r.refunded:,} {r.currency} back" for r in rounds]
    )


def describe_transfer(supplied: Supplied) -> str:
    line = (
        f"{supplied.amount:,} {supplied.currency} from {supplied.source} to {supplied.destination}"
    )
    if supplied.shortfall:
        return f"{line}, of which the operator bears {supplied.shortfall:,}"
    return line if supplied.accepted else f"{line}, sent back"


def describe_dealing(item: ToReconcile) -> str:
    what = f"{item.what} {item.transaction_id} of {item.amount:,} {item.currency} waits"
    state = what if item.transaction_id else "still open"
    return f"{item.brand}, player {item.player_id}, round {item.round}: {state}"
