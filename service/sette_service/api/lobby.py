"""TableService: listing pools and tables."""

import asyncio
import functools

from sette import v1 as pb
from sette_book import names
from sette_book.refusal import Refusal
from sette_ledger.money import check_currency
from sette_service.api import paging, pools
from sette_service.auth.tokens import Caller
from sette_service.services import Services
from sette_service.store import indexes, keyspace, tagged
from sette_service.watch import updates

MAX_TABLES_SCANNED = 2_000


async def list_lobby(
    services: Services, _: Caller, request: pb.ListLobbyRequest
) -> pb.ListLobbyResponse:
    """The page token is the name of a pool's book or of a table's, and pools come first."""
    if request.currency:
        check_currency(request.currency)
    size, response = paging.size(request.page_size), pb.ListLobbyResponse()
    last = paging.last_name("lobby", request.page_token)
    if not names.is_table(last):
        found, last_id = await pools.page(services, last.partition("/")[2], size)
        wanted = (pool for pool in found if request.currency in ("", pool.config.currency))
        response.pools.extend(await pools.views_of(services, wanted))
        if last_id:
            response.next_page_token = paging.token("lobby", names.pool_book(last_id))
            return response
        size, last = size - len(response.pools), names.table_book("")
    books = await tagged.books(services.store, indexes.IN_LOBBY, size + 1, after=last)
    for summary in (await tagged.summaries(services.store, books[:size])).values():
        if request.currency in ("", summary.config.currency):
            response.tables.append(summary)
    if len(books) > size:
        response.next_page_token = paging.token("lobby", books[size - 1] if size else last)
    return response


async def list_tables(
    services: Services, caller: Caller, request: pb.ListTablesRequest
) -> pb.ListTablesResponse:
    if request.currency:
        check_currency(request.currency)
    size, response = paging.size(request.page_size), pb.ListTablesResponse()
    lobby = functools.partial(services.store.books, keyspace.LOBBY, whole=False)
    following = services.history.books if request.include_closed else lobby
    last, scanned = names.table_book(paging.last_name("tables", request.page_token)), 0
    while books := list(filter(names.is_table, await following(last, size + 1))):
        summaries = await tagged.summaries(services.store, books)
        views = await asyncio.gather(
            *(_listed(services, caller, request, book, summaries.get(book)) for book in books)
        )
        for book, view in zip(books, views, strict=True):
            if len(response.tables) == size or scanned == MAX_TABLES_SCANNED:
                response.next_page_token = paging.token("tables", names.table_id_of(last))
                return response
            last, scanned = book, scanned + 1
            if view:
                response.tables.append(view)
    return response


async def _listed(
    services: Services,
    caller: Caller,
    request: pb.ListTablesRequest,
    book: str,
    summary: pb.TableSummary | None,
) -> pb.TableView | None:
    """Only a table that is wanted is decrypted, or one that has retired and so has no summary."""
    if summary and not _is_wanted(caller, request, summary):
        return None
    try:
        snapshot, is_open = await services.books.load_if_open(book)
    except Refusal as refusal:
        if refusal.reason in (pb.REASON_BOOK_QUARANTINED, pb.REASON_WORKER_OUTDATED):
            return None
        raise
    summary = pb.TableSummary.FromString(indexes.summary(snapshot))
    if is_open and _is_wanted(caller, request, summary):
        return updates.public_view(book, snapshot, services.now_ms())
    return None


def _is_wanted(caller: Caller, request: pb.ListTablesRequest, summary: pb.TableSummary) -> bool:
    config = summary.config
    has_room = summary.taken_count < config.seats and not summary.closing
    return (
        updates.may_see(caller, config.pool.owner_id)
        and request.currency in ("", config.currency)
        and (has_room or not request.with_free_seat)
    )
