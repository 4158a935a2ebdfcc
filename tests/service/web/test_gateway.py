"""Connect and gRPC-Web over real HTTP."""

import asyncio
import base64
import io
import json
import socket
import ssl
import subprocess
import sys

import pytest
from google.rpc import error_details_pb2, status_pb2

from sette import v1 as pb
from sette_service import worker
from sette_service.runtime.settings import CannotStart
from sette_service.transport.grpc_server import SERVICES
from tests.service import certificates
from tests.service.casino import until
from tests.service.web.wire import begin, fetch, framed, read_frame

TABLES = "/sette.v1.TableService"
PARTNER = "https://casino.example"
ANY_PORT = "127.0.0.1:0"
NO_TABLE = b'{"request_id": "r", "tableId": "none", "action": {"kind": "ACTION_KIND_STAND"}}'


def headers(stack, kind, role="player"):
    token = {"authorization": f"Bearer {stack.token(role, 'ann')}"} if role else {}
    return {"content-type": f"application/{kind}"} | token


def unpadded(text):
    return base64.b64decode(text + "==")


def reason_of(error):
    [info] = [each for each in error["details"] if each["type"] == "google.rpc.ErrorInfo"]
    return error_details_pb2.ErrorInfo.FromString(unpadded(info["value"])).reason


def watch_request(table):
    return framed(json.dumps({"tableId": table}).encode())


async def test_a_deposit_in_json_keeps_every_digit_and_is_read_back_in_binary(web):
    wallet = {"player": "ann", "currency": "EUR"}
    deposit = {"requestId": "r", "wallet": wallet, "amount": "100000000000001", "reference": "x"}
    as_operator = headers(web.stack, "json; charset=utf-8", "operator")
    paid = await fetch(web.url, "/sette.v1.WalletService/Deposit", json.dumps(deposit), as_operator)
    assert json.loads(paid.body)["wallet"]["balance"] == "100000000000001"
    assert paid.headers["cache-control"] == "no-store"
    request = pb.GetWalletRequest(wallet=wallet).SerializeToString()
    path = "/sette.v1.WalletService/GetWallet"
    read = await fetch(web.url, path, request, headers(web.stack, "proto"))
    assert pb.GetWalletResponse.FromString(read.body).wallet.balance == 10**14 + 1


async def test_every_rpc_but_play_is_served_and_wants_a_token(web):
    for method in (method for service in SERVICES for method in service.methods):
        path = f"/{method.containing_service.full_name}/{method.name}"
        answer = await fetch(web.url, path, framed(b""), headers(web.stack, "grpc-web", None))
        if method.name == "Play":
            assert answer.status == 404
        else:
            assert b"grpc-status: 16" in answer.body, path


@pytest.mark.parametrize(
    ("kind", "role", "body", "status", "reason"),
    [
        ("json", None, b"{}", 401, "TOKEN_MISSING"),
        ("json", "auditor", b"{}", 403, "WRONG_ROLE"),
        ("json", "player", NO_TABLE, 404, "UNKNOWN_TABLE"),
        ("json", "player", "\ufeff{}".encode(), 400, "INVALID_ID"),
        ("json", "player", b'{"tabelId": "t"}', 400, "MALFORMED_REQUEST"),
        ("json", "player", b"{", 400, "MALFORMED_REQUEST"),
        ("json", "player", b"\xff", 400, "MALFORMED_REQUEST"),
        ("json", "player", b"[" * 100_000, 400, "MALFORMED_REQUEST"),
        ("json", "player", b" " * 200_000, 400, "MESSAGE_TOO_LARGE"),
        ("proto", "player", b"\xff", 400, "MALFORMED_REQUEST"),
        ("proto", "player", bytes(70_000), 400, "MESSAGE_TOO_LARGE"),
    ],
    ids=lambda value: str(value)[:20],
)
async def test_a_refusal_carries_its_reason(web, kind, role, body, status, reason):
    answer = await fetch(web.url, f"{TABLES}/Act", body, headers(web.stack, kind, role))
    assert (answer.status, reason_of(json.loads(answer.body))) == (status, reason)


async def test_a_body_over_a_mebibyte_is_refused(web):
    body = bytes(2**20 + 1)
    answer = await fetch(web.url, f"{TABLES}/Act", body, headers(web.stack, "proto"))
    assert json.loads(answer.body)["code"] == "resource_exhausted"


async def test_grpc_web_gives_an_answer_or_the_same_status_as_grpc(web):
    async def get(table):
        request = framed(pb.GetTableRequest(table_id=table).SerializeToString())
        sent = headers(web.stack, "grpc-web+proto")
        return io.BytesIO((await fetch(web.url, f"{TABLES}/GetTable", request, sent)).body)

    found = await get(table := await web.table())
    assert pb.GetTableResponse.FromString(read_frame(found)[1]).update.table.table_id == table
    assert read_frame(found) == (0x80, b"grpc-status: 0\r\n")

    lines = read_frame(await get("none"))[1].decode().splitlines()
    trailers = dict(line.split(": ", 1) for line in lines)
    status = status_pb2.Status.FromString(unpadded(trailers["grpc-status-details-bin"]))
    assert status.details[0].Unpack(info := error_details_pb2.ErrorInfo())
    assert (trailers["grpc-status"], info.reason, info.domain) == ("5", "UNKNOWN_TABLE", "sette")


