"""The calls that need no token."""

import contextlib
import json

import grpc
import pytest
from google.protobuf import descriptor_pb2, descriptor_pool
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection_pb2

from sette_service import worker
from sette_service.transport import health
from tests.service.casino import until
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


async def test_a_health_watch_is_never_ended_to_make_room(stack, monkeypatch):
    monkeypatch.setattr(health, "MAX_WATCHES", 1)
    async with (
        worker.running(stack.settings()) as running,
        grpc.aio.insecure_channel(running.address) as channel,
    ):
        await (old := watch(channel)).read()
        assert (await ending(watch(channel))).code == grpc.StatusCode.UNIMPLEMENTED
        # That code would pass for health, so it is not given for a name that is not serving.
        assert (await ending(watch(channel, "other"))).reason == "TOO_MANY_STREAMS"
        assert old.cancel()

        async def admitted():
            with contextlib.suppress(grpc.aio.AioRpcError):
                return await watch(channel).read()

        await until(admitted)


async def test_clients_that_check_health_past_the_limit_ask_once_and_are_served(stack, monkeypatch):
    monkeypatch.setattr(health, "MAX_WATCHES", 2)
    asked, real = [], health.Health._watch
    monkeypatch.setattr(health.Health, "_watch", lambda *args: asked.append(1) or real(*args))
    config = {
        "loadBalancingConfig": [{"round_robin": {}}],
        "healthCheckConfig": {"serviceName": ""},
    }
    options = [("grpc.service_config", json.dumps(config)), ("grpc.use_local_subchannel_pool", 1)]
    async with worker.running(stack.settings()) as running, contextlib.AsyncExitStack() as held:
        channels = [grpc.aio.insecure_channel(running.address, options) for _ in range(4)]
        stubs = [health_pb2_grpc.HealthStub(await held.enter_async_context(c)) for c in channels]
        for stub in stubs * 10:
            await stub.Check(health_pb2.HealthCheckRequest())
        assert len(asked) == len(channels)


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
