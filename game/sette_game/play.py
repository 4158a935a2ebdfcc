"""What each move does to the cards. `legal` has already allowed it."""

from sette import v1 as pb
from sette_book.step import Step
from sette_game import hands, stakes
from sette_game.cards import HIDDEN, NAMES, Card
from sette_game.draws import TableStep
from sette_game.state import Hand, Round, Table


def bet(table: Table, step: Step, seat: int, amount: int) -> None:
    live = table.live
    if table.phase == pb.PHASE_BETTING:
        live.hands.append(Hand(seat))
        live.hands.sort(key=lambda hand: live.players.index(hand.seat))
    live.unanswered.remove(seat)
    step.emit(bet_placed=stakes.stake(table, step, live.hands_of(seat)[0], amount))


def pass_(table: Table, step: Step, seat: int) -> None:
    table.live.unanswered.remove(seat)
    step.emit(passed=pb.Passed(seat=seat))


def deal(table: Table, step: TableStep) -> None:
    live = table.live
    live.pack = step.draw.pack(table)
    for hand in (*live.hands, live.banker_hand):
        _give_first_card(table, step, hand)


def draw(
    table: Table, step: TableStep, *, face_down: bool = False, raise_to: int | None = None
) -> None:
    rules, live = table.config.rules, table.live
    hand = live.active_hand
    if raise_to is not None:
        step.emit(stake_raised=stakes.stake(table, step, hand, raise_to))
    if face_down and (rules.face_down == "one" or len(hand.cards) == 1):
        show(step, hand)
    _give_card(table, step, hand, face_down=face_down)
    rank = hands.rank(rules, hand.cards)
    if hands.is_final(rank):
        hand.finished = True
        show(step, hand)
    if rank == hands.BUST and hand is not live.banker_hand:
        live.discards += hand.cards
        stakes.settle(table, step, hand)


def stand(step: Step, hand: Hand) -> None:
    hand.finished = True
    step.emit(stood=pb.Stood(seat=hand.seat, hand=hand.index))


def split(table: Table, step: Step, amount: int) -> None:
    live = table.live
    first = live.active_hand
    show(step, first)
    second = Hand(first.seat, first.index + 1, 0, [first.cards.pop()], [first.face_down.pop()])
    for later in live.hands_of(first.seat)[second.index :]:
        later.index += 1
    live.hands.insert(live.hands.index(first) + 1, second)
    step.emit(hand_split=stakes.stake(table, step, second, amount))


def exchange(table: Table, step: TableStep) -> None:
    hand = table.live.active_hand
    # The new card comes first, so that a reshuffle cannot hand the four back.
    _give_first_card(table, step, hand)
    four = hand.cards.pop(0)
    del hand.face_down[0]
    hand.exchanged = True
    table.live.discards.append(four)
    step.emit(four_exchanged=pb.CardDealt(seat=hand.seat, hand=hand.index, card=NAMES[four]))


def call(table: Table, step: Step, hand: Hand) -> None:
    show(step, hand)
    stakes.settle(table, step, hand)


def play_out(table: Table, step: TableStep) -> None:
    """Finish the turn of a seat that does not answer.

    A player draws only as far as they must, and a banker by rote.
    """
    live = table.live
    for hand in live.hands_of(live.active_hand.seat):
        while not hand.finished and _draws_unasked(table):
            draw(table, step)
        if not hand.finished:
            stand(step, hand)


def show(step: Step, hand: Hand) -> None:
    if any(hand.face_down):
        hand.face_down = [False] * len(hand.cards)
        step.emit(
            hand_shown=pb.HandShown(seat=hand.seat, hand=hand.index, cards=hand.public_cards())
        )


def must_draw(table: Table) -> bool:
    """Whether the active hand may not stand."""
    live = table.live
    first = None if live.active_hand is live.banker_hand else live.banker_hand.cards[0]
    return has_card(live) and hands.must_draw(table.config.rules, live.active_hand.cards, first)


def has_card(live: Round) -> bool:
    return bool(live.pack or live.discards)


def _draws_unasked(table: Table) -> bool:
    live = table.live
    if live.active_hand is live.banker_hand:
        return has_card(live) and hands.draws_by_rote(table.config.rules, live.banker_hand.cards)
    return must_draw(table)


def _give_first_card(table: Table, step: TableStep, hand: Hand) -> None:
    _give_card(table, step, hand, face_down=not table.config.rules.open_deal)


def _give_card(table: Table, step: TableStep, hand: Hand, *, face_down: bool) -> None:
    card = _next_card(table, step)
    hand.cards.append(card)
    hand.face_down.append(face_down)
    name = HIDDEN if face_down else NAMES[card]
    step.emit(card_dealt=pb.CardDealt(seat=hand.seat, hand=hand.index, card=name))


def _next_card(table: Table, step: TableStep) -> Card:
    live = table.live
    if not live.pack:
        live.reshuffles += 1
        live.pack, live.discards = step.draw.reshuffle(table, live.reshuffles, live.discards), []
        step.emit(pack_reshuffled=pb.PackReshuffled(number=live.reshuffles, cards=len(live.pack)))
    return live.pack.pop(0)
