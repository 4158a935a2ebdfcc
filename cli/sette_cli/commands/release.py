"""`sette release`: free wallets that a recovery froze."""

from typing import Annotated

import typer

from sette import v1 as pb
from sette_book.names import HOUSE, OPERATOR
from sette_cli.operating import ById, Reason, answer, currency_code, text
from sette_cli.output import JsonOption, UnusableInput
from sette_cli.remote import connected
from sette_client import Client


@connected("operator")
async def command(
    client: Client,
    reason: Reason,
    player: Annotated[str, typer.Argument(help="The subject of the player's tokens.")] = "",
    currency: Annotated[str, typer.Argument(help="A code such as EUR.")] = "",
    every: Annotated[bool, typer.Option("--all", help="Every frozen wallet.")] = False,
    by_id: ById = False,
    as_json: JsonOption = False,
) -> None:
    """Let a wallet that `sette recover` froze pay out and buy in again."""
    player, currency = text(player), currency_code(currency)
    if every == bool(player) or bool(player) != bool(currency):
        raise UnusableInput("give either PLAYER and CURRENCY, or --all")
    if player in (HOUSE, OPERATOR) and not by_id:
        raise UnusableInput(f"add --id to name the {player}'s own wallet")
    request = pb.ReleaseWalletsRequest(reason=reason, all=True)
    if player:
        request.wallet.currency = currency
        setattr(request.wallet, "owner_id" if by_id else "player", player)
    total = pb.ReleaseWalletsResponse()
    while True:
        page = await client.call(request)
        total.released_count += page.released_count
        request.page_token = page.next_page_token
        if not request.page_token:
            break
    answer(total, f"Wallets released: {total.released_count:,}.", as_json=as_json)
