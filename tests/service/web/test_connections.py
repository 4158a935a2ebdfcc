"""Peers that stall on the web port, and headers that others add."""

import asyncio
import contextlib
import json
import ssl

import pytest

from sette_service import worker
from sette_service.transport import strangers
from sette_service.web import connections, gateway
from tests.service import certificates
from tests.service.casino import until
from tests.service.sockets import connected, hung_up
from tests.service.transport.test_dispatch import bearer
from tests.service.web.test_gateway import (
    ANY_PORT,
    PARTNER,
    TABLES,
    headers,
    reason_of,
    watch_request,
)
from tests.service.web.wire import begin, fetch, read_frame

LIST = f"{TABLES}/ListTables"
GET = b"GET /cards.svg HTTP/1.1\r\nhost: a\r\n\r\n"
HEAD = b"HEAD / HTTP/1.1\r\nhost: a\r\n\r\n"


def post(token="", length=2):
    fields = f"host: a\r\ncontent-type: application/json\r\nauthorization: Bearer {token}"
    return f"POST {LIST} HTTP/1.1\r\n{fields}\r\ncontent-length: {length}\r\n\r\n{{}}".encode()


def serving(web, **settings):
    return worker.running(web.stack.settings(web=ANY_PORT, **settings))


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(strangers, "PATIENCE_S", 0.3)


@pytest.mark.parametrize("stage", ["silent", "head", "body", "body with a token", "second head"])
async def test_a_stalled_request_is_dropped(web, impatient, stage):
    sent = {
        "silent": b"",
        "head": GET[:20],
        "body": post(length=100),
        "body with a token": post(web.stack.token("player", "ann"), length=100),
    }
    async with connected(web.url, sent.get(stage, HEAD)) as (reader, writer):
        if stage == "second head":
            await reader.readuntil(b"\r\n\r\n")
            writer.write(GET[:20])
        assert await hung_up(reader) == b""


async def test_a_trickle_buys_no_time(web, impatient):
    async with connected(web.url, b"GET /") as (reader, writer):
        ended = asyncio.create_task(hung_up(reader))

        async def trickled():
            writer.write(b"a")
            return ended.done()

        await until(trickled)
        assert await ended == b""


@pytest.mark.parametrize("sent", [b"", b"\x16\x03\x01\x02\x00\x01"], ids=["silent", "half a hello"])
async def test_a_stalled_tls_handshake_is_dropped(web, impatient, tmp_path, sent):
    files = certificates.for_loopback(tmp_path)
    async with serving(web, tls_cert=files.certificate, tls_key=files.key) as running:
        async with connected(running.web_url, sent) as (reader, _):
            assert await hung_up(reader) == b""
        tls = ssl.create_default_context(cafile=files.certificate)
        assert (await fetch(running.web_url, "/", tls=tls)).status == 200


@pytest.mark.parametrize("limit", [(strangers, "PATIENCE_S"), (connections, "UNREAD_S")])
async def test_a_peer_that_never_reads_is_dropped(web, monkeypatch, limit):
    monkeypatch.setattr(strangers, "PATIENCE_S", 3600)
    monkeypatch.setattr(*limit, 0.3)
    async with connected(web.url, GET * 1000) as (_, writer):

        async def reset():
            writer.write(GET)
            return writer.is_closing()

        await until(reset)


async def test_a_quiet_watch_outlives_a_stranger(web, impatient):
    table, sent = await web.table(), headers(web.stack, "connect+json")
    with await begin(web.url, f"{TABLES}/Watch", watch_request(table), sent) as stream:
        await asyncio.to_thread(read_frame, stream)
        async with connected(web.url) as (reader, _):
            await hung_up(reader)
        await (await web.player()).sit(table, 1000, "EUR")
        assert b'"seatTaken"' in (await asyncio.to_thread(read_frame, stream))[1]


async def test_the_oldest_stranger_makes_room_and_no_player_does(web, monkeypatch):
    monkeypatch.setattr(connections, "MAX_STRANGERS", 1)
    monkeypatch.setattr(strangers, "PATIENCE_S", 3600)
    async with serving(web) as running, contextlib.AsyncExitStack() as peers:
        opened = []
        for sent in (post(web.stack.token("player", "ann")), HEAD, HEAD):
            opened.append(await peers.enter_async_context(connected(running.web_url, sent)))
            await opened[-1][0].readuntil(b"\r\n\r\n")
        player, old, new = opened
        await hung_up(old[0])
        for reader, writer in (player, new):
            writer.write(HEAD)
            await reader.readuntil(b"200 OK")


async def test_no_body_is_parsed_without_a_token(web, monkeypatch):
    monkeypatch.delattr(gateway._Json, "decode")
    answer = await fetch(web.url, LIST, b"[" * 3_000_000, headers(web.stack, "json", None))
    assert (answer.status, reason_of(json.loads(answer.body))) == (401, "TOKEN_MISSING")


async def test_the_longest_token_and_a_latin_1_cookie_are_served(web):
    sent = {"authorization": bearer(web.stack, padding="x" * 5800), "cookie": b"n=Jo\xe3o" * 2000}
    assert (await fetch(web.url, LIST, b"{}", headers(web.stack, "json") | sent)).status == 200
    sent["authorization"] = b"Bearer \xe3"
    assert (await fetch(web.url, LIST, b"{}", headers(web.stack, "json") | sent)).status == 401


async def test_an_allowed_origin_may_send_tracing_headers(web):
    names = "authorization,baggage,content-type,traceparent,tracestate"
    asked = {"access-control-request-method": "POST", "access-control-request-headers": names}
    async with serving(web, web_origins=(PARTNER,)) as running:
        ours, other = [
            await fetch(running.web_url, LIST, None, asked | {"origin": origin}, method="OPTIONS")
            for origin in (PARTNER, "https://other.example")
        ]
    assert (ours.status, ours.headers["access-control-allow-headers"]) == (200, names)
    assert other.status == 400
