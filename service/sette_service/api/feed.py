"""AuditService: the archive, read in order as rounds, sales, movements, shortfalls and gaps."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import sqlalchemy as sql

from sette import v1 as pb
from sette_audit import recall
from sette_book import names
from sette_book.refusal import Refusal
from sette_ledger import statement
from sette_service.api import paging, scopes
from sette_service.archive import schema, segments
from sette_service.auth.tokens import Caller
from sette_service.services import Services

# These bound the work for a page whose records yield few items.
_SEGMENTS_PER_PAGE = 128
_RECORDS_PER_PAGE = 8_192

_LISTING = "feed1"
_CURSOR = re.compile(r"([0-9]{1,18}):([0-9]{1,18}):([0-9a-f]{16})(?::([0-9]{1,18}))?")


class Cursor(NamedTuple):
    """The last record read. The mark of its segment gives away another or a restored archive."""

    position: int
    sequence: int
    mark: str
    # The time of the last gap so far. Lost records may have been read under the same sequences.
    gap_ms: int = 0


async def read_feed(
    services: Services, caller: Caller, request: pb.ReadFeedRequest
) -> pb.ReadFeedResponse:
    after, size = _cursor_in(request.cursor), paging.size(request.page_size)
    brand = services.check_brand(request.brand)
    page = await services.archive.read(lambda db: _page(db, after, size, brand))
    ids = {each for item in page.items for each in _ids_in(item)}
    people = await services.people.lookup([each for each in ids if scopes.reaches(caller, each)])
    for item in page.items:
        item.brands.update({id_: of for id_ in _ids_in(item) if (of := names.named_brand_of(id_))})
        item.subjects.update({id_: people[id_].subject for id_ in _ids_in(item) if id_ in people})
    return page


def _cursor_in(text: str) -> Cursor | None:
    if not text:
        return None
    found = _CURSOR.fullmatch(paging.last_name(_LISTING, text))
    if found is None:
        raise _foreign()
    return Cursor(int(found[1]), int(found[2]), found[3], int(found[4] or 0))


def _page(db: sql.Connection, after: Cursor | None, size: int, brand: str) -> pb.ReadFeedResponse:
    found = segments.since(db, after.position if after else 0, _SEGMENTS_PER_PAGE)
    if after and not (found and _mark(found[0]) == after.mark and after.sequence <= found[0].last):
        raise _foreign()
    page = pb.ReadFeedResponse(caught_up=len(found) < _SEGMENTS_PER_PAGE)
    for count, (cursor, items) in enumerate(_read_on(db, found, after, brand)):
        full = page.items and len(page.items) + max(len(items), 1) > size
        if full or count == _RECORDS_PER_PAGE:
            page.caught_up = False
            break
        after = cursor
        page.items.extend(items)
    if after:
        page.cursor = paging.token(
            _LISTING, ":".join(map(str, after if after.gap_ms else after[:-1]))
        )
    return page


def _read_on(
    db: sql.Connection, found: list[segments.Segment], after: Cursor | None, brand: str
) -> Iterator[tuple[Cursor, list[pb.FeedItem]]]:
    gap_ms = after.gap_ms if after else 0
    for segment in found:
        seen = after.sequence if after and after.position == segment.position else 0
        records = _segment_ending(db, segment.book, segment.last) if seen < segment.last else []
        for index, record in enumerate(records):
            if record.sequence > seen:
                item = _item_of(record, _backwards(db, records, index))
                items = [*([item] if item else []), *_shortfalls_in(record), *_gap_in(record)]
                if brand:
                    items = list(_of_brand(brand, record, items))
                gap_ms = record.command.bridge_gap.began_ms or gap_ms
                for each in items if gap_ms else ():
                    each.id += f"@{gap_ms}"
                yield Cursor(segment.position, record.sequence, _mark(segment), gap_ms), items


def _of_brand(brand: str, record: pb.Record, items: list[pb.FeedItem]) -> Iterator[pb.FeedItem]:
    """Those that concern the brand's players. A gap does if any of their items may be in it."""
    for item in items:
        if item.HasField("gap"):
            gains = [gain for gain in item.gap.gains if names.brand_of(gain.owner_id) == brand]
            del item.gap.gains[:]
            item.gap.gains.extend(gains)
            if _is_open_to(brand, record):
                yield item
        elif brand in map(names.brand_of, _ids_in(item)):
            yield item


