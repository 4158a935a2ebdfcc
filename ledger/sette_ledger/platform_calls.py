"""What a wallet's calls to a platform wait for, and what the platform's answers mean."""

from collections.abc import Iterable

from sette import v1 as pb
from sette_ledger.transfers import RELAY_GRACE_MS

BET = pb.PLATFORM_CALL_KIND_BET
WIN = pb.PLATFORM_CALL_KIND_WIN
ROLLBACK = pb.PLATFORM_CALL_KIND_ROLLBACK
NAMES = {BET: "bet", WIN: "win", ROLLBACK: "rollback"}

OK = "RS_OK"
DOES_NOT_EXIST = "RS_ERROR_TRANSACTION_DOES_NOT_EXIST"
# After these the platform has certainly taken nothing.
CLEAN_REFUSALS = {
    "RS_ERROR_NOT_ENOUGH_MONEY": pb.REASON_WALLET_SHORT,
    "RS_ERROR_LIMIT_REACHED": pb.REASON_LIMIT_REACHED,
}
# Our own words for a call that got no status.
NO_ANSWER = "NO_ANSWER"
BAD_ANSWER = "BAD_ANSWER"
NO_TOKEN = "NO_TOKEN"
NO_WALLET = "NO_WALLET"

ERRORS_UNTIL_STUCK = 5
_FIRST_PAUSE_MS, _USUAL_PAUSE_MS, _LONG_PAUSE_MS = 500, 60_000, 600_000
_LONG_AFTER_MS = 2 * 3_600_000


def is_debit(call: pb.PlatformCall) -> bool:
    """A debit is sent once, and rolled back if in doubt. Any other call is sent until it works."""
    return call.HasField("transfer")


def is_held(call: pb.PlatformCall, calls: Iterable[pb.PlatformCall]) -> bool:
    """A win closes its sitting, so it follows all else of that sitting."""
    sitting_id = call.sitting.sitting_id
    return call.kind == WIN and any(
        other.kind != WIN and other.sitting.sitting_id == sitting_id for other in calls
    )


def ready(state: pb.PlatformState, *, frozen: bool) -> list[pb.PlatformCall]:
    """The calls that wait only for their time. A frozen wallet sends nothing to the platform."""
    return [
        call
        for call in state.calls
        if call.custody != pb.CUSTODY_TRANSIT
        and not is_held(call, state.calls)
        and (is_debit(call) or not frozen)
    ]


def wake_ms(state: pb.PlatformState, *, frozen: bool) -> int:
    """The worker that made a call has a head start on the others."""
    calls = ready(state, frozen=frozen)
    return min((call.due_ms + RELAY_GRACE_MS * (not call.attempts) for call in calls), default=0)


def put_off(call: pb.PlatformCall, status: str, now_ms: int) -> None:
    """After an attempt that failed."""
    call.attempts, call.status = call.attempts + 1, status
    call.errors += status.startswith("RS_")
    call.stuck = call.errors >= ERRORS_UNTIL_STUCK
    if now_ms - call.since_ms > _LONG_AFTER_MS:
        call.due_ms = now_ms + _LONG_PAUSE_MS
    else:
        call.due_ms = now_ms + min(_FIRST_PAUSE_MS << min(call.attempts - 1, 8), _USUAL_PAUSE_MS)


def wants_new_token(call: pb.PlatformCall) -> bool:
    """A platform takes an old token for all but a bet."""
    return call.status == NO_TOKEN or (call.kind == BET and call.status.startswith("RS_"))


def bets_cited(state: pb.PlatformState) -> set[str]:
    """The bets whose tokens may still be needed."""
    return {call.bet_id for call in state.calls} | {each.sitting_id for each in state.sittings}


def owed(calls: Iterable[pb.PlatformCall]) -> int:
    """What the player is to get back. A bet in doubt counts, as the platform may have taken it."""
    return sum(call.amount for call in calls if call.kind != BET)


def in_wallet(calls: Iterable[pb.PlatformCall]) -> int:
    return sum(call.amount for call in calls if call.custody == pb.CUSTODY_WALLET)


def first_in(record: pb.Record) -> pb.PlatformCall | None:
    """The call that a record begins or answers."""
    for event in record.events:
        if event.HasField("platform_called"):
            return event.platform_called
        if event.HasField("platform_answered"):
            return event.platform_answered.call
    return None
