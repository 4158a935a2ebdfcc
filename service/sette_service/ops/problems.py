"""Each reason that play has stopped or history is at risk, and what to do about it."""

from collections.abc import Mapping
from typing import NamedTuple

from sette import v1 as pb
from sette_service.ops import witnesses
from sette_service.runtime.settings import Settings
from sette_service.store import troubles

MIN_ARCHIVE_ROOM_BYTES = 256 * 2**20
MIN_DAYS_LEFT = 7
# A forecast from less than this would mostly be false.
MIN_FORECAST_MS = 3_600_000
_MAX_DETAILS = 3

REDIS_UNWRITABLE = "redis_unwritable"


class Kind(NamedTuple):
    what: str
    remedy: str
    warning: bool = False


KINDS = {
    "redis_down": Kind(
        "Redis does not answer, or has lost its data",
        "Restart it on its own data. If that is lost, stop the workers and run `sette recover`.",
    ),
    REDIS_UNWRITABLE: Kind(
        "Redis takes no commit", "Put right what it says, or bring the archive back if it is down."
    ),
    "redis_rewound": Kind(
        "Redis has gone back in time",
        "Stop the workers and run `sette recover`. Until then that primary's books stay stopped.",
    ),
    "archive_down": Kind("the archive is down", "Bring it back before Redis fills or restarts."),
    "archive_unwritable": Kind(
        "the archive cannot be written", "Check its disk, and the workers' right to write to it."
    ),
    "archive_older": Kind(
        "the archive is older than Redis, so no new money or bet is taken",
        "Restore a later copy of it. Or stop the workers, and run `sette recover --refill TRAIL` "
        "with an exported trail, or failing that `sette recover --accept-gap`.",
    ),
    "archive_lags": Kind("the archive lags", "Check its speed and the workers' logs."),
    "archive_nearly_full": Kind(
        "the archive has under 256 MiB of room", "Enlarge its disk, or raise --archive-capacity."
    ),
    "memory_full": Kind(
        "Redis is over the memory mark",
        "Bring the archive back if it is down, or raise `maxmemory` and --memory-mark.",
    ),
    "service_paused": Kind(
        "the service is paused", "Run `sette service resume --reason TEXT` when ready."
    ),
    "tables_unfunded": Kind(
        "house tables cannot cover a bet", "Fund them with `sette table fund`, or close them."
    ),
    "house_wallet_empty": Kind(
        "the house's wallet cannot fund one more table of a pool",
        "Pay in with `sette wallet deposit house --id`. The tables then fund themselves.",
    ),
    "tables_overdue": Kind(
        "tables are overdue", "Add workers if they are short of CPU, or check Redis's disk."
    ),
    "transfers_stuck": Kind(
        "transfers are stuck", "They finish once both books, Redis and the archive can be reached."
    ),
    "platform_waiting": Kind(
        "money waits on a platform",
        "It is sent again until the platform takes it. `sette wallet pending` lists it.",
    ),
    "platform_refuses": Kind(
        "a platform keeps refusing money that it is owed",
        "See why with `sette wallet pending`, and then use its --retry or --settle.",
    ),
    "books_quarantined": Kind(
        "books are quarantined",
        "Run `sette recover --book BOOK --apply` for one that is damaged, and `sette recover` for "
        "one that differs from the archive. For any other, fix the fault and run "
        "`sette service release BOOK --reason TEXT`.",
    ),
    "side_records_unreadable": Kind(
        "names or refused actions cannot be read, and are not archived",
        "Give every worker the newest release and keys. If they stay, they are damaged: drop "
        "them with `sette recover --side-records --apply`.",
    ),
    "wallets_frozen": Kind(
        "wallets are frozen",
        "Compare them with your payments. Then run `sette wallet unfreeze --all --reason TEXT`.",
    ),
    "verification_failed": Kind(
        "archived records failed verification",
        "Pause play, keep a copy of the archive, and examine the record that the alarm names.",
    ),
    "witness_disagrees": Kind(
        "a witness has seen a history that the archive lacks",
        "The archive was rolled back or forked, or another service runs on a copy of it. Restore a "
        "later copy or refill it. If you cannot, tell your auditors and replace the witness.",
    ),
    "witness_quorum_lost": Kind(
        "too few witnesses cosign, so new checkpoints lack the quorum",
        "Play goes on. The list of witnesses gives each one's cause.",
    ),
    troubles.JOB_FAILING: Kind(
        "a background job keeps failing", "It is being retried. Report the `fault` in the log."
    ),
    troubles.WORKER_OUTDATED: Kind(
        "a worker cannot read some books", "Give every worker the newest release and keys."
    ),
    troubles.WORKER_FENCED: Kind(
        "a worker of an older release is fenced out",
        "Replace it. Nothing retires from Redis while it runs.",
    ),
    "tables_paused": Kind(
        "tables are paused", "Run `sette table resume ID --reason TEXT` when ready.", True
    ),
    "witness_down": Kind(
        "a witness gives no cosignature", "It is asked again every few seconds.", True
    ),
    "no_memory_mark": Kind(
        "Redis has no memory mark, so nothing stops it from filling its machine",
        "Set `maxmemory` in Redis, or give the workers --memory-mark.",
        True,
    ),
    "room_running_out": Kind(
        f"Redis or the archive will be full within {MIN_DAYS_LEFT} days", "Give it more room.", True
    ),
    "any_issuer": Kind(
        "tokens of any issuer that shares the key set are accepted", "Pass --token-issuer.", True
    ),
    "unsafe_redis_accepted": Kind(
        "Redis may have settings that can lose money",
        "Make them safe, and drop --accept-unsafe-redis.",
        True,
    ),
}


