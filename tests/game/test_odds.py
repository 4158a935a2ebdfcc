import functools
from collections import Counter
from fractions import Fraction

import pytest

from sette_game import hands, rules
from sette_game.cards import BY_NAME, PACK
from sette_game.odds import Limits, chart, price, pricing
from sette_game.odds.banker import Banker
from sette_game.odds.ceiling import Ceiling
from sette_game.odds.pack import Pack, with_card
from sette_game.odds.strategy import Spot, Strategy
from sette_game.rules import PRESETS, Rules
from tests.game import literal

LIMITS = Limits(1000, 10_000)
BONUS = Rules(two_card_bonus=True)
# In the basic game, best play may have no use for these.
WORTH_USING_WITH = {
    "exchange_four": {"banker_stands_on": 4.0},
    "must_draw": {"open_deal": True, "wild": "Kd"},
    "pair_of_sevens": {"wild": "Kd"},
    "royal_bonus": {"wild": "Kd"},
    "raise_on_draw": {"two_card_bonus": True},
}


def gain(limits=LIMITS, **options):
    return price(Rules(**options), limits).gain_percent


# Published in bench/SETTEMEZZO.md of github.com/motthz/BrisMaster.
@pytest.mark.parametrize(
    ("wild", "stands_on", "published"),
    [("Kd", 5, -11.45), ("Kd", 6, -2.36), ("none", 5, -13.12), ("none", 6, 0.45)],
)
def test_best_play_matches_the_published_figures(wild, stands_on, published):
    found = gain(two_card_bonus=True, wild=wild, banker_stands_on=stands_on)
    assert found == pytest.approx(published, abs=0.005)


def test_standing_on_five_matches_the_published_figures():
    odds = price(Rules(two_card_bonus=True, wild="Kd"), LIMITS, stands_on=5)
    assert (round(odds.gain_percent, 2), round(odds.bust_percent, 1)) == (-13.29, 24.8)


def test_the_casino_game_returns_its_published_figure():
    odds = price(PRESETS["casino"], LIMITS)
    assert odds.exact
    assert round(100 + odds.gain_percent, 4) == round(100 + odds.ceiling_percent, 4) == 99.3139


def literal_gain(game):
    """Best play at an open deal, card by card, with the banker's hand drawn out every time."""
    pack = Counter({f"{rank}h": 4 for rank in "A234567"}, Jh=11, Kd=1)
    strength = functools.cache(functools.partial(literal.strength, game))
    is_over = functools.cache(functools.partial(literal.is_over, game))
    winnings = functools.cache(functools.partial(literal.winnings, game))

    def mean(gone, worth):
        left = pack - Counter(gone)
        return sum(count * worth(card) for card, count in left.items()) / left.total()

    def more(cards, card):
        return tuple(sorted((*cards, card)))

    @functools.cache
    def banker_stops(cards):
        high = is_over(cards) or strength(cards)[1] >= game.banker_stands_on
        return high and literal.may_stand(game, cards)

    @functools.cache
    def stand(ours, theirs):
        if strength(ours) == (0, 0) or banker_stops(theirs):
            return float(winnings(ours, theirs))
        return mean(ours + theirs, lambda card: stand(ours, more(theirs, card)))

    @functools.cache
    def best(ours, first):
        if is_over(ours):
            return stand(ours, (first,))
        draw = mean((*ours, first), lambda card: best(more(ours, card), first))
        return max(draw, stand(ours, (first,))) if literal.may_stand(game, ours, first) else draw

    return 100 * mean((), lambda own: mean((own,), lambda first: best((own,), first)))


@pytest.mark.parametrize("stands_on", [0.5, pytest.param(6, marks=pytest.mark.slow)])
def test_the_casino_game_matches_the_literal_rules_wherever_the_banker_stands(stands_on):
    game = rules.from_options({"preset": "casino", "banker_stands_on": stands_on})
    assert price(game, LIMITS).gain_percent == pytest.approx(literal_gain(game))


def test_an_odd_stake_loses_part_of_the_royal_and_the_ceiling_is_an_even_one():
    odd, mixed = (price(PRESETS["casino"], Limits(5, top)) for top in (5, 6))
    assert odd.exact
    assert not mixed.exact
    assert odd.gain_percent == mixed.gain_percent < -0.8
    assert round(100 + mixed.ceiling_percent, 4) == 99.3139


@pytest.mark.parametrize("wild", ["none", "Qh", "7d"])
def test_the_bankers_chances_match_dealing_card_by_card(wild):
    game = Rules(two_card_bonus=True, pair_of_sevens=True, wild=wild, banker_stands_on=1.5)
    gone = [BY_NAME[name] for name in ("Ad", "Kc", "7h", "Jc")]
    expected = Counter()

    def deal(cards, chance):
        rank = hands.rank(game, cards)
        if cards and not hands.banker_draws(game, rank):
            expected[rank] += chance
            return
        left = [card for card in PACK if card not in gone + cards]
        for card in left:
            deal([*cards, card], chance / len(left))

    deal([], Fraction(1))
    pack = Pack(game)
    found = Banker(game, pack).chances(pack.kinds(gone))
    assert found == pytest.approx({rank: float(chance) for rank, chance in expected.items()})


