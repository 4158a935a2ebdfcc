"""AuditService: finished rounds, for staff and for those who played them."""

import asyncio
import hashlib
import re
from collections.abc import Iterable

from sette import v1 as pb
from sette_audit import recall
from sette_audit.export import export_part
from sette_audit.replay import replay
from sette_book import names
from sette_book.refusal import Refusal
from sette_game.table import unknown_table
from sette_service.api import paging, scopes
from sette_service.archive.index import RoundRow
from sette_service.auth.tokens import STAFF, Caller
from sette_service.services import Services
from sette_service.watch.updates import book_of

MAX_ROUNDS_PER_PAGE = 100
MAX_PEOPLE = 1_000
# A round takes a few kB. This leaves room under the 4 MiB that a gRPC client accepts by default.
MAX_ROUND_BYTES = 3 * 2**20

_PLACE = re.compile(r"([0-9]{1,18}):([^:]+):([0-9]{1,18})")


async def list_rounds(
    services: Services, caller: Caller, request: pb.ListRoundsRequest
) -> pb.ListRoundsResponse:
    if view := caller.view:
        if not view.table_id:
            return pb.ListRoundsResponse()
        request.table_id, request.from_ms, request.to_ms = view
    if request.table_id and not await services.history.sequence(book := book_of(request.table_id)):
        raise unknown_table(book)
    if request.from_ms < 0 or (request.to_ms and request.to_ms <= request.from_ms):
        detail = "from_ms must not be negative, and to_ms must be zero or later than it"
        raise Refusal(pb.REASON_MALFORMED_REQUEST, detail)
    player_id = _player_asked_for(services, caller, request)
    size = min(paging.size(request.page_size), MAX_ROUNDS_PER_PAGE)
    # Every round of a player has one of their brand.
    brand = services.check_brand(request.brand)
    brand = "" if brand == names.brand_of(player_id) else brand
    filters = (request.table_id, player_id, request.from_ms, request.to_ms, request.newest_first)
    listing = "rounds-" + hashlib.sha256((ascii(filters) + brand).encode()).hexdigest()[:8]
    # No index has a brand together with a table or a player.
    is_sifted = brand and (request.table_id or player_id)
    scanned = paging.MAX_SCANNED if is_sifted else size
    rows = await services.rounds.select(
        table_id=request.table_id,
        player_id=player_id,
        brand="" if is_sifted else brand,
        from_ms=request.from_ms,
        to_ms=request.to_ms,
        after=_place_in(listing, paging.revealed(services, request.page_token)),
        most=scanned + 1,
        newest_first=request.newest_first,
    )
    found = [row for row in rows[:scanned] if not brand or row.has_player_of(brand)]
    summaries = [await summary_of(services, row) for row in found[:size]]
    response = pb.ListRoundsResponse(rounds=summaries)
    if len(found) > size or len(rows) > scanned:
        last = found[size - 1] if len(found) > size else rows[scanned - 1]
        token = paging.token(listing, f"{last.ended_ms}:{last.table_id}:{last.round}")
        response.next_page_token = paging.concealed(services, caller, token)
    ids = (seat.player_id for summary in response.rounds for seat in summary.seats)
    response.people.extend(await _people(services, caller, ids))
    return response


async def get_round(
    services: Services, caller: Caller, request: pb.GetRoundRequest
) -> pb.GetRoundResponse:
    row = await _find(services, caller, request.table_id, request.round)
    found = await _records(services, row)
    opening, *records = recall.read([found.opening, *found.records])
    reveal = recall.reveal_in(records[-1])
    refused = await services.rounds.refusals(row.table_id, row.round)
    summary = recall.summarise(row.table_id, row.round, records)
    ids = [seat.player_id for seat in summary.seats]
    others = [seat.player_id for seat in opening.carried.table.seats]
    others += (record.actor.id for record in records)
    others += (record.command.receive.owner_id for record in records)
    ids += (each for each in others if scopes.reaches(caller, each))
    refused = [action for action in refused if _knows(caller, action.player_id)]
    return pb.GetRoundResponse(
        summary=summary,
        opening=found.opening,
        records=found.records,
        commitment=opening.carried.table.commitment,
        seed=reveal.seed,
        cuts=reveal.cuts,
        pack=recall.pack_of(row.table_id, reveal),
        refused=refused,
        people=await _people(services, caller, [*ids, *(action.player_id for action in refused)]),
    )


async def replay_round(
    services: Services, caller: Caller, request: pb.ReplayRoundRequest
) -> pb.ReplayRoundResponse:
    row = await _find(services, caller, request.table_id, request.round)
    found = await _records(services, row)
    keys = {public.key_id: public.key for public in services.keys.public_keys}
    run = await asyncio.to_thread(replay, book_of(row.table_id), found.opening, found.records, keys)
    response = pb.ReplayRoundResponse(ok=run.failure is None, records=run.records)
    if fault := run.failure:
        response.fault.CopyFrom(
            pb.ReplayFault(
                what=fault.what,
                expected=fault.expected or "",
                found=fault.found or "",
                sequence=fault.record or 0,
            )
        )
    return response


