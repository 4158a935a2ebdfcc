"""OperatorService: what needs attention."""

from sette import v1 as pb
from sette_service import status
from sette_service.api.routes import STAFF, rpc
from sette_service.core import Core
from sette_service.tokens import Caller


@rpc(pb.GetStatusRequest, *STAFF)
async def get_status(core: Core, _: Caller, request: pb.GetStatusRequest) -> pb.GetStatusResponse:
    return await status.gather(core, request.max_lag_ms or status.DEFAULT_MAX_LAG_MS)
