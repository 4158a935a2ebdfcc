"""A player's action from end to end: its form, whether it is legal, and what it sets off."""

import itertools
from collections.abc import Collection, Iterable

from sette import v1 as pb
from sette_book.refusal import Refusal
from sette_game import bank, draws, flow, legal, lineup, play, pool_table, seating
from sette_game.draws import TableStep
from sette_game.legal import Amounts, Bar, Move
from sette_game.rules import Rules
from sette_game.state import HOUSE_SEAT, TURNS, Seat, Table
from sette_ledger.money import MAX_TABLE_AMOUNT, check_amount
from sette_rng import MAX_CUT_BYTES

_MOVE = frozenset({"kind", "round", "decision"})
_ANSWER = frozenset({"kind", "offer"})
_BARE = frozenset({"kind"})
# The fields that each kind may set. Any other is refused, so that none is silently ignored.
_FIELDS = {
    pb.ACTION_KIND_START: _MOVE | {"cut"},
    pb.ACTION_KIND_BET: _MOVE | {"amount", "cut"},
    pb.ACTION_KIND_PASS: _MOVE,
    pb.ACTION_KIND_DRAW: _MOVE | {"amount", "face_down"},
    pb.ACTION_KIND_STAND: _MOVE,
    pb.ACTION_KIND_SPLIT: _MOVE | {"amount"},
    pb.ACTION_KIND_EXCHANGE: _MOVE,
    pb.ACTION_KIND_CALL: _MOVE | {"seat", "hand"},
    pb.ACTION_KIND_CUT: _BARE | {"cut"},
    pb.ACTION_KIND_OFFER: _BARE | {"amount", "seat"},
    pb.ACTION_KIND_ACCEPT: _ANSWER,
    pb.ACTION_KIND_DECLINE: _ANSWER,
    pb.ACTION_KIND_WITHDRAW_OFFER: _ANSWER,
    pb.ACTION_KIND_SIT_OUT: _BARE,
    pb.ACTION_KIND_SIT_IN: _BARE,
    pb.ACTION_KIND_REFUSE_BANK: _BARE,
    pb.ACTION_KIND_WELCOME_BANK: _BARE,
    pb.ACTION_KIND_LEAVE: _BARE,
}
ROUND_MOVES = frozenset(kind for kind, fields in _FIELDS.items() if "decision" in fields)
OFFER_ANSWERS = frozenset(kind for kind, fields in _FIELDS.items() if "offer" in fields)
# A late copy of these is harmless, as each names the moment that it belongs to.
SELF_DATING = ROUND_MOVES | OFFER_ANSWERS | {pb.ACTION_KIND_CUT}

_CUT = Move(pb.ACTION_KIND_CUT)
_HAND_MOVES = (
    Move(pb.ACTION_KIND_DRAW),
    Move(pb.ACTION_KIND_DRAW, face_down=True),
    Move(pb.ACTION_KIND_DRAW, raises=True),
    Move(pb.ACTION_KIND_DRAW, face_down=True, raises=True),
    Move(pb.ACTION_KIND_STAND),
    Move(pb.ACTION_KIND_SPLIT),
    Move(pb.ACTION_KIND_EXCHANGE),
)
_TURN_MOVES = {
    pb.PHASE_STARTING: (Move(pb.ACTION_KIND_START),),
    pb.PHASE_BETTING: (Move(pb.ACTION_KIND_BET), Move(pb.ACTION_KIND_PASS)),
    pb.PHASE_STAKING: (Move(pb.ACTION_KIND_BET),),
}
_ANSWER_MOVES = tuple(Move(kind) for kind in sorted(OFFER_ANSWERS))
BARE_MOVES = tuple(Move(kind) for kind, fields in _FIELDS.items() if fields == _BARE)
_SIT_OUT, _SIT_IN, _REFUSE, _WELCOME, _LEAVE = BARE_MOVES


def act(table: Table, step: TableStep, action: pb.Action) -> None:
    step.require(pb.ROLE_PLAYER)
    if table.config.pool or table.config.brands:
        pool_table.check_visible(table, step.record.actor.id)
    move = _read(action)
    if table.phase == pb.PHASE_CLOSED:
        raise Refusal(pb.REASON_TABLE_CLOSED, "the table is closed")
    seat = table.seat_of(step.record.actor.id)
    if seat is None or seat.is_house:
        raise Refusal(pb.REASON_NOT_SEATED, "the player has no seat at this table")
    _check_moment(table, action)
    if step.record.facts.barred and move.kind in legal.NEW_RISKS:
        seat.barred = True
    terms = legal.terms(table, seat, move)
    if isinstance(terms, Bar):
        raise Refusal(*terms)
    amount = _check_amount(action, terms) if terms else 0
    if action.HasField("cut") or move == _CUT:
        _check_cut(table, seat, action.cut)
        draws.take_cut(table, step, seat.number, action.cut.value)
    if move.kind in ROUND_MOVES:
        _play(table, step, seat, move, amount)
    else:
        _arrange(table, step, seat, move, amount)


