"""What the operator's commands share: their arguments, and how they print an answer."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Any

import typer
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message
from rich import box
from rich.table import Table

from sette import v1 as pb
from sette_cli.amounts import minor_units
from sette_cli.output import UnusableInput, plain, print_json, stdout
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


def as_object(message: Message) -> dict[str, Any]:
    """Protobuf's JSON, in which 64-bit numbers are strings and so lose no digit."""
    return MessageToDict(
        message, preserving_proto_field_name=True, always_print_fields_with_no_presence=True
    )


def answer(response: Message, *lines: str, as_json: bool) -> None:
    if as_json:
        print_json({"ok": True, **as_object(response)})
    else:
        for line in lines:
            stdout.print(plain(line))


def print_rows(headings: Sequence[str], rows: Iterable[Sequence[object]], empty: str) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading in headings:
        table.add_column(heading, overflow="fold")
    for row in rows:
        table.add_row(*(plain(str(cell)) for cell in row))
    stdout.print(table if table.rows else empty, soft_wrap=False)
