"""Reading a scenario file, and saying exactly where it is wrong."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from sette import v1 as pb
from sette_book.refusal import Refusal
from sette_cli.args.user_files import known_keys, read_toml
from sette_cli.lab.scenario.steps import Step, read_card, read_step
from sette_cli.output import UnusableInput
from sette_game import config, rules
from sette_game.cards import BY_NAME, Card
from sette_game.state import HOUSE_SEAT
from sette_ledger.money import MAX_TABLE_AMOUNT

FORMAT_VERSION = 1
NOBODY = "none"

_DEFAULTS: dict[str, object] = {
    "rules": {},
    "min_bet": 10,
    "max_bet": 100,
    "house_banked": False,
    "keep_playing": False,
    "banker": 0,
    "pack": "",
}
_NEEDED = ("name", "stacks", "steps")
_KEYS = (*_NEEDED, *_DEFAULTS, "max_bank_price", "net", "next_banker")
_KINDS = {
    str: "text in quotes",
    int: "a whole number",
    bool: "true or false",
    list: "a list in [ ]",
    dict: "a table in { }",
}

T = TypeVar("T")


@dataclass(frozen=True)
class Case:
    path: Path
    name: str
    config: pb.TableConfig
    stacks: list[int]
    banker: int
    top_cards: list[Card]
    steps: list[Step]
    # What is None is not checked.
    net: list[int] | None
    next_banker: int | str | None


def read_cases(path: Path) -> list[Case]:
    document = read_toml(path)
    with _within(str(path)):
        fields = known_keys(document, ("case", "version"))
        if fields.get("version", FORMAT_VERSION) != FORMAT_VERSION:
            raise ValueError(f"version: this release reads only {FORMAT_VERSION}")
        tables = fields.get("case")
        if not tables or not isinstance(tables, list):
            raise ValueError("it holds no case; begin each with [[case]]")
        cases = []
        for number, table in enumerate(tables, 1):
            with _within(_title(number, table)):
                cases.append(_read_case(path, _as(dict, table)))
    return cases


def _read_case(path: Path, table: dict[str, object]) -> Case:
    fields = _DEFAULTS | known_keys(table, _KEYS)
    for key in _NEEDED:
        if key not in fields:
            raise ValueError(f"{key} is missing")
    with _within("name"):
        name = " ".join(_as(str, fields["name"]).split())
    with _within("stacks"):
        stacks = [_number(stack, 0, MAX_TABLE_AMOUNT) for stack in _as(list, fields["stacks"])]
        seats = len(stacks)
        if not config.MIN_SEATS <= seats <= config.MAX_SEATS:
            raise ValueError(f"expected {config.MIN_SEATS} to {config.MAX_SEATS}, found {seats}")
    asked = _read_config(fields, seats)
    with _within("banker"):
        banker = _number(fields["banker"], 0, seats - 1)
        if asked.house_banked and banker != HOUSE_SEAT:
            raise ValueError(f"the house banks from seat {HOUSE_SEAT}")
    with _within("pack"):
        top_cards = _read_pack(_as(str, fields["pack"]))
    with _within("steps"):
        steps = _read_steps(_as(list, fields["steps"]), seats)
    with _within("net"):
        net = _read_net(fields.get("net"), seats)
    with _within("next_banker"):
        next_banker = _read_next_banker(fields.get("next_banker"), seats)
    return Case(path, name, asked, stacks, banker, top_cards, steps, net, next_banker)


def _read_config(fields: dict[str, object], seats: int) -> pb.TableConfig:
    asked = pb.TableConfig(currency="CHIPS", seats=seats, max_buy_in=MAX_TABLE_AMOUNT)
    with _within("rules"):
        asked.rules.CopyFrom(rules.from_options(_as(dict, fields["rules"])).message())
    for key in ("house_banked", "keep_playing"):
        with _within(key):
            setattr(asked, key, _as(bool, fields[key]))
    for key, least in (("min_bet", 1), ("max_bet", 1), ("max_bank_price", 0)):
        if key in fields:
            with _within(key):
                setattr(asked, key, _number(fields[key], least, MAX_TABLE_AMOUNT))
    with _within("min_bet"):
        config.from_message("scenario", asked)
    return asked


def _read_pack(text: str) -> list[Card]:
    names: list[str] = []
    for name in map(read_card, text.replace(",", " ").split()):
        if name in names:
            raise ValueError(f"{name} is in it twice")
        names.append(name)
    return [BY_NAME[name] for name in names]


def _read_steps(texts: list[object], seats: int) -> list[Step]:
    steps = []
    for number, text in enumerate(texts, 1):
        with _within(f"step {number} ({str(text)[:60]!r})"):
            steps.append(read_step(_as(str, text), seats))
    return steps


def _read_net(value: object, seats: int) -> list[int] | None:
    if value is None:
        return None
    net = [_number(change, -(2**63), 2**63 - 1) for change in _as(list, value)]
    if len(net) != seats:
        raise ValueError(f"expected one number for each of {seats} stacks, found {len(net)}")
    return net


def _read_next_banker(value: object, seats: int) -> int | str | None:
    if isinstance(value, str) and value.strip().lower() == NOBODY:
        return NOBODY
    return None if value is None else _number(value, 0, seats - 1)


def _title(number: int, table: object) -> str:
    """A case is named in errors before its keys are known to be sound."""
    fields = table.items() if isinstance(table, dict) else ()
    names = [value for key, value in fields if key.strip().lower() == "name"]
    return f"case {number} ({str(names[0])[:100]!r})" if names else f"case {number}"


def _number(value: object, least: int, most: int) -> int:
    if isinstance(value, str) and re.fullmatch(r"\s*[+-]?[0-9]{1,19}\s*", value):
        value = int(value)
    number = _as(int, value)
    if not least <= number <= most:
        raise ValueError(f"expected {least} to {most}, found {str(number)[:40]}")
    return number


def _as(kind: type[T], value: object) -> T:
    # To Python `True` is an int, but here it is no number.
    if not isinstance(value, kind) or (kind is int and isinstance(value, bool)):
        raise ValueError(f"expected {_KINDS[kind]}, found {repr(value)[:40]}")
    return value


@contextmanager
def _within(place: str) -> Iterator[None]:
    """Put the place in front of any complaint, so that nested ones read as a path."""
    try:
        yield
    except Refusal as refusal:
        raise UnusableInput(f"{place}: {refusal.detail}") from None
    except (ValueError, UnusableInput) as error:
        raise UnusableInput(f"{place}: {error}") from None
