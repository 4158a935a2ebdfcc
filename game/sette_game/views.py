"""The one gate between a table's state and what callers see. Views are built up from allowed
fields, never by deleting secrets from a copy.

Most of a view is as it was a moment ago, so it is kept in encoded pieces, and only those that may
have changed are rebuilt. Encoded messages that are joined decode as one, with their repeated fields
in order.
"""

import functools
import operator
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import msgspec

from sette import v1 as pb
from sette_book.stored import StoredValue
from sette_game import actions, config, hands, proto_splice
from sette_game.cards import BY_NAME, HIDDEN, NAMES
from sette_game.legal import Amounts, Move
from sette_game.rules import Rules
from sette_game.seating import TIMEOUTS_TO_SIT_OUT
from sette_game.state import COVER, TURNS, Hand, Seat, Table, pending_of, stack_of

_remembered = functools.lru_cache(maxsize=8_192)

_as_public_hand = proto_splice.field(pb.TableView.HANDS_FIELD_NUMBER)
_as_own_hand = proto_splice.field(pb.SeatView.HANDS_FIELD_NUMBER)


class Label(StoredValue, frozen=True):
    """How a player is shown. It comes from their token, and never enters a record."""

    name: str = ""
    bot: bool = False


_NO_LABEL = Label()
_ANY_RULES = Rules()


class _Hand(msgspec.Struct, gc=False):
    """A hand, and how it is encoded for everyone and for its own seat."""

    hand: Hand
    is_active: bool
    public: bytes
    own: bytes


class Views:
    """Those of one table, in any states and in any order. A state must not change once shown."""

    def __init__(self) -> None:
        self._table: Table | None = None
        self._rules = _ANY_RULES
        self._labels: Mapping[str, Label] = {}
        self._hands: list[_Hand] = []
        self._own_hands: dict[int, bytes] = {}
        self._involved: Collection[int] = ()
        # These last for as long as the draw, the seats and the offer stay as they are.
        self._public: pb.TableView | None = None
        self._stacks: list[tuple[pb.Seat, int, str, str]] = []
        self._money: object = None
        self._of_seat: dict[int, bytes] = {}

    def public(self, table: Table, sequence: int, labels: Mapping[str, Label]) -> bytes:
        """An encoded `TableView`, without the time."""
        if table is not self._table:
            self._move_to(table)
        if (view := self._public) is None or labels != self._labels:
            view = self._public = _lasting_part(table, labels)
            self._labels = labels
            self._stacks = [(s, s.seat, stack_of(s.seat), pending_of(s.seat)) for s in view.seats]
            self._money = None
        if self._money != (money := (table.accounts.balances, table.cuts)):
            self._money, balance = money, table.accounts.balances.get
            view.cover = balance(COVER, 0)
            for seat, number, stack, pending in self._stacks:
                seat.stack = balance(stack, 0)
                seat.pending = balance(pending, 0)
                seat.has_cut = number in table.cuts
        view.sequence = sequence
        view.deadline_ms = table.deadline_ms
        closing, paused = table.closing and bool(table.round), table.held and not table.closing
        waiting = _waiting(table.phase, closing, paused, *table.awaited())
        return b"".join((view.SerializeToString(), waiting, *map(_public_of, self._hands)))

    def own(self, table: Table, seat: Seat) -> bytes:
        """An encoded `SeatView`."""
        if table is not self._table:
            self._move_to(table)
        view = self._own_hands.get(number := seat.number, b"")
        if number in self._involved:
            view += _legal_actions(table, actions.allowed_in_game(table, seat))
        if number not in self._of_seat:
            always = _legal_actions(table, actions.allowed_of_seat(table, seat))
            self._of_seat[number] = always + _seat_state(
                number, seat.away_until_ms, seat.timeouts, seat.idle_rounds, seat.barred
            )
        return view + self._of_seat[number]

    def _move_to(self, table: Table) -> None:
        before, self._table = self._table, table
        if before is None or _basis(before) != _basis(table):
            self._public, self._of_seat, self._hands = None, {}, []
            self._rules = _one_copy_of(table.config.rules)
        self._involved = actions.involved(table)
        active = table.live.active_hand if table.phase in TURNS else None
        known, self._hands, self._own_hands = iter(self._hands), [], {}
        for hand in _hands(table):
            shown, is_active = next(known, None), hand is active
            if not (shown and shown.hand == hand and shown.is_active == is_active):
                shown = _encode_hand(self._rules, hand, is_active=is_active)
            self._hands.append(shown)
            self._own_hands[hand.seat] = self._own_hands.get(hand.seat, b"") + shown.own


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
    return Views().public(table, sequence, labels)


