"""The reports of what changed hands at the tables: by day, by sale and by pair of players."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from sette import v1 as pb
from sette_audit.reports import movements
from sette_audit.reports.lines import Line, Scope
from sette_audit.reports.sheet import Holds, Sheet
from sette_book.names import HOUSE, OPERATOR
from sette_game.state import COVER

_DAILY_MONEY = ("stakes", "refunds", "wins", "losses", "rake", "house_bank", "house_result")


def daily(lines: Iterable[Line], scope: Scope, sheet: Sheet) -> None:
    figures = ("rounds", "hands", *_DAILY_MONEY)
    sheet.columns = {"day": Holds.TEXT, "currency": Holds.TEXT} | dict.fromkeys(figures, Holds.SUM)
    sheet.notes.append(
        "A hand counts on the day that it is settled. Wins and losses are the players' against "
        "their bankers, before rake. The house result is the rake and what the house made as "
        "banker after its own rake."
    )
    if scope.brand:
        sheet.notes.append("These are the hands that the brand's players played, whoever banked.")
    days: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for line in filter(scope.spans, lines):
        if told := _told_of_play(line, scope):
            days[scope.day_of(line), line.currency].update(told)
        player_id = None
        for entry in line.record.entries:
            # A hand's entries begin with its stake leaving escrow.
            if entry.source.startswith("escrow/"):
                player_id = line.owner_of(entry.source)
            if scope.in_brand(player_id):
                _book_play(line, entry, sheet)
    for (date, currency), sums in days.items():
        sheet.add(date, currency, day=date, currency=currency, **{f: sums[f] for f in figures})
        sheet.tell(currency, "stakes and refunds", sums["stakes"] + sums["refunds"])
        for figure in _DAILY_MONEY[2:]:
            sheet.book(currency, figure, 0)


def _told_of_play(line: Line, scope: Scope) -> Counter[str]:
    told: Counter[str] = Counter()
    for event in line.record.events:
        if event.HasField("round_ended") and not event.round_ended.void:
            ended = event.round_ended
            if scope.in_brand(*(seat.player_id for seat in ended.seats), *ended.left):
                told["rounds"] += 1
        elif event.HasField("hand_settled") and scope.in_brand(line.seats[event.hand_settled.seat]):
            hand = event.hand_settled
            if hand.result == pb.RESULT_VOID:
                told["refunds"] += hand.stake
                continue
            told.update(hands=1, stakes=hand.stake, rake=hand.rake, house_result=hand.rake)
            told["wins" if hand.winnings > 0 else "losses"] += abs(hand.winnings)
            if line.banker_id == HOUSE:
                made = -hand.winnings - (hand.rake if hand.winnings < 0 else 0)
                told.update(house_bank=made, house_result=made)
    return told


def _book_play(line: Line, entry: pb.Entry, sheet: Sheet) -> None:
    currency, amount = line.currency, entry.amount
    if entry.source.startswith("escrow/"):
        sheet.book(currency, "stakes and refunds", amount)
    if entry.kind == pb.ENTRY_KIND_WINNINGS:
        sheet.book(currency, "wins" if entry.source == COVER else "losses", amount)
    elif entry.kind == pb.ENTRY_KIND_RAKE:
        sheet.book(currency, "rake", amount)
    else:
        return
    for account, gain in ((entry.source, -amount), (entry.destination, amount)):
        owner_id = line.owner_of(account)
        sheet.book(currency, "house_bank", gain if owner_id == HOUSE else 0)
        sheet.book(currency, "house_result", gain if owner_id in (HOUSE, OPERATOR) else 0)


def sales(lines: Iterable[Line], scope: Scope, sheet: Sheet) -> None:
    sheet.columns = {
        "time": Holds.TIME,
        "currency": Holds.TEXT,
        "table": Holds.TEXT,
        "seller": Holds.PERSON,
        "buyer": Holds.PERSON,
        "price": Holds.SUM,
    }
    for line in filter(scope.spans, lines):
        for event in line.record.events:
            sale = event.offer_ended
            if sale.end == pb.OFFER_END_ACCEPTED and scope.concerns(sale.seller_id, sale.buyer_id):
                sheet.add(
                    line.record.time_ms,
                    time=line.record.time_ms,
                    currency=line.currency,
                    table=line.table_id,
                    seller=sale.seller_id,
                    buyer=sale.buyer_id,
                    price=sale.offer.price,
                )
                sheet.book(line.currency, "price", 0)
        for entry in line.record.entries:
            if entry.kind == pb.ENTRY_KIND_BANK_SALE and scope.concerns(*_parties(line, entry)):
                sheet.book(line.currency, "price", entry.amount)


def flow(lines: Iterable[Line], scope: Scope, sheet: Sheet) -> None:
    sheet.columns = {"currency": Holds.TEXT, "from": Holds.PERSON, "to": Holds.PERSON}
    sheet.columns |= dict.fromkeys(("hands", "sales", "by_hands", "by_sales", "net"), Holds.SUM)
    sheet.notes.append(
        "Each pair is shown once, from its net loser to its net winner, before rake. "
        "A large flow is a reason to look at the rounds, and is no proof of anything."
    )
    # By currency and the two ids in order: what the first gained from the second.
    pairs: defaultdict[tuple[str, str, str], Counter[str]] = defaultdict(Counter)
    for line in filter(scope.spans, lines):
        for owner_id, what, amount, other_id, _ in line.movements:
            between = what in movements.BETWEEN_PLAYERS
            if between and other_id and owner_id < other_id and scope.concerns(owner_id, other_id):
                way = "sales" if what == movements.SALE else "hands"
                pairs[line.currency, owner_id, other_id].update({way: 1, f"by_{way}": amount})
        for entry in line.record.entries:
            if entry.kind in (pb.ENTRY_KIND_WINNINGS, pb.ENTRY_KIND_BANK_SALE):
                giver, taker = _parties(line, entry)
                if scope.concerns(giver, taker):
                    sheet.book(line.currency, f"the gain of {giver}", -entry.amount)
                    sheet.book(line.currency, f"the gain of {taker}", entry.amount)

    for (currency, first, second), sums in sorted(pairs.items()):
        sign = 1 if sums["by_hands"] + sums["by_sales"] >= 0 else -1
        taker, giver = (first, second)[::sign]
        gains = {way: sign * sums[way] for way in ("by_hands", "by_sales")}
        net = sum(gains.values())
        cells = {"currency": currency, "from": giver, "to": taker}
        counts = {"hands": sums["hands"], "sales": sums["sales"]}
        sheet.add(currency, -float(net), **cells, **counts, **gains, net=net)
        sheet.tell(currency, f"the gain of {giver}", -net)
        sheet.tell(currency, f"the gain of {taker}", net)


def _parties(line: Line, entry: pb.Entry) -> tuple[str | None, str | None]:
    return line.owner_of(entry.source), line.owner_of(entry.destination)
