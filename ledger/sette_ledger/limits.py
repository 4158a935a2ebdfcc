"""Counting a wallet's deposits, buy-ins and cash-outs against its owner's limits.

The limits are set in the player's book and arrive as facts. The counts are the wallet's own, so
that checking one and moving the money are a single commit.
"""

import functools
from typing import TypeAlias

from sette import v1 as pb
from sette_book.refusal import Refusal
from sette_book.step import Step
from sette_ledger.days import DAY_MS, date_of

KINDS = {
    pb.LIMIT_KIND_DEPOSIT: "deposit",
    pb.LIMIT_KIND_BUY_IN: "buy-in",
    pb.LIMIT_KIND_LOSS: "loss",
}
PERIODS = {pb.PERIOD_DAY: "day", pb.PERIOD_WEEK: "week", pb.PERIOD_MONTH: "month"}

# Far over any limit, and inside 64 bits however much is bought in and cashed out again.
_MAX_COUNT = 10**18

Kind: TypeAlias = pb.LimitKind.ValueType
Period: TypeAlias = pb.Period.ValueType
# By kind and period: which period it is, and the amount so far. For a loss that is the cash-outs.
Counts: TypeAlias = dict[tuple[Kind, Period], tuple[int, int]]


def period_number(period: Period, time_ms: int) -> int:
    days = time_ms // DAY_MS
    if period == pb.PERIOD_DAY:
        return days
    if period == pb.PERIOD_WEEK:
        # 1970 began three days after a Monday.
        return (days + 3) // 7
    return _month_of(days)


@functools.lru_cache(maxsize=8)
def _month_of(days: int) -> int:
    year, month, _ = date_of(days * DAY_MS)
    return (year - 1970) * 12 + month - 1


def resets_ms(period: Period, now_ms: int) -> int:
    present, time_ms = period_number(period, now_ms), now_ms - now_ms % DAY_MS
    while period_number(period, time_ms) == present:
        time_ms += DAY_MS
    return time_ms


def used(counts: Counts, kind: Kind, period: Period, now_ms: int) -> int:
    amount = _counted(counts, kind, period, now_ms)
    if kind == pb.LIMIT_KIND_LOSS:
        return _counted(counts, pb.LIMIT_KIND_BUY_IN, period, now_ms) - amount
    return amount


def take(counts: Counts, step: Step, kind: Kind, amount: int) -> None:
    """Count new money, unless its owner is barred or it would pass a limit."""
    facts, now_ms = step.record.facts, step.now_ms
    if facts.barred:
        raise barred()
    binding = (kind, pb.LIMIT_KIND_LOSS) if kind == pb.LIMIT_KIND_BUY_IN else (kind,)
    for limit in facts.limits:
        left = max(limit.amount - used(counts, limit.kind, limit.period, now_ms), 0)
        if limit.kind in binding and amount > left:
            raise Refusal(
                pb.REASON_LIMIT_REACHED,
                f"the {KINDS[limit.kind]} limit of {limit.amount} a {PERIODS[limit.period]} "
                f"leaves {left} {limit.currency}",
            )
    _count(counts, kind, amount, now_ms)


def count_cash_out(counts: Counts, step: Step, transfer: pb.Transfer) -> None:
    if transfer.kind == pb.TRANSFER_KIND_CASH_OUT and transfer.amount:
        _count(counts, pb.LIMIT_KIND_LOSS, transfer.amount, step.now_ms)


def _counted(counts: Counts, kind: Kind, period: Period, now_ms: int) -> int:
    number, amount = counts.get((kind, period), (0, 0))
    return amount if number == period_number(period, now_ms) else 0


def _count(counts: Counts, kind: Kind, amount: int, now_ms: int) -> None:
    for period in PERIODS:
        total = min(_counted(counts, kind, period, now_ms) + amount, _MAX_COUNT)
        counts[kind, period] = (period_number(period, now_ms), total)


def give_back(counts: Counts, refunded: pb.Transfer) -> None:
    """A refunded buy-in comes off only the periods in which it was counted."""
    for (kind, period), (number, amount) in counts.items():
        if kind == pb.LIMIT_KIND_BUY_IN and number == period_number(period, refunded.sent_ms):
            counts[kind, period] = (number, amount - refunded.amount)


def barred() -> Refusal:
    return Refusal(pb.REASON_PLAYER_BARRED, "the player is suspended or excluded")


def carry(counts: Counts, carried: pb.Carried) -> None:
    for (kind, period), (number, amount) in sorted(counts.items()):
        carried.usage.add(kind=kind, period=period, number=number, amount=amount)


def restore(carried: pb.Carried) -> Counts:
    return {(usage.kind, usage.period): (usage.number, usage.amount) for usage in carried.usage}
