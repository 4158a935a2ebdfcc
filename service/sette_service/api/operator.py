"""OperatorService: running tables."""

import hashlib

from sette import v1 as pb
from sette_book import names
from sette_service import updates
from sette_service.api import tables
from sette_service.api.routes import rpc
from sette_service.books import Request, Result
from sette_service.core import Core
from sette_service.tokens import Caller


@rpc(pb.CreateTableRequest, pb.ROLE_OPERATOR)
async def create_table(
    core: Core, caller: Caller, request: pb.CreateTableRequest
) -> pb.CreateTableResponse:
    # Derived from the request, so that a retry finds the same book.
    made_id = hashlib.sha256(f"{caller.id}:{request.request_id}".encode()).hexdigest()[:16]
    book = tables.book_of(request.table_id or f"t{made_id}")
    command = pb.Command(create_table=request.config)
    if request.allow_player_edge and request.config.house_banked:
        # First, so that no crash leaves such a table without its record.
        override = pb.Controlled(
            what="allow_player_edge",
            reason="asked for in CreateTable",
            before=f"{book} may open only if the house has the edge",
            after=f"{book} may open whoever has the edge",
        )
        await core.books.submit(
            caller, Request(names.LOG, pb.Command(note=override), request.request_id)
        )
    objection = await core.edges.objection(request, core.tasks)
    result = await core.books.submit(caller, Request(book, command, request.request_id, objection))
    return pb.CreateTableResponse(table=_view(core, result))


@rpc(pb.CloseTableRequest, pb.ROLE_OPERATOR)
async def close_table(
    core: Core, caller: Caller, request: pb.CloseTableRequest
) -> pb.CloseTableResponse:
    book, command = tables.book_of(request.table_id), pb.Command(close_table=pb.CloseTable())
    result = await core.books.submit(caller, Request(book, command, request.request_id))
    await core.relay.await_payouts(result.record)
    return pb.CloseTableResponse(table=_view(core, result))


@rpc(pb.FundHouseRequest, pb.ROLE_OPERATOR)
async def fund_house(
    core: Core, caller: Caller, request: pb.FundHouseRequest
) -> pb.FundHouseResponse:
    order = pb.BuyIn(table_id=request.table_id, amount=request.amount, top_up=True)
    result = await tables.buy_in(core, caller, names.HOUSE, order, request)
    return pb.FundHouseResponse(table=_view(core, result))


def _view(core: Core, result: Result) -> pb.TableView:
    return updates.public_view(result.record.book, result.snapshot, core.now_ms())
