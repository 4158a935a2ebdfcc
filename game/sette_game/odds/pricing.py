"""A table's figure, how far best play could exceed it, and what each option does to it."""

from collections.abc import Collection, Iterator
from typing import Literal, NamedTuple, TypeAlias

from sette_game import hands
from sette_game.odds.ceiling import Ceiling, best_rate
from sette_game.odds.strategy import Limits, Strategy, after_rake
from sette_game.rules import Rules

Effect: TypeAlias = Literal["exact", "none", "errs_low"]

# Release 0.1.0 added this margin for splits. Only programs that import it still need it.
SPLIT_ALLOWANCE = 0.1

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
    "open_deal": ("exact", "the player sees the banker's first card"),
    "must_draw": ("exact", "neither side stands where it may not"),
    "royal_bonus": ("exact", "the royal ranks highest and pays 3 to 2, rounded down"),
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
    # No way of playing alone, at any stakes, gains more than this share of its first bet.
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
    ceiling, rounded = gain, []
    if stands_on is None:
        rounded = _favouring_other_stakes(rules, limits)
        if rounded or rules.split != "none":
            ceiling = max(Ceiling(strategy).outlook()[0], gain)
    percent = 100 / limits.min_bet
    if (ceiling - gain) * percent < 1e-9:
        rounded = []
    notes = tuple(_notes(rules, fixed=stands_on is not None, rounded=rounded))
    return Odds(gain * percent, ceiling * percent, bust * 100, notes, strategy)


def _favouring_other_stakes(rules: Rules, limits: Limits) -> list[str]:
    """The options whose rounding gives some stake a better rate than one that best play tries."""
    rises = rules.split == "at_least" or rules.bet_after_card or rules.raise_on_draw
    tried = limits if rises else (limits.min_bet,)
    ranks = {
        hands.SEVEN_AND_A_HALF: True,
        hands.TWO_CARD: rules.two_card_bonus,
        hands.PAIR: rules.pair_of_sevens,
        hands.ROYAL: rules.royal_bonus,
    }
    multiples = [hands.multiple(rules, rank, hands.BUST) for rank in ranks if ranks[rank]]
    if all(
        after_rake(rules, stake, won) / stake == best_rate(rules, limits, won)
        for stake in tried
        for won in multiples
    ):
        return []
    return [option for option in ("rake_bps", "royal_bonus") if getattr(rules, option)]


def _notes(rules: Rules, *, fixed: bool, rounded: Collection[str]) -> Iterator[Note]:
    """One for each option that differs from the basic game."""
    basic = Rules()
    for option in Rules.__struct_fields__:
        if option == "preset" or getattr(rules, option) == getattr(basic, option):
            continue
        if fixed and option in _PLAYERS_CHOICE:
            yield Note(option, "none", "the fixed strategy never uses it")
        elif option in rounded:
            yield Note(option, "errs_low", "it is rounded down, which favours some other stakes")
        else:
            yield Note(option, *TREATMENT[option])