@pytest.mark.parametrize("option", sorted(rules.CHOICES.keys() - {"preset"}))
def test_every_option_is_noted_and_moves_the_figure_unless_its_note_says_not(option):
    base = WORTH_USING_WITH.get(option, {})
    value = next(c for c in reversed(rules.CHOICES[option]) if c != getattr(Rules(), option))
    odds = price(Rules(**base, **{option: value}), LIMITS)
    [note] = [note for note in odds.notes if note.option == option]
    assert (odds.gain_percent == pytest.approx(gain(**base))) == (note.effect == "none")


def test_every_field_of_the_rules_has_a_treatment():
    assert set(Rules.__struct_fields__) == {"preset", *pricing.TREATMENT}


@pytest.mark.parametrize("option", ["bet_after_card", "raise_on_draw"])
def test_a_higher_stake_is_worth_nothing_when_the_limits_are_equal(option):
    assert gain(Limits(10, 10), **{option: True}) == pytest.approx(gain())


def test_betting_after_the_card_beats_the_banker_from_about_2_8_to_1():
    late = {"two_card_bonus": True, "bet_after_card": True}
    assert gain(Limits(100, 282), **late) < 0 < gain(Limits(100, 283), **late)


def test_no_stake_between_the_limits_does_better_than_the_two_ends():
    class EveryStake(Strategy):
        def _stakes(self, stake, may_rise):
            return range(stake, self.limits.max_bet + 1) if may_rise else [stake]

    game, limits = rules.from_options({"preset": "brazilian", "split": "at_least"}), Limits(2, 5)
    assert EveryStake(game, limits).outlook() == pytest.approx(Strategy(game, limits).outlook())


def test_rake_that_rounds_to_nothing_costs_nothing():
    odds = price(Rules(rake_bps=500), Limits(10, 19))
    assert odds.exact
    assert odds.gain_percent == pytest.approx(gain())


def test_the_ceiling_covers_the_stake_that_rounding_favours_most():
    odds = price(Rules(rake_bps=500), Limits(20, 100))
    assert not odds.exact
    assert odds.gain_percent < odds.ceiling_percent
    assert odds.ceiling_percent == pytest.approx(gain(Limits(39, 39), rake_bps=500))


def test_splits_are_a_bound_under_best_play_and_unused_by_a_fixed_strategy():
    best, fixed = (price(PRESETS["spanish"], LIMITS, stands_on) for stands_on in (None, 5))
    assert not best.exact
    assert gain(two_card_bonus=True) < best.gain_percent < best.ceiling_percent < 0
    assert fixed.exact
    assert fixed.ceiling_percent == fixed.gain_percent == price(BONUS, LIMITS, 5).gain_percent


@pytest.mark.slow
@pytest.mark.parametrize("changes", [{}, {"split": "at_least", "raise_on_draw": True}])
def test_a_split_hand_that_has_watched_two_cards_stays_under_the_ceiling(changes):
    strategy = Strategy(rules.from_options({"preset": "spanish", **changes}), Limits(2, 3))
    picture = (strategy.pack.picture,)
    sights = {picture: 1.0}
    for _ in range(2):
        before, sights = sights, Counter()
        for seen, chance in before.items():
            for kind, step in strategy.pack.draws(seen + picture):
                sights[with_card(seen, kind)] += chance * step
    later = Spot(picture, 2, picture)
    sighted = sum(p * strategy.choose(Spot(picture, 2, seen)).gain for seen, p in sights.items())
    assert strategy.choose(later).gain < sighted < Ceiling(strategy)._later_gain(later)


@pytest.mark.parametrize("wild", ["none", "7d"])
def test_foresight_matches_choosing_the_best_hand_of_every_run_of_cards(wild):
    game = Rules(two_card_bonus=True, split="equal", wild=wild, banker_stands_on=1.5)
    strategy = Strategy(game, Limits(1, 1))
    pack, picture = strategy.pack, (strategy.pack.picture,)

    def foreseen(held, gone, best, least):
        """`held` are the hands that it may be by now. With `least` at 0, losses are not counted."""
        held = [cards for cards in held if strategy.rank(cards) != hands.BUST]
        best = max([best, *map(strategy.rank, held)])
        if not (held := [cards for cards in held if not hands.is_final(strategy.rank(cards))]):
            chances = strategy.banker(()).chances(gone).items()
            return sum(p * max(hands.multiple(game, best, rank), least) for rank, p in chances)
        gain = 0
        for kind, chance in pack.draws(gone):
            after, longer = with_card(gone, kind), [with_card(cards, kind) for cards in held]
            if picture * 2 in longer:
                longer.append(picture)
                gain += chance * foreseen([picture], after, 0, 0)
            gain += chance * foreseen(longer, after, best, least)
        return gain

    # With two pictures left the runs are few, and a hand can still be split twice.
    found = Ceiling(strategy)._later_gain(Spot(picture, 1, picture * 9))
    assert found == pytest.approx(foreseen([picture], picture * 10, 0, -1))


def test_the_chart_names_the_hands_that_play_against_their_total():
    rows = {row.hand: row for row in chart.totals(price(PRESETS["spanish"], LIMITS).strategy)}
    assert rows["1"].move == "split"
    assert rows["5"][1:] == ("stand", {"draw": ["4A"]})
