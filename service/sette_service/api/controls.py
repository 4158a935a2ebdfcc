"""OperatorService and WalletService: pauses, voids, quarantines, and a player's standing."""

import asyncio

from sette import v1 as pb
from sette_book import control, names
from sette_book.refusal import Refusal
from sette_engine.snapshot import Snapshot
from sette_game import views
from sette_ledger import limits
from sette_ledger.standing import Player
from sette_ledger.wallet import Wallet
from sette_service.api import wallets
from sette_service.auth.tokens import Caller
from sette_service.commit.requests import Request
from sette_service.services import Services
from sette_service.store import frozen_wallets
from sette_service.watch import updates

WALLETS_PER_UNFREEZE = 256


async def set_table_pause(
    services: Services, caller: Caller, request: pb.SetTablePauseRequest
) -> pb.SetTablePauseResponse:
    book = updates.book_of(request.table_id)
    command = pb.Command(set_pause=pb.SetPause(paused=request.paused, reason=request.reason))
    _, snapshot = await services.books.submit(caller, Request(book, command, request.request_id))
    return pb.SetTablePauseResponse(table=updates.public_view(book, snapshot, services.now_ms()))


async def set_service_pause(
    services: Services, caller: Caller, request: pb.SetServicePauseRequest
) -> pb.SetServicePauseResponse:
    command = pb.Command(set_pause=pb.SetPause(paused=request.paused, reason=request.reason))
    await services.books.submit(caller, Request(names.LOG, command, request.request_id))
    log = await services.facts.read_log()
    await services.control_broadcast.tell_all()
    return pb.SetServicePauseResponse(paused=log.paused)


async def void_live_round(
    services: Services, caller: Caller, request: pb.VoidLiveRoundRequest
) -> pb.VoidLiveRoundResponse:
    book = updates.book_of(request.table_id)
    command = pb.Command(void_round=pb.VoidRound(round=request.round, reason=request.reason))
    record, snapshot = await services.books.submit(
        caller, Request(book, command, request.request_id)
    )
    await services.relay.await_payouts(record)
    return pb.VoidLiveRoundResponse(
        table=updates.public_view(book, snapshot, services.now_ms()), change=views.change_of(record)
    )


async def release_book(
    services: Services, caller: Caller, request: pb.ReleaseBookRequest
) -> pb.ReleaseBookResponse:
    book, reason = names.check_book(request.book), control.check_reason(request.reason)

    async def record(
        before: str, after: str, request_id: str, prior_refusal: Refusal | None
    ) -> None:
        change = pb.Controlled(
            what="release_book", reason=reason, before=f"{book} {before}", after=f"{book} {after}"
        )
        await services.books.submit(
            caller, Request(names.LOG, pb.Command(note=change), request_id, prior_refusal)
        )

    stopped = await services.store.is_quarantined(book)
    prior_refusal = None if stopped else Refusal(pb.REASON_NO_CHANGE, f"{book} is not quarantined")
    # The record comes first, so that no crash leaves a release unrecorded. Only the log itself
    # must be released before it can take one.
    if book == names.LOG and stopped:
        await services.store.release(book)
    await record("quarantined", "released", request.request_id, prior_refusal)
    if not await services.store.release(book) and await services.store.is_quarantined(book):
        await record("released", "still quarantined", f"{request.request_id}:undone", None)
        detail = "the book is damaged or differs from the archive, and needs `sette recover`"
        raise Refusal(pb.REASON_BOOK_QUARANTINED, detail)
    return pb.ReleaseBookResponse()


