"""TableService: listing pools and tables."""

import asyncio
import functools

from sette import v1 as pb
from sette_book import names
from sette_book.refusal import Refusal
from sette_game.pool import Pool
from sette_ledger.money import check_currency
from sette_service.api import paging, pools, scopes
from sette_service.auth.tokens import Caller
from sette_service.services import Services
from sette_service.store import indexes, keyspace, tagged
from sette_service.watch import updates

MAX_TABLES_SCANNED = paging.MAX_SCANNED


async def list_lobby(
    services: Services, caller: Caller, request: pb.ListLobbyRequest
) -> pb.ListLobbyResponse:
    """The page token is the name of a pool's book or of a table's, and pools come first."""
    if request.currency:
        check_currency(request.currency)
    size, response = paging.size(request.page_size), pb.ListLobbyResponse()
    last = paging.last_name("lobby", paging.revealed(services, request.page_token))

    def is_listed(game: Pool | pb.TableSummary) -> bool:
        return scopes.lists(caller, game.config.brands)

    def token_after(book: str) -> str:
        return paging.concealed(services, caller, paging.token("lobby", book))

    if not names.is_table(last):
        found, last_id = await pools.page(
            services, last.partition("/")[2], size, is_listed=is_listed
        )
        wanted = (pool for pool in found if request.currency in ("", pool.config.currency))
        response.pools.extend(await pools.views_of(services, wanted))
        if last_id:
            response.next_page_token = token_after(names.pool_book(last_id))
            return response
        size, last = size - len(response.pools), names.table_book("")
    tables, last = await paging.filled(
        functools.partial(_in_lobby, services), last, size, is_listed
    )
    response.tables.extend(
        each for each in tables if request.currency in ("", each.config.currency)
    )
    response.next_page_token = last and token_after(last)
    return response


async def _in_lobby(services: Services, after: str, most: int) -> dict[str, pb.TableSummary | None]:
    books = await tagged.books(services.store, indexes.IN_LOBBY, most, after=after)
    summaries = await tagged.summaries(services.store, books)
    return {book: summaries.get(book) for book in books}


async def list_tables(
    services: Services, caller: Caller, request: pb.ListTablesRequest
) -> pb.ListTablesResponse:
    if request.currency:
        check_currency(request.currency)
    size, response = paging.size(request.page_size), pb.ListTablesResponse()
    lobby = functools.partial(services.store.books, keyspace.LOBBY, whole=False)
    following = services.history.books if request.include_closed else lobby
    after = paging.last_name("tables", paging.revealed(services, request.page_token))
    last, scanned = names.table_book(after), 0
    while books := list(filter(names.is_table, await following(last, size + 1))):
        summaries = await tagged.summaries(services.store, books)
        views = await asyncio.gather(
            *(_listed(services, caller, request, book, summaries.get(book)) for book in books)
        )
        for book, view in zip(books, views, strict=True):
            if len(response.tables) == size or scanned == MAX_TABLES_SCANNED:
                token = paging.token("tables", names.table_id_of(last))
                response.next_page_token = paging.concealed(services, caller, token)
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
    if not scopes.lists(caller, config.brands):
        return False
    # Players list tables to choose one, and in a pool they have no choice.
    if config.HasField("pool") and (caller.role == pb.ROLE_PLAYER or request.with_free_seat):
        return False
    has_room = summary.taken_count < config.seats and not summary.closing
    return request.currency in ("", config.currency) and (has_room or not request.with_free_seat)
