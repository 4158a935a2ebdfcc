"""AuditService: evidence for outsiders."""

from collections.abc import AsyncIterator

from sette import v1 as pb
from sette_audit.export import export
from sette_service.api.routes import ANY_ROLE, STAFF, rpc
from sette_service.core import Core
from sette_service.tokens import Caller


@rpc(pb.ExportRequest, *STAFF)
async def export_trail(
    core: Core, _caller: Caller, _request: pb.ExportRequest
) -> AsyncIterator[pb.ExportResponse]:
    async for chunk in export(core.history, core.keys, core.now_ms()):
        yield pb.ExportResponse(chunk=chunk)


@rpc(pb.ListKeysRequest, *ANY_ROLE)
async def list_keys(
    core: Core, _caller: Caller, _request: pb.ListKeysRequest
) -> pb.ListKeysResponse:
    return pb.ListKeysResponse(keys=core.keys.public_keys)
