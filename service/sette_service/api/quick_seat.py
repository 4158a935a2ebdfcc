"""TableService: seating a player in a pool, and finding where a player sits.

A player gets one seat in a pool however many calls race. The wallet is read before the seats are,
and the buy-in goes through only if the wallet is still as it was read. So any other buy-in is
either seen, as a seat or on its way from the wallet, or makes this one start again.
"""

import asyncio
import contextlib
import functools

from sette import v1 as pb
from sette_book import names
from sette_book.permanent_ids import request_id
from sette_book.refusal import Refusal
from sette_engine import records
from sette_engine.snapshot import Snapshot
from sette_game import pool as pools
from sette_game import seating
from sette_game.pool import Pool
from sette_game.state import COVER, escrow_of, pending_of
from sette_ledger.money import MAX_TABLE_AMOUNT, check_amount, check_currency
from sette_ledger.wallet import Wallet, transfer_for
from sette_service.api import controls
from sette_service.auth.tokens import Caller
from sette_service.commit.requests import MAX_REQUEST_AGE_MS, Request, Result, check_age
from sette_service.jobs import transfers
from sette_service.jobs.pools import pool_of
from sette_service.services import Services
from sette_service.store import indexes, tagged
from sette_service.watch import updates

MAX_SEATS = 1_000
# Of buy-ins that a table sends back, and for each, of changes to the wallet.
MAX_TRIES = 8

# The table that was chosen has changed since, and another may do.
_TRY_ANOTHER = (pb.REASON_TABLE_FULL, pb.REASON_SEAT_TAKEN, pb.REASON_TABLE_CLOSED)


async def quick_seat(
    services: Services, caller: Caller, request: pb.QuickSeatRequest
) -> Result | bytes:
    names.check_pool_id(request.pool_id)
    check_amount("amount", request.amount, MAX_TABLE_AMOUNT)
    check_currency(request.currency)
    try:
        for number in range(MAX_TRIES):
            # No caller's id holds a colon.
            name = f"{request.request_id}:{number}" if number else request.request_id
            async with contextlib.AsyncExitStack() as held:
                debit = await _debit(services, caller, request, name, held)
                transfer = await services.calls.transfer_of(debit)
                receipt = await services.relay.carry(transfer, {caller.id: caller.label})
            outcome = transfers.outcome_in(receipt.record, transfer)
            if not outcome.refusal:
                return receipt
            await services.calls.await_payouts(debit.book)
            if outcome.refusal not in _TRY_ANOTHER:
                break
        raise Refusal(outcome.refusal, outcome.detail)
    except Refusal as refusal:
        if refusal.reason != pb.REASON_ALREADY_SEATED:
            raise
    for book, snapshot in (await _tables_in(services, request.pool_id, caller.id)).items():
        return updates.present(caller, book, snapshot, services.now_ms())
    raise Refusal(pb.REASON_NOT_SEATED, "the seat that this request found has been left since")


async def get_seats(
    services: Services, caller: Caller, request: pb.GetSeatsRequest
) -> pb.GetSeatsResponse:
    player_id = controls.player_id_of(services, caller, request.player)
    response = pb.GetSeatsResponse()
    for snapshot in (await _tagged(services, player_id)).values():
        if (table := snapshot.table) and (seat := table.seat_of(player_id)):
            number, config = seat.number, table.config
            cover = table.accounts[COVER] if number == table.banker else 0
            response.seats.add(
                table_id=table.table_id,
                name=config.name,
                pool_id=pool_of(table),
                seat=number,
                currency=config.currency,
                stack=table.stack(number),
                in_play=table.accounts[escrow_of(number)] + cover,
                pending=table.accounts[pending_of(number)],
                leaving=seat.leaving,
            )
    return response


async def _debit(
    services: Services,
    caller: Caller,
    request: pb.QuickSeatRequest,
    name: str,
    held: contextlib.AsyncExitStack,
) -> pb.Record:
    """The wallet's record of the buy-in. A refusal goes through it too, and so is remembered."""
    purse = names.wallet_book(caller.id, request.currency)
    for _ in range(MAX_TRIES):
        wallet = await services.books.load(purse)
        outbox = wallet.state.accounts.unresolved() if wallet.state else []
        if unsettled := [each for each in outbox if each.pool_id == request.pool_id]:
            labels = {caller.id: caller.label}
            await asyncio.gather(*(services.relay.carry(each, labels) for each in unsettled))
            continue
        if bet_id := _bet_for(request.pool_id, wallet):
            await services.calls.await_debit(purse, bet_id)
            continue
        command = pb.Command(buy_in=pb.BuyIn(pool_id=request.pool_id, amount=request.amount))
        asked = Request(purse, command, name, issued_ms=request.issued_ms)
        asked.still_holds = functools.partial(_is_at, wallet.sequence)
        sought, not_before_ms = request_id(caller.id, name), request.issued_ms - MAX_REQUEST_AGE_MS
        try:
            if await services.books.recall(purse, sought, not_before_ms) is None:
                await _choose_seat(services, caller, asked, wallet, held)
        except Refusal as refusal:
            if refusal.reason >= pb.REASON_STORE_UNAVAILABLE:
                raise
            asked.prior_refusal = refusal
        try:
            return (await services.books.submit(caller, asked)).record
        except Refusal as refusal:
            if refusal.reason != pb.REASON_CONTENDED:
                raise
        await held.aclose()
    raise Refusal(pb.REASON_CONTENDED, "the wallet is too busy; send the same request again")


