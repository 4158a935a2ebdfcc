"""Finding the calls that wait on platforms, for the commands that list or attend to them."""

from sette import v1 as pb
from sette_cli.output import UnusableInput
from sette_client import Client
from sette_ledger.platform_calls import is_debit

EVERY = "all"
_PAGE_SIZE = 500


async def list_all(client: Client, brand: str) -> pb.ListPendingResponse:
    request, found = (
        pb.ListPendingRequest(brand=brand, page_size=_PAGE_SIZE),
        pb.ListPendingResponse(),
    )
    while True:
        page = await client.call(request)
        found.calls.extend(page.calls)
        found.subjects.update(page.subjects)
        request.page_token = page.next_page_token
        if not request.page_token:
            return found


def chosen(found: pb.ListPendingResponse, typed: str) -> list[pb.PendingCall]:
    if (wanted := typed.strip().lower()) == EVERY:
        return [each for each in found.calls if not (is_debit(each.call) or each.frozen)]
    if calls := [each for each in found.calls if each.call.transaction_id == wanted]:
        return calls
    raise UnusableInput(f"no transaction {typed[:40]!a} waits; `sette wallet pending` lists them")
