"""What a seat may do. `terms` alone decides it, both to refuse actions and to list them."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from sette import v1 as pb
from sette_game import bank, hands, play
from sette_game.cards import is_four, is_picture
from sette_game.state import HOUSE_SEAT, Hand, Seat, Table


class Move(NamedTuple):
    """An action without its amount."""

    kind: pb.ActionKind.ValueType
    face_down: bool = False
    raises: bool = False
    seat: int | None = None
    hand: int = 0


class Bar(NamedTuple):
    """Why a move is not allowed. A value and not an exception, as listing meets many."""

    reason: pb.Reason.ValueType
    detail: str


class Amounts(NamedTuple):
    """The amounts that a move allows: what the rules say, and what the two stacks can bear."""

    least: int
    most: int
    by_stack: int
    by_bank: int

    @property
    def greatest(self) -> int:
        return min(self.most, self.by_stack, self.by_bank)


# None means that the move is allowed and takes no amount.
Terms: TypeAlias = Bar | Amounts | None

_OF_THE_NEXT_ROUND = frozenset({pb.ACTION_KIND_START, pb.ACTION_KIND_OFFER, pb.ACTION_KIND_ACCEPT})
# The moves for which a player's standing is looked up.
NEW_RISKS = _OF_THE_NEXT_ROUND | {pb.ACTION_KIND_BET, pb.ACTION_KIND_SIT_IN}

_NOT_IN_RULES = Bar(pb.REASON_NOT_IN_RULES, "the table's rules do not offer this")
_NOT_YOUR_TURN = Bar(pb.REASON_NOT_YOUR_TURN, "the table is not waiting for this seat")
_NOT_THE_BANKER = Bar(pb.REASON_NOT_THE_BANKER, "only the banker may do this")
_WRONG_PHASE = Bar(pb.REASON_WRONG_PHASE, "the table is not in the phase for this")
_SITTING_OUT = Bar(pb.REASON_SITTING_OUT, "the seat is sitting out")
_NO_CHANGE = Bar(pb.REASON_NO_CHANGE, "the seat is already in that state")
_NO_SUCH_OFFER = Bar(pb.REASON_NO_SUCH_OFFER, "no such offer is open to this seat")
_PAUSED = Bar(pb.REASON_PAUSED, "the table is paused")
_MUST_DRAW = Bar(pb.REASON_MUST_DRAW, "the rules make this hand draw")
_PACK_EMPTY = Bar(pb.REASON_PACK_EMPTY, "no card is left to deal")


def terms(table: Table, seat: Seat, move: Move) -> Terms:
    if seat.leaving:
        return Bar(pb.REASON_SEAT_LEAVING, "the seat is leaving")
    if seat.barred and _adds_risk(table, move):
        return Bar(pb.REASON_PLAYER_BARRED, "the player is suspended or excluded")
    if move.kind in _OF_THE_NEXT_ROUND and table.held:
        return _PAUSED
    return _TERMS[move.kind](table, seat, move)


def can_stake_more(table: Table, seat: int) -> bool:
    """Of a seat that is to name its whole stake: whether it has more than one to choose from."""
    found = _bet(table, table.seats[seat], Move(pb.ACTION_KIND_BET))
    return isinstance(found, Amounts) and found.greatest > found.least


def can_only_stand(table: Table, seat: Seat) -> bool:
    """Of the seat whose turn it is. With no card to draw, a banker's call changes nothing."""
    if play.has_card(table.live):
        return False
    hand = table.live.active_hand
    if table.config.rules.split == "none" or table.phase != pb.PHASE_PLAYING:
        return True
    # By the cards that all can see, or not waiting would give a hidden one away.
    seen = [card for card, down in zip(hand.cards, hand.face_down, strict=True) if not down]
    if len(hand.cards) != 2 or not all(map(is_picture, seen)):
        return True
    return _stakes(table, seat, hand.stake, hand.stake).greatest < hand.stake


def _adds_risk(table: Table, move: Move) -> bool:
    if move.kind == pb.ACTION_KIND_BET:
        # After the card, a bet of the minimum only confirms the stake that is down.
        return table.phase != pb.PHASE_STAKING
    return move.raises or move.kind == pb.ACTION_KIND_SPLIT or move.kind in NEW_RISKS


def _start(table: Table, seat: Seat, _: Move) -> Terms:
    if table.round:
        return _WRONG_PHASE
    if seat.number != table.banker:
        return _NOT_THE_BANKER
    if seat.sitting_out:
        return _SITTING_OUT
    if table.phase == pb.PHASE_STARTING:
        return None
    return _unfunded(table, seat.number) or _WRONG_PHASE


