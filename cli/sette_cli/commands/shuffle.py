"""`sette shuffle`: recompute a pack from a revealed seed."""

import re
from typing import Annotated

import typer

from sette_cli.output import JsonOption, UnusableInput, print_json, stdout
from sette_game.cards import NAMES
from sette_rng import Stream, commit

_CARDS_PER_LINE = 10


def command(
    table: Annotated[str, typer.Option(metavar="ID", help="Name the table by its id.")],
    draw: Annotated[
        int,
        typer.Option(
            metavar="N",
            help="Give the number of the draw. A table numbers its shuffles and lots from 1.",
        ),
    ],
    seed: Annotated[
        str, typer.Option(metavar="HEX", help="Give the revealed seed, as 64 hexadecimal digits.")
    ],
    cut: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SEAT:HEX",
            help="Give the random bytes that a seat added to the shuffle. Repeat this for each "
            "seat that cut.",
        ),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Recompute a shuffled pack and its commitment from the revealed seed and cuts."""
    seed_bytes = _parse_hex(seed, "--seed")
    cuts = _parse_cuts(cut or [])
    try:
        commitment = commit(table, draw, seed_bytes)
        pack = Stream(seed_bytes, commitment, cuts, "pack").shuffle(NAMES)
    except UnicodeEncodeError:
        raise UnusableInput("--table is not valid UTF-8") from None
    except ValueError as error:
        raise UnusableInput(str(error)) from None

    if as_json:
        print_json({"commitment": commitment.hex(), "pack": pack})
        return
    stdout.print(f"Commitment {commitment.hex()}")
    stdout.print("Pack, in the order dealt")
    for start in range(0, len(pack), _CARDS_PER_LINE):
        cards = pack[start : start + _CARDS_PER_LINE]
        stdout.print(f"  {start + 1:>2}-{start + len(cards)}  {' '.join(cards)}")


def _parse_cuts(options: list[str]) -> dict[int, bytes]:
    cuts: dict[int, bytes] = {}
    for option in options:
        match = re.fullmatch(r"\s*([0-9]{1,10})\s*:(.*)", option, re.DOTALL)
        if match is None:
            raise UnusableInput(f"--cut takes SEAT:HEX, such as 3:01ff, found {option!r}")
        seat = int(match[1])
        if seat in cuts:
            raise UnusableInput(f"seat {seat} has two cuts, and may give only one")
        cuts[seat] = _parse_hex(match[2], f"the cut of seat {seat}")
    return cuts


def _parse_hex(text: str, name: str) -> bytes:
    try:
        return bytes.fromhex("".join(text.split()).lower().removeprefix("0x"))
    except ValueError:
        raise UnusableInput(f"{name} must be pairs of hex digits, found {text!r}") from None