def _is_open_to(brand: str, record: pb.Record) -> bool:
    """Of the book of a record that carries its state. The log is open to all."""
    if owner_id := names.owner_of_book(record.book):
        return names.brand_of(owner_id) == brand
    brands = record.carried.table.config.brands or record.carried.pool.config.brands
    return not brands or brand in brands


def _item_of(record: pb.Record, back: Iterator[pb.Record]) -> pb.FeedItem | None:
    """`back` is the record's book, from it backwards. Shortfalls and gaps are left out."""
    if names.is_wallet(record.book):
        if line := statement.line_of(record):
            owner_id, currency = names.owner_and_currency_of(record.book)
            moved = pb.WalletMovement(owner_id=owner_id, currency=currency, line=line)
            return pb.FeedItem(id=_id_of(record), time_ms=record.time_ms, movement=moved)
        return None
    for event in record.events:
        if event.HasField("round_ended"):
            table_id, number = names.table_id_of(record.book), event.round_ended.round
            summary = recall.summarise(table_id, number, _round_in(back))
            return pb.FeedItem(id=_id_of(record), time_ms=record.time_ms, round=summary)
        if event.offer_ended.end == pb.OFFER_END_ACCEPTED:
            opening = next(earlier for earlier in back if earlier.HasField("carried"))
            sale = pb.BankSale(
                table_id=names.table_id_of(record.book),
                seller_id=event.offer_ended.seller_id,
                buyer_id=event.offer_ended.buyer_id,
                price=event.offer_ended.offer.price,
                currency=opening.carried.table.config.currency,
            )
            return pb.FeedItem(id=_id_of(record), time_ms=record.time_ms, bank_sale=sale)
    return None


def _shortfalls_in(record: pb.Record) -> Iterator[pb.FeedItem]:
    borne = (event.shortfall for event in record.events if event.HasField("shortfall"))
    for number, lacking in enumerate(borne, 1):
        shortfall = pb.BorneShortfall(amount=lacking.amount, transfer_id=lacking.transfer_id)
        if names.is_wallet(record.book):
            shortfall.owner_id, shortfall.currency = names.owner_and_currency_of(record.book)
        else:
            shortfall.owner_id = lacking.owner_id
            shortfall.currency = record.carried.table.config.currency
            shortfall.table_id = names.table_id_of(record.book)
        id_ = f"{_id_of(record)}.{number}"
        yield pb.FeedItem(id=id_, time_ms=record.time_ms, shortfall=shortfall)


def _gap_in(record: pb.Record) -> Iterator[pb.FeedItem]:
    for event in record.events:
        if event.HasField("gap_bridged"):
            gap = pb.BookGap(book=record.book, lost_records=event.gap_bridged.lost_records)
            if names.is_table(record.book):
                gap.gains.extend(event.gap_bridged.gains)
                gap.currency = record.carried.table.config.currency
            yield pb.FeedItem(id=f"{_id_of(record)}.gap", time_ms=record.time_ms, gap=gap)


def _round_in(back: Iterator[pb.Record]) -> list[pb.Record]:
    records = []
    for record in back:
        records.append(record)
        if any(event.HasField("round_started") for event in record.events):
            break
    return records[::-1]


def _backwards(db: sql.Connection, segment: list[pb.Record], index: int) -> Iterator[pb.Record]:
    yield from segment[index::-1]
    while segment[0].sequence > 1:
        segment = _segment_ending(db, segment[0].book, segment[0].sequence - 1)
        yield from reversed(segment)


def _segment_ending(db: sql.Connection, book: str, last: int) -> list[pb.Record]:
    columns = schema.segments.c
    query = sql.select(columns.records).where(columns.book == book, columns.last == last)
    stored = map(pb.StoredRecord.FromString, segments.unpack(db.execute(query).scalar_one()))
    return [pb.Record.FromString(each.body) for each in stored]


def _ids_in(item: pb.FeedItem) -> list[str]:
    sale = item.bank_sale
    ids = [item.movement.owner_id, item.shortfall.owner_id, sale.seller_id, sale.buyer_id]
    ids += (gain.owner_id for gain in item.gap.gains)
    return [*filter(None, ids), *(seat.player_id for seat in item.round.seats)]


def _id_of(record: pb.Record) -> str:
    return f"{record.book}#{record.sequence}"


def _mark(segment: segments.Segment) -> str:
    return segment.head[:8].hex()


def _foreign() -> Refusal:
    return Refusal(pb.REASON_INVALID_PAGE_TOKEN, "the cursor is not from this archive's feed")