def _unfunded(table: Table, banker: int) -> Bar | None:
    if bank.is_funded(table, banker):
        return None
    needed = bank.funds_needed(table, banker)
    return Bar(pb.REASON_BANK_UNFUNDED, f"the bank needs a stack of {needed}")


def _bet(table: Table, seat: Seat, _: Move) -> Terms:
    config, live = table.config, table.round
    if live is None and config.is_solo:
        bar = _solo_start(table, seat)
    else:
        bar = _turn(table, seat, pb.PHASE_BETTING, pb.PHASE_STAKING)
    if bar:
        return bar
    if table.phase == pb.PHASE_STAKING:
        most = config.min_bet if seat.barred else config.max_bet
        return _stakes(table, seat, config.min_bet, most, staked=config.min_bet)
    most = config.min_bet if config.rules.bet_after_card else config.max_bet
    reserved = config.min_bet * (len(live.unanswered) - 1) if live else 0
    return _stakes(table, seat, config.min_bet, most, reserved=reserved)


def _solo_start(table: Table, seat: Seat) -> Bar | None:
    """At a solo table, the bet starts the round."""
    if table.held:
        return _PAUSED
    if seat.sitting_out:
        return _SITTING_OUT
    if table.phase == pb.PHASE_STARTING:
        return None
    if not table.can_bet(seat.number):
        return Bar(pb.REASON_STACK_SHORT, f"the least bet is {table.config.min_bet}")
    return _unfunded(table, HOUSE_SEAT) or _WRONG_PHASE


def _pass(table: Table, seat: Seat, _: Move) -> Terms:
    return _turn(table, seat, pb.PHASE_BETTING)


def _stand(table: Table, seat: Seat, _: Move) -> Terms:
    if bar := _turn(table, seat, pb.PHASE_PLAYING, pb.PHASE_BANKING):
        return bar
    return _MUST_DRAW if table.config.rules.must_draw and play.must_draw(table) else None


def _draw(table: Table, seat: Seat, move: Move) -> Terms:
    if bar := _turn(table, seat, pb.PHASE_PLAYING, pb.PHASE_BANKING):
        return bar
    rules, hand = table.config.rules, table.live.active_hand
    if (move.face_down and rules.face_down == "none") or (move.raises and not rules.raise_on_draw):
        return _NOT_IN_RULES
    if table.phase == pb.PHASE_BANKING and (move.face_down or move.raises):
        return _not_eligible("the banker draws face up and has no stake")
    if move.face_down and rules.face_down == "all" and hand.face_down[0] and len(hand.cards) > 1:
        return _not_eligible("the first draw was face up, so the rest are")
    if not play.has_card(table.live):
        return _PACK_EMPTY
    if move.raises:
        return _stakes(table, seat, hand.stake + 1, table.config.max_bet, staked=hand.stake)
    return None


def _split(table: Table, seat: Seat, _: Move) -> Terms:
    config = table.config
    if config.rules.split == "none":
        return _NOT_IN_RULES
    if bar := _turn(table, seat, pb.PHASE_PLAYING):
        return bar
    hand = table.live.active_hand
    if len(hand.cards) != 2 or not all(map(is_picture, hand.cards)):
        return _not_eligible("only two pictures may be split")
    most = hand.stake if config.rules.split == "equal" else config.max_bet
    return _stakes(table, seat, hand.stake, most)


def _exchange(table: Table, seat: Seat, _: Move) -> Terms:
    if not table.config.rules.exchange_four:
        return _NOT_IN_RULES
    if bar := _turn(table, seat, pb.PHASE_PLAYING):
        return bar
    hand = table.live.active_hand
    if hand.exchanged or len(hand.cards) != 1 or not is_four(hand.cards[0]):
        return _not_eligible("only a first card that is a four may be exchanged, once")
    return None if play.has_card(table.live) else _PACK_EMPTY


def _call(table: Table, seat: Seat, move: Move) -> Terms:
    rules = table.config.rules
    if not rules.banker_calls:
        return _NOT_IN_RULES
    if bar := _turn(table, seat, pb.PHASE_BANKING):
        return bar
    hand = called_hand(table, move)
    if hand is None:
        return Bar(pb.REASON_WRONG_SEAT, "that seat has no such open hand")
    if hands.is_final(hands.rank(rules, hand.cards)):
        return _not_eligible("only a hand that stood may be called")
    return None


def called_hand(table: Table, move: Move) -> Hand | None:
    wanted = (move.seat, move.hand)
    return next((h for h in table.live.open_hands if (h.seat, h.index) == wanted), None)


