"""deploy/haproxy.cfg, as it is committed, in front of two workers."""

import asyncio
import contextlib
import json
import re
import ssl
import subprocess
from collections import Counter
from urllib.parse import quote

import grpc
import pytest
from websockets.asyncio.client import connect

from sette import v1 as pb
from sette_cli.local.redis_server import free_port
from sette_cli.local.stack import Stack
from sette_client import Client, streams
from sette_client.transport import Tls
from tests.deploy.programs import DEPLOY, environment, program
from tests.service import certificates
from tests.service.casino import Casino, config, do, events, unique, until
from tests.service.web.wire import fetch

TABLES = "/sette.v1.TableService"


@pytest.fixture
def own_stack(tmp_path):
    """Its workers also serve browsers and metrics."""
    with Stack(tmp_path / "stack", workers=0) as stack:
        for _ in range(2):
            web, metrics = (f"127.0.0.1:{free_port()}" for _ in range(2))
            worker = stack.add_worker("--web", "--web-listen", web, "--metrics", metrics)
            worker.web, worker.metrics = web, metrics
            worker.launch()
        for worker in stack.workers:
            worker.wait_ready()
        yield stack


class Proxied(Casino):
    """Every client goes through HAProxy, over TLS."""

    def __init__(self, stack, batch):
        files = certificates.for_loopback(stack.folder / "tls")
        self.pem, self.log = stack.folder / "tls.pem", stack.folder / "haproxy.log"
        self.pem.write_bytes(files.certificate.read_bytes() + files.key.read_bytes())
        self.tls, self.address = Tls(files.certificate.read_bytes()), f"127.0.0.1:{free_port()}"
        self.web = f"127.0.0.1:{free_port()}"
        self.trust = ssl.create_default_context(cafile=files.certificate)
        super().__init__(stack, batch)

    def client(self, role, subject, at=None):
        token = self.stack.token(role, subject)
        self.clients.append(client := Client(self.address, token, tls=self.tls, batch=self.batch))
        client.subject = subject
        return client

    async def logs(self, text):
        async def probe():
            return text in self.log.read_text()

        await until(probe)

    def commits(self, table):
        """How many of the table's records each worker has logged."""
        lines = (
            (number, json.loads(line))
            for number, worker in enumerate(self.stack.workers)
            for line in worker.log.read_text().splitlines()
            if '"committed"' in line
        )
        return Counter(number for number, line in lines if line.get("table") == table)

    async def tables_of_one(self, count):
        """Each with a seated player. The ids are ones that must be encoded, and are the same in
        every run, so that their spread is too."""
        seated = {}
        for number in range(count):
            table = f"Città {number}, 7½ & (più)+%?"
            await self.operator.create_table(config(), table)
            seated[table] = await self.player()
            await seated[table].sit(table, 1000, "EUR")
        return seated


@contextlib.asynccontextmanager
async def proxied(stack, *, batch=True, web=False):
    """`web` may be the address to serve browsers on."""
    casino = Proxied(stack, batch)
    casino.web = web if isinstance(web, str) else casino.web
    variables = environment(PROXY_LISTEN=casino.address, PROXY_PEM=str(casino.pem))
    for number, worker in enumerate(stack.workers, start=1):
        variables[f"WORKER_{number}"] = worker.address
        if web:
            variables |= {"PROXY_WEB_LISTEN": casino.web, f"WORKER_{number}_WEB": worker.web}
    # Fewer connections than in production, which needs more open files than a shell may have.
    command = [program("haproxy"), "-db", "-n", "400", "-f", DEPLOY / "haproxy.cfg"]
    with (
        casino.log.open("w") as log,
        subprocess.Popen(command, env=variables, stdout=log, stderr=log) as haproxy,
    ):
        try:
            async with contextlib.aclosing(casino):
                yield casino
        finally:
            haproxy.terminate()
            print(casino.log.read_text())


@pytest.mark.parametrize("batch", [True, False], ids=["play", "unary"])
async def test_a_round_and_its_watcher_outlast_the_draining_of_each_worker(own_stack, batch):
    first, second = own_stack.workers
    async with proxied(own_stack, batch=batch) as casino:
        table, (banker, player) = await casino.seated(2)
        stream = casino.client("auditor", "watcher").watch(table)
        seen = [await anext(stream)]

        async def watch():
            while not events(seen, "round_ended"):
                seen.append(await anext(stream))

        hub = asyncio.create_task(watch())
        exit_code, _ = await asyncio.gather(
            asyncio.to_thread(first.stop), do(banker, table, "START")
        )
        assert exit_code == 0
        await casino.logs("worker-1 is DOWN")
        await casino.reaches(table, pb.PHASE_BETTING)
        await asyncio.to_thread(first.start)
        await casino.logs("worker-1 is UP")
        exit_code, _ = await asyncio.gather(
            asyncio.to_thread(second.stop), casino.play_round(table, [banker, player])
        )
        assert exit_code == 0

        await asyncio.wait_for(hub, 30)
        await stream.aclose()
        sequences = [change.sequence for update in seen[1:] for change in update.changes]
        assert sequences == list(range(sequences[0], sequences[-1] + 1))
        assert len(events(seen, "bet_placed")) == 1
        assert (await casino.verified()).rounds == 1


