"""The calls that need no token."""

import grpc
import pytest
from google.protobuf import descriptor_pb2, descriptor_pool
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection_pb2

from sette_service import worker
from sette_service.transport import health
from tests.service.transport.test_strangers import HEALTH_WATCH, REFLECTION, ending

STATES = health_pb2.HealthCheckResponse


def watch(channel, name=""):
    return health_pb2_grpc.HealthStub(channel).Watch(health_pb2.HealthCheckRequest(service=name))


async def test_health_lists_every_name_and_knows_no_other(stack):
    async with grpc.aio.insecure_channel(stack.addresses[0]) as channel:
        stub = health_pb2_grpc.HealthStub(channel)
        listed = (await stub.List(health_pb2.HealthListRequest())).statuses
        assert {"", "liveness", "sette.v1.TableService"} <= set(listed)
        assert {each.status for each in listed.values()} == {STATES.SERVING}
        assert (await watch(channel, "other").read()).status == STATES.SERVICE_UNKNOWN
        unknown = stub.Check(health_pb2.HealthCheckRequest(service="other"))
        assert await unknown.code() == grpc.StatusCode.NOT_FOUND


async def test_a_health_watch_is_told_of_the_shutdown_and_ends(stack):
    async with worker.running(stack.settings()) as running:
        channel = grpc.aio.insecure_channel(running.address)
        stream = watch(channel)
        assert (await stream.read()).status == STATES.SERVING
    async with channel:
        assert (await stream.read()).status == STATES.NOT_SERVING
        assert await stream.read() is grpc.aio.EOF


async def test_health_watches_are_few_and_do_not_last(stack, monkeypatch):
    monkeypatch.setattr(health, "MAX_WATCHES", 1)
    async with (
        worker.running(stack.settings()) as running,
        grpc.aio.insecure_channel(running.address) as channel,
    ):
        await (old := watch(channel)).read()
        monkeypatch.setattr(health, "WATCH_S", 0.1)
        new = watch(channel)
        assert [(await ending(rpc)).reason for rpc in (old, new)] == ["OVERLOADED", "SHUTTING_DOWN"]


@pytest.mark.parametrize("path", [HEALTH_WATCH, REFLECTION])
@pytest.mark.parametrize(
    ("payload", "reason"),
    [(bytes(1025), "MESSAGE_TOO_LARGE"), (b"\xff", "MALFORMED_REQUEST")],
    ids=["long", "garbage"],
)
async def test_a_bad_request_is_refused_by_name(stack, path, payload, reason):
    async with grpc.aio.insecure_channel(stack.addresses[0]) as channel:
        assert (await ending(channel.unary_stream(path)(payload))).reason == reason


@pytest.mark.parametrize("version", ["v1", "v1alpha"])
async def test_each_version_of_reflection_describes_all_that_it_lists(stack, version):
    service = f"grpc.reflection.{version}.ServerReflection"
    async with grpc.aio.insecure_channel(stack.addresses[0]) as channel:
        rpc = channel.stream_stream(f"/{service}/ServerReflectionInfo")()

        async def ask(**request):
            await rpc.write(reflection_pb2.ServerReflectionRequest(**request).SerializeToString())
            return reflection_pb2.ServerReflectionResponse.FromString(await rpc.read())

        listed = (await ask(list_services="")).list_services_response.service
        assert {service, "sette.v1.TableService"} <= {each.name for each in listed}
        for each in listed:
            answer = await ask(file_containing_symbol=each.name)
            files = answer.file_descriptor_response.file_descriptor_proto
            file = descriptor_pb2.FileDescriptorProto.FromString(files[0])
            assert each.name in [f"{file.package}.{found.name}" for found in file.service]
            assert (await ask(file_by_filename=file.name)).HasField("file_descriptor_response")
            if each.name == service:
                descriptor_pool.DescriptorPool().Add(file)
