"""AuditService: evidence for outsiders."""

from collections.abc import AsyncIterator

from sette import v1 as pb
from sette_audit.export import export, export_part
from sette_book import names
from sette_service.api import export_selection
from sette_service.archive import checkpoints, retired
from sette_service.auth.tokens import Caller
from sette_service.commit.load import diverged
from sette_service.services import Services
from sette_service.store import keyspace


async def export_trail(
    services: Services, _caller: Caller, request: pb.ExportRequest
) -> AsyncIterator[pb.ExportResponse]:
    async for chunk in trail_of(services, request):
        yield pb.ExportResponse(chunk=chunk)


async def trail_of(services: Services, request: pb.ExportRequest) -> AsyncIterator[bytes]:
    history, brand = services.history, services.check_brand(request.brand)
    # A signed trail of what is left would pass for the truth.
    for book, why in (await services.store.quarantined()).items():
        is_wanted = not request.table_ids or names.table_id_of(book) in request.table_ids
        is_lost = is_wanted and why == keyspace.DIVERGED
        if is_lost and await export_selection.is_in_brand(history, book, brand):
            raise diverged(book)
    if await services.archiver.is_outrun(await services.backlog.read(0, 0)):
        raise retired.older()
    keys, now_ms = services.keys, services.now_ms()
    if request.ListFields():
        spans = await export_selection.spans(history, request)
        chunks = export_part(history, keys, now_ms, spans, export_selection.covers(request))
    else:
        origin, leaves = checkpoints.origin(services.archive), checkpoints.leaves(services.archive)
        chunks = export(history, keys, now_ms, origin, leaves)
    async for chunk in chunks:
        yield chunk


async def list_keys(
    services: Services, _caller: Caller, _request: pb.ListKeysRequest
) -> pb.ListKeysResponse:
    return pb.ListKeysResponse(keys=services.keys.public_keys)
