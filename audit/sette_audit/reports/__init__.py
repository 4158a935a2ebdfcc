"""Reports: folds over a verified trail's records, each checked against the ledger's entries."""

import enum
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from sette import v1 as pb
from sette_audit.reports import balances, collusion, incidents, play, returns, revenue, settlement
from sette_audit.reports.lines import Line, Scope, follow
from sette_audit.reports.movements import reconciled
from sette_audit.reports.sheet import Sheet
from sette_audit.scratch import scratch_database


class Kind(enum.StrEnum):
    BALANCE = "balance"
    STATEMENT = "statement"
    DAILY = "daily"
    SALES = "sales"
    VOIDS = "voids"
    RETURN = "return"
    EVENTS = "events"
    FLOW = "flow"
    SETTLEMENT = "settlement"
    REVENUE = "revenue"
    COLLUSION = "collusion"


class Report(NamedTuple):
    title: str
    fold: Callable[[Iterable[Line], Scope, Sheet], None]
    # The filters that fit it, besides period, currency and brand.
    filters: tuple[str, ...]
    # Whether it needs the books that lay still in the period, for what they hold.
    cumulative: bool = False


REPORTS = {
    Kind.BALANCE: Report("Trial balance", balances.trial_balance, ("table",), cumulative=True),
    Kind.STATEMENT: Report("Player statement", balances.statement, ("player",), cumulative=True),
    Kind.DAILY: Report("Stakes, wins, rake and house result by day", play.daily, ("table",)),
    Kind.SALES: Report("Bank sales", play.sales, ("table", "player")),
    Kind.VOIDS: Report("Void and interrupted rounds", incidents.voids, ("table", "player")),
    Kind.RETURN: Report("Observed and theoretical return", returns.returns, ("table", "player")),
    Kind.EVENTS: Report("Significant events", incidents.significant, ("table", "player", "large")),
    Kind.FLOW: Report("Net flow between players", play.flow, ("table", "player")),
    Kind.SETTLEMENT: Report(
        "Settlement by brand", settlement.settlement, ("by", "transactions"), cumulative=True
    ),
    Kind.REVENUE: Report("Gaming revenue", revenue.revenue, ("table", "by")),
    Kind.COLLUSION: Report("Leads on collusion", collusion.collusion, ("table", "player")),
}


@contextmanager
def report(kind: Kind, records: Iterable[tuple[pb.Record, bool]], scope: Scope) -> Iterator[Sheet]:
    """`records` are those of `read_records`. Raises `Unreconciled` before any row can be read."""
    with scratch_database() as database:
        sheet = Sheet(database)
        lines = (line for line in reconciled(follow(records)) if scope.reaches(line))
        REPORTS[kind].fold(lines, scope, sheet)
        sheet.reconcile()
        yield sheet
