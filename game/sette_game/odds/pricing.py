"""A table's figure, how far best play could exceed it, and what each option does to it."""

from collections.abc import Iterator
from typing import Literal, NamedTuple, TypeAlias

from sette_game import hands
from sette_game.cards import PACK
from sette_game.odds.pack import Pack
from sette_game.odds.strategy import Limits, Strategy
from sette_game.rules import Rules

Effect: TypeAlias = Literal["exact", "none", "errs_low"]

# What watching the earlier hands of a split may be worth to a later one, as a share of the most
# that it can stake. This is a margin and not a proof; see docs/reference/rule-options.md.
SPLIT_ALLOWANCE = 0.1

# The rounding of rake repeats after this many stakes, and matters less each time.
_RAKE_PERIOD = 10_000

_BANK_ONLY = "it decides who banks, and not what a hand wins"
TREATMENT: dict[str, tuple[Effect, str]] = {
    "two_card_bonus": ("exact", "7½ in two cards ranks higher and pays double"),
    "wild": ("exact", "it is wild for the banker too"),
    "pair_of_sevens": ("exact", "the pair ranks highest and pays triple"),
    "face_down": ("none", "a banker who plays by rote never looks at the player's cards"),
    "split": ("errs_low", "best play would also use the cards drawn to the other split hands"),
    "bet_after_card": ("exact", "the stake is the minimum or the maximum, by the first card"),
    "raise_on_draw": ("exact", "a raise goes to the maximum"),
    "bank_sale": ("none", _BANK_ONLY),
    "bank_passes_on": ("none", _BANK_ONLY),
    "ties": ("exact", "a stand-off returns the stake"),
    "banker_calls": ("none", "a banker who plays by rote never calls"),
    "exchange_four": ("exact", "the four stays out of the pack"),
    "banker_stands_on": ("exact", "the banker draws below it"),
    "rake_bps": ("exact", "it is taken from each win, rounded down"),
}
_PLAYERS_CHOICE = frozenset({"split", "bet_after_card", "raise_on_draw", "exchange_four"})


class Note(NamedTuple):
    option: str
    effect: Effect
    text: str


class Odds(NamedTuple):
    """Percentages of the first bet, which is the table's minimum."""

    # Exactly what `strategy` gains, and so never more than best play does.
    gain_percent: float
    # The same figure with room for whatever a note says it misses.
    ceiling_percent: float
    bust_percent: float
    notes: tuple[Note, ...]
    strategy: Strategy

    @property
    def exact(self) -> bool:
        return all(note.effect != "errs_low" for note in self.notes)


def price(rules: Rules, limits: Limits, stands_on: float | None = None) -> Odds:
    """One player's odds under best play, or when drawing below `stands_on`. Takes seconds."""
    strategy = Strategy(rules, limits, stands_on)
    gain, bust = strategy.outlook()
    rounding = splitting = 0.0
    if stands_on is None:
        rounding = max(_gain_at_lightest_rake(rules, limits) - gain, 0) if rules.rake_bps else 0
        splitting = _split_allowance(strategy.pack, rules, limits)
    percent = 100 / limits.min_bet
    notes = tuple(_notes(rules, fixed=stands_on is not None, rounds=rounding * percent > 1e-9))
    ceiling = gain + rounding + splitting
    return Odds(gain * percent, ceiling * percent, bust * 100, notes, strategy)


def _gain_at_lightest_rake(rules: Rules, limits: Limits) -> float:
    """Rake rounds down, so some stakes pay less than their share. None pays less than this."""
    stakes = range(limits.min_bet, min(limits.max_bet, limits.min_bet + _RAKE_PERIOD) + 1)
    kept = {
        won: max(won - hands.rake(rules, stake * won) / stake for stake in stakes)
        for won in range(1, rules.top_multiple + 1)
    }
    return Strategy(rules, limits, kept=lambda stake, won: stake * kept[won]).outlook()[0]


def _split_allowance(pack: Pack, rules: Rules, limits: Limits) -> float:
    if rules.split == "none":
        return 0
    pictures = pack.counts[pack.picture]
    # The hands added by a player who splits at every chance, counted from the last split back.
    added = 0.0
    for gone in range(pictures - 1, 0, -1):
        added = (pictures - gone) / (len(PACK) - gone) * (1 + 2 * added)
    first_is_picture = pictures / len(PACK)
    if rules.exchange_four:
        first_is_picture *= 1 + 4 / (len(PACK) - 1)
    rises = rules.split == "at_least" or rules.bet_after_card or rules.raise_on_draw
    stake = limits.max_bet if rises else limits.min_bet
    return SPLIT_ALLOWANCE * first_is_picture * added * stake


def _notes(rules: Rules, *, fixed: bool, rounds: bool) -> Iterator[Note]:
    """One for each option that differs from the basic game."""
    basic = Rules()
    for option in Rules.__struct_fields__:
        if option == "preset" or getattr(rules, option) == getattr(basic, option):
            continue
        if fixed and option in _PLAYERS_CHOICE:
            yield Note(option, "none", "the fixed strategy never uses it")
        elif rounds and option == "rake_bps":
            yield Note(option, "errs_low", "it is rounded down, which favours some other stakes")
        else:
            yield Note(option, *TREATMENT[option])
