"""The `Play` streams to one address: one to a worker, or one for each worker behind a proxy."""

import asyncio
import contextlib
import time
from collections import OrderedDict

import grpc

from sette_client import health
from sette_client.play import GrpcCarrier, PlayStream

# After this the proxy is asked again, so that a table follows its worker's return.
REMEMBER_S = 60.0
MAX_REMEMBERED_TABLES = 65_536
# Far below the 512 calls without a token that a worker keeps for all its clients together.
MAX_PROBES = 16
MAX_STREAMS = 256
# Past this a table takes any stream, because a hint is not worth a longer wait.
SEARCH_S = 3.0


class Streams:
    def __init__(self, channel: grpc.aio.Channel) -> None:
        self._channel = channel
        self._open: dict[PlayStream, GrpcCarrier] = {}
        # Set once the address has shown that it does not route by table.
        self._only: PlayStream | None = None
        # Each with the time at which it is forgotten, soonest first.
        self._tables: OrderedDict[str, tuple[PlayStream, float]] = OrderedDict()
        self._searches: dict[str, asyncio.Task[PlayStream]] = {}
        self._probes = asyncio.Semaphore(MAX_PROBES)
        self._closed = False

    def known(self, table_id: str) -> PlayStream | None:
        if self._only and not self._only.broken:
            return self._only
        stream, until_s = self._tables.get(table_id, (None, 0.0))
        return stream if stream and not stream.broken and time.monotonic() < until_s else None

    async def find(self, table_id: str) -> PlayStream:
        """It never fails, but the stream that it gives may have."""
        if not self._unbroken() and not self._closed:
            return self._remember(table_id, self._start(table_id))
        if table_id not in self._searches:
            search = self._searches[table_id] = asyncio.create_task(self._search(table_id))
            search.add_done_callback(lambda _: self._searches.pop(table_id))
        return await asyncio.shield(self._searches[table_id])

    def close(self) -> None:
        self._closed = True
        for stream in self._open:
            stream.close()

    async def _search(self, table_id: str) -> PlayStream:
        oldest = next(iter(self._unbroken() or self._open))
        carrier = self._open[oldest]
        worker = ""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(SEARCH_S):
                # A worker of 0.1.0 sends its headers only with its first answer.
                await carrier.answered.wait()
                if not carrier.worker:
                    self._only = oldest
                    return oldest
                async with self._probes:
                    if not self._closed:
                        worker = await health.worker_for(self._channel, table_id)
        if self._closed:
            return oldest
        return self._remember(table_id, self._stream_to(worker, table_id))

    def _stream_to(self, worker: str, table_id: str) -> PlayStream:
        streams = self._unbroken()
        for stream in streams:
            if not worker or self._open[stream].worker == worker:
                return stream
        return self._start(table_id, worker) if len(streams) < MAX_STREAMS else streams[0]

    def _unbroken(self) -> list[PlayStream]:
        return [stream for stream in self._open if not stream.broken]

    def _start(self, table_id: str, worker: str = "") -> PlayStream:
        carrier = GrpcCarrier(self._channel, table_id, worker)
        stream = PlayStream(carrier)
        self._open = {kept: self._open[kept] for kept in self._unbroken()} | {stream: carrier}
        return stream

    def _remember(self, table_id: str, stream: PlayStream) -> PlayStream:
        tables, now_s = self._tables, time.monotonic()
        tables.pop(table_id, None)
        while tables and (
            len(tables) >= MAX_REMEMBERED_TABLES or next(iter(tables.values()))[1] <= now_s
        ):
            tables.popitem(last=False)
        tables[table_id] = stream, now_s + REMEMBER_S
        return stream