@pytest.mark.parametrize("kind", ["grpc", "grpc-web-text", "x-www-form-urlencoded"])
async def test_another_protocol_is_turned_away(web, kind):
    assert (await fetch(web.url, f"{TABLES}/GetTable", b"", headers(web.stack, kind))).status == 415


async def test_a_watch_streams_changes_and_is_let_go_when_its_caller_hangs_up(web):
    table, sent = await web.table(), headers(web.stack, "connect+json")
    with await begin(web.url, f"{TABLES}/Watch", watch_request(table), sent) as stream:
        await asyncio.to_thread(read_frame, stream)
        await (await web.player()).sit(table, 1000, "EUR")
        assert b'"seatTaken"' in (await asyncio.to_thread(read_frame, stream))[1]
        open_streams = web.dispatcher.limits._all_streams

    async def let_go():
        return web.dispatcher.limits._all_streams == open_streams - 1

    await until(let_go)


async def test_a_worker_that_stops_tells_its_watchers_to_move_on(web):
    table, sent = await web.table(), headers(web.stack, "connect+json")
    async with worker.running(web.stack.settings(web=ANY_PORT)) as second:
        stream = await begin(second.web_url, f"{TABLES}/Watch", watch_request(table), sent)
    with stream:
        read_frame(stream)
        assert reason_of(json.loads(read_frame(stream)[1])["error"]) == "SHUTTING_DOWN"


async def test_only_named_origins_may_call_from_a_page(web):
    async def allowed(url, origin):
        asked = {
            "origin": origin,
            "access-control-request-method": "POST",
            "access-control-request-headers": "authorization,content-type,x-grpc-web",
        }
        before = await fetch(url, f"{TABLES}/ListTables", None, asked, method="OPTIONS")
        sent = headers(web.stack, "json") | {"origin": origin}
        call = await fetch(url, f"{TABLES}/ListTables", b"{}", sent)
        return before.status == 200, call.headers["access-control-allow-origin"]

    assert await allowed(web.url, PARTNER) == (False, None)
    settings = web.stack.settings(web=ANY_PORT, web_origins=(" https://Casino.example:443/",))
    async with worker.running(settings) as second:
        assert await allowed(second.web_url, PARTNER) == (True, PARTNER)
        assert await allowed(second.web_url, f"{PARTNER}.other.example") == (False, None)


async def test_the_table_comes_with_a_strict_policy_and_no_token_and_no_other_file(web):
    page = await fetch(web.url, "/")
    assert (page.status, page.headers["set-cookie"]) == (200, None)
    assert "default-src 'self';" in page.headers["content-security-policy"]
    assert "unsafe" not in page.headers["content-security-policy"]
    for path in "/../site.py", "/%2e%2e/site.py", "/%00", "/" + "x" * 5000:
        assert (await fetch(web.url, path)).status == 404


async def test_tls_and_client_certificates_guard_the_web_port_too(web, tmp_path):
    files = certificates.for_loopback(tmp_path)
    settings = web.stack.settings(
        web=ANY_PORT, tls_cert=files.certificate, tls_key=files.key, tls_client_ca=files.certificate
    )
    tls = ssl.create_default_context(cafile=files.certificate)
    async with worker.running(settings) as second:
        assert second.web_url.startswith("https://")
        with pytest.raises((ssl.SSLError, ConnectionError)):
            await fetch(second.web_url, "/", tls=tls)
        tls.load_cert_chain(files.certificate, files.key)
        assert (await fetch(second.web_url, "/", tls=tls)).status == 200


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"web": "0.0.0.0:0"}, "tokens would travel in the clear"),
        ({"web": "8080"}, "--web-listen takes HOST:PORT"),
        ({"web": ANY_PORT, "web_origins": ("*",)}, "--web-origin takes one origin"),
    ],
)
async def test_a_bad_setting_stops_the_start(web, settings, complaint):
    with pytest.raises(CannotStart, match=complaint):
        async with worker.running(web.stack.settings(**settings)):
            pass


async def test_a_port_is_shared_only_when_asked(web):
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as holder:
        address = f"127.0.0.1:{holder.getsockname()[1]}"
        with pytest.raises(CannotStart, match="the port is taken"):
            async with worker.running(web.stack.settings(web=address)):
                pass
        async with worker.running(web.stack.settings(web=address, share_port=True)) as second:
            assert second.web_url == f"http://{address}"


def test_a_worker_that_serves_no_browser_imports_no_web_server():
    probe = "import sys, sette_service.worker; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", probe], text=True).split()
    assert not {"uvicorn", "starlette", "connectrpc"} & set(loaded)
