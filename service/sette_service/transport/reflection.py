"""Reflection, as `v1` and as `v1alpha`. The library has only the second, but both are alike on
the wire."""

import contextlib
import functools
from collections.abc import AsyncIterator, Sequence
from typing import Any

import grpc
from google.protobuf import descriptor_pb2, descriptor_pool
from grpc_reflection.v1alpha import reflection, reflection_pb2

from sette_service.transport import grpc_calls
from sette_service.transport.strangers import Strangers

_NAMES = ("grpc.reflection.v1.ServerReflection", reflection.SERVICE_NAME)
# An answer can hold the whole contract, so it counts for several calls.
_CALLS_PER_ANSWER = 10


def handlers(services: Sequence[str], strangers: Strangers) -> list[grpc.GenericRpcHandler]:
    servicer: Any = reflection.aio.ReflectionServicer([*services, *_NAMES], _Pool())

    async def requests(context: Any) -> AsyncIterator[reflection_pb2.ServerReflectionRequest]:
        while (payload := await grpc_calls.read(context)) is not None:
            request = grpc_calls.parse_tokenless(reflection_pb2.ServerReflectionRequest, payload)
            await strangers.pace.turn(_CALLS_PER_ANSWER)
            yield request

    async def serve(context: Any) -> None:
        await grpc_calls.send_headers(context)
        async with strangers.visit("open another reflection stream, as one lasts"):
            async for response in servicer.ServerReflectionInfo(requests(context), context):
                await context.write(response.SerializeToString())

    methods = {"ServerReflectionInfo": grpc_calls.streaming(serve)}
    return [grpc.method_handlers_generic_handler(name, methods) for name in _NAMES]


class _Pool:
    """protobuf's own pool lacks `v1`, and finds no method by name as `grpcurl describe` asks."""

    def __getattr__(self, name: str) -> Any:
        return getattr(descriptor_pool.Default(), name)

    def FindFileByName(self, name: str) -> Any:  # noqa: N802
        with contextlib.suppress(KeyError):
            return descriptor_pool.Default().FindFileByName(name)
        return _v1_pool().FindFileByName(name)

    def FindFileContainingSymbol(self, symbol: str) -> Any:  # noqa: N802
        for pool in (descriptor_pool.Default(), _v1_pool()):
            with contextlib.suppress(KeyError):
                return pool.FindFileContainingSymbol(symbol)
            with contextlib.suppress(KeyError):
                return pool.FindMethodByName(symbol).containing_service.file
        raise KeyError(symbol)


@functools.cache
def _v1_pool() -> Any:
    file = descriptor_pb2.FileDescriptorProto.FromString(reflection_pb2.DESCRIPTOR.serialized_pb)
    file.name, file.package = "grpc/reflection/v1/reflection.proto", "grpc.reflection.v1"
    file.ClearField("options")
    for field in (field for message in file.message_type for field in message.field):
        if field.type_name:
            field.type_name = field.type_name.replace(".v1alpha.", ".v1.")
    for method in file.service[0].method:
        method.input_type = method.input_type.replace(".v1alpha.", ".v1.")
        method.output_type = method.output_type.replace(".v1alpha.", ".v1.")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return pool
