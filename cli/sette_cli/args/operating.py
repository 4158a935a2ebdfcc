"""The arguments that the operator's commands share."""

from typing import Annotated, Any

import typer

from sette_book import names
from sette_cli.args.amounts import minor_units
from sette_cli.output import UnusableInput


def group(text: str) -> typer.Typer:
    return typer.Typer(
        help=text, no_args_is_help=True, add_completion=False, rich_markup_mode="markdown"
    )


def text(typed: str) -> str:
    """Bytes that are no text reach Python as lone surrogates, which no request can carry."""
    try:
        typed.encode()
    except UnicodeError:
        raise UnusableInput(f"{typed[:40]!a} is not valid text") from None
    return typed.strip()


def currency_code(typed: str) -> str:
    return text(typed).upper()


def brand_id(typed: str) -> str:
    brand = text(typed).lower()
    if not names.is_brand(brand):
        raise UnusableInput(f"--brand takes {names.BRAND_FORM}, not {typed[:40]!a}")
    return brand


def brand_option(about: str) -> Any:
    """An empty one is refused, since an unset variable would otherwise mean another player."""
    return typer.Option(
        "--brand",
        metavar="BRAND",
        callback=lambda typed: None if typed is None else brand_id(typed),
        help=about,
    )


def amount_option(about: str, least: int = 1, **more: Any) -> Any:
    return typer.Option(metavar="AMOUNT", parser=minor_units(least), help=about, **more)


Amount = Annotated[
    int,
    typer.Argument(
        parser=minor_units(), help="The amount in minor units, so 1250 in EUR is 12.50 euros."
    ),
]
Unseen = Annotated[
    bool, typer.Option("--unseen", help="Go ahead even if this player has never paid in or played.")
]
Currency = Annotated[
    str, typer.Argument(callback=currency_code, help="The code of the currency, such as EUR.")
]
Who = Annotated[
    str,
    typer.Argument(
        metavar="PLAYER",
        callback=text,
        help="The player's id in your system, or the opaque id that stands for them in the books.",
    ),
]
OfBrand = Annotated[
    str | None,
    brand_option("Take PLAYER to be of this brand, instead of the token's own or the default one."),
]
ById = Annotated[
    bool,
    typer.Option("--id", help="Take PLAYER to mean the wallet of the `house` or the `operator`."),
]
Reason = Annotated[
    str,
    typer.Option(
        "--reason",
        callback=text,
        help="Say why. The reason is kept for ever, so leave out personal data.",
        metavar="TEXT",
    ),
]
