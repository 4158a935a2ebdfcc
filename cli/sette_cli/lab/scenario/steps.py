"""The steps of a case, read from their words."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from sette import v1 as pb
from sette_game.cards import BY_NAME, HIDDEN
from sette_game.legal import Move


@dataclass(frozen=True)
class Act:
    seat: int
    move: Move
    amount: int | None


@dataclass(frozen=True)
class Sees:
    viewer: int
    seat: int
    cards: str


@dataclass(frozen=True)
class Wait:
    """For the next deadline."""


Deed: TypeAlias = Act | Sees | Wait


@dataclass(frozen=True)
class Step:
    text: str
    deed: Deed
    refused: bool


_AMOUNT = r"(?P<amount>[+-]?[0-9]{1,19})"
_SEAT = r"(?P<seat>[0-9]{1,9})"
# Each verb's kind, the pattern of what follows it, and that pattern in words.
_VERBS = {
    "start": (pb.ACTION_KIND_START, "", ""),
    "bet": (pb.ACTION_KIND_BET, f" {_AMOUNT}", " N"),
    "pass": (pb.ACTION_KIND_PASS, "", ""),
    "draw": (pb.ACTION_KIND_DRAW, f"(?P<down> down)?( raise {_AMOUNT})?", " [down] [raise N]"),
    "stand": (pb.ACTION_KIND_STAND, "", ""),
    "split": (pb.ACTION_KIND_SPLIT, f"( {_AMOUNT})?", " [N]"),
    "exchange": (pb.ACTION_KIND_EXCHANGE, "", ""),
    "call": (pb.ACTION_KIND_CALL, f" {_SEAT}( (?P<hand>[0-9]{{1,9}}))?", " SEAT [HAND]"),
    "offer": (pb.ACTION_KIND_OFFER, f" {_SEAT} {_AMOUNT}", " SEAT PRICE"),
    "accept": (pb.ACTION_KIND_ACCEPT, "", ""),
    "decline": (pb.ACTION_KIND_DECLINE, "", ""),
    "withdraw": (pb.ACTION_KIND_WITHDRAW_OFFER, "", ""),
    "leave": (pb.ACTION_KIND_LEAVE, "", ""),
    "sit out": (pb.ACTION_KIND_SIT_OUT, "", ""),
    "sit in": (pb.ACTION_KIND_SIT_IN, "", ""),
    "refuse bank": (pb.ACTION_KIND_REFUSE_BANK, "", ""),
    "welcome bank": (pb.ACTION_KIND_WELCOME_BANK, "", ""),
}


def read_step(text: str, seats: int) -> Step:
    """Raises `ValueError` with the cause."""
    words = " ".join(re.sub(r"(?<=[a-z])[_-](?=[a-z])", " ", text.lower()).split())
    deed = _read_deed(words.removeprefix("!").lstrip(), seats)
    refused = words.startswith("!")
    if refused and isinstance(deed, Sees):
        raise ValueError("`sees` is a check, and cannot be refused")
    return Step(" ".join(text.split()), deed, refused)


def read_card(word: str) -> str:
    name = word.capitalize()
    if name not in BY_NAME:
        raise ValueError(f"{word[:20]!r} is no card; write A, 2 to 7, J, Q or K, then d, h, s or c")
    return name


def spell_hands(hands: Sequence[Sequence[str]]) -> str:
    return " / ".join(" ".join(cards) for cards in hands)


def _read_deed(words: str, seats: int) -> Deed:
    if words in ("timeout", "time out"):
        return Wait()
    who, _, rest = words.partition(" ")
    seat = _read_seat(who, seats)
    if rest.partition(" ")[0] == "sees":
        return _read_sees(seat, rest, seats)
    for verb, (kind, pattern, usage) in _VERBS.items():
        if f"{rest} ".startswith(f"{verb} "):
            match = re.fullmatch(verb + pattern, rest)
            if match is None:
                raise ValueError(f"write it as `S {verb}{usage}`")
            return _act(seat, kind, match.groupdict())
    raise ValueError(f"after the seat comes one of {', '.join(_VERBS)} or sees")


def _read_seat(word: str, seats: int) -> int:
    if not re.fullmatch(_SEAT, word) or int(word) >= seats:
        raise ValueError(f"expected a seat from 0 to {seats - 1}, found {word[:20]!r}")
    return int(word)


def _read_sees(viewer: int, words: str, seats: int) -> Sees:
    match = re.fullmatch(r"sees (\S+) (.+)", words)
    hands = [hand.split() for hand in match[2].split("/")] if match else []
    if match is None or not all(hands):
        raise ValueError("write it as `V sees S CARDS`")
    cards = [[word if word == HIDDEN else read_card(word) for word in hand] for hand in hands]
    return Sees(viewer, _read_seat(match[1], seats), spell_hands(cards))


def _act(seat: int, kind: pb.ActionKind.ValueType, parts: dict[str, str | None]) -> Act:
    numbers = {name: int(part) for name, part in parts.items() if part and name != "down"}
    amount = numbers.get("amount")
    if amount is not None and not -(2**63) <= amount < 2**63:
        raise ValueError("an amount must fit in 64 bits")
    raises = kind == pb.ACTION_KIND_DRAW and amount is not None
    move = Move(kind, bool(parts.get("down")), raises, numbers.get("seat"), numbers.get("hand", 0))
    return Act(seat, move, amount)
