"""TableService: watching and playing at tables."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable

from sette import v1 as pb
from sette_book import names
from sette_book.refusal import Refusal
from sette_game import actions, seating
from sette_ledger import wallet
from sette_ledger.money import check_currency
from sette_service.auth.tokens import Caller
from sette_service.commit import free_actions
from sette_service.commit.requests import Request, Result
from sette_service.commit.setbacks import quarantined
from sette_service.jobs import transfers
from sette_service.services import Services
from sette_service.watch import updates
from sette_service.watch.updates import book_of
from sette_service.watch.watches import Watches


def act(services: Services, caller: Caller, request: pb.ActRequest) -> Awaitable[Result]:
    """No coroutine, as this is most of what a worker does, and would then need a task."""
    action, issued_ms = request.action, request.issued_ms
    if (kind := action.kind) and not issued_ms and kind not in actions.SELF_DATING:
        raise Refusal(pb.REASON_MALFORMED_REQUEST, "this kind of action needs issued_ms")
    result = services.books.submit(
        caller,
        Request(
            book_of(request.table_id),
            pb.Command(act=action),
            request.request_id,
            issued_ms=issued_ms,
            labels={caller.id: caller.label},
        ),
    )
    return _paid_out(services, result) if kind == pb.ACTION_KIND_LEAVE else result


async def _paid_out(services: Services, leaving: Awaitable[Result]) -> Result:
    result = await leaving
    await services.relay.await_payouts(result.record)
    for payout in transfers.sent_by(result.record):
        if payout.owner_id == result.record.actor.id:
            await services.calls.await_payouts(payout.destination)
    return result


async def sit(services: Services, caller: Caller, request: pb.SitRequest) -> Result:
    seat = request.seat if request.HasField("seat") else None
    order = pb.BuyIn(table_id=request.table_id, amount=request.amount, seat=seat)
    return await buy_in(services, caller, caller.id, order, request, request.issued_ms)


async def top_up(services: Services, caller: Caller, request: pb.TopUpRequest) -> Result:
    order = pb.BuyIn(table_id=request.table_id, amount=request.amount, top_up=True)
    return await buy_in(services, caller, caller.id, order, request, request.issued_ms)


async def buy_in(
    services: Services,
    caller: Caller,
    owner_id: str,
    order: pb.BuyIn,
    request: pb.SitRequest | pb.TopUpRequest | pb.FundHouseRequest,
    issued_ms: int = 0,
) -> Result:
    """Move money from a wallet to a table, and give the table's record of it."""
    book, currency = book_of(order.table_id), check_currency(request.currency)
    # Asking the table first keeps a hopeless buy-in off the statement. It may still refuse later.
    before, is_open = await services.books.load_if_open(book)
    prior_refusal = free_actions.crowding(before) if is_open else quarantined()
    try:
        seating.admit(
            updates.table_for(caller, book, before),
            wallet.transfer_for(order, owner_id, currency),
            services.now_ms(),
        )
    except Refusal as refusal:
        prior_refusal = prior_refusal or refusal
    purse = names.wallet_book(owner_id, currency)
    launch, no_debit = await services.platforms.launch_to_debit(purse, caller.launch_id)
    command = pb.Command(buy_in=order, reason=getattr(request, "reason", ""))
    asked = Request(purse, command, request.request_id, prior_refusal or no_debit)
    asked.issued_ms, asked.launch = issued_ms, launch
    transfer = await services.calls.transfer_of((await services.books.submit(caller, asked)).record)
    receipt = await services.relay.carry(transfer, {caller.id: caller.label})
    if (outcome := transfers.outcome_in(receipt.record, transfer)).refusal:
        await services.calls.await_payouts(purse)
        raise Refusal(outcome.refusal, outcome.detail)
    return receipt


async def get_table(services: Services, caller: Caller, request: pb.GetTableRequest) -> bytes:
    book = book_of(request.table_id)
    return updates.present(caller, book, await services.books.load(book), services.now_ms())


async def watch(
    services: Services, caller: Caller, request: pb.WatchRequest
) -> AsyncIterator[bytes]:
    async def admitted() -> Caller:
        return caller

    woken, ends = asyncio.Event(), list[Exception | None]()
    watches = Watches(services.hub, woken.set, lambda _, why: ends.append(why))
    with contextlib.closing(watches):
        watches.open(0, request, admitted)
        while not ends:
            await woken.wait()
            woken.clear()
            for delivery in watches.take():
                [(_, seat)] = delivery.recipients
                yield delivery.update + updates.seat_part(seat)
    if error := ends[0]:
        raise error