def allowed(table: Table, seat: Seat) -> list[tuple[Move, Amounts | None]]:
    """Every move that `act` would accept from this seat now, with its amounts."""
    return allowed_in_game(table, seat) + allowed_of_seat(table, seat)


def allowed_in_game(table: Table, seat: Seat) -> list[tuple[Move, Amounts | None]]:
    """There are none unless the seat is `involved`."""
    return _accepted(table, seat, _candidates(table, seat))


def allowed_of_seat(table: Table, seat: Seat) -> list[tuple[Move, Amounts | None]]:
    """These depend on nothing but the seat and the table's config."""
    sitting = _SIT_IN if seat.sitting_out else _SIT_OUT
    return _accepted(table, seat, (sitting, _WELCOME if seat.refuses_bank else _REFUSE, _LEAVE))


def involved(table: Table) -> Collection[int]:
    """The seats that may have a move in the game. For most of a round, the others only look on."""
    return table.seats if table.takes_cuts or table.offer else table.awaited()


def action_for(table: Table, move: Move, amount: int | None = None) -> pb.Action:
    """The action that makes this move now. A cut still lacks its value."""
    action = pb.Action(amount=amount)
    write_action(action, move, *moment(table, move))
    return action


def moment(table: Table, move: Move) -> tuple[int, int, int, bytes]:
    """The round, decision, offer and commitment, as far as the move must name them."""
    if move.kind in ROUND_MOVES:
        return table.draw, table.decision, 0, b""
    if move.kind in OFFER_ANSWERS and table.offer:
        return 0, 0, table.offer.number, b""
    return 0, 0, 0, table.commitment if move == _CUT else b""


def write_action(
    action: pb.Action, move: Move, round_: int, decision: int, offer: int, commitment: bytes
) -> None:
    action.kind, action.face_down, action.hand = move.kind, move.face_down, move.hand
    action.round, action.decision, action.offer = round_, decision, offer
    if move.seat is not None:
        action.seat = move.seat
    if commitment:
        action.cut.commitment = commitment


def _accepted(table: Table, seat: Seat, moves: Iterable[Move]) -> list[tuple[Move, Amounts | None]]:
    found = []
    for move in moves:
        terms = legal.terms(table, seat, move)
        if terms is None or (isinstance(terms, Amounts) and terms.least <= terms.greatest):
            found.append((move, terms))
    return found


def _candidates(table: Table, seat: Seat) -> list[Move]:
    """Only a short cut: what is left out here, `legal.terms` would bar."""
    rules = table.config.rules
    moves: list[Move] = []
    if seat.number in table.awaited():
        phase = pb.PHASE_BETTING if not table.round and table.config.is_solo else table.phase
        moves += _TURN_MOVES.get(phase) or _hand_moves(rules)
    if seat.number == table.banker:
        if table.phase == pb.PHASE_BANKING and rules.banker_calls:
            hands = table.live.open_hands
            moves += [Move(pb.ACTION_KIND_CALL, seat=hand.seat, hand=hand.index) for hand in hands]
        elif rules.bank_sale and not table.round:
            moves += [Move(pb.ACTION_KIND_OFFER, seat=buyer) for buyer in sorted(table.seats)]
    if table.offer:
        moves += _ANSWER_MOVES
    if seat.number not in table.cuts and table.takes_cuts:
        moves.append(_CUT)
    return moves


def _hand_moves(rules: Rules) -> Iterable[Move]:
    hidden, raises = rules.face_down != "none", rules.raise_on_draw
    # In the order of `_HAND_MOVES`.
    offered = True, hidden, raises, hidden and raises, True, rules.split != "none"
    return itertools.compress(_HAND_MOVES, (*offered, rules.exchange_four))


def _read(action: pb.Action) -> Move:
    fields = _FIELDS.get(kind := action.kind)
    if fields is None:
        raise Refusal(pb.REASON_MALFORMED_REQUEST, "the action needs a known kind")
    given = {field.name: value for field, value in action.ListFields()}
    if not fields.issuperset(given):
        extra = next(name for name in given if name not in fields)
        raise Refusal(pb.REASON_MALFORMED_REQUEST, f"{pb.ActionKind.Name(kind)} takes no {extra}")
    raises = kind == pb.ACTION_KIND_DRAW and "amount" in given
    return Move(kind, "face_down" in given, raises, given.get("seat"), given.get("hand", 0))


