"""deploy/haproxy.cfg, as it is committed, in front of two workers."""

import asyncio
import contextlib
import subprocess

import pytest

from sette import v1 as pb
from sette_cli.local.redis_server import free_port
from sette_client import Client
from sette_client.transport import Tls
from tests.deploy.programs import DEPLOY, environment, program
from tests.service import certificates
from tests.service.casino import Casino, do, events, until


class Proxied(Casino):
    """Every client goes through HAProxy, over TLS."""

    def __init__(self, stack, batch):
        files = certificates.for_loopback(stack.folder / "tls")
        self.pem, self.log = stack.folder / "tls.pem", stack.folder / "haproxy.log"
        self.pem.write_bytes(files.certificate.read_bytes() + files.key.read_bytes())
        self.tls, self.address = Tls(files.certificate.read_bytes()), f"127.0.0.1:{free_port()}"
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


@contextlib.asynccontextmanager
async def proxied(stack, *, batch=True):
    casino, (first, second) = Proxied(stack, batch), stack.addresses
    variables = environment(
        PROXY_LISTEN=casino.address, PROXY_PEM=str(casino.pem), WORKER_1=first, WORKER_2=second
    )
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