async def unfreeze_wallets(
    services: Services, caller: Caller, request: pb.UnfreezeWalletsRequest
) -> pb.UnfreezeWalletsResponse:
    command = pb.Command(unfreeze=pb.Unfreeze(reason=control.check_reason(request.reason)))

    async def unfreeze(book: str) -> bool:
        try:
            await services.books.submit(caller, Request(book, command, request.request_id))
        except Refusal as refusal:
            if refusal.reason == pb.REASON_NO_CHANGE:
                # Its worker may have died between the record and the index.
                await frozen_wallets.remove(services.store, book)
            if request.all and refusal.reason in (pb.REASON_NO_CHANGE, pb.REASON_BOOK_QUARANTINED):
                return False
            raise
        await frozen_wallets.remove(services.store, book)
        return True

    if request.all:
        books = await frozen_wallets.first(services.store, WALLETS_PER_UNFREEZE, request.page_token)
    else:
        books = [wallets.book_of(services, caller, request.wallet)]
    return pb.UnfreezeWalletsResponse(
        unfrozen_count=sum(await asyncio.gather(*map(unfreeze, books))),
        next_page_token=books[-1] if len(books) == WALLETS_PER_UNFREEZE else "",
    )


async def restrict_player(
    services: Services, caller: Caller, request: pb.RestrictPlayerRequest
) -> pb.RestrictPlayerResponse:
    player_id = player_id_of(services, caller, request.player)
    order = pb.Restrict(
        restriction=request.restriction, until_ms=request.until_ms, reason=request.reason
    )
    book, command = names.player_book(player_id), pb.Command(restrict=order)
    _, snapshot = await services.books.submit(caller, Request(book, command, request.request_id))
    if order.restriction:
        await services.unseating.everywhere(player_id)
    return pb.RestrictPlayerResponse(player=await view_of(services, caller, player_id, snapshot))


async def set_player_limit(
    services: Services, caller: Caller, request: pb.SetPlayerLimitRequest
) -> pb.SetPlayerLimitResponse:
    player_id = player_id_of(services, caller, request.player)
    book, command = names.player_book(player_id), pb.Command(set_limit=request.limit)
    _, snapshot = await services.books.submit(caller, Request(book, command, request.request_id))
    return pb.SetPlayerLimitResponse(player=await view_of(services, caller, player_id, snapshot))


async def get_player(
    services: Services, caller: Caller, request: pb.GetPlayerRequest
) -> pb.GetPlayerResponse:
    player_id = player_id_of(services, caller, request.player)
    snapshot = await services.books.load(names.player_book(player_id))
    return pb.GetPlayerResponse(player=await view_of(services, caller, player_id, snapshot))


def player_id_of(services: Services, caller: Caller, name: pb.PlayerName) -> str:
    subject = name.player if name.HasField("player") else None
    opaque_id = name.player_id if name.HasField("player_id") else None
    player_id = wallets.owner_of(services, caller, subject, opaque_id, name.brand)
    if player_id in (names.HOUSE, names.OPERATOR):
        raise Refusal(pb.REASON_INVALID_ID, f"{player_id} is not a player")
    return player_id


async def view_of(
    services: Services, caller: Caller, player_id: str, snapshot: Snapshot
) -> pb.Player:
    now_ms, state = services.now_ms(), snapshot.state
    standing = state.at(now_ms) if isinstance(state, Player) else pb.Standing()
    view = pb.Player(
        player_id=player_id, restriction=standing.restriction, until_ms=standing.until_ms
    )
    check = await services.facts.reality_check(player_id, standing, runs=caller.id == player_id)
    view.reality_check.CopyFrom(check)
    currencies = sorted({limit.currency for limit in standing.limits})
    loads = (services.books.load(names.wallet_book(player_id, currency)) for currency in currencies)
    for currency, wallet in zip(currencies, await asyncio.gather(*loads), strict=True):
        counts = wallet.state.counts if isinstance(wallet.state, Wallet) else {}
        for limit in standing.limits:
            if limit.currency == currency:
                used = limits.used(counts, limit.kind, limit.period, now_ms)
                resets_ms = limits.resets_ms(limit.period, now_ms)
                view.limits.add(limit=limit, used=used, resets_ms=resets_ms)
    return view
