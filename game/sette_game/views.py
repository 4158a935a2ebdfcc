"""The one gate between a table's state and what callers see. Views are built up from allowed
fields, never by deleting secrets from a copy."""

from collections.abc import Mapping

import msgspec

from sette import v1 as pb
from sette_game import actions, config, hands
from sette_game.cards import NAMES
from sette_game.rules import Rules
from sette_game.state import COVER, Hand, Table, pending_of


class Label(msgspec.Struct, frozen=True, array_like=True):
    """How a player is shown. It comes from their token, and never enters a record."""

    name: str = ""
    bot: bool = False


_NO_LABEL = Label()


def table_view(
    table: Table, sequence: int, now_ms: int, labels: Mapping[str, Label]
) -> pb.TableView:
    view = pb.TableView(
        table_id=table.table_id,
        sequence=sequence,
        config=config.to_message(table.config),
        phase=table.phase,
        round=table.draw,
        commitment=table.commitment,
        banker=table.banker,
        awaited=table.awaited(),
        deadline_ms=table.deadline_ms,
        now_ms=now_ms,
        offer=table.offer.message() if table.offer else None,
        closing=table.closing and table.round is not None,
        cover=table.accounts[COVER],
        paused=table.held and not table.closing,
    )
    for number, seat in sorted(table.seats.items()):
        label = labels.get(seat.player_id, _NO_LABEL)
        view.seats.add(
            seat=number,
            player_id=seat.player_id,
            name=label.name,
            bot=label.bot,
            house=seat.is_house,
            stack=table.stack(number),
            pending=table.accounts[pending_of(number)],
            sitting_out=seat.sitting_out,
            refuses_bank=seat.refuses_bank,
            leaving=seat.leaving,
            has_cut=number in table.cuts,
        )
    active = _active_hand(table)
    for hand in _hands(table):
        _draw_hand(view.hands.add(), table.config.rules, hand, active, owner=False)
    return view


def seat_view(table: Table, player_id: str) -> pb.SeatView | None:
    seat = table.seat_of(player_id)
    if seat is None:
        return None
    view = pb.SeatView(seat=seat.number)
    active = _active_hand(table)
    for hand in _hands(table):
        if hand.seat == seat.number:
            _draw_hand(view.hands.add(), table.config.rules, hand, active, owner=True)
    for move, amounts in actions.allowed(table, seat):
        if amounts is None:
            view.legal_actions.add(action=actions.action_for(table, move))
        else:
            view.legal_actions.add(
                action=actions.action_for(table, move, amounts.least),
                range=pb.AmountRange(min=amounts.least, max=amounts.greatest),
            )
    return view


def change_of(record: pb.Record) -> pb.Change:
    return pb.Change(sequence=record.sequence, time_ms=record.time_ms, events=record.events)


def _hands(table: Table) -> list[Hand]:
    live = table.round
    if live is None:
        return table.shown
    return [*live.hands, live.banker_hand] if live.banker_hand.cards else live.hands


def _active_hand(table: Table) -> Hand | None:
    return table.live.active_hand if table.phase in (pb.PHASE_PLAYING, pb.PHASE_BANKING) else None


def _draw_hand(
    view: pb.Hand, rules: Rules, hand: Hand, active: Hand | None, *, owner: bool
) -> None:
    view.seat, view.hand, view.stake = hand.seat, hand.index, hand.stake
    view.active, view.result, view.winnings = hand is active, hand.result, hand.winnings
    view.cards.extend([NAMES[card] for card in hand.cards] if owner else hand.public_cards())
    view.face_down.extend(hand.face_down)
    if hand.cards and (owner or not any(hand.face_down)):
        view.total_halves = hands.total(rules, hand.cards)
        view.rank = hands.describe(hands.rank(rules, hand.cards))
