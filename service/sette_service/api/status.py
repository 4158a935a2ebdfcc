"""OperatorService: the service's status."""

from sette import v1 as pb
from sette_service.auth.tokens import Caller
from sette_service.ops import status
from sette_service.services import Services


async def get_status(
    services: Services, _: Caller, request: pb.GetStatusRequest
) -> pb.GetStatusResponse:
    return await status.gather(services, request.max_lag_ms or status.DEFAULT_MAX_LAG_MS)
