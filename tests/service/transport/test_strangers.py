"""What a peer can cost on the gRPC port before it shows a valid token, and who is spared."""

import asyncio
import contextlib
import json
import logging
import threading

import grpc
import pytest
from structlog.testing import capture_logs

from sette import v1 as pb
from sette_client import play as client_play
from sette_client.errors import from_rpc
from sette_service import worker
from sette_service.auth import tokens
from sette_service.runtime import logs
from sette_service.transport import grpc_server, play_stream, rate_limits, strangers
from tests.service.casino import Casino, unique, until
from tests.service.sockets import connected, hung_up
from tests.service.transport.test_dispatch import bearer
from tests.service.transport.test_play_stream import wire

TABLES = "/sette.v1.TableService"
HEALTH_WATCH = "/grpc.health.v1.Health/Watch"
REFLECTION = "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo"
TINY_WINDOW = {"grpc.http2.bdp_probe": 0, "grpc.http2.lookahead_bytes": 1024}


@pytest.fixture
def serving(stack):
    """Starts a worker in this process, so that a test can lower its limits first."""
    return lambda: worker.running(stack.settings())


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(strangers, "PATIENCE_S", 0.3)


async def ending(rpc):
    async with asyncio.timeout(30):
        try:
            while await rpc.read() is not grpc.aio.EOF:
                pass
        except grpc.aio.AioRpcError as failure:
            return from_rpc(failure, None)
    pytest.fail("it ended without an error")


async def holding(room, count):
    async def probe():
        return len(room) == count

    await until(probe)


def get(number, token, table="none"):
    return pb.Call(call=number, token=token, get_table={"table_id": table})


def forged(stack):
    signed, _, signature = stack.token("player", unique()).rpartition(".")
    return f"{signed}.{signature[:8][::-1]}{signature[8:]}"


@pytest.mark.parametrize(
    "path", [f"{TABLES}/Play", f"{TABLES}/Act", f"{TABLES}/Watch", HEALTH_WATCH, REFLECTION]
)
async def test_a_call_that_sends_nothing_is_ended_and_may_be_retried(
    stack, serving, impatient, path
):
    headers = [("authorization", bearer(stack))]
    async with serving() as running, grpc.aio.insecure_channel(running.address) as channel:
        error = await ending(channel.stream_stream(path)(metadata=headers))
    assert (error.reason, error.retryable) == ("SHUTTING_DOWN", True)


@pytest.mark.parametrize("method", ["Act", "Watch"])
async def test_a_bad_token_is_refused_before_the_request_is_sent(stack, method):
    async with grpc.aio.insecure_channel(stack.addresses[0]) as channel:
        for token, reason in (("", "TOKEN_MISSING"), (forged(stack), "TOKEN_INVALID")):
            headers = [("authorization", f"Bearer {token}")]
            rpc = channel.stream_stream(f"{TABLES}/{method}")(metadata=headers)
            assert (await ending(rpc)).reason == reason


@pytest.mark.parametrize("method", ["GetTable", "Watch"])
async def test_a_late_request_with_a_valid_token_makes_room_for_nobody(
    stack, serving, monkeypatch, method
):
    monkeypatch.setattr(strangers, "MAX_WAITING_CALLS", 1)
    headers = [("authorization", bearer(stack))]
    async with serving() as running, grpc.aio.insecure_channel(running.address) as channel:
        calls = [channel.stream_stream(f"{TABLES}/{method}")(metadata=headers) for _ in range(5)]
        await channel.unary_unary(f"{TABLES}/ListTables")(b"", metadata=headers)
        for rpc in calls:
            await rpc.write(pb.GetTableRequest(table_id="none").SerializeToString())
            assert (await ending(rpc)).reason == "UNKNOWN_TABLE"


async def test_a_stream_of_bad_calls_is_ended_though_it_never_reads(serving, impatient):
    async with serving() as running, wire(running.address, **TINY_WINDOW) as stream:
        await stream.send(*[pb.Call(act={})] * 5000)
        await holding(running.dispatcher.strangers.memory, 1)
        await holding(running.dispatcher.strangers.memory, 0)
        assert not running.dispatcher.on_close
        assert (await ending(stream.rpc)).reason == "SHUTTING_DOWN"


