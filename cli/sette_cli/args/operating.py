"""The arguments that the operator's commands share."""

from typing import Annotated, Any

import typer

from sette import v1 as pb
from sette_cli.args.amounts import minor_units
from sette_cli.output import UnusableInput
from sette_client import Client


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


def amount_option(about: str, least: int = 1) -> Any:
    return typer.Option(metavar="N", parser=minor_units(least), help=about)


async def check_known(client: Client, subject: str) -> None:
    """A slip in a name would otherwise act on nobody, and report success."""
    player = (await client.call(pb.GetPlayerRequest(player=pb.PlayerName(player=subject)))).player
    if not (await client.call(pb.GetPeopleRequest(ids=[player.player_id]))).people:
        raise UnusableInput(
            f"no player {subject!a} has paid in or played; check the spelling and the letter "
            "case, or add --unseen if that is meant"
        )


Amount = Annotated[int, typer.Argument(parser=minor_units(), help="In minor units.")]
Unseen = Annotated[
    bool, typer.Option("--unseen", help="Even if this player has never paid in or played.")
]
Currency = Annotated[str, typer.Argument(callback=currency_code, help="A code such as EUR.")]
Who = Annotated[
    str, typer.Argument(metavar="PLAYER", callback=text, help="A token's subject, or an opaque id.")
]
ById = Annotated[bool, typer.Option("--id", help="PLAYER is the wallet `house` or `operator`.")]
Reason = Annotated[
    str,
    typer.Option("--reason", callback=text, help="Why. It is kept for ever: no personal data."),
]