async def _choose_seat(
    services: Services,
    caller: Caller,
    asked: Request,
    wallet: Snapshot,
    held: contextlib.AsyncExitStack,
) -> None:
    """Fill the table and seat into the order. A hopeless one is refused before any table opens."""
    order, currency = asked.command.buy_in, names.owner_and_currency_of(asked.book)[1]
    check_age(asked, services.now_ms())
    pool = await services.pools.load(order.pool_id)
    if await _tables_in(services, order.pool_id, caller.id):
        raise Refusal(pb.REASON_ALREADY_SEATED, "the player already has a seat in the pool")
    if not pool.config.is_open_to(names.brand_of(caller.id)):
        raise pools.unknown_pool(pool.pool_id)
    pools.check_open(pool)
    _check_buy_in(pool, order.amount, currency)
    for snapshot in (await _tagged(services, indexes.left_by(caller.id), pool.pool_id)).values():
        # At any of its tables, or the rule could be dodged by being sent to another.
        if snapshot.table and pool_of(snapshot.table) == pool.pool_id:
            seating.check_rejoin(snapshot.table, caller.id, order.amount, services.now_ms())
    asked.launch, no_debit = await services.platforms.launch_to_debit(asked.book, caller.launch_id)
    if no_debit:
        raise no_debit
    facts = (await services.facts.gather(caller, asked.book, asked.command)).facts
    actor, now_ms = pb.Actor(role=caller.role, id=caller.id), services.now_ms()
    records.decide(
        wallet, records.begin(asked.book, wallet, actor, asked.command, now_ms, facts=facts)
    )
    transfer = transfer_for(order, caller.id, currency)
    if pool.solo:
        place = await services.seat_finder.solo(pool, transfer, wallet.sequence)
    else:
        paying_ms = facts.platform_timeout_ms if facts else 0
        place = await services.seat_finder.shared(pool, transfer, held, paying_ms)
    order.MergeFrom(pb.BuyIn(table_id=place.table_id, seat=place.seat))


def _bet_for(pool_id: str, wallet: Snapshot) -> str:
    """The id of a buy-in that its platform has yet to pay for, if there is one."""
    calls = wallet.state.dealings.calls if isinstance(wallet.state, Wallet) else ()
    return next((call.transaction_id for call in calls if call.transfer.pool_id == pool_id), "")


def _check_buy_in(pool: Pool, amount: int, currency: str) -> None:
    if currency != pool.config.currency:
        raise Refusal(pb.REASON_WRONG_CURRENCY, f"the pool plays in {pool.config.currency}")
    if amount < pool.config.min_buy_in:
        raise Refusal(pb.REASON_BELOW_MINIMUM, f"the least buy-in is {pool.config.min_buy_in}")
    if amount > pool.config.max_buy_in:
        raise Refusal(pb.REASON_ABOVE_MAXIMUM, f"the greatest buy-in is {pool.config.max_buy_in}")


async def _tables_in(services: Services, pool_id: str, player_id: str) -> dict[str, Snapshot]:
    return {
        book: snapshot
        for book, snapshot in (await _tagged(services, player_id, pool_id, every=True)).items()
        if (table := snapshot.table) and pool_of(table) == pool_id and table.seat_of(player_id)
    }


async def _tagged(
    services: Services, tag: str, pool_id: str = "", *, every: bool = False
) -> dict[str, Snapshot]:
    """Unless `every` one is needed, a table that is damaged counts as empty."""

    async def load(book: str) -> Snapshot:
        try:
            return await services.books.load(book)
        except Refusal as refusal:
            if every or refusal.reason != pb.REASON_BOOK_QUARANTINED:
                raise
            return Snapshot()

    books = await tagged.books(services.store, tag, MAX_SEATS, whole=True)
    # A pool's tables begin with its id, so others need not even be readable.
    books = [book for book in books if book.startswith(names.table_book(pool_id))]
    return dict(zip(books, await asyncio.gather(*map(load, books)), strict=True))


def _is_at(sequence: int, snapshot: Snapshot) -> bool:
    return snapshot.sequence == sequence