async def test_a_mebibyte_of_empty_calls_ends_the_stream_unanswered(stack):
    async with grpc.aio.insecure_channel(stack.addresses[0]) as channel:
        rpc = channel.stream_stream(f"{TABLES}/Play")()
        await rpc.write(b"\n\0" * 2**19)
        with pytest.raises(grpc.aio.AioRpcError, match="a frame may have 16384 calls, not 524288"):
            await rpc.read()


async def test_the_client_spreads_many_small_calls_over_frames(casino):
    table = await casino.table()
    async with grpc.aio.insecure_channel(casino.stack.addresses[0]) as channel:
        with contextlib.closing(client_play.PlayStream(channel)) as stream:
            request, token = pb.GetTableRequest(table_id=table), casino.stack.token("auditor", "a")
            await stream.call(request, token, 30)
            for number in range(play_stream.MAX_CALLS_PER_FRAME + 1):
                stream._send(call=10**6 + number, unwatch={})
            assert await stream.call(request, token, 30)


@pytest.mark.parametrize(("limit", "value"), [("MAX_WAITING_CALLS", 1), ("MAX_HELD_BYTES", 50_000)])
async def test_the_oldest_stranger_makes_room_and_no_owned_stream_does(
    stack, serving, monkeypatch, limit, value
):
    monkeypatch.setattr(strangers, limit, value)
    token, bulky = stack.token("player", unique()), get(1, "", "x" * 20_000)
    async with serving() as running, contextlib.AsyncExitStack() as streams:
        opened = []
        for call in (get(1, token), bulky, bulky):
            opened.append(stream := await streams.enter_async_context(wire(running.address)))
            await stream.send(call)
            await stream.answer(1)
        owned, old, new = opened
        assert (await ending(old.rpc)).reason == "OVERLOADED"
        for stream in (owned, new):
            await stream.send(get(2, token))
            assert (await stream.answer(2)).failure.reason == "UNKNOWN_TABLE"


@pytest.mark.parametrize("kind", ["get_table", "watch", "renew"])
@pytest.mark.parametrize("owned", [False, True])
async def test_forged_tokens_are_checked_at_a_pace_that_holds_up_no_other_stream(
    stack, serving, monkeypatch, kind, owned
):
    monkeypatch.setattr(strangers, "BURST_CALLS", 0)
    monkeypatch.setattr(strangers, "CALLS_PER_S", 0.001)
    monkeypatch.setattr(play_stream, "MAX_OPEN_CALLS", 16)
    checked, verify = [], tokens.Authenticator._verify
    monkeypatch.setattr(
        tokens.Authenticator, "_verify", lambda *args: checked.append(args[1]) or verify(*args)
    )
    good, bad = stack.token("auditor", "a"), forged(stack)
    async with serving() as running, wire(running.address) as flood, wire(running.address) as other:
        if owned:
            await flood.send(get(1, good))
            await flood.answer(1)
        await flood.send(*(pb.Call(call=n, token=bad, **{kind: {}}) for n in range(2, 2000)))
        await other.send(*(get(n, good) for n in range(200)))
        await other.answer(199)
        assert 0 < checked.count(bad) < 50


@pytest.mark.parametrize("kind", [{}, {"watch": {}}], ids=["no kind", "an open watch's number"])
async def test_malformed_calls_on_an_owned_stream_are_paced(casino, serving, monkeypatch, kind):
    monkeypatch.setattr(strangers, "BURST_CALLS", 0)
    monkeypatch.setattr(strangers, "CALLS_PER_S", 0.001)
    table, good = await casino.table(), casino.stack.token("auditor", "a")
    async with serving() as running, wire(running.address) as flood, wire(running.address) as other:
        await flood.send(pb.Call(call=1, token=good, watch={"table_id": table}))
        await flood.told(1)
        await flood.send(*[pb.Call(call=1, **kind)] * 2000)
        assert (await flood.answer(1)).failure.reason == "MALFORMED_REQUEST"
        assert sum(len(frame.answers) for frame in flood.frames) < 50
        await other.send(get(1, good))
        await other.answer(1)


