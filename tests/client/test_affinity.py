"""Where the client sends each table, as stand-ins for workers and for a proxy see it."""

import asyncio
import contextlib
from collections import Counter

import grpc
import pytest

from sette import v1 as pb
from sette_client import Client, SetteError, affinity, streams
from tests.client.test_retries import DOWN, failure
from tests.service.casino import refused, until

TABLES = [f"table-{n}" for n in range(60)]
ONE_REQUESTS = ["TOO_MANY_STREAMS", "ARCHIVE_UNAVAILABLE", "ISSUER_UNAVAILABLE"]


class StandIn:
    """Each answer has its place as the table's currency. With `route` it acts as a proxy."""

    def __init__(self):
        self.route = None
        # Like a worker of 0.1.0 if not: its headers come with its first answer.
        self.prompt = True
        self.failure = None
        self.hints, self.plays, self.checks = [], [], []
        self.checking = self.most_checking = 0
        self.may_answer_checks = asyncio.Event()
        self.may_answer_checks.set()

    def handlers(self):
        tables = {
            "GetTable": grpc.unary_unary_rpc_method_handler(self.get_table),
            "Watch": grpc.unary_stream_rpc_method_handler(self.watch),
            "Play": grpc.stream_stream_rpc_method_handler(self.play),
        }
        health = {"Check": grpc.unary_unary_rpc_method_handler(self.check)}
        return [
            grpc.method_handlers_generic_handler("sette.v1.TableService", tables),
            grpc.method_handlers_generic_handler("grpc.health.v1.Health", health),
        ]

    async def arrive(self, context, seen):
        seen.append(hint := dict(context.invocation_metadata()).get("sette-table"))
        place = self.route(hint) if self.route else self.address
        if self.route or self.prompt:
            await context.send_initial_metadata([("sette-worker", place)] if self.route else [])
        return {"table": {"config": {"currency": place}}}

    async def get_table(self, _, context):
        update = await self.arrive(context, self.hints)
        if self.failure:
            await context.abort_with_status(self.failure)
        return pb.GetTableResponse(update=update).SerializeToString()

    async def watch(self, _, context):
        yield pb.WatchResponse(update=await self.arrive(context, self.hints)).SerializeToString()

    async def play(self, frames, context):
        update = await self.arrive(context, self.plays)
        async for frame in frames:
            if self.failure:
                await context.abort_with_status(self.failure)
            answers = [
                {"call": c.call, "update": update} for c in pb.PlayRequest.FromString(frame).calls
            ]
            yield pb.PlayResponse(answers=answers).SerializeToString()

    async def check(self, _, context):
        self.checking += 1
        self.most_checking = max(self.most_checking, self.checking)
        try:
            await self.may_answer_checks.wait()
            await self.arrive(context, self.checks)
        finally:
            self.checking -= 1
        return b"\x08\x02" if self.failure else b"\x08\x01"


@pytest.fixture
async def workers():
    async with contextlib.AsyncExitStack() as servers:
        started = [StandIn() for _ in range(3)]
        for worker in started:
            server = grpc.aio.server(handlers=worker.handlers())
            worker.address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
            await server.start()
            servers.push_async_callback(server.stop, None)
        yield started


@pytest.fixture
async def proxy(workers):
    proxy = workers[0]
    proxy.route = by_number
    async with Client(proxy.address, "token", retry_for_s=0) as proxy.client:
        yield proxy


def by_number(hint):
    return f"worker-{int(hint.removeprefix('table-')) % 3}"


async def places(client, tables=TABLES):
    updates = await asyncio.gather(*map(client.get_table, tables))
    return [update.table.config.currency for update in updates]


@pytest.mark.parametrize("batch", [True, False], ids=["play", "unary"])
async def test_clients_agree_whatever_the_order_of_their_addresses(workers, batch):
    addresses = [worker.address for worker in workers]
    async with Client(addresses, "a", batch=batch) as one, Client(addresses[::-1], "b") as other:
        assert (found := await places(one)) == await places(other)
    assert set(found) == set(addresses)


async def test_the_hash_is_the_documented_one_and_even():
    ring = affinity.Rendezvous(["a:1", "b:1", "c:1"], None)
    shares = Counter(ring.address_for(f"t{n}") for n in range(3000))
    assert min(shares.values()) > 900
    # By `printf 'a:1 roma' | sha256sum`, and so on.
    assert [ring.address_for(table) for table in ("roma", "bari", "città")] == ["a:1", "b:1", "a:1"]


@pytest.mark.parametrize("batch", [True, False], ids=["play", "unary"])
async def test_a_failed_worker_loses_only_its_tables_until_it_is_back(workers, batch, monkeypatch):
    monkeypatch.setattr(affinity, "RECHECK_S", 0.01)
    failing = workers[1]
    async with Client([worker.address for worker in workers], "token", batch=batch) as client:
        before = await places(client)
        failing.failure = DOWN
        during = await places(client)
        assert [a != b for a, b in zip(before, during, strict=True)] == [
            place == failing.address for place in before
        ]

        async def checked_twice():
            return len(failing.checks) > 1

        tried = len(failing.hints), len(failing.plays)
        await until(checked_twice)
        assert await places(client) == during
        assert (len(failing.hints), len(failing.plays)) == tried

        async def as_before():
            return await places(client) == before

        failing.failure = None
        await until(as_before)


