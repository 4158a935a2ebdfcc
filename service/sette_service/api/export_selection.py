"""Choosing the records of a partial trail: by table, by period and by brand."""

from datetime import UTC, datetime, timedelta

from sette import v1 as pb
from sette_book import names
from sette_book.refusal import Refusal
from sette_service.archive.history import History

MAX_TABLES = 1000

_EPOCH = datetime.fromtimestamp(0, UTC)
_END_OF_9999_MS = 253_402_300_799_999
_MAX_NAMED_TABLES = 10


async def spans(history: History, request: pb.ExportRequest) -> dict[str, tuple[int, int]]:
    """Each chosen book's opening and last record. A book with none in the period is left out."""
    _check(request)
    books = [names.table_book(table_id) for table_id in request.table_ids]
    heads = {book: await history.sequence(book) for book in books} or await history.heads()
    for book in books:
        if not heads[book]:
            raise Refusal(pb.REASON_UNKNOWN_TABLE, f"there is no table {names.table_id_of(book)!a}")
    chosen = {}
    for book in books or heads:
        if not await is_in_brand(history, book, request.brand):
            continue
        before, last = 0, heads[book]
        if request.from_ms:
            before = await history.sequence_before(book, request.from_ms)
        if request.to_ms:
            last = min(last, await history.sequence_before(book, request.to_ms))
        if before < last:
            opening = await history.opening_at(book, before) if before else 0
            chosen[book] = (opening, await _end_of_draw(history, book, last, heads[book]))
    return chosen


async def is_in_brand(history: History, book: str, brand: str) -> bool:
    """Whether it is of one of the brand's players, or its own table or pool. Empty takes all."""
    if not brand:
        return True
    if names.is_table(book) or names.is_pool(book):
        # From the chain, which can be read even when the book's snapshot is damaged.
        firsts = (record.carried for record in await history.read(book, 0, 1))
        named = (first.table.config.brands or first.pool.config.brands for first in firsts)
        return names.is_only_for(brand, next(named, ()))
    return names.brand_of(names.owner_of_book(book)) == brand


def covers(request: pb.ExportRequest) -> str:
    tables = sorted(set(request.table_ids))
    words = f"table{'s' * (len(tables) > 1)} {', '.join(tables[:_MAX_NAMED_TABLES])}"
    if len(tables) > _MAX_NAMED_TABLES:
        words += f" and {len(tables) - _MAX_NAMED_TABLES} more"
    clauses = [words if tables else "the books that changed"]
    if brand := request.brand:
        own = f"the players of {brand}, and the tables and pools that are its alone"
        clauses = [f"{words}, as far as it is for {brand} alone" if tables else own]
        clauses[0] += "," * bool(request.from_ms or request.to_ms)
    if request.from_ms:
        clauses.append(f"from {_spell(request.from_ms)}")
    if request.to_ms:
        clauses.append(f"before {_spell(request.to_ms)}")
    return " ".join(clauses)


def _check(request: pb.ExportRequest) -> None:
    if len(request.table_ids) > MAX_TABLES:
        detail = f"table_ids may name {MAX_TABLES} tables, not {len(request.table_ids)}"
        raise Refusal(pb.REASON_MALFORMED_REQUEST, detail)
    for table_id in request.table_ids:
        names.check_id("table_ids", table_id)
    check_period(request.from_ms, request.to_ms)


def check_period(from_ms: int, to_ms: int) -> None:
    if not all(0 <= time_ms <= _END_OF_9999_MS for time_ms in (from_ms, to_ms)):
        detail = "from_ms and to_ms must lie in the years 1970 to 9999"
        raise Refusal(pb.REASON_MALFORMED_REQUEST, detail)
    if 0 < to_ms <= from_ms:
        raise Refusal(pb.REASON_MALFORMED_REQUEST, "to_ms must be later than from_ms")


async def _end_of_draw(history: History, book: str, last: int, head: int) -> int:
    """Without the record that reveals its seed, a draw's cards could not be checked."""
    if last < head and names.is_table(book):
        async for stored in history.records(book, last - 1, head):
            if (record := pb.Record.FromString(stored.body)).HasField("carried"):
                return record.sequence
        return head
    return last


def _spell(time_ms: int) -> str:
    moment = _EPOCH + timedelta(milliseconds=time_ms)
    return moment.isoformat(" ", "milliseconds").replace(".000", "").replace("+00:00", " UTC")
