"""Hands as the rules word them: slow, in points, and sharing nothing with the engine."""

from fractions import Fraction

HALF = Fraction(1, 2)
BEST = 7 + HALF


def is_picture(card):
    return card[0] in "JQK"


def values(rules, card):
    if card == rules.wild:
        return [1, 2, 3, 4, 5, 6, 7] + ([HALF] if is_picture(card) else [])
    return [HALF] if is_picture(card) else [1] if card[0] == "A" else [int(card[0])]


def total(rules, cards):
    """The best total, or None for a bust."""
    sums = [0]
    for card in cards:
        sums = [so_far + value for so_far in sums for value in values(rules, card)]
    return max((points for points in sums if points <= BEST), default=None)


def is_pair(rules, cards):
    if not rules.pair_of_sevens or len(cards) != 2:
        return False
    return any(
        (one[0] == "7" and other[0] == "7")
        or (one == rules.wild and is_picture(one) and (other[0] == "7" or is_picture(other)))
        for one, other in (cards, cards[::-1])
    )


def strength(rules, cards):
    """Sorts as hands rank. Its first part is what a winning player is paid, in stakes."""
    if is_pair(rules, cards):
        return (3, 0)
    points = total(rules, cards)
    if points is None:
        return (0, 0)
    if rules.royal_bonus and points == BEST and len(cards) == 2 and rules.wild in cards:
        return (1 + HALF, 0)
    return (2, 0) if rules.two_card_bonus and points == BEST and len(cards) == 2 else (1, points)


def is_over(rules, cards):
    return is_pair(rules, cards) or total(rules, cards) in (None, BEST)


def winnings(rules, player, banker):
    ours, theirs = strength(rules, player), strength(rules, banker)
    if ours == (0, 0):
        return -1
    if ours > theirs:
        return ours[0]
    to_banker = {"banker": True, "stand_off": False, "stand_off_except_5": ours == (1, 5)}
    return 0 if ours == theirs and not to_banker[rules.ties] else -1


def may_stand(rules, cards, bankers_first=None):
    if not rules.must_draw:
        return True
    if list(cards) == [rules.wild]:
        return False
    if bankers_first is None:
        return True
    ours, theirs = total(rules, cards), max(values(rules, bankers_first))
    return ours >= theirs and (ours, theirs) != (5, 5)


def takes_bank(rules, cards):
    best = total(rules, cards) == BEST
    return {
        "any": best or is_pair(rules, cards),
        "two_card": (best and len(cards) == 2) or is_pair(rules, cards),
        "suited": len(cards) == 2
        and cards[0][1] == cards[1][1]
        and any(card[0] == "7" for card in cards)
        and any(map(is_picture, cards)),
        "never": False,
    }[rules.bank_passes_on]