async def test_when_all_have_failed_each_is_tried_in_turn(workers):
    addresses = [worker.address for worker in workers]
    for worker in workers:
        worker.failure = DOWN
    async with Client(addresses, "token", batch=False, retry_for_s=0) as client:
        for _ in range(9):
            with refused("STORE_UNAVAILABLE"):
                await client.get_table("t")
    assert [len(worker.hints) for worker in workers] == [3, 3, 3]


@pytest.mark.parametrize("reason", ["RATE_LIMITED", "RESOURCE_EXHAUSTED", *ONE_REQUESTS])
async def test_one_callers_trouble_moves_no_table(workers, reason):
    addresses = [worker.address for worker in workers]
    async with Client(addresses, "token", batch=False, retry_for_s=0) as client:
        before = await places(client)
        limiting = workers[addresses.index(before[0])]
        limiting.failure = failure(grpc.StatusCode.RESOURCE_EXHAUSTED, reason)
        with refused(reason):
            await client.get_table(TABLES[0])
        limiting.failure = None
        assert await places(client) == before


@pytest.mark.parametrize("reason", ONE_REQUESTS)
async def test_a_request_that_another_worker_may_serve_goes_there_alone(workers, reason):
    async with Client([worker.address for worker in workers], "token", batch=False) as client:
        before = await places(client)
        *refusing, serving = sorted(workers, key=lambda worker: worker.address != before[0])
        for worker in refusing:
            worker.failure = failure(grpc.StatusCode.UNAVAILABLE, reason)
        assert await places(client, TABLES[:1]) == [serving.address]
        for worker in refusing:
            worker.failure = None
        assert await places(client) == before


async def test_the_hint_is_spelt_as_a_browser_spells_it(workers):
    worker, table = workers[0], "Città 7½/🂡?a=b&c,d+%;-_.!~*'()"
    async with Client(worker.address, "token", batch=False) as unary:
        await unary.get_table(table)
        _ = [update async for update in unary.watch(table)]
    async with Client(worker.address, "token") as shared:
        await shared.get_table(table)
    spelt = "Citt%C3%A0%207%C2%BD%2F%F0%9F%82%A1%3Fa%3Db%26c%2Cd%2B%25%3B-_.!~*%27()"
    assert worker.hints + worker.plays == [spelt] * 3


@pytest.mark.parametrize("table", ["", "é" * 20_000, "a\r\nb"], ids=["empty", "long", "lines"])
async def test_a_bad_id_still_gets_the_workers_own_refusal(either_way, table):
    with refused("INVALID_ID"):
        await either_way.operator.get_table(table)


@pytest.mark.parametrize("prompt", [True, False], ids=["present", "released"])
async def test_a_plain_worker_gets_one_stream_and_no_probe(workers, prompt):
    worker = workers[0]
    worker.prompt = prompt
    async with Client(worker.address, "token") as client:
        await places(client)
        await places(client, ["another"])
    assert (len(worker.plays), worker.checks) == (1, [])


async def test_behind_a_proxy_tables_share_a_stream_to_their_worker(proxy):
    for _ in range(2):
        assert await places(proxy.client, TABLES * 2) == list(map(by_number, TABLES * 2))
    assert len(proxy.plays) == 3
    assert sorted(proxy.checks) == sorted(TABLES[1:])


async def test_a_table_follows_the_proxy_once_it_is_forgotten(proxy, monkeypatch):
    monkeypatch.setattr(streams, "REMEMBER_S", 0)
    proxy.route = lambda _: "worker-0"
    assert set(await places(proxy.client)) == {"worker-0"}
    proxy.route = by_number
    assert await places(proxy.client) == list(map(by_number, TABLES))


async def test_only_so_many_tables_are_remembered(proxy, monkeypatch):
    monkeypatch.setattr(streams, "MAX_REMEMBERED_TABLES", 2)
    for table in (*TABLES[:3], TABLES[2], TABLES[0]):
        await proxy.client.get_table(table)
    assert proxy.checks == [TABLES[1], TABLES[2], TABLES[0]]


async def test_a_stream_that_lands_elsewhere_is_not_taken_for_the_workers(proxy):
    landings = iter(["worker-0", "worker-1", "worker-2", "worker-1", "worker-1"])
    proxy.route = lambda _: next(landings)
    found = [await places(proxy.client, [table]) for table in TABLES[:3]]
    assert found == [["worker-0"], ["worker-2"], ["worker-1"]]


async def test_play_needs_no_answer_to_a_probe(proxy, monkeypatch):
    monkeypatch.setattr(streams, "SEARCH_S", 0.05)
    await proxy.client.get_table(TABLES[0])
    proxy.may_answer_checks.clear()
    assert set(await places(proxy.client)) == {"worker-0"}


async def test_probes_are_few_at_once_and_closing_ends_the_calls_that_wait(proxy):
    await proxy.client.get_table(TABLES[0])
    proxy.may_answer_checks.clear()
    calls = asyncio.gather(*map(proxy.client.get_table, TABLES[1:]), return_exceptions=True)

    async def all_out():
        return proxy.checking >= streams.MAX_PROBES

    await until(all_out)
    await proxy.client.close()
    assert {type(outcome) for outcome in await calls} == {SetteError}
    assert proxy.most_checking == streams.MAX_PROBES
