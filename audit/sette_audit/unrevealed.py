"""Following a round whose seed is not known, from the deal on.

Cards and turns are taken from the record's events. All money is moved by the rules themselves, so
a record can lie about which cards fell, but can move nothing that such cards would not.
"""

from sette import v1 as pb
from sette_audit.difference import require_equal
from sette_audit.verdict import Fault
from sette_game import actions, controls, hands, stakes, timeouts
from sette_game import table as tables
from sette_game.cards import BY_NAME, HIDDEN
from sette_game.draws import TableStep
from sette_game.state import Hand, Table

_DRAW_ENDINGS = frozenset({"round_ended", "lots_drawn", "draw_committed", "draw_abandoned"})
_MOVE_NO_MONEY = frozenset(
    {"stood", "pack_reshuffled", "timed_out", "deadline_renewed", "pause_changed"}
)
_STAKED_BY = {
    "bet_placed": pb.ACTION_KIND_BET,
    "stake_raised": pb.ACTION_KIND_DRAW,
    "hand_split": pb.ACTION_KIND_SPLIT,
}
# For a card that is face down. No hand is settled while it holds one.
_STAND_IN = 0


def follow(table: Table, step: TableStep, record: pb.Record, *, dealt: bool) -> None:
    """`step` holds the record's inputs and, unless `dealt`, all that the rules decided up to the
    moment at which they needed the pack."""
    if record.HasField("carried") or any(
        event.WhichOneof("kind") in _DRAW_ENDINGS for event in record.events
    ):
        raise Fault("a draw ends, but its seed is not revealed")
    if dealt:
        _obey(table, step)
    table.phase = pb.PHASE_PLAYING
    for event in record.events[len(step.record.events) :]:
        _follow_event(table, step, event, may_stake=dealt)
    decided = pb.Record(events=step.record.events, entries=step.record.entries)
    require_equal("the replay", decided, pb.Record(events=record.events, entries=record.entries))


def at_risk(table: Table) -> int:
    """Every stake of the live round with its cover, whether or not it is settled."""
    staked = sum(hand.stake for hand in table.round.hands) if table.round else 0
    return staked * (1 + table.config.rules.top_multiple)


def _obey(table: Table, step: TableStep) -> None:
    """The part of a command that needs no card."""
    command, heard = step.record.command, controls.hear(table, step)
    if command.HasField("timeout"):
        step.require(pb.ROLE_SERVICE)
        table.deadline_ms = 0
        timeouts.expire(table, step, heard=True)
    elif command.act.kind in actions.ROUND_MOVES:
        step.require(pb.ROLE_PLAYER)
        seat = table.seat_of(step.record.actor.id)
        if seat is None or not table.has_hand(seat.number):
            raise Fault("a move is made by someone with no hand", None, step.record.actor.id)
        seat.barred |= step.record.facts.barred and command.act.kind == pb.ACTION_KIND_BET
    else:
        tables.obey(table, step, command, heard=heard)


def _follow_event(table: Table, step: TableStep, event: pb.Event, *, may_stake: bool) -> None:
    kind = event.WhichOneof("kind") or "an unknown event"
    if kind in _STAKED_BY and may_stake:
        step.emit(**{kind: _stake(table, step, kind, getattr(event, kind))})
    elif kind == "hand_settled":
        _settle(table, step, _hand(table, event.hand_settled.seat, event.hand_settled.hand))
    elif kind in _MOVE_NO_MONEY or _follow_cards(table, event):
        step.record.events.append(event)
    else:
        raise Fault("this cannot happen in a live round", "what its command causes", kind)


def _follow_cards(table: Table, event: pb.Event) -> bool:
    match event.WhichOneof("kind"):
        case "card_dealt":
            dealt = event.card_dealt
            hand = _hand(table, dealt.seat, dealt.hand)
            hand.cards.append(_STAND_IN if dealt.card == HIDDEN else BY_NAME[dealt.card])
            hand.face_down.append(dealt.card == HIDDEN)
        case "hand_shown":
            shown = event.hand_shown
            hand = _hand(table, shown.seat, shown.hand)
            held = hand.public_cards()
            if len(held) != len(shown.cards) or any(
                seen not in (card, HIDDEN) for seen, card in zip(held, shown.cards, strict=True)
            ):
                raise Fault("a hand shows other cards", " ".join(held), " ".join(shown.cards))
            hand.cards, hand.face_down = [BY_NAME[c] for c in shown.cards], [False] * len(held)
        case "four_exchanged":
            hand = _hand(table, event.four_exchanged.seat, event.four_exchanged.hand)
            del hand.cards[0], hand.face_down[0]
        case _:
            return False
    return True


def _stake(table: Table, step: TableStep, kind: str, staked: pb.Staked) -> pb.Staked:
    """Only its own player adds to a hand's stake, by the amount that the command names."""
    action, seat, live = step.record.command.act, table.seat_of(step.record.actor.id), table.live
    again = any(event.HasField(kind) for event in step.record.events)  # type: ignore[arg-type]
    asked = action.kind == _STAKED_BY[kind] and seat and seat.number == staked.seat != live.banker
    if again or not asked:
        raise Fault("a stake is not one that its player asked for", None, kind)
    if kind == "hand_split":
        first = _hand(table, staked.seat, staked.hand - 1)
        hand = Hand(first.seat, staked.hand, 0, [first.cards.pop()], [first.face_down.pop()])
        for later in live.hands_of(first.seat)[hand.index :]:
            later.index += 1
        live.hands.insert(live.hands.index(first) + 1, hand)
        amount = action.amount or first.stake
    else:
        hand, amount = _hand(table, staked.seat, staked.hand), action.amount
    if amount > table.config.max_bet:
        raise Fault("a stake is over the table's maximum", table.config.max_bet, amount)
    return stakes.stake(table, step, hand, amount)


def _settle(table: Table, step: TableStep, hand: Hand) -> None:
    banker = table.live.banker_hand
    bust = hands.rank(table.config.rules, hand.cards) == hands.BUST
    if hand is banker or any(hand.face_down) or (any(banker.face_down) and not bust):
        raise Fault("a hand is settled on cards that were not shown")
    stakes.settle(table, step, hand)


def _hand(table: Table, seat: int, index: int) -> Hand:
    for hand in table.live.hands_of(seat):
        if hand.index == index and not hand.result:
            return hand
    raise Fault("an event names a hand that is not in play", None, f"seat {seat}, hand {index}")