async def get_receipt(
    services: Services, caller: Caller, request: pb.GetReceiptRequest
) -> pb.GetReceiptResponse:
    row = await _find(services, caller, request.table_id, request.round)
    spans = {book_of(row.table_id): (row.opening, row.last)}
    covers = f"round {row.round} of table {row.table_id}"
    receipt = bytearray()
    async for chunk in export_part(
        services.history, services.keys, services.now_ms(), spans, covers
    ):
        receipt += chunk
        _check_size(len(receipt))
    return pb.GetReceiptResponse(receipt=bytes(receipt))


async def get_people(
    services: Services, caller: Caller, request: pb.GetPeopleRequest
) -> pb.GetPeopleResponse:
    if len(request.ids) > MAX_PEOPLE:
        detail = f"a call may look up {MAX_PEOPLE} ids, not {len(request.ids)}"
        raise Refusal(pb.REASON_MALFORMED_REQUEST, detail)
    ids = [names.check_id("an id", each) for each in request.ids]
    reached = (each for each in ids if scopes.reaches(caller, each))
    return pb.GetPeopleResponse(people=await _people(services, caller, reached))


async def _find(services: Services, caller: Caller, table_id: str, round_: int) -> RoundRow:
    """The one way to a round. The index holds only finished ones, so a live one is unknown."""
    names.check_id("table_id", table_id)
    row = await services.rounds.find(table_id, round_)
    if row is None:
        detail = f"table {table_id!a} has no finished round {round_}"
        detail += " (a drawing of lots for the bank takes a number too, and is no round)"
        raise Refusal(pb.REASON_UNKNOWN_ROUND, detail)
    if caller.view and not caller.view.holds(row.table_id, row.ended_ms):
        raise Refusal(pb.REASON_NOT_YOURS, "this token shows the rounds of one sitting only")
    if caller.role not in STAFF and caller.id not in row.players:
        raise Refusal(pb.REASON_NOT_YOURS, "a player may recall only rounds that they were in")
    return row


async def _records(services: Services, row: RoundRow) -> recall.RoundRecords:
    kept, size = [], 0
    async for stored in services.history.records(book_of(row.table_id), row.opening - 1, row.last):
        kept.append(stored)
        _check_size(size := size + stored.ByteSize())
    return recall.RoundRecords(kept[0], kept[1:])


def _check_size(size_bytes: int) -> None:
    if size_bytes > MAX_ROUND_BYTES:
        detail = f"the round's records take over {MAX_ROUND_BYTES} bytes; export its table instead"
        raise Refusal(pb.REASON_MESSAGE_TOO_LARGE, detail)


async def summary_of(services: Services, row: RoundRow) -> pb.RoundSummary:
    summary = pb.RoundSummary(
        table_id=row.table_id, round=row.round, ended_ms=row.ended_ms, void=row.void
    )
    async for stored in services.history.records(book_of(row.table_id), row.opening, row.last):
        recall.add_to_summary(summary, recall.record_in(stored))
    return summary


async def _people(services: Services, caller: Caller, ids: Iterable[str]) -> list[pb.Person]:
    """The one way to a subject. Names are no secret: everyone at the table saw them."""
    wanted = list(dict.fromkeys(filter(None, ids)))
    known = await services.people.lookup(wanted)
    return [
        pb.Person(
            id=each,
            name=known[each].name,
            subject=known[each].subject if _knows(caller, each) else "",
            brand=names.named_brand_of(each),
        )
        for each in wanted
        if each in known
    ]


def _knows(caller: Caller, player_id: str) -> bool:
    return player_id == caller.id or scopes.reaches(caller, player_id)


def _player_asked_for(services: Services, caller: Caller, request: pb.ListRoundsRequest) -> str:
    """An opaque id; empty for anyone."""
    player_id = ""
    if request.HasField("player"):
        subject = names.check_foreign_id("player", request.player)
        player_id = services.id_of(subject, request.brand or caller.brand)
    elif request.HasField("player_id"):
        player_id = names.check_id("player_id", request.player_id)
    if caller.role in STAFF:
        return player_id
    if player_id not in ("", caller.id):
        raise Refusal(pb.REASON_NOT_YOURS, "a player may list only their own rounds")
    return caller.id


def _place_in(listing: str, page_token: str) -> tuple[int, str, int] | None:
    if not page_token:
        return None
    place = _PLACE.fullmatch(paging.last_name(listing, page_token))
    if place is None:
        raise Refusal(pb.REASON_INVALID_PAGE_TOKEN, "the page token is not from this list")
    return int(place[1]), names.check_id("the page token's table", place[2]), int(place[3])
