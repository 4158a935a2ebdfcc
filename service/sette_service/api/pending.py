"""WalletService: the money that waits on platforms."""

import contextlib

from sette import v1 as pb
from sette_book import names
from sette_book.refusal import Refusal
from sette_service.api import paging, wallets
from sette_service.auth.tokens import Caller
from sette_service.commit.requests import Request
from sette_service.ops import pending
from sette_service.services import Services
from sette_service.store import indexes, tagged


async def list_pending(
    services: Services, caller: Caller, request: pb.ListPendingRequest
) -> pb.ListPendingResponse:
    brand, size = request.brand or caller.brand, paging.size(request.page_size)
    # A brand that has left the file may still be owed money.
    if brand:
        names.check_brand(brand)
    listing = f"pending-{brand}"
    after = paging.last_name(listing, request.page_token)
    found = await tagged.members_under(
        services.store, indexes.pending_at(brand), size + 1, after=after
    )
    response = pb.ListPendingResponse(calls=await pending.calls_of(services, found[:size]))
    if len(found) > size:
        response.next_page_token = paging.token(listing, found[size - 1])
    with contextlib.suppress(Refusal):
        people = await services.people.lookup([each.owner_id for each in response.calls])
        response.subjects.update({owner_id: each.subject for owner_id, each in people.items()})
    return response


async def attend_pending(
    services: Services, caller: Caller, request: pb.AttendPendingRequest
) -> pb.AttendPendingResponse:
    book = wallets.book_of(services, caller, request.wallet)
    command = pb.Command(attend_call=request.attend)
    await services.books.submit(caller, Request(book, command, request.request_id))
    await services.calls.await_payouts(book)
    return pb.AttendPendingResponse(wallet=wallets.view_of(book, await services.books.load(book)))
