"""Plain HTTP, with no Connect library between a test and the wire."""

import asyncio
import http.client
from typing import NamedTuple
from urllib.parse import urlsplit


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes


async def begin(url, path, body=None, headers=None, *, method=None, tls=None):
    """The response, with its body unread. Closing it hangs up."""

    def send():
        place = urlsplit(url).netloc
        if tls:
            connection = http.client.HTTPSConnection(place, timeout=30, context=tls)
        else:
            connection = http.client.HTTPConnection(place, timeout=30)
        verb = method or ("GET" if body is None else "POST")
        connection.request(verb, path, body, {"connection": "close"} | (headers or {}))
        return connection.getresponse()

    return await asyncio.to_thread(send)


async def fetch(*request, **options):
    with await begin(*request, **options) as response:
        return Answer(response.status, response.headers, await asyncio.to_thread(response.read))


def framed(message):
    return b"\0" + len(message).to_bytes(4) + message


def read_frame(source):
    head = source.read(5)
    return head[0], source.read(int.from_bytes(head[1:]))
