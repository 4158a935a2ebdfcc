"""What the operator earned from play, by period, brand and pool."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeAlias

from sette import v1 as pb
from sette_audit.reports.lines import Line, Scope
from sette_audit.reports.settlement import period_of
from sette_audit.reports.sheet import Holds, Row, Sheet
from sette_book.names import HOUSE, brand_of
from sette_game.state import COVER

_FIGURES = (
    "hands",
    "stakes",
    "winnings",
    "bankers_win",
    "house_win",
    "rake",
    "ggr",
    "house_rake",
    "refunds",
    "bank_sales",
)
# Entries return a void stake just as they do a tied one, so these are checked with the refunds.
_WITH_REFUNDS = ("stakes", "winnings")
_CHECKED = tuple(figure for figure in _FIGURES if figure not in ("hands", "refunds"))

_SUMS_NOTE = (
    "Winnings include the stakes that came back, and are before rake. Stakes less winnings is what "
    "the banks won: players as bankers, and the house. Gross gaming revenue (ggr) is the house's "
    "win plus the rake that players paid. House rake is the part of the house's win that went to "
    "the operator's wallet. Refunds and bank sales are in no other column."
)
_BRANDS_NOTE = (
    "A hand counts when it is settled, for the brand of whoever played it. "
    "Rake and the price of a bank count for the brand of whoever paid."
)
_GAP_NOTE = "Records of this period were lost, and the play in them is in no column."

# The player for whose brand an amount counts, its figure, and the amount.
_Share: TypeAlias = tuple[str | None, str, int]


class _Group(NamedTuple):
    period: str
    currency: str
    brand: str
    pool: str


def revenue(lines: Iterable[Line], scope: Scope, sheet: Sheet) -> None:
    labels = _Group._fields if scope.by else _Group._fields[1:]
    sheet.columns = dict.fromkeys(labels, Holds.TEXT) | dict.fromkeys(_FIGURES, Holds.SUM)
    sheet.notes += [_SUMS_NOTE, _BRANDS_NOTE]
    told: defaultdict[_Group, Counter[str]] = defaultdict(Counter)
    booked: defaultdict[_Group, Counter[str]] = defaultdict(Counter)
    for line in filter(scope.spans, lines):
        if line.config is None:
            continue
        if line.record.command.HasField("bridge_gap") and _GAP_NOTE not in sheet.notes:
            sheet.notes.append(_GAP_NOTE)
        period, pool = period_of(line, scope), line.config.pool.pool_id
        for sums, shares in ((told, _by_events(line)), (booked, _by_entries(line))):
            for player_id, figure, amount in shares:
                if scope.in_brand(player_id):
                    brand = brand_of(player_id or "")
                    sums[_Group(period, line.currency, brand, pool)][figure] += amount

    for group in sorted(told.keys() | booked.keys()):
        row = told[group]
        row["ggr"] = row["house_win"] + row["rake"]
        named: Row = {label: getattr(group, label) or None for label in labels}
        sheet.add(0, **named, **{figure: row[figure] for figure in _FIGURES})
        for figure in _CHECKED:
            name = f"{figure} of {', '.join(filter(None, (group.brand, group.pool, group.period)))}"
            refunds = row["refunds"] if figure in _WITH_REFUNDS else 0
            sheet.tell(group.currency, name, row[figure] + refunds)
            sheet.book(group.currency, name, booked[group][figure])


def _by_events(line: Line) -> Iterator[_Share]:
    for event in line.record.events:
        if event.HasField("hand_settled"):
            yield from _of_hand(line, event.hand_settled)
        elif event.offer_ended.end == pb.OFFER_END_ACCEPTED:
            yield event.offer_ended.buyer_id, "bank_sales", event.offer_ended.offer.price


def _of_hand(line: Line, hand: pb.HandSettled) -> Iterator[_Share]:
    player_id, is_house = line.seats[hand.seat], line.banker_id == HOUSE
    if hand.result == pb.RESULT_VOID:
        yield player_id, "refunds", hand.stake
        return
    yield player_id, "hands", 1
    yield player_id, "stakes", hand.stake
    yield player_id, "winnings", hand.stake + hand.winnings
    yield player_id, "house_win" if is_house else "bankers_win", -hand.winnings
    if hand.winnings > 0:
        yield player_id, "rake", hand.rake
    elif is_house:
        yield player_id, "house_rake", hand.rake
    elif hand.rake:
        yield line.banker_id, "rake", hand.rake


def _by_entries(line: Line) -> Iterator[_Share]:
    player_id = None
    for entry in line.record.entries:
        amount, is_stake = entry.amount, entry.source.startswith("escrow/")
        # A hand's entries begin with its stake leaving escrow.
        if is_stake:
            player_id = line.owner_of(entry.source)
            yield player_id, "stakes", amount
        match entry.kind:
            case pb.ENTRY_KIND_RETURN if is_stake:
                yield player_id, "winnings", amount
            case pb.ENTRY_KIND_WINNINGS:
                if entry.source == COVER:
                    yield player_id, "winnings", amount
                gain = amount if is_stake else -amount
                if line.owner_of(entry.destination if is_stake else entry.source) == HOUSE:
                    yield from ((player_id, figure, gain) for figure in ("house_win", "ggr"))
                else:
                    yield player_id, "bankers_win", gain
            case pb.ENTRY_KIND_RAKE if (payer_id := line.owner_of(entry.source)) != HOUSE:
                yield from ((payer_id, figure, amount) for figure in ("rake", "ggr"))
            case pb.ENTRY_KIND_RAKE:
                yield player_id, "house_rake", amount
            case pb.ENTRY_KIND_BANK_SALE:
                yield line.owner_of(entry.source), "bank_sales", amount
