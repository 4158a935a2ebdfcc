"""Bare connections to a port of our own worker, for peers that stall."""

import asyncio
import contextlib


@contextlib.asynccontextmanager
async def connected(address, sent=b""):
    host, port = address.rpartition("/")[2].split(":")
    reader, writer = await asyncio.open_connection(host, int(port))
    try:
        writer.write(sent)
        yield reader, writer
    finally:
        writer.transport.abort()


async def hung_up(reader):
    """What came before the other end closed."""
    async with asyncio.timeout(30):
        with contextlib.suppress(ConnectionError):
            return await reader.read()
    return b""
