"""The reports of what was out of the ordinary: broken rounds, and significant events."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby

import msgspec

from sette import v1 as pb
from sette_audit.reports import movements
from sette_audit.reports.lines import Line, Scope
from sette_audit.reports.sheet import Holds, Row, Sheet
from sette_book import chain, names
from sette_ledger.standing import removal_id

_LARGE = {
    movements.DEPOSIT: "large_deposit",
    movements.WITHDRAWAL: "large_withdrawal",
    movements.REVERSAL: "large_reversal",
    movements.BET: "large_debit",
    movements.WIN: "large_credit",
    movements.ROLLBACK: "large_credit",
    movements.SETTLED: "large_credit",
    movements.HAND: "large_win",
    movements.BANK: "large_win",
    movements.SALE: "large_bank_sale",
}


class _Round(msgspec.Struct):
    players: list[str]
    # By seat and hand, until each is settled.
    stakes: dict[tuple[int, int], int] = {}
    settled: int = 0
    refunded: int = 0
    # By the entries: into escrow, less out of it.
    escrow: int = 0


def voids(lines: Iterable[Line], scope: Scope, sheet: Sheet) -> None:
    sheet.columns = {
        "time": Holds.TIME,
        "currency": Holds.TEXT,
        "table": Holds.TEXT,
        "round": Holds.NUMBER,
        "what": Holds.TEXT,
        **dict.fromkeys(("settled", "refunded", "open"), Holds.SUM),
        "actor": Holds.PERSON,
        "detail": Holds.TEXT,
    }
    sheet.notes.append(
        "Stakes are the whole round's. Those settled before a void stand, and the rest go back. "
        "An unfinished round was still being played where the period or the trail ends."
    )
    for _, book in groupby(lines, lambda line: line.record.book):
        live: _Round | None = None
        for line in book:
            if not line.is_opening:
                live = _follow(live, line, scope, sheet)
        if live and scope.concerns(*live.players):
            at_stake = sum(live.stakes.values())
            _add(sheet, line, {"what": "unfinished", "settled": live.settled, "open": at_stake})
            sheet.book(line.currency, "open", live.escrow)


def _follow(live: _Round | None, line: Line, scope: Scope, sheet: Sheet) -> _Round | None:
    """Take in a record, and give the round that is live after it."""
    for event in line.record.events:
        kind = event.WhichOneof("kind")
        if kind == "round_started":
            live = _Round([seat.player_id for seat in event.round_started.seats])
        if live is None:
            continue
        wanted = scope.spans(line) and scope.concerns(*live.players)
        if kind in ("bet_placed", "stake_raised", "hand_split"):
            staked = getattr(event, kind)
            if kind == "hand_split":
                _make_room(live, staked)
            live.stakes[staked.seat, staked.hand] = staked.stake
        elif kind == "hand_settled":
            hand = event.hand_settled
            live.stakes.pop((hand.seat, hand.hand), None)
            live.refunded += hand.stake if hand.result == pb.RESULT_VOID else 0
            live.settled += 0 if hand.result == pb.RESULT_VOID else hand.stake
        elif kind == "deadline_renewed" and wanted:
            _add(sheet, line, {"what": "interrupted", "detail": _lateness(event.deadline_renewed)})
        elif kind == "round_ended":
            if event.round_ended.void and wanted:
                _add_void(live, line, sheet)
            live = None
    if live:
        live.escrow += _into_escrow(line)
    return live


def _make_room(live: _Round, split: pb.Staked) -> None:
    """The seat's later hands move up by one."""
    live.stakes = {
        (seat, hand + (seat == split.seat and hand >= split.hand)): stake
        for (seat, hand), stake in live.stakes.items()
    }


def _add_void(live: _Round, line: Line, sheet: Sheet) -> None:
    cells: Row = {"what": "nobody bet", "settled": live.settled, "refunded": live.refunded}
    if line.record.command.HasField("void_round"):
        reason = line.record.command.void_round.reason
        cells |= {"what": "voided", "actor": line.record.actor.id or None, "detail": reason}
    elif line.record.command.HasField("recover"):
        cells |= {"what": "voided", "detail": "by a recovery"}
    elif line.record.command.HasField("bridge_gap"):
        cells |= {"what": "voided", "detail": "by a gap; it may have ended in the lost records"}
    _add(sheet, line, cells)
    sheet.book(line.currency, "refunded", -_into_escrow(line))


def _into_escrow(line: Line) -> int:
    return sum(gain for account, gain in line.postings() if account.startswith("escrow/"))


def _add(sheet: Sheet, line: Line, cells: Row) -> None:
    time_ms, table = line.record.time_ms, line.table_id
    sheet.add(time_ms, time=time_ms, currency=line.currency, table=table, round=line.round, **cells)