def _cut(table: Table, seat: Seat, _: Move) -> Terms:
    if not table.takes_cuts:
        return Bar(pb.REASON_CUT_CLOSED, "cuts close at the deal")
    if seat.number in table.cuts:
        return Bar(pb.REASON_CUT_CLOSED, "this seat has cut the draw already")
    return None


def _offer(table: Table, seat: Seat, move: Move) -> Terms:
    if not table.config.rules.bank_sale:
        return _NOT_IN_RULES
    if table.round:
        return _WRONG_PHASE
    if seat.number != table.banker:
        return _NOT_THE_BANKER
    if table.bank_just_sold:
        return Bar(pb.REASON_BANK_JUST_SOLD, "a round must be dealt before the bank is sold again")
    if move.seat is None or move.seat == seat.number or not bank.is_willing(table, move.seat):
        return Bar(pb.REASON_WRONG_SEAT, "the buyer must be another seat that plays and will bank")
    cap = table.config.max_bank_price
    return Amounts(0, cap, cap, cap)


def _accept(table: Table, seat: Seat, _: Move) -> Terms:
    if table.offer is None or table.offer.buyer != seat.number:
        return _NO_SUCH_OFFER
    if not bank.is_willing(table, seat.number):
        return Bar(pb.REASON_WRONG_SEAT, "the buyer must play and be willing to bank")
    needed = table.offer.price + bank.funds_needed(table, seat.number)
    if table.stack(seat.number) < needed:
        return Bar(pb.REASON_BANK_UNFUNDED, f"the price and the bank need a stack of {needed}")
    return None


def _decline(table: Table, seat: Seat, _: Move) -> Terms:
    return None if table.offer and table.offer.buyer == seat.number else _NO_SUCH_OFFER


def _withdraw(table: Table, seat: Seat, _: Move) -> Terms:
    return None if table.offer and table.offer.seller == seat.number else _NO_SUCH_OFFER


def _sitting(_: Table, seat: Seat, move: Move) -> Terms:
    return _NO_CHANGE if seat.sitting_out == (move.kind == pb.ACTION_KIND_SIT_OUT) else None


def _banking(table: Table, seat: Seat, move: Move) -> Terms:
    if table.config.house_banked:
        return _NOT_IN_RULES
    return _NO_CHANGE if seat.refuses_bank == (move.kind == pb.ACTION_KIND_REFUSE_BANK) else None


def _leave(_table: Table, _seat: Seat, _move: Move) -> Terms:
    return None


def _turn(table: Table, seat: Seat, *phases: pb.Phase.ValueType) -> Bar | None:
    if table.phase not in phases:
        return _WRONG_PHASE
    return None if seat.number in table.awaited() else _NOT_YOUR_TURN


def _stakes(
    table: Table, seat: Seat, least: int, most: int, *, staked: int = 0, reserved: int = 0
) -> Amounts:
    """Whole stakes, of which `staked` is already down. The bank keeps cover for `reserved`."""
    banker = table.round.banker if table.round else HOUSE_SEAT
    coverable = table.stack(banker) // table.config.rules.top_multiple - reserved
    return Amounts(least, most, staked + table.stack(seat.number), staked + coverable)


def _not_eligible(detail: str) -> Bar:
    return Bar(pb.REASON_HAND_NOT_ELIGIBLE, detail)


_TERMS: dict[pb.ActionKind.ValueType, Callable[[Table, Seat, Move], Terms]] = {
    pb.ACTION_KIND_START: _start,
    pb.ACTION_KIND_BET: _bet,
    pb.ACTION_KIND_PASS: _pass,
    pb.ACTION_KIND_DRAW: _draw,
    pb.ACTION_KIND_STAND: _stand,
    pb.ACTION_KIND_SPLIT: _split,
    pb.ACTION_KIND_EXCHANGE: _exchange,
    pb.ACTION_KIND_CALL: _call,
    pb.ACTION_KIND_CUT: _cut,
    pb.ACTION_KIND_OFFER: _offer,
    pb.ACTION_KIND_ACCEPT: _accept,
    pb.ACTION_KIND_DECLINE: _decline,
    pb.ACTION_KIND_WITHDRAW_OFFER: _withdraw,
    pb.ACTION_KIND_SIT_OUT: _sitting,
    pb.ACTION_KIND_SIT_IN: _sitting,
    pb.ACTION_KIND_REFUSE_BANK: _banking,
    pb.ACTION_KIND_WELCOME_BANK: _banking,
    pb.ACTION_KIND_LEAVE: _leave,
}
