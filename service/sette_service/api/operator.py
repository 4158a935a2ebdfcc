"""OperatorService: running tables."""

import hashlib

from sette import v1 as pb
from sette_book import names
from sette_engine import versions
from sette_engine.snapshot import Snapshot
from sette_game import config
from sette_game.config import Config
from sette_service.api import controls, scopes, settings, tables
from sette_service.auth.tokens import Caller
from sette_service.commit.requests import Request, Result
from sette_service.services import Services
from sette_service.watch import updates


async def create_table(
    services: Services, caller: Caller, request: pb.CreateTableRequest
) -> pb.CreateTableResponse:
    # Derived from the request, so that a retry finds the same book.
    made_id = hashlib.sha256(f"{caller.id}:{request.request_id}".encode()).hexdigest()[:16]
    book = updates.book_of(request.table_id or f"t{made_id}")
    command = pb.Command(create_table=request.config, reason=request.reason)
    asked = Request(book, command, request.request_id)
    defaults = versions.table_defaults(versions.newest())
    result, warnings = await settings.submit(
        services,
        caller,
        request,
        asked,
        lambda _: config.from_message(names.table_id_of(book), request.config, defaults),
    )
    return pb.CreateTableResponse(table=_view(services, result), warnings=warnings)


async def change_table(
    services: Services, caller: Caller, request: pb.ChangeTableRequest
) -> pb.ChangeTableResponse:
    book = updates.book_of(request.table_id)

    def outcome(before: Snapshot) -> Config:
        table = updates.table_in(book, before)
        return config.changed(table.next_config or table.config, request.change)

    asked = Request(book, pb.Command(change=request.change), request.request_id)
    result, warnings = await settings.submit(services, caller, request, asked, outcome)
    return pb.ChangeTableResponse(table=_view(services, result), warnings=warnings)


async def unseat_player(
    services: Services, caller: Caller, request: pb.UnseatPlayerRequest
) -> pb.UnseatPlayerResponse:
    player_id = controls.player_id_of(services, caller, request.player)
    command = pb.Command(unseat=pb.Unseat(player_id=player_id, reason=request.reason))
    return pb.UnseatPlayerResponse(table=await _paying_out(services, caller, request, command))


async def withdraw_house(
    services: Services, caller: Caller, request: pb.WithdrawHouseRequest
) -> pb.WithdrawHouseResponse:
    order = pb.WithdrawHouse(amount=request.amount, reason=request.reason)
    command = pb.Command(withdraw_house=order)
    return pb.WithdrawHouseResponse(table=await _paying_out(services, caller, request, command))


async def close_table(
    services: Services, caller: Caller, request: pb.CloseTableRequest
) -> pb.CloseTableResponse:
    command = pb.Command(close_table=pb.CloseTable(), reason=request.reason)
    return pb.CloseTableResponse(table=await _paying_out(services, caller, request, command))


async def fund_house(
    services: Services, caller: Caller, request: pb.FundHouseRequest
) -> pb.FundHouseResponse:
    order = pb.BuyIn(table_id=request.table_id, amount=request.amount, top_up=True)
    with scopes.drawing_on_house(caller):
        result = await tables.buy_in(services, caller, names.HOUSE, order, request)
    return pb.FundHouseResponse(table=_view(services, result))


async def _paying_out(
    services: Services,
    caller: Caller,
    request: pb.CloseTableRequest | pb.UnseatPlayerRequest | pb.WithdrawHouseRequest,
    command: pb.Command,
) -> pb.TableView:
    """The money that the command sends home is in its wallets by the time of the answer."""
    book = updates.book_of(request.table_id)
    result = await services.books.submit(caller, Request(book, command, request.request_id))
    await services.relay.await_payouts(result.record)
    return _view(services, result)


def _view(services: Services, result: Result) -> pb.TableView:
    return updates.public_view(result.record.book, result.snapshot, services.now_ms())
