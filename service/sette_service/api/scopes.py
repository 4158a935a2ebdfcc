"""What staff of one brand may reach. Each route names a scope, which the dispatcher applies to
their calls before anything else is done.

A scope refuses a request or narrows it to the brand. It refuses what does not exist in the same
words as what is another brand's, so a refusal tells nothing of other brands.
"""

import contextlib
from collections.abc import Awaitable, Callable, Collection, Iterator
from typing import Any, TypeAlias

from sette import v1 as pb
from sette_book import names
from sette_book.refusal import Refusal
from sette_game.pool import Pool
from sette_service.auth.tokens import Caller
from sette_service.services import Services

# Of services, the caller's brand and the request.
Scope: TypeAlias = Callable[[Services, str, Any], Awaitable[None]]


def limit_of(caller: Caller) -> str:
    """The one brand that a member of staff reaches; empty for other staff, and for players."""
    return "" if caller.role == pb.ROLE_PLAYER else caller.brand


def reaches(caller: Caller, owner_id: str) -> bool:
    """Whether the caller is of staff who may be told who this is."""
    return caller.role != pb.ROLE_PLAYER and caller.brand in ("", names.brand_of(owner_id))


def lists(caller: Caller, brands: Collection[str]) -> bool:
    """Whether a table or pool that names these brands is in the caller's lists."""
    if caller.role == pb.ROLE_PLAYER:
        return not brands or caller.brand in brands
    return not caller.brand or names.is_only_for(caller.brand, brands)


@contextlib.contextmanager
def drawing_on_house(caller: Caller) -> Iterator[None]:
    """A wallet that is short says what it holds, and the house's is no brand's to know."""
    try:
        yield
    except Refusal as refusal:
        if refusal.reason == pb.REASON_WALLET_SHORT and limit_of(caller):
            raise Refusal(refusal.reason, "the house's wallet holds too little") from None
        raise


async def anyone(_: Services, _brand: str, _request: object) -> None:
    """The answer holds nothing of any brand but the caller's."""


async def filtered(_: Services, _brand: str, _request: object) -> None:
    """The request names nothing, and the handler leaves out what `lists` or `reaches` denies."""


async def no_brand(_: Services, brand: str, _request: object) -> None:
    """It concerns the whole service, or is not for staff at all."""
    raise Refusal(pb.REASON_OTHER_BRAND, f"this concerns every brand, and not only {brand}")


async def own_wallet(_: Services, brand: str, request: Any) -> None:
    name: pb.WalletName = request.wallet
    _check_named(brand, name.brand, name.owner_id if name.HasField("owner_id") else None)


async def own_player(_: Services, brand: str, request: Any) -> None:
    name: pb.PlayerName = request.player
    _check_named(brand, name.brand, name.player_id if name.HasField("player_id") else None)


async def own_table(services: Services, brand: str, request: Any) -> None:
    await _check_book(services, brand, _table_book(request.table_id))


async def own_pool(services: Services, brand: str, request: Any) -> None:
    await _check_book(services, brand, names.pool_book(names.check_pool_id(request.pool_id)))


async def own_game(services: Services, brand: str, request: pb.GetOddsRequest) -> None:
    await (own_pool if request.HasField("pool_id") else own_table)(services, brand, request)


async def own_book(services: Services, brand: str, request: Any) -> None:
    await _check_book(services, brand, names.check_book(request.book))


async def own_seat(services: Services, brand: str, request: pb.UnseatPlayerRequest) -> None:
    await own_player(services, brand, request)
    await own_table(services, brand, request)


async def one_own_wallet(
    services: Services, brand: str, request: pb.UnfreezeWalletsRequest
) -> None:
    await (no_brand if request.all else own_wallet)(services, brand, request)


async def own_round(services: Services, brand: str, request: Any) -> None:
    """At any table, if one of the brand's players was in it."""
    row = await services.rounds.find(names.check_id("table_id", request.table_id), request.round)
    if row is None or not row.has_player_of(brand):
        what = f"no finished round {request.round} of table {request.table_id!a}"
        raise Refusal(pb.REASON_OTHER_BRAND, f"{what} had a player of {brand}")


async def new_game(
    _: Services, brand: str, request: pb.CreateTableRequest | pb.CreatePoolRequest
) -> None:
    if not request.config.brands:
        request.config.brands.append(brand)
    if not names.is_only_for(brand, request.config.brands):
        raise Refusal(pb.REASON_OTHER_BRAND, f"this token may open games only for {brand}")


async def narrowed(_: Services, brand: str, request: Any) -> None:
    """The request has a `brand` filter, which its handler honours for all staff."""
    _check_named(brand, request.brand, None)
    request.brand = brand


async def own_rounds(services: Services, brand: str, request: pb.ListRoundsRequest) -> None:
    await narrowed(services, brand, request)
    if request.HasField("player_id") and request.player_id != names.HOUSE:
        _check_named(brand, "", request.player_id)
    await _check_open(services, brand, request.table_id)


async def own_report(services: Services, brand: str, request: pb.RunReportRequest) -> None:
    await narrowed(services, brand, request)
    await own_player(services, brand, request)
    await _check_open(services, brand, request.table_id)


async def own_export(services: Services, brand: str, request: pb.ExportRequest) -> None:
    await narrowed(services, brand, request)
    for table_id in dict.fromkeys(request.table_ids):
        await _check_book(services, brand, _table_book(table_id))


def _table_book(table_id: str) -> str:
    return names.table_book(names.check_id("table_id", table_id))


def _check_named(brand: str, named_brand: str, owner_id: str | None) -> None:
    if named_brand not in ("", brand) or not (
        owner_id is None or names.brand_of(owner_id) == brand
    ):
        raise Refusal(pb.REASON_OTHER_BRAND, f"this token reaches only the players of {brand}")


async def _check_open(services: Services, brand: str, table_id: str) -> None:
    if table_id:
        table = (await services.books.load(_table_book(table_id))).table
        if table is None or not table.config.is_open_to(brand):
            raise Refusal(pb.REASON_OTHER_BRAND, f"no table {table_id!a} is open to {brand}")


async def _check_book(services: Services, brand: str, book: str) -> None:
    """A table's or pool's brands never change, so this still holds when the handler runs."""
    if names.is_table(book) or names.is_pool(book):
        snapshot = await services.books.load(book)
        game = snapshot.state if isinstance(snapshot.state, Pool) else snapshot.table
        if game is None or not names.is_only_for(brand, game.config.brands):
            kind, _, id_ = book.partition("/")
            raise Refusal(pb.REASON_OTHER_BRAND, f"no {kind} {id_!a} is for {brand} alone")
    else:
        _check_named(brand, "", names.owner_of_book(book))
