"""OperatorService: running tables."""

import hashlib

from sette import v1 as pb
from sette_book import names
from sette_service.api import tables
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
    command = pb.Command(create_table=request.config)
    if request.allow_player_edge and request.config.house_banked:
        # First, so that no crash leaves such a table without its record.
        override = pb.Controlled(
            what="allow_player_edge",
            reason="asked for in CreateTable",
            before=f"{book} may open only if the house has the edge",
            after=f"{book} may open whoever has the edge",
        )
        await services.books.submit(
            caller, Request(names.LOG, pb.Command(note=override), request.request_id)
        )
    prior_refusal = await services.house_edge.refusal(request, services.tasks)
    result = await services.books.submit(
        caller, Request(book, command, request.request_id, prior_refusal)
    )
    return pb.CreateTableResponse(table=_view(services, result))


async def close_table(
    services: Services, caller: Caller, request: pb.CloseTableRequest
) -> pb.CloseTableResponse:
    book, command = updates.book_of(request.table_id), pb.Command(close_table=pb.CloseTable())
    result = await services.books.submit(caller, Request(book, command, request.request_id))
    await services.relay.await_payouts(result.record)
    return pb.CloseTableResponse(table=_view(services, result))


async def fund_house(
    services: Services, caller: Caller, request: pb.FundHouseRequest
) -> pb.FundHouseResponse:
    order = pb.BuyIn(table_id=request.table_id, amount=request.amount, top_up=True)
    result = await tables.buy_in(services, caller, names.HOUSE, order, request)
    return pb.FundHouseResponse(table=_view(services, result))


def _view(services: Services, result: Result) -> pb.TableView:
    return updates.public_view(result.record.book, result.snapshot, services.now_ms())