def encode_seat(table: Table, player_id: str) -> bytes | None:
    seat = table.seat_of(player_id)
    return Views().own(table, seat) if seat else None


def change_of(record: pb.Record) -> pb.Change:
    return pb.Change(sequence=record.sequence, time_ms=record.time_ms, events=record.events)


_public_of = operator.attrgetter("public")
# All that the lasting pieces depend on, but for the labels.
_basis = operator.attrgetter(
    "table_id", "draw", "commitment", "banker", "offer", "seats", "config", "next_config"
)


def _lasting_part(table: Table, labels: Mapping[str, Label]) -> pb.TableView:
    view = pb.TableView(
        table_id=table.table_id,
        config=config.to_message(table.config),
        next_config=config.to_message(table.next_config) if table.next_config else None,
        round=table.draw,
        commitment=table.commitment,
        banker=table.banker,
        offer=table.offer.message() if table.offer else None,
    )
    for number, seat in sorted(table.seats.items()):
        label = labels.get(seat.player_id, _NO_LABEL)
        view.seats.add(
            seat=number,
            player_id=seat.player_id,
            name=label.name,
            bot=label.bot,
            house=seat.is_house,
            sitting_out=seat.sitting_out,
            refuses_bank=seat.refuses_bank,
            leaving=seat.leaving or seat.unseated,
            waits_for_bank=seat.waits_for_bank,
        )
    return view


def _hands(table: Table) -> list[Hand]:
    live = table.round
    if live is None:
        return table.shown
    return [*live.hands, live.banker_hand] if live.banker_hand.cards else live.hands


def _encode_hand(rules: Rules, hand: Hand, *, is_active: bool) -> _Hand:
    state = _hand_state(hand.seat, hand.index, hand.stake, is_active, hand.result, hand.winnings)
    face_down = tuple(hand.face_down)
    own = public = _cards(rules, tuple(map(NAMES.__getitem__, hand.cards)), face_down)
    if True in face_down:
        public = _cards(rules, tuple(hand.public_cards()), face_down)
    return _Hand(hand, is_active, _as_public_hand(state + public), _as_own_hand(state + own))


@_remembered
def _waiting(phase: pb.Phase.ValueType, closing: bool, paused: bool, *awaited: int) -> bytes:
    view = pb.TableView(phase=phase, closing=closing, paused=paused, awaited=awaited)
    return view.SerializeToString()


@_remembered
def _hand_state(*state: Any) -> bytes:
    hand = pb.Hand()
    hand.seat, hand.hand, hand.stake, hand.active, hand.result, hand.winnings = state
    return hand.SerializeToString()


@_remembered
def _cards(rules: Rules, cards: tuple[str, ...], face_down: tuple[bool, ...]) -> bytes:
    """`cards` are those that the viewer may see, and all else is worked out from them."""
    hand = pb.Hand(cards=cards, face_down=face_down)
    if cards and HIDDEN not in cards:
        seen = [BY_NAME[card] for card in cards]
        hand.total_halves = hands.total(rules, seen)
        hand.rank = hands.describe(hands.rank(rules, seen))
    return hand.SerializeToString()


@_remembered
def _one_copy_of(rules: Rules) -> Rules:
    """Which is found among the keys of `_cards` without comparing its fields."""
    return rules


@_remembered
def _seat_state(number: int, away_until_ms: int, timeouts: int, idle: int, barred: bool) -> bytes:
    view = pb.SeatView(seat=number, away_until_ms=away_until_ms, idle_rounds=idle, barred=barred)
    view.sat_out = bool(away_until_ms) and timeouts >= TIMEOUTS_TO_SIT_OUT
    return view.SerializeToString()


def _legal_actions(table: Table, allowed: Iterable[tuple[Move, Amounts | None]]) -> bytes:
    encoded = b""
    for move, amounts in allowed:
        span = amounts and (amounts.least, amounts.greatest)
        encoded += _legal(move, span, actions.moment(table, move))
    return encoded


@_remembered
def _legal(move: Move, span: tuple[int, int] | None, moment: tuple[int, int, int, bytes]) -> bytes:
    view = pb.SeatView()
    legal = view.legal_actions.add()
    actions.write_action(legal.action, move, *moment)
    if span:
        legal.action.amount, legal.range.max = span
        legal.range.min = legal.action.amount
    return view.SerializeToString()
