"""Naming a player, and telling a misspelt player from one who has nothing to show."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from sette import v1 as pb
from sette_book.names import HOUSE, OPERATOR, brand_of, is_opaque_id
from sette_cli.output import UnusableInput, plain, stderr
from sette_client import Client, SetteError

# What a wallet or a player that was never used is refused with.
_AS_IF_UNUSED = ("WALLET_SHORT", "UNKNOWN_PAYMENT", "NO_CHANGE")


def named(typed: str, brand: str | None, *, by_id: bool = False) -> pb.PlayerName:
    if not (by_id or is_opaque_id(typed)):
        return pb.PlayerName(player=typed, brand=brand or "")
    if brand and brand_of(typed) != brand:
        raise UnusableInput(f"{typed[:80]!a} is not of the brand {brand}; leave out --brand")
    return pb.PlayerName(player_id=typed)


def not_seen(name: pb.PlayerName) -> str:
    return (
        f"no player {name.player or name.player_id!r}{name.brand and f' of {name.brand}'} has been "
        "seen to pay in or play; check the spelling and the letter case, and any --brand"
    )


def owner_of(wallet: pb.WalletName) -> pb.PlayerName:
    if wallet.HasField("owner_id"):
        return pb.PlayerName(player_id=wallet.owner_id)
    return pb.PlayerName(player=wallet.player, brand=wallet.brand)


async def check_seen(client: Client, name: pb.PlayerName) -> None:
    """A slip in a name would otherwise act on nobody, and report success."""
    if name.HasField("player_id"):
        # Only a warning, as an opaque id is the one way to name a player whose subject was erased.
        await warn_if_unseen(client, name)
    elif not await _is_seen(client, name):
        raise UnusableInput(f"{not_seen(name)}, or add --unseen if that is meant")


async def warn_if_unseen(client: Client, name: pb.PlayerName) -> bool | None:
    """Whether they have been seen, or None if the service cannot tell. It never fails."""
    try:
        seen = await _is_seen(client, name)
    except SetteError as error:
        stderr.print(plain(f"sette: cannot tell whether this player has been seen: {error}"))
        return None
    if not seen:
        stderr.print(plain(f"sette: {not_seen(name)}"))
    return seen


@asynccontextmanager
async def explaining_refusals(client: Client, name: pb.PlayerName) -> AsyncIterator[None]:
    try:
        yield
    except SetteError as error:
        if error.reason in _AS_IF_UNUSED:
            await warn_if_unseen(client, name)
        raise


async def _is_seen(client: Client, name: pb.PlayerName) -> bool:
    if name.player_id in (HOUSE, OPERATOR):
        return True
    player_id = (
        name.player_id or (await client.call(pb.GetPlayerRequest(player=name))).player.player_id
    )
    return bool((await client.call(pb.GetPeopleRequest(ids=[player_id]))).people)
