"""Who may be passing money to whom: ordered pairs of players, ranked by evidence.

`watch` follows each table, and `conduct` replays its rounds and prices each move with `values`.
`chances` keeps what they note, in each of the `ways`, and `evidence` weighs one pair's chances
against the giver's others.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import groupby, permutations

from sette import v1 as pb
from sette_audit.reports import movements
from sette_audit.reports.collusion.chances import ROUNDS_TO_READ, Chances, Finding, Pair
from sette_audit.reports.collusion.watch import Watch
from sette_audit.reports.collusion.ways import WAYS
from sette_audit.reports.lines import Line, Scope
from sette_audit.reports.sheet import Holds, Row, Sheet
from sette_audit.scratch import scratch_database
from sette_book.names import HOUSE

# The evidence from which a pair is listed, and from which its lead is called strong.
LISTED = 2
STRONG = 4
# What always sitting together adds. Little, since honest friends do it too.
_TOGETHER = 0.5
# The share of rounds from which that is given as a reason.
_OFTEN = 0.5

_AMOUNTS = tuple(dict.fromkeys(way.column for way in WAYS))

_LEAD_NOTE = (
    "Each row is a lead, not a verdict: read its rounds with `sette show`. Evidence compares how "
    "the first player treats the second with how they treat others, and each point is ten times "
    f"the odds. Pairs are listed from {LISTED}, and a lead is strong from {STRONG}."
)
_AMOUNTS_NOTE = (
    "Given and its parts are estimates of the value given away, whatever cards then came. Only net "
    "is money that moved: all that went from the first player to the second, before rake."
)


class _Company:
    """Who sat with whom, and what passed between them by the events and by the entries."""

    def __init__(self) -> None:
        self.rounds: Counter[tuple[str, str]] = Counter()
        self.together: Counter[Pair] = Counter()
        self.told: Counter[Pair] = Counter()
        self.booked: Counter[Pair] = Counter()

    def follow(self, line: Line) -> None:
        currency = line.currency
        for event in line.record.events:
            if event.HasField("round_ended") and not event.round_ended.void:
                ids = {seat.player_id for seat in event.round_ended.seats} - {HOUSE}
                self.rounds.update((currency, player_id) for player_id in ids)
                self.together.update(Pair(currency, *two) for two in permutations(ids, 2))
        for owner_id, what, amount, other_id, _ in line.movements:
            if other_id and what in movements.BETWEEN_PLAYERS:
                self.told[Pair(currency, other_id, owner_id)] += amount
        for entry in line.record.entries:
            if entry.kind in (pb.ENTRY_KIND_WINNINGS, pb.ENTRY_KIND_BANK_SALE):
                ends = (entry.source, entry.destination)
                giver, taker = (line.owner_of(account) or "" for account in ends)
                self.booked[Pair(currency, giver, taker)] += entry.amount
                self.booked[Pair(currency, taker, giver)] -= entry.amount


def collusion(lines: Iterable[Line], scope: Scope, sheet: Sheet) -> None:
    sheet.columns = {
        "currency": Holds.TEXT,
        "from": Holds.PERSON,
        "to": Holds.PERSON,
        "evidence": Holds.NUMBER,
        "lead": Holds.TEXT,
        "together": Holds.PERCENT,
        **dict.fromkeys((*_AMOUNTS, "given"), Holds.SUM),
        # Two rows can be about the same money.
        "net": Holds.NUMBER,
        **dict.fromkeys(("rounds", "reasons"), Holds.TEXT),
    }
    sheet.notes += [_LEAD_NOTE, _AMOUNTS_NOTE]
    company = _Company()
    pairs: defaultdict[Pair, list[Finding]] = defaultdict(list)
    with scratch_database() as database:
        chances = Chances(database)
        at_tables = (line for line in lines if line.table_id)
        for place, book in groupby(at_tables, lambda line: (line.currency, line.table_id)):
            watch = Watch(chances, scope, *place)
            for line in book:
                watch.follow(line)
                if scope.spans(line):
                    company.follow(line)
            watch.close()
        for finding in chances.findings(WAYS):
            if scope.concerns(finding.pair.giver_id, finding.pair.taker_id):
                pairs[finding.pair].append(finding)
    for pair, findings in sorted(pairs.items()):
        _add(sheet, company, pair, sorted(findings, key=lambda finding: -finding.evidence))


def _add(sheet: Sheet, company: _Company, pair: Pair, findings: list[Finding]) -> None:
    currency, giver_id, taker_id = pair
    together, rounds = company.together[pair], company.rounds[currency, giver_id]
    share = together / rounds if rounds else 0
    evidence = round(sum(finding.evidence for finding in findings) + _TOGETHER * share, 1)
    if evidence < LISTED:
        return
    amounts = {
        column: sum(finding.given for finding in findings if finding.way.column == column)
        for column in _AMOUNTS
    }
    reasons = [_reason(finding) for finding in findings]
    if share >= _OFTEN:
        reasons.append(f"sat with this player in {together} of {rounds} rounds")
    cells: Row = {
        "currency": currency,
        "from": giver_id,
        "to": taker_id,
        "evidence": evidence,
        "lead": "strong" if evidence >= STRONG else "weak",
        "together": round(100 * share, 2),
        **amounts,
        "given": sum(amounts.values()),
        "net": company.told[pair],
        "rounds": _rounds_to_read(findings),
        "reasons": "; ".join(reasons),
    }
    sheet.add(0, -evidence, **cells)
    figure = f"what {giver_id} lost to {taker_id}"
    sheet.tell(currency, figure, company.told[pair])
    sheet.book(currency, figure, company.booked[pair])


def _reason(finding: Finding) -> str:
    own, others = finding.with_taker, finding.with_others
    usual = f"{_taken(others)} with others" if any(others) else "no others to compare"
    return f"{finding.way.words.format(_taken(own))} ({usual})"


def _taken(counts: list[int]) -> str:
    return f"{sum(counts[1:])} of {sum(counts)}"


def _rounds_to_read(findings: list[Finding]) -> str:
    """The worst of each finding, then the next worst of each, and so on."""
    worst = (each.rounds[n] for n in range(ROUNDS_TO_READ) for each in findings if each.rounds[n:])
    named = dict.fromkeys(f"{table_id} {round_}" for table_id, round_ in worst)
    return "; ".join(list(named)[:ROUNDS_TO_READ])
