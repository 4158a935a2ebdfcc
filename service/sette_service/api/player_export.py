"""AuditService: all that is held on one player, and nothing of anyone else."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any

from sette import v1 as pb
from sette_audit import extracts
from sette_book import names
from sette_book.permanent_ids import adjustment_id
from sette_service.api import controls, players, quick_seat, recall, wallets
from sette_service.archive.history import History
from sette_service.auth.tokens import Caller
from sette_service.services import Services
from sette_service.store import erasures

_ITEMS_PER_PART = 100
# A table's clock may be this far behind that of the wallet which sent it a buy-in.
_SKEW_MS = 5_000


async def export_player(
    services: Services, caller: Caller, request: pb.ExportPlayerRequest
) -> AsyncIterator[pb.ExportPlayerResponse]:
    player_id = controls.player_id_of(services, caller, request.player)
    person = await players.person_of(services, player_id)
    await players.check_known(services, caller, person)
    own_wallets = await services.history.wallets_of(player_id)
    yield await _present(services, caller, person, own_wallets)
    buy_ins, draws = list[pb.Transfer](), dict[str, set[int]]()
    for field, items in (
        ("records", _own_records(services, player_id, own_wallets, buy_ins)),
        ("records", _table_records(services.history, player_id, buy_ins, draws)),
        ("rounds", _rounds(services, player_id)),
        ("refused", _refused(services, player_id, draws)),
    ):
        part: Any = pb.ExportPlayerResponse()
        async for item in items:
            getattr(part, field).append(item)
            if len(getattr(part, field)) == _ITEMS_PER_PART:
                yield part
                part = pb.ExportPlayerResponse()
        yield part


async def _present(
    services: Services, caller: Caller, person: pb.Person, own_wallets: list[str]
) -> pb.ExportPlayerResponse:
    name = pb.PlayerName(player_id=person.id)
    standing = await controls.get_player(services, caller, pb.GetPlayerRequest(player=name))
    seats = await quick_seat.get_seats(services, caller, pb.GetSeatsRequest(player=name))
    views = await asyncio.gather(*(wallets.present_view(services, book) for book in own_wallets))
    part = pb.ExportPlayerResponse(
        person=person, player=standing.player, wallets=views, seats=seats.seats
    )
    if services.settings.wallet_of(person.id):
        launched = await erasures.launched_wallets(services.store, person.id)
        for book in sorted(set(launched.values())):
            if launch := await services.platforms.launches.find(book):
                currency = names.owner_and_currency_of(book)[1]
                part.launches.add(currency=currency, game_code=launch.game_code)
    return part


async def _own_records(
    services: Services, player_id: str, own_wallets: list[str], buy_ins: list[pb.Transfer]
) -> AsyncIterator[pb.Record]:
    """It notes their buy-ins, which say where else to look."""
    for book in (names.player_book(player_id), *own_wallets):
        async for stored in services.history.records(book, 0, None):
            record = pb.Record.FromString(stored.body)
            sent = (event.transfer_sent for event in record.events)
            buy_ins += (each for each in sent if each.kind == pb.TRANSFER_KIND_BUY_IN)
            if (credit := record.command.receive).kind == pb.TRANSFER_KIND_ADJUSTMENT:
                # Its reason is in the wallet that paid.
                named = pb.Adjustment(player_id=player_id, reference=credit.reference)
                if order := await services.books.recall(credit.source, adjustment_id(named)):
                    yield extracts.of_order(order, player_id)
            yield extracts.of_own_book(record, player_id)


async def _table_records(
    history: History, player_id: str, buy_ins: list[pb.Transfer], draws: dict[str, set[int]]
) -> AsyncIterator[pb.Record]:
    """It notes in `draws` those at each table during which they sat there."""
    read: dict[str, int] = {}
    answered: set[str] = set()
    sittings = sorted((each.destination, each.sent_ms, each.transfer_id) for each in buy_ins)
    for book, sent_ms, transfer_id in sittings:
        if transfer_id in answered:
            continue
        before = await history.sequence_before(book, sent_ms - _SKEW_MS)
        opening = await history.opening_at(book, max(before, read.get(book, 0)))
        sitting = extracts.Sitting(player_id)
        async for stored in history.records(book, max(opening - 1, 0), None):
            record = pb.Record.FromString(stored.body)
            extract = sitting.follow(record)
            if record.sequence > read.get(book, 0):
                read[book] = record.sequence
                if extract:
                    yield extract
            if record.command.receive.owner_id == player_id:
                answered.add(record.command.receive.transfer_id)
            if transfer_id in answered and sitting.seat is None:
                break
        draws.setdefault(book, set()).update(sitting.draws)


async def _rounds(services: Services, player_id: str) -> AsyncIterator[pb.RoundSummary]:
    after = None
    while rows := await services.rounds.select(
        player_id=player_id, after=after, most=_ITEMS_PER_PART
    ):
        for row in rows:
            summary = await recall.summary_of(services, row)
            own = [seat for seat in summary.seats if seat.player_id == player_id]
            del summary.seats[:]
            summary.seats.extend(own)
            yield summary
        after = rows[-1][:3]


async def _refused(
    services: Services, player_id: str, draws: dict[str, set[int]]
) -> AsyncIterator[pb.TableRefusal]:
    for book, numbers in draws.items():
        table, table_id = (await services.books.load(book)).table, names.table_id_of(book)
        # Why a move was refused can betray a card that is still hidden.
        live = {table.draw} if table and table.phase != pb.PHASE_CLOSED else set()
        for number in sorted(numbers - live):
            for refused in await services.rounds.refusals(table_id, number):
                if refused.player_id == player_id:
                    yield pb.TableRefusal(table_id=table_id, refused=refused)
