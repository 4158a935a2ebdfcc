"""AuditService: evidence for outsiders."""

from collections.abc import AsyncIterator

from sette import v1 as pb
from sette_audit.export import export, export_part
from sette_service import checkpoints, parts
from sette_service.api.routes import ANY_ROLE, STAFF, rpc
from sette_service.books import diverged
from sette_service.core import Core
from sette_service.store import layout
from sette_service.tokens import Caller


@rpc(pb.ExportRequest, *STAFF)
async def export_trail(
    core: Core, _caller: Caller, request: pb.ExportRequest
) -> AsyncIterator[pb.ExportResponse]:
    # A signed trail of what Redis has left would pass for the truth.
    for book, why in (await core.store.quarantined()).items():
        if why == layout.DIVERGED:
            raise diverged(book)
    history, keys, now_ms = core.history, core.keys, core.now_ms()
    if request.ListFields():
        spans = await parts.spans(history, request)
        chunks = export_part(history, keys, now_ms, spans, parts.covers(request))
    else:
        origin, leaves = checkpoints.origin(core.archive), checkpoints.leaves(core.archive)
        chunks = export(history, keys, now_ms, origin, leaves)
    async for chunk in chunks:
        yield pb.ExportResponse(chunk=chunk)


@rpc(pb.ListKeysRequest, *ANY_ROLE)
async def list_keys(
    core: Core, _caller: Caller, _request: pb.ListKeysRequest
) -> pb.ListKeysResponse:
    return pb.ListKeysResponse(keys=core.keys.public_keys)