def significant(lines: Iterable[Line], scope: Scope, sheet: Sheet) -> None:
    sheet.columns = {
        "time": Holds.TIME,
        "book": Holds.TEXT,
        "record": Holds.NUMBER,
        "what": Holds.TEXT,
        "actor": Holds.PERSON,
        "player": Holds.PERSON,
        "currency": Holds.TEXT,
        "amount": Holds.NUMBER,
        **dict.fromkeys(("detail", "before", "after"), Holds.TEXT),
    }
    # By player: the hashes of their own book's records while barred. Tables come after those books.
    barred: defaultdict[str, list[bytes]] = defaultdict(list)
    for line in lines:
        record = line.record
        if record.carried.standing.restriction:
            barred[record.book.partition("/")[2]].append(chain.hash_of(record.SerializeToString()))
        if not scope.spans(line):
            continue
        heads = barred.get(record.actor.id, ())
        removes = any(record.request_id == removal_id(head, record.book) for head in heads)
        for cells in _significant(line, scope, removes=removes):
            player_id = str(cells.get("player", ""))
            # The house is no brand's, but the staff who draw on it may be a named brand's.
            drew = cells["what"] == "fund_house" and names.named_brand_of(record.actor.id)
            is_of_brand = scope.owns(line) or scope.in_brand(player_id) or drew == scope.brand
            if is_of_brand and scope.player_id in ("", player_id):
                sheet.add(
                    record.time_ms,
                    time=record.time_ms,
                    book=record.book,
                    record=record.sequence,
                    actor=None if removes else record.actor.id or None,
                    currency=line.currency or None,
                    **cells,
                )


def _significant(line: Line, scope: Scope, *, removes: bool) -> Iterator[Row]:
    for event in line.record.events:
        match event.WhichOneof("kind"):
            case "controlled":
                used = event.controlled
                words = {"detail": used.reason, "before": used.before, "after": used.after}
                yield {"what": used.what, **words, **_subject(line)}
            case "transfer_sent" if _funds_with_no_reason(line.record):
                yield {"what": "fund_house", **_subject(line)}
            case "table_created":
                yield {"what": "table_created", "detail": event.table_created.name}
            case "table_closed":
                yield {
                    "what": "table_closing" if event.table_closed.after_round else "table_closed"
                }
            case "pause_changed":
                yield {"what": "play_paused" if event.pause_changed.paused else "play_resumed"}
            case "draw_abandoned":
                yield {"what": "draw_abandoned", "detail": f"draw {event.draw_abandoned.draw}"}
            case "shortfall":
                borne = event.shortfall
                yield {"what": "shortfall", "player": borne.owner_id, "amount": borne.amount}
            case "gap_bridged":
                for gain in event.gap_bridged.gains:
                    yield {"what": "gap", "player": gain.owner_id, "amount": gain.amount}
            case "platform_answered" if _fails_adjustment(event.platform_answered):
                call = event.platform_answered.call
                yield {
                    "what": "adjustment_failed",
                    "player": line.wallet_owner_id,
                    "amount": call.amount,
                    "detail": f"the platform answered {call.status} to {call.transfer.reference}",
                }
            case "deadline_renewed":
                yield {"what": "outage", "detail": _lateness(event.deadline_renewed)}
            case "seat_left" if removes or event.seat_left.cause == pb.LEAVE_CAUSE_REMOVED:
                left = event.seat_left
                yield {"what": "player_removed", "player": left.player_id, "amount": left.stack}
    for owner_id, what, amount, other_id, detail in line.movements if scope.large else ():
        # Money between two players is listed once, for whoever gained it.
        size = amount if other_id else abs(amount)
        if what in _LARGE and size >= scope.large:
            yield {"what": _LARGE[what], "player": owner_id, "amount": amount, "detail": detail}


def _fails_adjustment(outcome: pb.PlatformOutcome) -> bool:
    """Its control was recorded before the platform was asked for the money."""
    is_adjustment = outcome.call.transfer.kind == pb.TRANSFER_KIND_ADJUSTMENT
    return is_adjustment and outcome.result != pb.PLATFORM_RESULT_ACCEPTED


def _funds_with_no_reason(record: pb.Record) -> bool:
    """With one, it is recorded as a control."""
    is_funding = record.actor.role == pb.ROLE_OPERATOR and record.command.HasField("buy_in")
    return is_funding and not record.command.reason


def _subject(line: Line) -> Row:
    """Whom a control concerns, and what it gave them."""
    book, command = line.record.book, line.record.command
    if command.HasField("adjust"):
        return {"player": command.adjust.player_id, "amount": command.adjust.amount}
    if command.HasField("withdraw"):
        return {"player": line.wallet_owner_id, "amount": -command.withdraw.amount}
    if command.HasField("attend_call"):
        paid = sum(event.withdrawn.amount for event in line.record.events)
        return {"player": line.wallet_owner_id, "amount": -paid or None}
    if command.HasField("unseat"):
        return {"player": command.unseat.player_id}
    if command.HasField("buy_in"):
        return {"player": names.HOUSE, "amount": -command.buy_in.amount}
    if command.HasField("withdraw_house"):
        return {"player": names.HOUSE, "amount": command.withdraw_house.amount}
    return {"player": book.partition("/")[2]} if names.is_player(book) else {}


def _lateness(renewed: pb.DeadlineRenewed) -> str:
    return f"a deadline was found {renewed.late_ms / 1000:.1f} s late, and renewed"
