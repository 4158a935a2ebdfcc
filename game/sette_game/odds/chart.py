"""A strategy as a person would learn it: a move for each total, and the hands that differ."""

from collections import defaultdict
from typing import NamedTuple

from sette_game import hands
from sette_game.cards import HALVES, NAMES, Card, is_picture, points
from sette_game.odds.pack import Kinds, with_card
from sette_game.odds.strategy import Spot, Strategy


class Row(NamedTuple):
    hand: str
    move: str
    # The hands of this total that take another move, by that move.
    exceptions: dict[str, list[str]]


def bankers_cards(strategy: Strategy) -> dict[str, Kinds]:
    """What a chart can be `against`, by name: each first card at an open deal, or else nothing."""
    shown = sorted(strategy.bankers_cards(), key=lambda cards: [_order(strategy, c) for c in cards])
    return {_spell(strategy, cards): cards for cards in shown}


def first_cards(strategy: Strategy, against: Kinds = ()) -> list[Row]:
    rows = []
    for kind, _ in sorted(strategy.pack.draws(against), key=lambda draw: _order(strategy, draw[0])):
        spot = strategy.opening(kind, against)
        move = _move(strategy, spot)
        if strategy.rules.bet_after_card:
            move = f"stake {spot.stake}, {move}"
        rows.append(Row(_spell(strategy, spot.cards), move, {}))
    return rows


def totals(strategy: Strategy, against: Kinds = ()) -> list[Row]:
    """Hands of two cards or more that the strategy reaches without a split or an exchange."""
    moves: defaultdict[tuple[bool, int], defaultdict[str, list[str]]]
    moves = defaultdict(lambda: defaultdict(list))
    reached = _reached(strategy, against)
    raises = {spot.cards for spot in reached if strategy.choose(spot).stake > spot.stake}
    for spot in sorted(reached, key=lambda spot: (len(spot.cards), spot)):
        # A hand that is at the maximum already simply draws where another would raise.
        if spot.cards in raises and spot.stake == strategy.limits.max_bet:
            continue
        total = (strategy.pack.wild in spot.cards, strategy.rank(spot.cards))
        listed = moves[total][_move(strategy, spot)]
        if (name := _spell(strategy, spot.cards)) not in listed:
            listed.append(name)
    rows = []
    for (wild, halves), by_move in sorted(moves.items()):
        usual = max(by_move, key=lambda move: len(by_move[move]))
        others = {move: names for move, names in by_move.items() if move != usual}
        rows.append(Row(points(halves) + " with the wild" * wild, usual, others))
    return rows


def _reached(strategy: Strategy, against: Kinds) -> set[Spot]:
    reached: set[Spot] = set()
    spots = {strategy.opening(kind, against) for kind, _ in strategy.pack.draws(against)}
    while spots:
        drawn = {
            Spot(with_card(spot.cards, kind), choice.stake, (), against)
            for spot in spots
            if (choice := strategy.choose(spot)).move == "draw"
            for kind, _ in strategy.pack.draws(spot.gone)
        }
        spots = {spot for spot in drawn if not hands.is_final(strategy.rank(spot.cards))}
        reached |= spots
    return reached


def _move(strategy: Strategy, spot: Spot) -> str:
    choice = strategy.choose(spot)
    if choice.stake == spot.stake:
        return choice.move
    return f"split for {choice.stake}" if choice.move == "split" else "raise and draw"


def _order(strategy: Strategy, card: Card) -> tuple[bool, int]:
    return card == strategy.pack.wild, HALVES[card]


def _spell(strategy: Strategy, cards: Kinds) -> str:
    """Highest first, with `P` for a picture and `W` for the wild."""
    wild = strategy.pack.wild
    ordered = sorted(cards, key=lambda card: _order(strategy, card), reverse=True)
    return "".join("W" if c == wild else "P" if is_picture(c) else NAMES[c][0] for c in ordered)
