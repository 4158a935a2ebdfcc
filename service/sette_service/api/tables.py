"""TableService: finding, watching and playing at tables."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from sette import v1 as pb
from sette_book import names
from sette_book.refusal import Refusal
from sette_game import actions, seating
from sette_ledger import wallet
from sette_ledger.money import check_currency
from sette_service import relay, updates, wire
from sette_service.api import paging
from sette_service.api.routes import ANY_ROLE, rpc
from sette_service.books import Request, Result, quarantined
from sette_service.core import Core
from sette_service.store import layout
from sette_service.tokens import Caller

MAX_TABLES_SCANNED = 2_000

# Every response here that has an update has it under the same number.
_as_update = wire.field(pb.ActResponse.UPDATE_FIELD_NUMBER)


def book_of(table_id: str) -> str:
    return names.table_book(names.check_id("table_id", table_id))


@rpc(pb.ActRequest, pb.ROLE_PLAYER)
async def act(core: Core, caller: Caller, request: pb.ActRequest) -> pb.ActResponse:
    result = await submit_action(core, caller, request)
    return pb.ActResponse.FromString(_as_update(updates.answer(caller, result, core.now_ms())))


async def submit_action(core: Core, caller: Caller, request: pb.ActRequest) -> Result:
    action = request.action
    if not request.issued_ms and action.kind and action.kind not in actions.SELF_DATING:
        raise Refusal(pb.REASON_MALFORMED_REQUEST, "this kind of action needs issued_ms")
    result = await core.books.submit(
        caller,
        Request(
            book_of(request.table_id),
            pb.Command(act=action),
            request.request_id,
            issued_ms=request.issued_ms,
            labels={caller.id: caller.label},
        ),
    )
    if action.kind == pb.ACTION_KIND_LEAVE:
        await core.relay.await_payouts(result.record)
    return result


@rpc(pb.SitRequest, pb.ROLE_PLAYER)
async def sit(core: Core, caller: Caller, request: pb.SitRequest) -> pb.SitResponse:
    seat = request.seat if request.HasField("seat") else None
    order = pb.BuyIn(table_id=request.table_id, amount=request.amount, seat=seat)
    result = await buy_in(core, caller, caller.id, order, request, request.issued_ms)
    return pb.SitResponse.FromString(_as_update(updates.answer(caller, result, core.now_ms())))


@rpc(pb.TopUpRequest, pb.ROLE_PLAYER)
async def top_up(core: Core, caller: Caller, request: pb.TopUpRequest) -> pb.TopUpResponse:
    order = pb.BuyIn(table_id=request.table_id, amount=request.amount, top_up=True)
    result = await buy_in(core, caller, caller.id, order, request, request.issued_ms)
    return pb.TopUpResponse.FromString(_as_update(updates.answer(caller, result, core.now_ms())))


async def buy_in(
    core: Core,
    caller: Caller,
    owner_id: str,
    order: pb.BuyIn,
    request: pb.SitRequest | pb.TopUpRequest | pb.FundHouseRequest,
    issued_ms: int = 0,
) -> Result:
    """Move money from a wallet to a table, and give the table's record of it."""
    book, currency = book_of(order.table_id), check_currency(request.currency)
    # Asking the table first keeps a hopeless buy-in off the statement. It may still refuse later.
    before, stopped = await asyncio.gather(core.books.load(book), core.store.is_quarantined(book))
    objection = quarantined() if stopped else None
    try:
        seating.admit(
            updates.table_in(book, before), wallet.transfer_for(order, owner_id, currency)
        )
    except Refusal as refusal:
        objection = objection or refusal
    purse = names.wallet_book(owner_id, currency)
    debit = await core.books.submit(
        caller,
        Request(
            purse, pb.Command(buy_in=order), request.request_id, objection, issued_ms=issued_ms
        ),
    )
    [transfer] = relay.sent_by(debit.record)
    receipt = await core.relay.carry(transfer, {caller.id: caller.label})
    if (outcome := relay.outcome_in(receipt)).refusal:
        raise Refusal(outcome.refusal, outcome.detail)
    return Result(receipt, await core.books.load(book))


@rpc(pb.GetTableRequest, *ANY_ROLE)
async def get_table(core: Core, caller: Caller, request: pb.GetTableRequest) -> pb.GetTableResponse:
    book = book_of(request.table_id)
    update = updates.present(caller, book, await core.books.load(book), core.now_ms())
    return pb.GetTableResponse.FromString(_as_update(update))


@rpc(pb.WatchRequest, *ANY_ROLE)
async def watch(
    core: Core, caller: Caller, request: pb.WatchRequest
) -> AsyncIterator[pb.WatchResponse]:
    after = request.after_sequence if request.HasField("after_sequence") else None
    stream = core.watching.watch(caller, book_of(request.table_id), after)
    async with contextlib.aclosing(stream):
        async for update in stream:
            yield pb.WatchResponse.FromString(_as_update(update))


@rpc(pb.ListTablesRequest, *ANY_ROLE)
async def list_tables(
    core: Core, _: Caller, request: pb.ListTablesRequest
) -> pb.ListTablesResponse:
    if request.currency:
        check_currency(request.currency)
    size, response = paging.size(request.page_size), pb.ListTablesResponse()
    index = layout.BOOKS if request.include_closed else layout.LOBBY
    last, scanned = names.table_book(paging.last_name("tables", request.page_token)), 0
    while books := list(filter(names.is_table, await core.store.books(index, last, size + 1))):
        views = await asyncio.gather(*(_listed(core, request, book) for book in books))
        for book, view in zip(books, views, strict=True):
            if len(response.tables) == size or scanned == MAX_TABLES_SCANNED:
                response.next_page_token = paging.token("tables", names.table_id_of(last))
                return response
            last, scanned = book, scanned + 1
            if view:
                response.tables.append(view)
    return response


async def _listed(core: Core, request: pb.ListTablesRequest, book: str) -> pb.TableView | None:
    if await core.store.is_quarantined(book):
        return None
    snapshot = await core.books.load(book)
    table = updates.table_in(book, snapshot)
    has_room = len(table.seats) < table.config.seats and not table.closing
    if request.currency in ("", table.config.currency) and (has_room or not request.with_free_seat):
        return updates.public_view(book, snapshot, core.now_ms())
    return None