def find(
    status: pb.GetStatusResponse,
    reported: Mapping[str, list[str]],
    settings: Settings,
    *,
    max_lag_ms: int,
    forecast_ms: int,
) -> list[pb.Problem]:
    redis, archive = status.redis_room, status.archive_room
    days_left = [room.days_left for room in (redis, archive) if room.HasField("days_left")]
    reported = {
        **reported,
        **witnesses.problems_of(status.witnesses, settings.witness_policy),
        "house_wallet_empty": list(status.empty_house_wallets),
        "platform_waiting": sorted({each.brand for each in status.pending}),
        "platform_refuses": sorted({each.brand for each in status.pending if each.stuck_count}),
    }
    present: dict[str, object] = {
        **reported,
        "redis_down": status.store_down,
        "redis_rewound": status.rewound_shard_count,
        "archive_down": status.archive_trouble,
        "archive_older": status.archive_older,
        "archive_lags": status.archive_lag_ms > max_lag_ms,
        "archive_nearly_full": archive.HasField("left_bytes")
        and archive.left_bytes < MIN_ARCHIVE_ROOM_BYTES,
        "memory_full": status.memory_full,
        "service_paused": status.service_paused,
        "tables_unfunded": status.unfunded_table_count,
        "tables_overdue": status.overdue_table_count,
        "transfers_stuck": status.old_transfer_count,
        "books_quarantined": status.quarantined_count,
        "side_records_unreadable": status.set_aside_count,
        "wallets_frozen": status.frozen_wallet_count,
        "verification_failed": status.alarm_count,
        "tables_paused": status.paused_table_count,
        "no_memory_mark": redis.used_bytes and not redis.HasField("left_bytes"),
        "room_running_out": forecast_ms >= MIN_FORECAST_MS
        and min(days_left, default=MIN_DAYS_LEFT) < MIN_DAYS_LEFT,
        "any_issuer": settings.token_jwks and not settings.token_issuer,
        "unsafe_redis_accepted": settings.accept_unsafe_redis,
    }
    if status.archive_trouble:
        present[troubles.ARCHIVE_UNWRITABLE] = False
    return [
        pb.Problem(
            kind=name, what=_detailed(what, reported.get(name, [])), remedy=remedy, warning=warning
        )
        for name, (what, remedy, warning) in KINDS.items()
        if present.get(name)
    ]


def _detailed(what: str, details: list[str]) -> str:
    more = ", and more" if len(details) > _MAX_DETAILS else ""
    return f"{what} ({', '.join(details[:_MAX_DETAILS])}{more})" if details else what
