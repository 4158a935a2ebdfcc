"""The floor's server: a unary call and a worker's own gathered commit, with nothing between.

No token is checked and nothing is decided, sealed, drawn or logged. Settings come as a line of
JSON on standard input; it prints its address, and ends when its input does.
"""

import asyncio
import itertools
import json
import os
import sys
from typing import Any

import grpc

from sette import v1 as pb
from sette_cli import eventloop
from sette_service.commit.pacing import Pacing
from sette_service.runtime.settings import DEFAULT_SHARDS
from sette_service.store import router
from sette_service.store.commits import Commit, Reply, checksum_of
from sette_service.store.store import Store

_TIMEOUT_S = 10
_WAKE_AFTER_MS = 3_600_000


async def serve(redis_url: str, sizes: dict[str, int]) -> None:
    record, snapshot, outcome = (os.urandom(sizes[n]) for n in ("record", "snapshot", "outcome"))
    padded = pb.Update(table=pb.TableView(commitment=bytes(sizes["answer"])))
    answer = pb.ActResponse(update=padded).SerializeToString()
    heads: dict[str, tuple[int, bytes]] = {}
    ids = (number.to_bytes(16, "little") for number in itertools.count())
    waiting: list[tuple[Commit, asyncio.Future[Reply]]] = []
    queued = asyncio.Event()

    async def commit_batches() -> None:
        """Gathered as a worker gathers them."""
        pacing = Pacing()
        while await queued.wait():
            await pacing.gather(len(waiting))
            pacing.begin()
            batch = waiting.copy()
            waiting.clear()
            queued.clear()
            replies = await store.commits.send([commit for commit, _ in batch])
            for (_, replied), reply in zip(batch, replies, strict=True):
                replied.set_result(reply)

    async def act(payload: bytes, _: Any) -> bytes:
        book = pb.ActRequest.FromString(payload).table_id
        sequence, head = heads.get(book, (0, b""))
        now_ms, request_id = store.clock.now_ms(), next(ids)
        commit = Commit(
            book=book,
            expected_head=head,
            stamp_ms=now_ms,
            request_id=request_id,
            exposure="money",
            outcome=outcome,
            record=record,
            head=request_id * 2,
            checksum=checksum_of(record, request_id * 2),
            sequence=sequence + 1,
            snapshot=snapshot,
            wake_ms=now_ms + _WAKE_AFTER_MS,
        )
        waiting.append((commit, replied := asyncio.Future[Reply]()))
        queued.set()
        if not isinstance(reply := await replied, int):
            raise RuntimeError(f"the commit gave {reply!r}")
        heads[book] = commit.sequence, commit.head
        return answer

    async with router.running(router.connect(redis_url, _TIMEOUT_S), _TIMEOUT_S) as way_in:
        store = Store(way_in, DEFAULT_SHARDS)
        await store.read_clock()
        for primary in way_in.primaries.values():
            primary.verified = True  # There is no archive to compare it with.
        server = grpc.aio.server(options=[("grpc.so_reuseport", 0)])
        handlers: Any = {"Act": grpc.unary_unary_rpc_method_handler(act)}
        service = grpc.method_handlers_generic_handler("sette.v1.TableService", handlers)
        server.add_generic_rpc_handlers([service])
        port = server.add_insecure_port("127.0.0.1:0")
        await server.start()
        print(f"127.0.0.1:{port}", flush=True)
        committing = asyncio.create_task(commit_batches())
        await asyncio.to_thread(sys.stdin.read)
        committing.cancel()
        await server.stop(None)


if __name__ == "__main__":
    eventloop.run(serve(**json.loads(sys.stdin.readline())))
