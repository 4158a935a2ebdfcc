"""Bounds on what a player can make the service store without risking any money."""

from sette import v1 as pb
from sette_book.refusal import Refusal
from sette_engine.snapshot import Snapshot
from sette_game.draws import LONG_DRAW_RECORDS
from sette_service.runtime.buckets import Buckets

BURST = 300
# Free actions come back at this share of the rate of calls: two a second by default.
SHARE_OF_RATE = 0.01
# Far under what a receipt can hold. Between rounds a long draw is renewed instead.
MAX_DRAW_RECORDS = 4 * LONG_DRAW_RECORDS

_SEAT_CHANGES = frozenset(
    {
        pb.ACTION_KIND_SIT_OUT,
        pb.ACTION_KIND_SIT_IN,
        pb.ACTION_KIND_REFUSE_BANK,
        pb.ACTION_KIND_WELCOME_BANK,
        pb.ACTION_KIND_OFFER,
    }
)
_FREE = _SEAT_CHANGES | {pb.ACTION_KIND_PASS}


def is_free(command: pb.Command) -> bool:
    """Whether a player could repeat it for ever. Leaving needs a buy-in first, and never counts."""
    return not command.HasField("act") or command.act.kind in _FREE


def calls_for_new_draw(snapshot: Snapshot, command: pb.Command) -> bool:
    if snapshot.sequence - snapshot.opening < LONG_DRAW_RECORDS or not (table := snapshot.table):
        return False
    adds = command.act.kind in _SEAT_CHANGES or command.HasField("receive")
    return adds and not (table.round or table.closing)


def crowding(snapshot: Snapshot, command: pb.Command | None = None) -> Refusal | None:
    """Why a live round takes no buy-in, or not this action, until it is over."""
    if snapshot.sequence - snapshot.opening < MAX_DRAW_RECORDS:
        return None
    if (
        snapshot.table
        and snapshot.table.round
        and (command is None or command.act.kind in _SEAT_CHANGES)
    ):
        return Refusal(pb.REASON_RATE_LIMITED, "seats have changed too often in this round")
    return None


class Allowance:
    """Of free actions and refused commands, for each player on this worker."""

    def __init__(self, calls_per_s: int) -> None:
        self._interval_s = 1 / (calls_per_s * SHARE_OF_RATE) if calls_per_s else 0
        self._buckets = Buckets((BURST - 1) * self._interval_s)

    def take(self, player_id: str) -> bool:
        return self._buckets.take(player_id, self._interval_s)


def used_up() -> Refusal:
    detail = "too many refused calls, buy-ins and changes of seat from this player"
    return Refusal(pb.REASON_RATE_LIMITED, detail)