async def test_frames_with_no_call_are_paced(casino, serving, monkeypatch):
    monkeypatch.setattr(strangers, "BURST_CALLS", 0)
    monkeypatch.setattr(strangers, "CALLS_PER_S", 0.001)
    good = casino.stack.token("auditor", "a")
    async with serving() as running, wire(running.address) as flood, wire(running.address) as other:
        await flood.send(get(1, good))
        await flood.answer(1)
        for calls in ([], [], [], [get(2, good)]):
            await flood.send(*calls)
        late = asyncio.create_task(flood.answer(2))
        for number in range(20):
            await other.send(get(number, good))
            await other.answer(number)
        assert late.cancel()


async def test_good_tokens_behind_many_expired_ones_are_served(casino):
    table, stack = await casino.table(), casino.stack
    stale = [stack.token("player", f"p{n}", ttl_s=-600) for n in range(1500)]
    fresh = stack.token("player", unique())
    async with wire(stack.addresses[0]) as stream:
        await stream.send(*(get(n, token, table) for n, token in enumerate([*stale, fresh])))
        assert (await stream.answer(len(stale))).update.table.table_id == table
        reasons = [answer.failure.reason for frame in stream.frames for answer in frame.answers]
    assert reasons.count("TOKEN_EXPIRED") == len(stale)


async def test_an_owned_stream_outlives_a_stranger(stack, serving, impatient):
    token = stack.token("player", unique())
    async with serving() as running, wire(running.address) as owned:
        await owned.send(get(1, token))
        await owned.answer(1)
        async with wire(running.address) as stranger:
            await ending(stranger.rpc)
        await owned.send(get(2, ""), get(3, token))
        assert (await owned.answer(3)).failure.reason == "UNKNOWN_TABLE"


async def test_a_player_owns_few_streams_and_cannot_shut_a_gateway_out(casino):
    stack, table = casino.stack, await casino.table()
    greedy = stack.token("player", unique())

    async def first_answer(streams):
        stream = await streams.enter_async_context(wire(stack.addresses[0]))
        await stream.send(get(1, greedy, table))
        return stream, (await stream.answer(1)).failure.reason

    async with contextlib.AsyncExitStack() as streams:
        for _ in range(rate_limits.MAX_PLAY_STREAMS_PER_PLAYER):
            assert (await first_answer(streams))[1] == ""
        gateway, reason = await first_answer(streams)
        assert reason == "TOO_MANY_STREAMS"
        crowd = [*(stack.token("player", unique()) for _ in range(200)), greedy]
        await gateway.send(*(get(n, token, table) for n, token in enumerate(crowd, 2)))
        assert {(await gateway.answer(n)).failure.reason for n in range(2, 203)} == {""}

    async def admitted_again():
        async with contextlib.AsyncExitStack() as streams:
            return (await first_answer(streams))[1] == ""

    await until(admitted_again)


async def test_an_idle_stream_is_ended_and_reopened_but_a_quiet_watch_is_kept(
    stack, serving, monkeypatch
):
    monkeypatch.setattr(play_stream, "IDLE_S", 0.2)
    monkeypatch.setattr(grpc_server, "IDLE_CONNECTION_S", 0.2)
    async with serving() as running, contextlib.aclosing(Casino(stack)) as casino:
        table = await casino.table()
        idle = casino.client("auditor", "a", at=running.address)
        async with wire(running.address) as watching:
            token = stack.token("auditor", "a")
            await watching.send(pb.Call(call=1, token=token, watch={"table_id": table}))
            await watching.told(1)
            await idle.get_table(table)
            await holding(running.dispatcher.on_close, 1)
            assert await idle.get_table(table)
            await casino.operator.close_table(table)
            assert await watching.told(1, 2)


