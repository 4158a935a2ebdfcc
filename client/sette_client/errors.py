"""The one exception that the client raises."""

from collections.abc import Iterable
from typing import Any

import grpc
from google.protobuf.message import DecodeError, Message
from google.rpc import error_details_pb2, status_pb2

from sette import v1 as pb

_CODES = {code.value[0]: code for code in grpc.StatusCode}
_RETRYABLE = frozenset(
    {
        grpc.StatusCode.UNAVAILABLE,
        grpc.StatusCode.DEADLINE_EXCEEDED,
        grpc.StatusCode.RESOURCE_EXHAUSTED,
        # Only a stopping server sends this; a caller's own cancellation is asyncio's exception.
        grpc.StatusCode.CANCELLED,
    }
)


class SetteError(Exception):
    """A call failed, or a draw did not check out.

    `reason` is the service's, such as `NOT_YOUR_TURN`. Where the service gave none it is the name
    of the status, such as `UNAVAILABLE`. `DRAW_MISMATCH` is the client's own finding.

    If `outcome_unknown`, the request may have taken effect. `Client.call(error.request)` finds out
    without a second effect: later if the error is `retryable`, and else with a new token.
    """

    def __init__(self, reason: str, code: grpc.StatusCode, detail: str) -> None:
        super().__init__(reason, code, detail)
        self.reason = reason
        self.code = code
        self.detail = detail
        self.outcome_unknown = self.retryable or code == grpc.StatusCode.INTERNAL
        self.retry_after_s = 0.0
        self.request: Message | None = None

    @property
    def retryable(self) -> bool:
        return self.code in _RETRYABLE and self.reason != "MESSAGE_TOO_LARGE"

    def copy(self) -> "SetteError":
        other = SetteError(self.reason, self.code, self.detail)
        other.retry_after_s = self.retry_after_s
        return other

    def __str__(self) -> str:
        return f"{self.reason}: {self.detail}"


def from_failure(failure: pb.Failure) -> SetteError:
    code = _CODES.get(failure.code, grpc.StatusCode.UNKNOWN)
    error = SetteError(failure.reason, code, failure.detail)
    error.retry_after_s = failure.retry_after_ms / 1000
    return error


def from_rpc(failure: grpc.aio.AioRpcError, request: Message | None) -> SetteError:
    code, detail = failure.code(), failure.details() or ""
    info, retry = error_details_pb2.ErrorInfo(), error_details_pb2.RetryInfo()
    for packed in _details(failure):
        packed.Unpack(info)
        packed.Unpack(retry)
    # gRPC refuses an oversized message by itself, with a status that otherwise means "try later".
    oversized = code == grpc.StatusCode.RESOURCE_EXHAUSTED and "larger than max" in detail
    error = SetteError(
        info.reason or ("MESSAGE_TOO_LARGE" if oversized else code.name), code, detail
    )
    error.retry_after_s = retry.retry_delay.ToNanoseconds() / 1e9
    error.request = request
    return error


def _details(failure: grpc.aio.AioRpcError) -> Iterable[Any]:
    trailers = failure.trailing_metadata()
    encoded = trailers.get("grpc-status-details-bin") if trailers else None
    try:
        return list(status_pb2.Status.FromString(encoded or b"").details)
    except DecodeError:
        return []
