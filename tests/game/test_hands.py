import itertools

import pytest

from sette_game import hands
from sette_game.cards import BY_NAME, NAMES
from sette_game.rules import CHOICES, Rules
from tests.game import literal

# Every hand of one or two cards, and longer ones from cards that stand for all the others.
FEW = ["Ad", "2h", "3s", "4c", "5d", "6h", "7d", "7h", "Kd", "Qh", "Js"]
HANDS = [
    *itertools.permutations(NAMES, 1),
    *itertools.permutations(NAMES, 2),
    *itertools.combinations(FEW, 3),
    *itertools.combinations(FEW, 4),
]
RULES = [
    Rules(wild=wild, two_card_bonus=bonus, pair_of_sevens=pair)
    for wild in ("none", "Kd", "Qh", "7d")
    for bonus in (False, True)
    for pair in (False, True)
] + [Rules(wild=wild, royal_bonus=True) for wild in ("Kd", "7d")]


def cards(names):
    return [BY_NAME[name] for name in names]


@pytest.mark.parametrize("rules", RULES)
def test_hands_count_end_and_rank_as_the_rules_are_worded(rules):
    ranks = {}
    for hand in HANDS:
        points, halves = literal.total(rules, hand), hands.total(rules, cards(hand))
        assert halves > 15 if points is None else halves == 2 * points, hand
        rank = hands.rank(rules, cards(hand))
        assert hands.is_final(rank) == literal.is_over(rules, hand), hand
        assert ranks.setdefault(literal.strength(rules, hand), rank) == rank, hand
    assert [ranks[strength] for strength in sorted(ranks)] == sorted(set(ranks.values()))


@pytest.mark.parametrize("ties", CHOICES["ties"])
@pytest.mark.parametrize(
    ("bonuses", "ranks"),
    [
        ({"two_card_bonus": True, "pair_of_sevens": True}, 18),
        ({"wild": "Kd", "royal_bonus": True}, 17),
    ],
)
def test_every_rank_is_paid_against_every_other_as_the_rules_are_worded(ties, bonuses, ranks):
    rules = Rules(**bonuses, ties=ties)
    samples = {hands.rank(rules, cards(hand)): hand for hand in HANDS}
    assert len(samples) == ranks
    for (ours, player), (theirs, banker) in itertools.product(samples.items(), repeat=2):
        assert hands.multiple(rules, ours, theirs) == literal.winnings(rules, player, banker)


@pytest.mark.parametrize("passes_on", CHOICES["bank_passes_on"])
@pytest.mark.parametrize("wild", ["none", "Kd", "7d"])
@pytest.mark.parametrize("bonus", [{}, {"pair_of_sevens": True}, {"royal_bonus": True}])
def test_hands_take_the_bank_as_the_rules_are_worded(passes_on, wild, bonus):
    rules = Rules(wild=wild, bank_passes_on=passes_on, **bonus)
    for hand in HANDS:
        assert hands.takes_bank(rules, cards(hand)) == literal.takes_bank(rules, hand), hand


@pytest.mark.parametrize("wild", ["none", "Kd", "7d"])
def test_hands_must_draw_as_the_rules_are_worded(wild):
    rules = Rules(wild=wild, open_deal=True, must_draw=True)
    for hand in itertools.chain(*(itertools.combinations(FEW, size) for size in (1, 2, 3))):
        for first in (None, *FEW) if not literal.is_over(rules, hand) else ():
            must = hands.must_draw(rules, cards(hand), BY_NAME.get(first))
            assert must != literal.may_stand(rules, hand, first), (hand, first)