async def test_workers_without_redis_are_taken_out_until_it_is_back(own_stack):
    async with proxied(own_stack) as casino:
        table = await casino.table()
        own_stack.redis.kill()
        await casino.logs("has no server available")
        await asyncio.to_thread(own_stack.redis.start)
        assert (await casino.view(table)).table_id == table


async def test_one_connection_carries_hundreds_of_watches(own_stack):
    async with proxied(own_stack, batch=False) as casino:
        table = await casino.table()
        streams = [casino.operator.watch(table) for _ in range(250)]
        updates = await asyncio.wait_for(asyncio.gather(*map(anext, streams)), 30)
        assert {update.table.table_id for update in updates} == {table}
        await asyncio.gather(*(stream.aclose() for stream in streams))


def top_up(table):
    return {"request_id": unique(), "table_id": table, "amount": 10, "currency": "EUR"}


def encoded(table):
    return quote(table, safe="!()*")


async def by_connect(casino, table, token):
    headers = {
        "authorization": f"Bearer {token}",
        "content-type": "application/json",
        "sette-table": encoded(table),
    }
    url, body = f"https://{casino.web}", json.dumps(top_up(table))
    answer = await fetch(url, f"{TABLES}/TopUp", body, headers, tls=casino.trust)
    assert answer.status == 200, answer.body


async def by_websocket(casino, table, token):
    url = f"wss://{casino.web}{TABLES}/Play?table={encoded(table)}"
    async with connect(url, ssl=casino.trust, proxy=None, origin=f"https://{casino.web}") as socket:
        call = pb.Call(call=1, token=token, top_up=top_up(table))
        await socket.send(pb.PlayRequest(calls=[call]).SerializeToString())
        [answer] = pb.PlayResponse.FromString(await socket.recv()).answers
        assert not answer.HasField("failure"), answer


async def top_up_every_way(casino, seated):
    async def at(table, player):
        token = casino.stack.token("player", player.subject)
        await unary.with_token(token).top_up(table, 10, "EUR")
        await casino.operator.with_token(token).top_up(table, 10, "EUR")
        await by_connect(casino, table, token)
        await by_websocket(casino, table, token)

    async with Client(casino.address, "", tls=casino.tls, batch=False) as unary:
        await asyncio.gather(*(at(*each) for each in seated.items()))


async def test_a_table_has_one_worker_every_way_and_moves_only_while_that_is_dead(
    own_stack, monkeypatch
):
    monkeypatch.setattr(streams, "REMEMBER_S", 0.2)
    first, second = own_stack.workers
    async with proxied(own_stack, web=True) as casino:
        seated = await casino.tables_of_one(12)

        async def committers():
            before = {table: casino.commits(table) for table in seated}
            await top_up_every_way(casino, seated)
            made = {table: casino.commits(table) - before[table] for table in seated}
            assert all(list(counts.values()) == [4] for counts in made.values()), made
            return {table: next(iter(counts)) for table, counts in made.items()}

        homes = await committers()
        assert min(Counter(homes.values())[number] for number in (0, 1)) >= 3
        assert all(set(casino.commits(table)) == {home} for table, home in homes.items())
        for worker in (first, second):
            metrics = (await fetch(f"http://{worker.metrics}", "/metrics")).body.decode()
            assert re.search(r"^sette_conflicts_total 0\.0$", metrics, re.MULTILINE)

        first.kill()
        # At once, before the proxy's checks have noticed.
        assert set((await committers()).values()) == {1}
        await casino.logs("web/worker-1 is DOWN")
        assert set((await committers()).values()) == {1}
        await asyncio.to_thread(first.start)
        await casino.logs("web/worker-1 is UP")
        assert await committers() == homes


async def test_calls_without_a_table_are_spread_and_the_page_is_served(own_stack):
    async with proxied(own_stack, web=True) as casino:
        await casino.operator.list_tables()
        credentials = grpc.ssl_channel_credentials(casino.tls.ca)
        options = [("grpc.enable_http_proxy", 0)]
        async with grpc.aio.secure_channel(casino.address, credentials, options) as channel:
            plays = [channel.stream_stream(f"{TABLES}/Play")() for _ in range(20)]
            named = [(await play.initial_metadata())["sette-worker"] for play in plays]
        assert Counter(named) == {"worker-1": 10, "worker-2": 10}
        page = await fetch(f"https://{casino.web}", "/", tls=casino.trust)
        assert (page.status, page.headers.get_content_type()) == (200, "text/html")
