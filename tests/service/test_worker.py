"""Starting up, TLS, health and reflection."""

import asyncio
import datetime

import grpc
import pytest
import redis
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

from sette_cli.local.stack import Stack
from sette_client import Client, Tls
from sette_service import worker
from sette_service.auth import keyfiles
from sette_service.runtime.settings import CannotStart
from tests.service.casino import refused, until


async def starts(settings):
    async with worker.running(settings) as running:
        return running.address


def self_signed(folder, name):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    subject, day = x509.Name.from_rfc4514_string(f"CN={name}"), datetime.timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(subject, subject, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, paths = serialization.Encoding.PEM, (folder / f"{name}.crt", folder / f"{name}.key")
    paths[0].write_bytes(certificate.public_bytes(pem))
    paths[1].write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    return paths


@pytest.mark.parametrize("needs_client_certificate", [False, True])
async def test_tls_admits_only_those_it_should(stack, tmp_path, needs_client_certificate):
    (cert, key), ours = self_signed(tmp_path, "server"), self_signed(tmp_path, "client")
    client_ca = ours[0] if needs_client_certificate else None
    settings = stack.settings(tls_cert=cert, tls_key=key, tls_client_ca=client_ca)
    anonymous = Tls(cert.read_bytes())
    known = Tls(cert.read_bytes(), *(path.read_bytes() for path in ours))

    async with worker.running(settings) as running:

        async def lists(tls):
            address, token = (
                running.address.replace("127.0.0.1", "localhost"),
                stack.token("auditor", "a"),
            )
            async with Client(address, token, tls=tls, retry_for_s=0) as client:
                return await client.list_tables(currency="NONE")

        assert await lists(known if needs_client_certificate else anonymous) == []
        with refused("UNAVAILABLE"):
            await lists(anonymous if needs_client_certificate else None)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"listen": "0.0.0.0:0"}, "not loopback"),
        ({"listen": "50051"}, "HOST:PORT"),
        ({"shards": 8}, "--shards 64"),
        ({"redis_url": "localhost"}, "takes a URL"),
    ],
)
async def test_a_worker_says_why_it_will_not_start(stack, changes, message):
    with pytest.raises(CannotStart, match=message):
        await starts(stack.settings(**changes))


async def test_a_worker_will_not_share_a_port_or_use_other_keys(stack, tmp_path):
    with pytest.raises(CannotStart, match="port is taken"):
        await starts(stack.settings(listen=stack.addresses[0]))
    keyfiles.create(tmp_path)
    with pytest.raises(CannotStart, match="other keys"):
        await starts(stack.settings(keys=tmp_path))


async def test_a_redis_that_can_lose_money_must_be_accepted_by_name(tmp_path):
    with Stack(tmp_path, workers=0) as stack:
        redis.Redis.from_url(stack.redis.url).config_set("appendfsync", "everysec")
        with pytest.raises(CannotStart, match="appendfsync is everysec, not always"):
            await starts(stack.settings())
        assert await starts(stack.settings(accept_unsafe_redis=True))


async def test_health_follows_redis_but_liveness_does_not(own_stack):
    states = health_pb2.HealthCheckResponse
    async with grpc.aio.insecure_channel(own_stack.addresses[0]) as channel:

        async def serving(name=""):
            request = health_pb2.HealthCheckRequest(service=name)
            return (
                await health_pb2_grpc.HealthStub(channel).Check(request)
            ).status == states.SERVING

        async def not_serving():
            return not await serving()

        assert await serving("sette.v1.TableService")
        own_stack.redis.kill()
        await until(not_serving)
        assert await serving("liveness")
        await asyncio.to_thread(own_stack.redis.start)
        await until(serving)


def test_reflection_describes_the_services(stack):
    with grpc.insecure_channel(stack.addresses[0]) as channel:
        described = ProtoReflectionDescriptorDatabase(channel)
        assert {"sette.v1.TableService", "grpc.health.v1.Health"} <= set(described.get_services())
        file = described.FindFileContainingSymbol("sette.v1.WalletService")
        assert "Deposit" in [method.name for method in file.service[0].method]
        assert described.FindFileContainingSymbol("sette.v1.TableService.Act")
        assert described.FindFileContainingSymbol("google.rpc.ErrorInfo")
