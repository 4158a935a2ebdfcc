"""A TCP proxy on loopback that can lose a reply and its connection, or carry nothing at all."""

import asyncio
import contextlib


class LossyProxy:
    """Only the replies to requests that hold `trigger` are lost. `rename` edits all replies."""

    def __init__(self, target_port, trigger=b"", rename=lambda data: data):
        self.target_port, self.trigger, self.rename = target_port, trigger, rename
        self.to_lose = self.lost = 0
        self.writers = set()
        self.passable = asyncio.Event()
        self.passable.set()

    async def __aenter__(self):
        self.server = await asyncio.start_server(self.serve, "127.0.0.1", 0)
        self.port = self.server.sockets[0].getsockname()[1]
        return self

    async def __aexit__(self, *_):
        self.server.close()
        for writer in self.writers:
            writer.transport.abort()

    @contextlib.contextmanager
    def cut(self):
        """Neither side hears a thing. What they sent arrives afterwards, as TCP would have it."""
        self.passable.clear()
        try:
            yield
        finally:
            self.passable.set()

    async def serve(self, from_caller, to_caller):
        await self.passable.wait()
        try:
            from_target, to_target = await asyncio.open_connection("127.0.0.1", self.target_port)
        except OSError:
            to_caller.close()
            return
        doomed = False

        def request(data):
            nonlocal doomed
            if self.to_lose and not doomed and self.trigger in data:
                self.to_lose, doomed = self.to_lose - 1, True
            return data

        def reply(data):
            self.lost += doomed
            return b"" if doomed else self.rename(data)

        self.writers |= {to_caller, to_target}
        await asyncio.gather(
            self.copy(from_caller, to_target, request), self.copy(from_target, to_caller, reply)
        )
        self.writers -= {to_caller, to_target}

    async def copy(self, reader, writer, edit):
        with contextlib.suppress(OSError), contextlib.closing(writer):
            while True:
                data = await reader.read(2**18)
                await self.passable.wait()
                if not (data and (data := edit(data))) or writer.is_closing():
                    return
                writer.write(data)


def renaming(proxies):
    """Makes a cluster's slot map and redirects name the proxies in place of its nodes."""

    def rename(data):
        if b"127.0.0.1" in data:
            for proxy in proxies:
                for form in (b"127.0.0.1\r\n:%d\r\n", b"127.0.0.1:%d\r\n"):
                    data = data.replace(form % proxy.target_port, form % proxy.port)
        return data

    return rename
