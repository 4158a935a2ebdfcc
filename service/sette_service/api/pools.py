"""OperatorService: opening, reading, changing and closing pools."""

import asyncio
import contextlib
from collections.abc import Callable, Iterable

from sette import v1 as pb
from sette_book import names
from sette_book.refusal import Refusal
from sette_engine import versions
from sette_engine.snapshot import Snapshot
from sette_game import pool as pools
from sette_game.config import Config
from sette_game.pool import Pool
from sette_service.api import paging, scopes, settings
from sette_service.auth.tokens import Caller
from sette_service.commit.requests import Request, Result
from sette_service.services import Services
from sette_service.store import indexes, tagged


async def create_pool(
    services: Services, caller: Caller, request: pb.CreatePoolRequest
) -> pb.CreatePoolResponse:
    order = pb.CreatePool(config=request.config, solo=request.solo, house_stack=request.house_stack)
    defaults = versions.table_defaults(versions.newest())
    asked = _request(request, pb.Command(create_pool=order, reason=request.reason))
    result, warnings = await settings.submit(
        services,
        caller,
        request,
        asked,
        lambda _: pools.create(request.pool_id, order, defaults).config,
    )
    return pb.CreatePoolResponse(pool=await _applied(services, result), warnings=warnings)


async def change_pool(
    services: Services, caller: Caller, request: pb.ChangePoolRequest
) -> pb.ChangePoolResponse:
    asked = _request(request, pb.Command(change=request.change))
    change = asked.command.change
    change.config.ClearField("pool")
    if request.house_stack:
        change.config.pool.house_stack = request.house_stack

    def outcome(before: Snapshot) -> Config:
        if not isinstance(before.state, Pool):
            raise pools.unknown_pool(request.pool_id)
        return pools.changed(before.state, change).config

    result, warnings = await settings.submit(services, caller, request, asked, outcome)
    return pb.ChangePoolResponse(pool=await _applied(services, result), warnings=warnings)


async def close_pool(
    services: Services, caller: Caller, request: pb.ClosePoolRequest
) -> pb.ClosePoolResponse:
    asked = _request(request, pb.Command(close_pool=pb.ClosePool(reason=request.reason)))
    result = await services.books.submit(caller, asked)
    return pb.ClosePoolResponse(pool=await _applied(services, result))


async def list_pools(
    services: Services, caller: Caller, request: pb.ListPoolsRequest
) -> pb.ListPoolsResponse:
    found, last_id = await page(
        services,
        paging.last_name("pools", paging.revealed(services, request.page_token)),
        paging.size(request.page_size),
        include_closed=request.include_closed,
        is_listed=lambda pool: scopes.lists(caller, pool.config.brands),
    )
    return pb.ListPoolsResponse(
        pools=await views_of(services, found),
        next_page_token=last_id
        and paging.concealed(services, caller, paging.token("pools", last_id)),
    )


async def get_pool(services: Services, _: Caller, request: pb.GetPoolRequest) -> pb.GetPoolResponse:
    pool, size = await services.pools.load(request.pool_id), paging.size(request.page_size)
    tag = indexes.of_pool(pool.pool_id)
    listing = tag.replace(":", "-")
    after = paging.last_name(listing, request.page_token)
    books = await tagged.books(services.store, tag, size + 1, after=after)
    return pb.GetPoolResponse(
        pool=await _view_of(services, pool),
        tables=(await tagged.summaries(services.store, books[:size])).values(),
        next_page_token=paging.token(listing, books[size - 1]) if len(books) > size else "",
    )


async def page(
    services: Services,
    after_id: str,
    size: int,
    *,
    include_closed: bool = False,
    is_listed: Callable[[Pool], bool] = lambda _: True,
) -> tuple[list[Pool], str]:
    """Also gives the id after which the next page begins, if there is one."""
    found, last_id = await paging.filled(services.pools.following, after_id, size, is_listed)
    return [pool for pool in found if include_closed or not pool.closed], last_id


async def views_of(services: Services, found: Iterable[Pool]) -> list[pb.PoolView]:
    return await asyncio.gather(*(_view_of(services, pool) for pool in found))


async def _view_of(services: Services, pool: Pool) -> pb.PoolView:
    tables, players = await asyncio.gather(
        tagged.count(services.store, indexes.of_pool(pool.pool_id)),
        tagged.count_under(services.store, indexes.seated_in(pool.pool_id)),
    )
    return pb.PoolView(pool=pool.message(), table_count=tables, player_count=players)


def _request(
    request: pb.CreatePoolRequest | pb.ChangePoolRequest | pb.ClosePoolRequest, command: pb.Command
) -> Request:
    return Request(
        names.pool_book(names.check_pool_id(request.pool_id)), command, request.request_id
    )


async def _applied(services: Services, result: Result) -> pb.PoolView:
    # The command itself is committed. Tables that cannot be reached now are told later.
    with contextlib.suppress(Refusal):
        await services.pools.attend(result.snapshot)
    return await _view_of(services, await services.pools.load(result.record.carried.pool.pool_id))
