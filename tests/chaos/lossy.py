"""A TCP proxy on loopback that can lose a reply, and the connection with it."""

import asyncio
import contextlib


class LossyProxy:
    """Only the replies to requests that hold `trigger` are lost. `rename` edits all replies."""

    def __init__(self, target_port, trigger=b"", rename=lambda data: data):
        self.target_port, self.trigger, self.rename = target_port, trigger, rename
        self.to_lose = self.lost = 0
        self.writers = set()

    async def __aenter__(self):
        self.server = await asyncio.start_server(self.serve, "127.0.0.1", 0)
        self.port = self.server.sockets[0].getsockname()[1]
        return self

    async def __aexit__(self, *_):
        self.server.close()
        for writer in self.writers:
            writer.transport.abort()

    async def serve(self, from_caller, to_caller):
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
            copy(from_caller, to_target, request), copy(from_target, to_caller, reply)
        )
        self.writers -= {to_caller, to_target}


async def copy(reader, writer, edit):
    with contextlib.suppress(OSError), contextlib.closing(writer):
        while (data := await reader.read(2**18)) and (data := edit(data)):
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
