"""A strategy as a person would learn it: a move for each total, and the hands that differ."""

from collections import defaultdict
from typing import NamedTuple

from sette_game import hands
from sette_game.cards import HALVES, NAMES, is_picture, points
from sette_game.odds.pack import Kinds, with_card
from sette_game.odds.strategy import Spot, Strategy


class Row(NamedTuple):
    hand: str
    move: str
    # The hands of this total that take another move, by that move.
    exceptions: dict[str, list[str]]


def first_cards(strategy: Strategy) -> list[Row]:
    rows = []
    for kind in sorted(strategy.pack.counts, key=lambda k: (k == strategy.pack.wild, HALVES[k])):
        spot = strategy.opening(kind)
        move = _move(strategy, spot)
        if strategy.rules.bet_after_card:
            move = f"stake {spot.stake}, {move}"
        rows.append(Row(_spell(strategy, spot.cards), move, {}))
    return rows


def totals(strategy: Strategy) -> list[Row]:
    """Hands of two cards or more that the strategy reaches without a split or an exchange."""
    moves: defaultdict[tuple[bool, int], defaultdict[str, list[str]]]
    moves = defaultdict(lambda: defaultdict(list))
    reached = _reached(strategy)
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


def _reached(strategy: Strategy) -> set[Spot]:
    reached: set[Spot] = set()
    spots = {strategy.opening(kind) for kind in strategy.pack.counts}
    while spots:
        drawn = {
            Spot(with_card(spot.cards, kind), choice.stake)
            for spot in spots
            if (choice := strategy.choose(spot)).move == "draw"
            for kind, _ in strategy.pack.draws(spot.cards)
        }
        spots = {spot for spot in drawn if not hands.is_final(strategy.rank(spot.cards))}
        reached |= spots
    return reached


def _move(strategy: Strategy, spot: Spot) -> str:
    choice = strategy.choose(spot)
    if choice.stake == spot.stake:
        return choice.move
    return f"split for {choice.stake}" if choice.move == "split" else "raise and draw"


def _spell(strategy: Strategy, cards: Kinds) -> str:
    """Highest first, with `P` for a picture and `W` for the wild."""
    wild = strategy.pack.wild
    ordered = sorted(cards, key=lambda card: (card == wild, HALVES[card]), reverse=True)
    return "".join("W" if c == wild else "P" if is_picture(c) else NAMES[c][0] for c in ordered)
