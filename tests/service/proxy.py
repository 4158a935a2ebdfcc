"""A TCP proxy between a worker and Redis, for losing one command or its reply."""

import asyncio
import contextlib

import hiredis

from sette import v1 as pb
from sette_service.store.commits import Commit


def records_in(command):
    """The records that a Redis command commits."""
    if command[0] != b"FCALL" or not command[1].endswith(b"_commit"):
        return []
    args, records = command[3 + int(command[2]) :], []
    while args:
        fields, args = args[2 : 2 + int(args[1])], args[2 + int(args[1]) :]
        if stored := Commit(*fields).record:
            records.append(pb.Record.FromString(pb.StoredRecord.FromString(stored).body))
    return records


class RedisProxy:
    """`fate(command)` gives None to pass a command on, "swallow" to lose it quietly, and "before"
    or "after" to cut the connection at that side of its running. `on_cut` is then called."""

    def __init__(self, redis, fate, on_cut=lambda: None):
        self.redis, self.fate, self.on_cut = redis, fate, on_cut

    async def __aenter__(self):
        self.server = await asyncio.start_server(self.serve, "127.0.0.1", 0)
        port = self.server.sockets[0].getsockname()[1]
        self.url = self.redis.url.replace(f":{self.redis.port}", f":{port}")
        return self

    async def __aexit__(self, *_):
        self.server.close()

    async def serve(self, from_worker, to_worker):
        from_redis, to_redis = await asyncio.open_connection("127.0.0.1", self.redis.port)
        replies = asyncio.create_task(self.copy(from_redis, to_worker))
        parser = hiredis.Reader()
        with contextlib.suppress(ConnectionError), contextlib.closing(to_worker):
            while data := await from_worker.read(65536):
                parser.feed(data)
                while command := parser.gets():
                    fate = self.fate(command)
                    if fate == "swallow":
                        command = [b"ECHO", b""]
                    if fate != "before":
                        to_redis.write(hiredis.pack_command(tuple(command)))
                    if fate in ("before", "after"):
                        replies.cancel()
                        await asyncio.wait([replies])
                        # Redis closes only once it has run all that came before.
                        to_redis.write(hiredis.pack_command((b"QUIT",)))
                        await from_redis.read()
                        to_redis.close()
                        self.on_cut()
                        return
        replies.cancel()
        to_redis.close()

    async def copy(self, reader, writer):
        with contextlib.suppress(ConnectionError):
            while data := await reader.read(65536):
                writer.write(data)


async def worker_behind(stack, proxy):
    worker = stack.add_worker()
    worker.variables["SETTE_REDIS"] = proxy.url
    await asyncio.to_thread(worker.start)
    return worker
