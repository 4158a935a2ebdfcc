"""`Play` on a WebSocket, as the stock client and a bare connection meet it."""

import asyncio
import contextlib
import ssl

import pytest
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.frames import BINARY, PING, Frame

from sette import v1 as pb
from sette_service.transport import strangers
from sette_service.transport.play_stream import MAX_FRAME_BYTES
from sette_service.web import connections, play_socket
from sette_service.web.handshake import PLAY
from tests.service import certificates
from tests.service.casino import legal, unique, until
from tests.service.sockets import connected, hung_up
from tests.service.web.test_connections import serving
from tests.service.web.test_gateway import PARTNER
from tests.service.web.wire import fetch

UPGRADE = {
    "connection": "keep-alive, Upgrade",
    "upgrade": "websocket",
    "sec-websocket-version": "13",
    "sec-websocket-key": "AAAAAAAAAAAAAAAAAAAAAA==",
}


def dial(url, **options):
    return connect(f"ws{url.removeprefix('http')}{PLAY}?table=a%20b", proxy=None, **options)


@contextlib.asynccontextmanager
async def bare(url, **headers):
    """The status of a handshake, and its connection."""
    fields = "".join(f"{k}: {v}\r\n" for k, v in ({"host": "a"} | UPGRADE | headers).items())
    async with connected(url, f"GET {PLAY} HTTP/1.1\r\n{fields}\r\n".encode()) as (reader, writer):
        yield int((await reader.readuntil(b"\r\n\r\n")).split()[1]), reader, writer


def frame(token, call=1, **kind):
    return pb.PlayRequest(calls=[pb.Call(call=call, token=token, **kind)]).SerializeToString()


def masked(payload, opcode=BINARY):
    return Frame(opcode, payload).serialize(mask=True)


async def heard(socket):
    return pb.PlayResponse.FromString(await socket.recv())


async def ending(socket):
    with pytest.raises(ConnectionClosed) as closed:
        await socket.recv()
    return closed.value.rcvd.code, closed.value.rcvd.reason.partition(":")[0]


@pytest.fixture
def token(web):
    return web.stack.token("player", unique("player"))


@pytest.fixture
def tls(tmp_path):
    files = certificates.for_loopback(tmp_path)
    settings = {"tls_cert": files.certificate, "tls_key": files.key}
    return settings, ssl.create_default_context(cafile=files.certificate)


async def test_a_seat_watches_acts_and_resumes_uncompressed(web):
    table, (banker, _) = await web.seated()
    token = web.stack.token("player", banker.subject)
    start = legal(await banker.get_table(table), "START")
    act = {"request_id": unique(), "table_id": table, "action": start}
    async with dial(web.url) as socket:
        assert "sec-websocket-extensions" in socket.request.headers
        assert "sec-websocket-extensions" not in socket.response.headers
        await socket.send(frame(token, watch={"table_id": table}))
        [first] = (await heard(socket)).broadcasts
        assert first.recipients[0].seat.legal_actions
        whole = frame(token, 2, act=act)
        await socket.send([whole[:9], whole[9:]])
        while not (answers := (await heard(socket)).answers):
            pass
        assert (answers[0].call, answers[0].HasField("failure")) == (2, False)
    async with dial(web.url) as socket:
        after = first.update.sequence
        await socket.send(frame(token, watch={"table_id": table, "after_sequence": after}))
        assert (await heard(socket)).broadcasts[0].update.changes[0].sequence == after + 1


@pytest.mark.parametrize(
    ("status", "headers"),
    [
        (101, {}),
        (101, {"origin": "http://a"}),
        (101, {"origin": "https://a", "host": "A:443"}),
        (101, {"origin": "https://b:8443", "x-forwarded-host": "b:8443, c"}),
        (101, {"origin": "https://b", "sec-fetch-site": "same-origin"}),
        (403, {"origin": "http://a", "x-forwarded-proto": "https"}),
        (403, {"origin": "http://a:81"}),
        (403, {"origin": "https://a.example", "sec-fetch-site": "same-site"}),
        (403, {"origin": "null"}),
        (400, {"sec-websocket-version": "8"}),
        (400, {"sec-websocket-key": "é"}),
        (400, {"sec-websocket-key": "\x7f"}),
        (426, {"upgrade": "h2c"}),
    ],
)
async def test_a_handshake_is_judged_by_its_origin_and_form(web, status, headers):
    async with bare(web.url, **headers) as (found, *_):
        assert found == status


async def test_a_plain_get_is_told_to_upgrade(web):
    answer = await fetch(web.url, PLAY)
    assert (answer.status, answer.headers["upgrade"]) == (426, "websocket")


