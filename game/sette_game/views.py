"""The one gate between a table's state and what callers see. Views are built up from allowed
fields, never by deleting secrets from a copy.

Most of a view is as it was a moment ago, so its pieces are encoded once and remembered. Encoded
messages that are joined decode as one, with their repeated fields in order.
"""

import functools
from collections.abc import Mapping
from typing import Any

from sette import v1 as pb
from sette_book.names import HOUSE
from sette_book.stored import StoredValue
from sette_game import actions, config, hands
from sette_game.cards import BY_NAME, HIDDEN, NAMES
from sette_game.config import Config
from sette_game.legal import Amounts, Move
from sette_game.rules import Rules
from sette_game.state import COVER, Hand, Table, pending_of, stack_of

_remembered = functools.lru_cache(maxsize=32_768)


class Label(StoredValue, frozen=True):
    """How a player is shown. It comes from their token, and never enters a record."""

    name: str = ""
    bot: bool = False


_NO_LABEL = Label()
_ALWAYS_THE_SAME = {
    move: pb.SeatView(
        legal_actions=[pb.LegalAction(action=pb.Action(kind=move.kind))]
    ).SerializeToString()
    for move in actions.BARE_MOVES
}


def table_view(
    table: Table, sequence: int, now_ms: int, labels: Mapping[str, Label]
) -> pb.TableView:
    view = pb.TableView.FromString(encode_table(table, sequence, labels))
    view.now_ms = now_ms
    return view


def seat_view(table: Table, player_id: str) -> pb.SeatView | None:
    encoded = encode_seat(table, player_id)
    return None if encoded is None else pb.SeatView.FromString(encoded)


def encode_table(table: Table, sequence: int, labels: Mapping[str, Label]) -> bytes:
    balances = table.accounts.balances
    pieces = [_config(table.config)]
    for number, seat in sorted(table.seats.items()):
        pieces.append(
            _seat(
                number,
                seat.player_id,
                labels.get(seat.player_id, _NO_LABEL),
                balances.get(stack_of(number), 0),
                balances.get(pending_of(number), 0),
                (seat.sitting_out, seat.refuses_bank, seat.leaving, number in table.cuts),
            )
        )
    active = _active_hand(table)
    for hand in _hands(table):
        pieces.append(_hand(pb.TableView, table, hand, tuple(hand.public_cards()), hand is active))
    view = pb.TableView(
        table_id=table.table_id,
        sequence=sequence,
        phase=table.phase,
        round=table.draw,
        commitment=table.commitment,
        banker=table.banker,
        awaited=table.awaited(),
        deadline_ms=table.deadline_ms,
        offer=table.offer.message() if table.offer else None,
        closing=table.closing and table.round is not None,
        cover=balances.get(COVER, 0),
        paused=table.held and not table.closing,
    )
    return view.SerializeToString() + b"".join(pieces)


def encode_seat(table: Table, player_id: str) -> bytes | None:
    seat = table.seat_of(player_id)
    if seat is None:
        return None
    number = seat.number
    pieces = [_seat_number(number)]
    for hand in _hands(table):
        if hand.seat == number:
            cards = tuple(map(NAMES.__getitem__, hand.cards))
            pieces.append(_hand(pb.SeatView, table, hand, cards, hand is _active_hand(table)))
    for move, amounts in actions.allowed(table, seat):
        pieces.append(
            _ALWAYS_THE_SAME.get(move) or _legal(move, amounts, *actions.moment(table, move))
        )
    return b"".join(pieces)


def change_of(record: pb.Record) -> pb.Change:
    return pb.Change(sequence=record.sequence, time_ms=record.time_ms, events=record.events)


def _hands(table: Table) -> list[Hand]:
    live = table.round
    if live is None:
        return table.shown
    return [*live.hands, live.banker_hand] if live.banker_hand.cards else live.hands


def _active_hand(table: Table) -> Hand | None:
    return table.live.active_hand if table.phase in (pb.PHASE_PLAYING, pb.PHASE_BANKING) else None


@_remembered
def _config(settled: Config) -> bytes:
    return pb.TableView(config=config.to_message(settled)).SerializeToString()


@_remembered
def _seat_number(number: int) -> bytes:
    return pb.SeatView(seat=number).SerializeToString()


@_remembered
def _seat(
    number: int, player_id: str, label: Label, stack: int, pending: int, flags: tuple[bool, ...]
) -> bytes:
    seat = pb.Seat(
        seat=number,
        player_id=player_id,
        name=label.name,
        bot=label.bot,
        house=player_id == HOUSE,
        stack=stack,
        pending=pending,
    )
    seat.sitting_out, seat.refuses_bank, seat.leaving, seat.has_cut = flags
    return pb.TableView(seats=[seat]).SerializeToString()


def _hand(view_type: Any, table: Table, hand: Hand, cards: tuple[str, ...], active: bool) -> bytes:
    """`cards` are those that the viewer may see; the hand's own are not looked at."""
    rest = (hand.seat, hand.index, hand.stake, active, hand.result, hand.winnings)
    return _hand_as_seen(view_type, table.config.rules, cards, tuple(hand.face_down), rest)


@_remembered
def _hand_as_seen(
    view_type: Any,
    rules: Rules,
    cards: tuple[str, ...],
    face_down: tuple[bool, ...],
    rest: tuple[Any, ...],
) -> bytes:
    hand = pb.Hand(cards=cards, face_down=face_down)
    hand.seat, hand.hand, hand.stake, hand.active, hand.result, hand.winnings = rest
    if cards and HIDDEN not in cards:
        seen = [BY_NAME[card] for card in cards]
        hand.total_halves = hands.total(rules, seen)
        hand.rank = hands.describe(hands.rank(rules, seen))
    encoded: bytes = view_type(hands=[hand]).SerializeToString()
    return encoded


@_remembered
def _legal(move: Move, amounts: Amounts | None, *moment: Any) -> bytes:
    view = pb.SeatView()
    legal = view.legal_actions.add()
    actions.write_action(legal.action, move, *moment)
    if amounts is not None:
        legal.action.amount = legal.range.min = amounts.least
        legal.range.max = amounts.greatest
    return view.SerializeToString()
