"""The client against a stand-in worker, for failures that a real one cannot be told to have."""

import asyncio
import time

import grpc
import pytest
from google.rpc import error_details_pb2, status_pb2
from grpc_status import rpc_status

from sette import v1 as pb
from sette.v1 import audit_service_pb2_grpc, table_service_pb2_grpc
from sette_client import Client, SetteError
from sette_rng import commit

LEAVE = pb.Action(kind=pb.ACTION_KIND_LEAVE)


def failure(code, reason, retry_after_s=0):
    status = status_pb2.Status(code=code.value[0], message="as scripted")
    status.details.add().Pack(error_details_pb2.ErrorInfo(reason=reason, domain="sette"))
    if retry_after_s:
        status.details.add().Pack(
            error_details_pb2.RetryInfo(retry_delay={"seconds": retry_after_s})
        )
    return rpc_status.to_status(status)


DOWN = failure(grpc.StatusCode.UNAVAILABLE, "STORE_UNAVAILABLE")


class Scripted(
    table_service_pb2_grpc.TableServiceServicer, audit_service_pb2_grpc.AuditServiceServicer
):
    def __init__(self):
        self.failures, self.requests, self.updates = [], [], []
        self.now_ms = 1_000_000

    async def Act(self, request, context):  # noqa: N802
        self.requests.append(request)
        if self.failures:
            await context.abort_with_status(self.failures.pop(0))
        return pb.ActResponse(update={"table": {"now_ms": self.now_ms}})

    async def Watch(self, request, context):  # noqa: N802
        for update in self.updates:
            yield pb.WatchResponse(update=update)

    async def Export(self, request, context):  # noqa: N802
        yield pb.ExportResponse(chunk=b"half")
        await context.abort_with_status(DOWN)


@pytest.fixture
async def worker():
    scripted, server = Scripted(), grpc.aio.server()
    table_service_pb2_grpc.add_TableServiceServicer_to_server(scripted, server)
    audit_service_pb2_grpc.add_AuditServiceServicer_to_server(scripted, server)
    scripted.address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    await server.start()
    yield scripted
    await server.stop(None)


@pytest.fixture
async def client(worker):
    async with Client(worker.address, "token", batch=False) as client:
        yield client


async def test_a_retry_is_the_very_same_request(worker, client):
    worker.failures = [
        DOWN,
        failure(grpc.StatusCode.DEADLINE_EXCEEDED, ""),
        failure(grpc.StatusCode.RESOURCE_EXHAUSTED, "BUSY"),
    ]
    await client.act("t", LEAVE)
    await client.act("t", LEAVE)
    first, *copies, second = worker.requests
    assert copies == [first] * 3
    assert second.request_id not in ("", first.request_id)


async def test_a_refusal_is_not_retried(worker, client):
    worker.failures = [failure(grpc.StatusCode.FAILED_PRECONDITION, "NOT_SEATED")]
    with pytest.raises(SetteError, match="NOT_SEATED: as scripted"):
        await client.act("t", LEAVE)
    assert len(worker.requests) == 1


async def test_with_no_time_to_retry_the_error_holds_the_request_to_send_later(worker):
    worker.failures = [DOWN]
    async with Client(worker.address, "token", batch=False, retry_for_s=0) as client:
        with pytest.raises(SetteError, match="STORE_UNAVAILABLE") as raised:
            await client.act("t", LEAVE)
        await client.call(raised.value.request)
    first, second = worker.requests
    assert first == second


async def test_retries_end_when_the_time_is_up(worker):
    worker.failures = [DOWN] * 100
    async with Client(worker.address, "token", batch=False, retry_for_s=0.2) as client:
        with pytest.raises(SetteError, match="STORE_UNAVAILABLE"):
            await client.act("t", LEAVE)
    assert len(worker.requests) > 1


async def test_the_client_waits_as_long_as_it_is_asked_or_not_at_all(worker, client, monkeypatch):
    pauses = []

    async def note(pause_s):
        pauses.append(pause_s)

    monkeypatch.setattr(asyncio, "sleep", note)
    worker.failures = [failure(grpc.StatusCode.RESOURCE_EXHAUSTED, "BUSY", s) for s in (7, 3600)]
    with pytest.raises(SetteError) as raised:
        await client.act("t", LEAVE)
    assert [int(pause_s) for pause_s in pauses] == [7]
    assert raised.value.retry_after_s == 3600


async def test_requests_are_dated_by_the_services_clock_once_it_is_known(worker, client):
    await client.act("t", LEAVE)
    await client.with_token("another").act("t", LEAVE)
    first, second = worker.requests
    assert first.issued_ms == pytest.approx(time.time() * 1000, abs=600_000)
    assert second.issued_ms == pytest.approx(worker.now_ms, abs=600_000)


async def test_an_export_that_breaks_off_is_not_begun_again(client):
    chunks = client.export()
    assert await anext(chunks) == b"half"
    with pytest.raises(SetteError, match="STORE_UNAVAILABLE"):
        await anext(chunks)


async def test_a_watch_raises_when_the_seed_is_not_the_one_promised(worker, client):
    reveal = pb.Event(seed_revealed=pb.SeedRevealed(draw=1, seed=bytes(32)))
    worker.updates = [
        pb.Update(sequence=1, table={"round": 1, "commitment": bytes(32)}),
        pb.Update(sequence=2, changes=[{"sequence": 2, "events": [reveal]}]),
    ]
    with pytest.raises(SetteError, match="DRAW_MISMATCH: table t, draw 1"):
        _ = [update async for update in client.watch("t")]


async def test_a_watch_raises_when_an_accepted_cut_is_dropped_in_silence(worker, client):
    cut = pb.Cut(commitment=commit("t", 1, bytes(32)))
    reveal = pb.Event(seed_revealed=pb.SeedRevealed(draw=1, seed=bytes(32)))
    worker.updates = [pb.Update(sequence=1), pb.Update(sequence=2, changes=[{"events": [reveal]}])]
    updates = client.watch("t")
    await anext(updates)
    await client.act("t", pb.Action(kind=pb.ACTION_KIND_CUT, cut=cut))
    with pytest.raises(
        SetteError, match=f"cut {worker.requests[0].action.cut.value.hex()} was not"
    ):
        await anext(updates)


async def test_only_the_first_client_closes_the_shared_channels(client):
    async with client.with_token("another") as other:
        pass
    await client.act("t", LEAVE)
    await client.close()
    with pytest.raises(SetteError, match="CLIENT_CLOSED"):
        await other.act("t", LEAVE)


@pytest.mark.parametrize(
    ("request_", "complaint"),
    [(pb.Action(), "not the request of an RPC"), (pb.WatchRequest(), "needs Client.stream")],
)
async def test_a_message_that_call_cannot_send_is_named(client, request_, complaint):
    with pytest.raises(TypeError, match=complaint):
        await client.call(request_)