@pytest.mark.parametrize(
    ("sent", "end"),
    [
        ("text", (4003, "MALFORMED_REQUEST")),
        (b"\xff", (4003, "MALFORMED_REQUEST")),
        (bytes(MAX_FRAME_BYTES + 1), (4003, "MESSAGE_TOO_LARGE")),
        ([bytes(MAX_FRAME_BYTES), b"a"], (4003, "MESSAGE_TOO_LARGE")),
        ([b""] * 300, (4008, "RATE_LIMITED")),
    ],
    ids=["text", "no request", "large", "large in parts", "empty parts"],
)
async def test_a_bad_frame_ends_the_stream_with_its_reason(web, sent, end):
    async with dial(web.url) as socket:
        with contextlib.suppress(ConnectionClosed):
            await socket.send(sent)
        assert await ending(socket) == end


async def test_the_largest_frame_and_a_burst_of_small_ones_are_all_answered(web, token):
    asked = {"table_id": "none"}
    padding = MAX_FRAME_BYTES - len(frame("x" * 100_000, get_table=asked)) + 100_000
    largest = frame("x" * padding, get_table=asked)
    assert len(largest) == MAX_FRAME_BYTES
    async with dial(web.url) as socket:
        for sent in frame(token, get_table=asked), largest, *[frame("")] * 2000:
            await socket.send(sent)
        answered = 0
        while answered < 2002:
            answered += len((await heard(socket)).answers)


async def test_a_flood_of_pings_is_cut_off(web, monkeypatch):
    monkeypatch.setattr(connections, "LINGER_S", 0.1)
    async with bare(web.url) as (_, reader, writer):
        writer.write(masked(b"", PING) * 50_000)
        answer = await hung_up(reader)
    assert b"RATE_LIMITED" in answer
    assert play_socket.MAX_CHATTER_PER_BEAT <= answer.count(b"\x8a\x00") < 1000


async def test_a_stranger_is_sent_away_while_a_quiet_player_is_kept(web, token, monkeypatch):
    monkeypatch.setattr(strangers, "PATIENCE_S", 0.3)
    monkeypatch.setattr(play_socket, "BEAT_S", 0.05)
    table = await web.table()
    async with dial(web.url, ping_interval=None) as player:
        await player.send(frame(token, watch={"table_id": table}))
        await heard(player)
        async with dial(web.url) as stranger:
            assert await ending(stranger) == (4014, "SHUTTING_DOWN")
        await player.send(frame(token, 2, get_table={"table_id": table}))
        assert (await heard(player)).answers[0].update.table.table_id == table


async def test_a_peer_that_answers_no_ping_is_dropped(web, monkeypatch):
    monkeypatch.setattr(play_socket, "BEAT_S", 0.05)
    async with bare(web.url) as (_, reader, _):
        assert await hung_up(reader) == b"\x89\x00" * 2


@pytest.mark.slow
async def test_a_peer_that_never_reads_is_no_longer_read_and_then_dropped(web, monkeypatch):
    monkeypatch.setattr(connections, "UNREAD_S", 1.0)
    table, _ = await web.seated(7)
    token = web.stack.token("operator", unique())
    calls = masked(frame(token, get_table={"table_id": table}) * 100)
    async with bare(web.url) as (_, _, writer):
        writer.transport.pause_reading()

        async def flood():
            for _ in range(5000):
                writer.write(calls)
                await writer.drain()

        with pytest.raises(ConnectionError):
            await flood()


async def test_a_socket_that_breaks_gives_its_watches_back(web, token, monkeypatch):
    table = await web.table()
    monkeypatch.setattr("sette_service.transport.rate_limits.MAX_STREAMS_PER_PLAYER", 1)

    async def watches():
        async with dial(web.url) as socket:
            await socket.send(frame(token, watch={"table_id": table}))
            first = await heard(socket)
            socket.transport.abort()
            return first.broadcasts

    assert await watches()
    await until(watches)


async def test_over_tls_a_partner_plays_and_is_told_of_the_shutdown(web, token, tls):
    (settings, trust), table = tls, await web.table()
    async with serving(web, web_origins=(PARTNER,), **settings) as running:
        url = running.web_url
        with pytest.raises(InvalidStatus, match="403"):
            await dial(url, ssl=trust, origin=url.replace("https", "http"))
        async with dial(url, ssl=trust, origin=url) as socket:
            await socket.send(bytes(2 * MAX_FRAME_BYTES))
            await until(lambda: asyncio.sleep(0, socket.protocol.close_rcvd))
            assert socket.protocol.close_rcvd.reason.startswith("MESSAGE_TOO_LARGE")
            socket.transport.abort()
        socket = await dial(url, ssl=trust, origin=PARTNER)
        await socket.send(frame(token, watch={"table_id": table}))
        assert (await heard(socket)).broadcasts
    assert (await heard(socket)).answers[0].failure.reason == "SHUTTING_DOWN"
    assert await ending(socket) == (4014, "SHUTTING_DOWN")