def _check_moment(table: Table, action: pb.Action) -> None:
    if action.kind in ROUND_MOVES:
        if action.round != table.draw:
            detail = f"the table is at round {table.draw}, not {action.round}"
            raise Refusal(pb.REASON_WRONG_ROUND, detail)
        if action.decision != table.decision:
            detail = f"the table waits for decision {table.decision}, not {action.decision}"
            raise Refusal(pb.REASON_DECISION_OVER, detail)
    elif action.kind in OFFER_ANSWERS and table.offer and action.offer != table.offer.number:
        raise Refusal(pb.REASON_NO_SUCH_OFFER, f"the open offer is {table.offer.number}")


def _check_amount(action: pb.Action, amounts: Amounts) -> int:
    amount = action.amount
    if not action.HasField("amount"):
        if action.kind != pb.ACTION_KIND_SPLIT:
            raise Refusal(pb.REASON_AMOUNT_NOT_POSITIVE, "the action needs an amount")
        amount = amounts.least
    if amount or amounts.least:
        check_amount("amount", amount, MAX_TABLE_AMOUNT)
    if amount < amounts.least:
        raise Refusal(pb.REASON_BELOW_MINIMUM, f"the least allowed is {amounts.least}")
    if amount > amounts.most:
        raise Refusal(pb.REASON_ABOVE_MAXIMUM, f"the most allowed is {amounts.most}")
    if amount > amounts.by_stack:
        raise Refusal(pb.REASON_STACK_SHORT, f"the stack allows {amounts.by_stack} at most")
    if amount > amounts.by_bank:
        raise Refusal(pb.REASON_BANK_SHORT, f"the bank can cover {amounts.by_bank} at most")
    return amount


def _check_cut(table: Table, seat: Seat, cut: pb.Cut) -> None:
    if not 0 < len(cut.value) <= MAX_CUT_BYTES:
        detail = f"a cut has 1 to {MAX_CUT_BYTES} bytes, not {len(cut.value)}"
        raise Refusal(pb.REASON_INVALID_CUT, detail)
    if cut.commitment != table.commitment:
        raise Refusal(pb.REASON_WRONG_COMMITMENT, "the cut answers another commitment")
    if isinstance(bar := legal.terms(table, seat, _CUT), Bar):
        raise Refusal(*bar)


def _play(table: Table, step: TableStep, seat: Seat, move: Move, amount: int) -> None:
    if table.phase in TURNS:
        # The decision is answered, and the next gets its own time.
        table.deadline_ms = 0
    match move.kind:
        case pb.ACTION_KIND_START:
            flow.start_round(table, step, seat.number)
        case pb.ACTION_KIND_BET:
            if not table.round:
                flow.start_round(table, step, HOUSE_SEAT)
            play.bet(table, step, seat.number, amount)
        case pb.ACTION_KIND_PASS:
            play.pass_(table, step, seat.number)
        case pb.ACTION_KIND_DRAW:
            play.draw(table, step, face_down=move.face_down, raise_to=amount or None)
        case pb.ACTION_KIND_STAND:
            play.stand(step, table.live.active_hand)
        case pb.ACTION_KIND_SPLIT:
            play.split(table, step, amount)
        case pb.ACTION_KIND_EXCHANGE:
            play.exchange(table, step)
        case pb.ACTION_KIND_CALL if hand := legal.called_hand(table, move):
            play.call(table, step, hand)


def _arrange(table: Table, step: TableStep, seat: Seat, move: Move, amount: int) -> None:
    match move.kind:
        case pb.ACTION_KIND_OFFER if move.seat is not None:
            bank.offer(table, step, seat.number, move.seat, amount)
        case pb.ACTION_KIND_ACCEPT if table.offer:
            bank.sell(table, step, table.offer)
        case pb.ACTION_KIND_DECLINE:
            bank.end_offer(table, step, pb.OFFER_END_DECLINED)
        case pb.ACTION_KIND_WITHDRAW_OFFER:
            bank.end_offer(table, step, pb.OFFER_END_WITHDRAWN)
        case pb.ACTION_KIND_SIT_OUT:
            seating.sit_out(table, step, seat)
        case pb.ACTION_KIND_SIT_IN:
            seating.sit_in(step, seat)
            lineup.join_queue(table, seat)
            seating.welcome_back(table, step, seat)
        case pb.ACTION_KIND_REFUSE_BANK | pb.ACTION_KIND_WELCOME_BANK:
            seat.refuses_bank = not seat.refuses_bank
            if not seat.refuses_bank:
                seating.welcome_back(table, step, seat)
            seating.announce(step, seat)
        case pb.ACTION_KIND_LEAVE:
            seating.leave(table, step, seat)
