"""The standard gRPC health check, which needs no token and which every release answers."""

from typing import Any

import grpc

from sette_client.affinity import hint, worker_in
from sette_client.errors import from_rpc

_CHECK = "/grpc.health.v1.Health/Check"
# An encoded `HealthCheckResponse`.
_SERVING = b"\x08\x01"
_TIMEOUT_S = 3.0


async def serves(channel: grpc.aio.Channel) -> bool:
    try:
        return bool(await _check(channel, "") == _SERVING)
    except grpc.aio.AioRpcError as failure:
        # A gateway may pass on no health checks, and then only real calls can tell.
        return not from_rpc(failure, None).retryable


async def worker_for(channel: grpc.aio.Channel, table_id: str) -> str:
    """The worker to which a proxy sends this table. Empty if it does not say."""
    call = _check(channel, table_id)
    try:
        # To await the call itself would raise `CancelledError` if the channel were closed.
        await call.code()
        return worker_in(await call.initial_metadata())
    finally:
        call.cancel()


def _check(channel: grpc.aio.Channel, table_id: str) -> Any:
    check: Any = channel.unary_unary(_CHECK)
    return check(b"", metadata=hint(table_id), timeout=_TIMEOUT_S)
