"""WalletService: a wallet's statement, from either end."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Iterable

from sette import v1 as pb
from sette_book import names
from sette_book.refusal import Refusal
from sette_ledger import statement
from sette_service.api import paging, wallets
from sette_service.auth.tokens import Caller
from sette_service.services import Services

_RECORDS_PER_READ = 128


async def get_statement(
    services: Services, caller: Caller, request: pb.GetStatementRequest
) -> pb.GetStatementResponse:
    """A page token is the record after which to go on, or going back, the one to begin with."""
    book, size = wallets.book_of(services, caller, request.wallet), paging.size(request.page_size)
    listing = f"back-{book}" if request.newest_first else book
    place, response = paging.last_number(listing, request.page_token), pb.GetStatementResponse()
    records = (_backwards if request.newest_first else _forwards)(services, book, place)
    async for record in records:
        if line := statement.line_of(record):
            if len(response.lines) == size:
                place = line.sequence if request.newest_first else line.sequence - 1
                response.next_page_token = paging.token(listing, place)
                break
            response.lines.append(line)
    if caller.role == pb.ROLE_PLAYER or request.newest_first:
        await asyncio.gather(
            *(_add_name(services, each, response) for each in _tables_in(response.lines))
        )
    return response


async def _forwards(services: Services, book: str, after: int) -> AsyncIterator[pb.Record]:
    async for stored in services.history.records(book, after, None):
        yield pb.Record.FromString(stored.body)


async def _backwards(services: Services, book: str, first: int) -> AsyncIterator[pb.Record]:
    last = await services.history.sequence(book)
    for upto in range(min(first or last, last), 0, -_RECORDS_PER_READ):
        read = await services.history.read(book, max(upto - _RECORDS_PER_READ, 0), upto)
        for record in reversed(read):
            yield record


def _tables_in(lines: Iterable[pb.StatementLine]) -> set[str]:
    transfers = (
        transfer
        for event in (line.event for line in lines)
        for transfer in (
            event.transfer_sent,
            event.transfer_received.transfer,
            event.transfer_resolved.transfer,
        )
    )
    return {book for t in transfers for book in (t.source, t.destination) if names.is_table(book)}


async def _add_name(services: Services, book: str, response: pb.GetStatementResponse) -> None:
    with contextlib.suppress(Refusal):
        if table := (await services.books.load(book)).table:
            response.table_names[table.table_id] = table.config.name
