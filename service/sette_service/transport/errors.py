"""A refusal as gRPC and its relatives tell it."""

import grpc
from google.rpc import error_details_pb2, status_pb2

from sette import v1 as pb
from sette_book.refusal import Refusal

ERROR_DOMAIN = "sette"
RETRY_AFTER_MS = 200

# By the hundreds of a reason's number.
_CODES = {
    1: grpc.StatusCode.INVALID_ARGUMENT,
    2: grpc.StatusCode.FAILED_PRECONDITION,
    3: grpc.StatusCode.NOT_FOUND,
    4: grpc.StatusCode.ALREADY_EXISTS,
    5: grpc.StatusCode.UNAUTHENTICATED,
    6: grpc.StatusCode.PERMISSION_DENIED,
    7: grpc.StatusCode.UNAVAILABLE,
    8: grpc.StatusCode.RESOURCE_EXHAUSTED,
    9: grpc.StatusCode.INTERNAL,
}


def code_of(refusal: Refusal) -> grpc.StatusCode:
    return _CODES[refusal.reason // 100]


def failure_of(refusal: Refusal) -> pb.Failure:
    code = code_of(refusal)
    return pb.Failure(
        code=code.value[0],
        reason=refusal.name,
        detail=refusal.detail,
        retry_after_ms=RETRY_AFTER_MS if code == grpc.StatusCode.RESOURCE_EXHAUSTED else 0,
    )


def status_of(refusal: Refusal) -> status_pb2.Status:
    failure = failure_of(refusal)
    status = status_pb2.Status(code=failure.code, message=failure.detail)
    status.details.add().Pack(
        error_details_pb2.ErrorInfo(reason=failure.reason, domain=ERROR_DOMAIN)
    )
    if failure.retry_after_ms:
        retry = error_details_pb2.RetryInfo()
        retry.retry_delay.FromMilliseconds(failure.retry_after_ms)
        status.details.add().Pack(retry)
    return status
