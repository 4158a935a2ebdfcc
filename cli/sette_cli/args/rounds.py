"""How a table and a round are named on the command line."""

from collections.abc import Callable
from typing import Annotated

import typer

from sette_book.names import check_id
from sette_book.refusal import Refusal
from sette_cli.output import UnusableInput

TableArgument = Annotated[str, typer.Argument(metavar="TABLE", help="The id of the table.")]
RoundArgument = Annotated[
    int,
    typer.Argument(
        metavar="ROUND",
        min=1,
        max=2**63 - 1,
        help="The number of the round, as `sette rounds` lists it.",
    ),
]


def typed_id(what: str, text: str, check: Callable[[str, str], str] = check_id) -> str:
    """Without the spaces that pasting brings."""
    try:
        return check(what, text.strip().lstrip("\ufeff"))
    except Refusal as refusal:
        raise UnusableInput(refusal.detail) from None
