"""Showing the service's status."""

from collections.abc import Sequence

from sette import v1 as pb
from sette_cli.output import plain, stdout

_MAX_LISTED = 10


def alarm_line(alarm: pb.Alarm) -> str:
    where = f", record {alarm.sequence}" if alarm.sequence else ""
    return f"{alarm.book}{where}: {alarm.what}"


def print_status(status: pb.GetStatusResponse) -> None:
    if status.attention:
        stdout.print(f"Needs attention: {plain('; '.join(status.attention))}.", style="bold red")
    elif status.problems:
        stdout.print("Play goes on, with warnings.", style="bold yellow")
    else:
        stdout.print("All is well.", style="bold green")
    for problem in status.problems:
        what = problem.what[0].upper() + problem.what[1:]
        stdout.print(plain(f"  {'Warning: ' if problem.warning else ''}{what}. {problem.remedy}"))
    if status.problems:
        stdout.print()
    if status.HasField("redis_room"):
        _print_books(status)
    if status.archive_trouble:
        _row("Archive", f"down: {status.archive_trouble}")
        return
    _row("Archive's size", _room(status.archive_room, "no capacity is set"))
    waiting = f"segments to verify: {status.unverified_run_count:,}"
    _row("Monitor", waiting if status.verified_ms else "has never run")
    _row("Alarms", status.alarm_count, [alarm_line(alarm) for alarm in status.alarms])
    if status.witnesses:
        # Those in trouble come first, as only so many are listed.
        ranked = sorted(status.witnesses, key=lambda each: (not each.alarm, not each.trouble))
        _row("Witnesses", len(ranked), [_witness(each, status.now_ms) for each in ranked])


def _print_books(status: pb.GetStatusResponse) -> None:
    late = [f"{t.table_id}, by {_seconds(t.late_ms)}" for t in status.overdue_tables]
    old = [
        f"{t.amount:,} {t.currency} from {t.source} to {t.destination}, "
        f"for {_seconds(status.now_ms - t.sent_ms)}"
        for t in status.old_transfers
    ]
    if status.store_down:
        _row("Shards down", f"{status.down_shard_count:,}, which these figures leave out")
    if status.rewound_shard_count:
        _row("Shards rewound", f"{status.rewound_shard_count:,}")
    _row("Unfunded tables", status.unfunded_table_count, status.unfunded_tables)
    _row("Paused tables", status.paused_table_count, status.paused_tables)
    _row("Overdue tables", status.overdue_table_count, late)
    _row("Old transfers", status.old_transfer_count, old)
    if status.pending:
        _row("On platforms", status.pending_wallet_count, [*map(_pending, status.pending)])
    if status.sampled:
        _row("", "(of a sample, as many books are due)")
    stopped = [f"{book.book}: {book.detail}" for book in status.quarantined]
    _row("Quarantined", status.quarantined_count, stopped)
    _row("Frozen wallets", status.frozen_wallet_count, status.frozen_wallets)
    _row("Redis's memory", _room(status.redis_room, "there is no mark"))
    books = f"books waiting: {status.unarchived_book_count:,}"
    _row("Archive lag", f"{_seconds(status.archive_lag_ms)}, {books}")


def _witness(witness: pb.WitnessStatus, now_ms: int) -> str:
    if witness.alarm:
        causes = "; ".join(filter(None, (witness.alarm, witness.trouble)))
        return f"{witness.name} disagrees: {causes}"
    ago = _seconds(max(now_ms - witness.cosigned_ms, 0))
    last = f"cosigned size {witness.size:,}, {ago} ago"
    last = last if witness.cosigned_ms else "has cosigned nothing yet"
    down = f"is down: {witness.trouble}. It " if witness.trouble else ""
    return f"{witness.name} {down}{last}"


def _pending(total: pb.PendingTotal) -> str:
    stuck = f", of which {total.stuck_count:,} stuck" if total.stuck_count else ""
    return f"{total.brand}: {total.amount:,} {total.currency}; calls: {total.count:,}{stuck}"


def _row(title: str, value: int | str, lines: Sequence[str] = ()) -> None:
    stdout.print(f"{title:<17}{plain(value) if isinstance(value, str) else f'{value:,}'}")
    for line in lines[:_MAX_LISTED]:
        stdout.print(f"  {plain(line)}")
    if isinstance(value, int) and value > _MAX_LISTED:
        stdout.print(f"  and {value - _MAX_LISTED:,} more")


def _room(room: pb.Room, unlimited: str) -> str:
    used = f"{room.used_bytes / 2**20:,.1f} MiB"
    if not room.HasField("left_bytes"):
        return f"{used}; {unlimited}"
    days = f", which lasts {room.days_left:,.1f} days" if room.HasField("days_left") else ""
    return f"{used}, with room for {room.left_bytes / 2**20:,.1f} MiB more{days}"


def _seconds(duration_ms: int) -> str:
    return f"{duration_ms / 1000:,.1f} s"
