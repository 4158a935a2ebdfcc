"""WalletService: all of one player's wallets."""

import asyncio

from sette import v1 as pb
from sette_book import names
from sette_book.refusal import Refusal
from sette_service.api import controls, wallets
from sette_service.auth.tokens import Caller
from sette_service.services import Services
from sette_service.store import keyspace

MAX_WALLETS = 100


async def list_wallets(
    services: Services, caller: Caller, request: pb.ListWalletsRequest
) -> pb.ListWalletsResponse:
    player_id = controls.player_id_of(services, caller, request.player)
    prefix = names.wallet_book(player_id, "")
    try:
        following = await services.history.books(prefix, MAX_WALLETS)
    except Refusal as refusal:
        if refusal.reason != pb.REASON_ARCHIVE_UNAVAILABLE:
            raise
        # Only empty wallets have left Redis.
        following = await services.store.books(keyspace.BOOKS, prefix, MAX_WALLETS)
    books = {book for book in following if book.startswith(prefix)}
    if caller.launched:
        books.add(prefix + caller.launched.currency)
    views = (
        wallets.present_view(services, book, _launch_for(caller, book)) for book in sorted(books)
    )
    return pb.ListWalletsResponse(wallets=await asyncio.gather(*views))


def _launch_for(caller: Caller, wallet: str) -> str:
    """A launch is in one currency. The others go by their own latest."""
    currency = names.owner_and_currency_of(wallet)[1]
    return caller.launch_id if caller.launched and caller.launched.currency == currency else ""