@pytest.mark.parametrize("stage", ["silent", "half a preface", "no call"])
async def test_a_connection_that_makes_no_call_is_closed(serving, monkeypatch, stage):
    def frame(kind, flags=0, payload=b""):
        return len(payload).to_bytes(3) + bytes([kind, flags, 0, 0, 0, 0]) + payload

    settings, ping, ack = 4, 6, 1
    preface = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame(settings)
    sent = {"silent": b"", "half a preface": preface[:10], "no call": preface}[stage]
    limit = (grpc_server, "IDLE_CONNECTION_S") if stage == "no call" else (strangers, "PATIENCE_S")
    monkeypatch.setattr(*limit, 0.3)
    async with serving() as running, connected(running.address, sent) as (reader, writer):
        with contextlib.suppress(asyncio.IncompleteReadError, ConnectionError):
            async with asyncio.timeout(30):
                while head := await reader.readexactly(9):
                    payload = await reader.readexactly(int.from_bytes(head[:3]))
                    if stage == "no call" and head[3] in (settings, ping) and not head[4]:
                        writer.write(frame(head[3], ack, payload if head[3] == ping else b""))
        assert await hung_up(reader) == b""


@pytest.mark.slow
async def test_many_honest_calls_at_once_do_not_crowd_each_other_out(stack):
    async with contextlib.aclosing(Casino(stack, batch=False)) as casino:
        table = await casino.table()
        hasty = casino.client("auditor", unique(), at=0, retry_for_s=0)
        calls = (hasty.get_table(table) for _ in range(2 * strangers.MAX_WAITING_CALLS))
        assert all(await asyncio.gather(*calls))


@pytest.mark.slow
async def test_a_burst_within_the_stated_limit_is_not_cancelled(stack, serving):
    headers, count = [("authorization", bearer(stack, role="auditor"))], 4_000
    request = pb.GetTableRequest().SerializeToString()

    def burst(address):
        with grpc.insecure_channel(address) as channel:
            call = channel.unary_unary(f"{TABLES}/GetTable")
            calls = [call.future(request, metadata=headers) for _ in range(count)]
            sent.set()
            return {each.code() for each in calls}

    async with serving() as running:
        sent = threading.Event()
        codes = asyncio.get_running_loop().run_in_executor(None, burst, running.address)
        assert sent.wait(60)  # The worker takes up no call meanwhile.
        assert await codes == {grpc.StatusCode.INVALID_ARGUMENT}


async def test_the_longest_token_always_works(stack):
    header = bearer(stack, padding="x" * 5800)
    assert 7_900 < len(header) - len("Bearer ") <= tokens.MAX_TOKEN_CHARACTERS
    headers = [("authorization", header), ("baggage", "x" * 8192)]
    async with grpc.aio.insecure_channel(stack.addresses[0]) as channel:
        for _ in range(20):
            request = pb.ListTablesRequest(currency="NONE", page_size=1).SerializeToString()
            await channel.unary_unary(f"{TABLES}/ListTables")(request, metadata=headers)


async def test_bad_tokens_write_few_log_lines(stack):
    log = stack.workers[0].log
    before, bad = log.stat().st_size, ["", "x", stack.token("player", "bad\nsubject")]
    async with wire(stack.addresses[0]) as stream:
        await stream.send(*(get(n, bad[n % 3]) for n in range(1000)))
        await stream.answer(999)
    lines = map(json.loads, log.read_bytes()[before:].splitlines())
    # Three reasons, and a minute may have ended meanwhile.
    assert sum(line["event"] == "refused" for line in lines) <= 6 * logs.RATIONED_LINES


def test_a_library_s_lines_are_rationed_and_those_left_out_are_counted(monkeypatch):
    now_s, handler = [0.0], logs._ToStructlog()
    monkeypatch.setattr(logs, "time", type("Clock", (), {"monotonic": lambda: now_s[0]}))
    record = logging.makeLogRecord({"name": "web", "levelno": logging.WARNING, "msg": "x" * 9000})
    with capture_logs() as lines:
        for _ in range(logs.RATIONED_LINES + 7):
            handler.emit(record)
        now_s[0] += logs.RATION_S
        handler.emit(record)
    assert [line.get("skipped") for line in lines] == [None] * logs.RATIONED_LINES + [7]
    assert len(lines[0]["event"]) == 500
