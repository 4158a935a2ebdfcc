"""The options of the game, their presets, and reading them from messages and from typed text."""

import re
from collections.abc import Mapping
from typing import Any, TypeAlias

import msgspec

from sette import v1 as pb
from sette_book.refusal import Refusal
from sette_book.stored import StoredValue, recorded_fields
from sette_game.cards import NAMES, PACK, is_picture

Choice: TypeAlias = bool | int | float | str


class Rules(StoredValue, frozen=True, cache_hash=True):
    """Every option, settled. The defaults are the basic game."""

    preset: str = "basic"
    two_card_bonus: bool = False
    wild: str = "none"
    pair_of_sevens: bool = False
    face_down: str = "none"
    split: str = "none"
    bet_after_card: bool = False
    raise_on_draw: bool = False
    bank_sale: bool = False
    bank_passes_on: str = "any"
    ties: str = "banker"
    banker_calls: bool = False
    exchange_four: bool = False
    banker_stands_on: float = 5.0
    rake_bps: int = 0
    open_deal: bool = False
    must_draw: bool = False
    royal_bonus: bool = False

    @property
    def top_multiple(self) -> int:
        """The most that a hand can win, rounded up to whole stakes: what the bank must cover."""
        return 3 if self.pair_of_sevens else 2 if self.two_card_bonus or self.royal_bonus else 1

    def message(self) -> pb.Rules:
        # An option that is left out reads as the preset's, so one that the preset has is spelt out.
        of_preset = recorded_fields(PRESETS.get(self.preset, self), first_released=0)
        fields = {option: getattr(self, option) for option in of_preset}
        return pb.Rules(**fields | recorded_fields(self, first_released=15))


PRESETS = {
    rules.preset: rules
    for rules in (
        Rules(),
        Rules(
            "italian",
            two_card_bonus=True,
            wild="Kd",
            pair_of_sevens=True,
            bank_passes_on="two_card",
        ),
        Rules(
            "spanish",
            two_card_bonus=True,
            face_down="one",
            split="equal",
            bank_passes_on="two_card",
        ),
        Rules(
            "brazilian",
            two_card_bonus=True,
            face_down="all",
            bet_after_card=True,
            raise_on_draw=True,
            bank_sale=True,
            bank_passes_on="two_card",
        ),
        Rules(
            "casino",
            wild="Kd",
            bank_passes_on="never",
            ties="stand_off_except_5",
            open_deal=True,
            must_draw=True,
            royal_bonus=True,
        ),
    )
}

_SWITCH = (True, False)
CHOICES: Mapping[str, tuple[Choice, ...]] = {
    "preset": tuple(PRESETS),
    "two_card_bonus": _SWITCH,
    "wild": ("none", *(NAMES[card] for card in PACK if is_picture(card)), "7d"),
    "pair_of_sevens": _SWITCH,
    "face_down": ("none", "one", "all"),
    "split": ("none", "equal", "at_least"),
    "bet_after_card": _SWITCH,
    "raise_on_draw": _SWITCH,
    "bank_sale": _SWITCH,
    "bank_passes_on": ("any", "two_card", "suited", "never"),
    "ties": ("banker", "stand_off", "stand_off_except_5"),
    "banker_calls": _SWITCH,
    "exchange_four": _SWITCH,
    "banker_stands_on": tuple(halves / 2 for halves in range(1, 16)),
    "rake_bps": tuple(range(1001)),
    "open_deal": _SWITCH,
    "must_draw": _SWITCH,
    "royal_bonus": _SWITCH,
}
_RANGES = {"banker_stands_on": "0.5 to 7.5 in halves", "rake_bps": "a whole number from 0 to 1000"}


def from_message(message: pb.Rules) -> Rules:
    return from_options({field.name: value for field, value in message.ListFields()})


def from_options(options: Mapping[str, object], base: Rules = PRESETS["basic"]) -> Rules:
    """A preset, or else `base`, and its overrides.

    Names and values may be text, in any letter case or spacing.
    """
    chosen: dict[str, Any] = {}
    for typed, value in options.items():
        option = _tidy(typed)
        if option not in CHOICES:
            raise _invalid(f"there is no option {typed[:40]!a}; choose from {', '.join(CHOICES)}")
        if option in chosen:
            raise _invalid(f"{option} is given twice")
        chosen[option] = _choose(option, value)
    rules = msgspec.structs.replace(PRESETS.get(chosen.get("preset", ""), base), **chosen)
    _check_fit(rules)
    return rules


def spell(choice: object) -> str:
    """A value as it is written in files and flags."""
    if isinstance(choice, bool):
        return str(choice).lower()
    return str(choice).removesuffix(".0") if isinstance(choice, float) else str(choice)


def _check_fit(rules: Rules) -> None:
    has_wild = rules.wild != "none"
    if rules.open_deal and rules.face_down != "none":
        raise _clash(rules, "open_deal", "face_down", "an open deal hides no card")
    if rules.must_draw and not rules.open_deal:
        raise _clash(rules, "must_draw", "open_deal", "players must see the banker's first card")
    if rules.must_draw and rules.banker_calls and has_wild:
        raise _clash(rules, "must_draw", "banker_calls", "calling would stand on a lone wild")
    if rules.royal_bonus and not has_wild:
        raise _clash(rules, "royal_bonus", "wild", "a royal is made with the wild")
    if rules.royal_bonus and rules.two_card_bonus:
        raise _clash(rules, "royal_bonus", "two_card_bonus", "the better hand would win less")
    if rules.royal_bonus and rules.pair_of_sevens:
        raise _clash(rules, "royal_bonus", "pair_of_sevens", "each names the best hand")


def _clash(rules: Rules, one: str, other: str, why: str) -> Refusal:
    first, second = (f"{option}={spell(getattr(rules, option))}" for option in (one, other))
    return _invalid(f"{first} cannot go with {second}: {why}")


def _choose(option: str, value: object) -> Choice:
    typed = _tidy(spell(value))
    if option == "banker_stands_on":
        typed = typed.replace(",", ".").replace("½", ".5").removesuffix(".0")
        typed = f"0{typed}" if typed.startswith(".") else typed
    if typed in _SPELLINGS[option]:
        return _SPELLINGS[option][typed]
    valid = _RANGES.get(option) or f"one of {', '.join(map(spell, CHOICES[option]))}"
    raise _invalid(f"{option} must be {valid}, not {spell(value)[:40]!a}")


def _tidy(text: str) -> str:
    return re.sub(r"\b[\s-]+\b", "_", text.strip().lower())


def _invalid(detail: str) -> Refusal:
    return Refusal(pb.REASON_INVALID_RULES, detail)


_SPELLINGS = {
    option: {spell(choice).lower(): choice for choice in choices}
    for option, choices in CHOICES.items()
}
