"""One call to a witness, over HTTP, whatever it answers."""

import asyncio
import socket
import threading

import pytest

from sette_audit import checkpoint, witness_policy
from sette_book.keys import KeyRing
from sette_service.jobs import witness_call
from sette_service.jobs.witness_call import Cosigned, Failed, Forked, HasSize, add_checkpoint
from tests.stand_in_witness import Cosigner, StandIn, b64, policy_text

KEYS = KeyRing.generate()
NOTE = checkpoint.sign("sette/x", 7, bytes(32), KEYS)
TEXT = checkpoint.parse(NOTE).text
LINE = Cosigner("lab").cosign(TEXT)
LONG = f"\u2014 witness.example/lab {b64(bytes(5000))}\n"


@pytest.fixture
def lab():
    with StandIn("lab") as witness:
        witness.register(checkpoint.verifier_key("sette/x", KEYS.public_keys[0].key))
        yield witness


async def ask(lab, old_size=0):
    [witness] = witness_policy.parse(policy_text(lab)).witnesses
    return await add_checkpoint(witness, NOTE, old_size, [])


@pytest.mark.parametrize(
    ("old_size", "status", "body", "meant"),
    [
        (0, 200, LONG * 15 + LINE + Cosigner("other").cosign(TEXT), Cosigned(LINE)),
        (0, 409, "5\n", HasSize(5)),
        (7, 409, "9\n", HasSize(9)),
        (5, 422, "", Forked()),
        (7, 409, "7\n", Forked()),
        (7, 409, "", Forked()),
    ],
    ids=range(6),
)
async def test_an_answer_is_understood(lab, old_size, status, body, meant):
    lab.distort = lambda *_: (status, body)
    answer = await ask(lab, old_size)
    assert (type(answer), answer) == (type(meant), meant)


@pytest.mark.parametrize(
    ("status", "body", "said"),
    [
        (200, "", "another key"),
        (200, Cosigner("other").cosign(TEXT), "another key"),
        (200, LINE + Cosigner("lab").cosign("other\n"), "is false"),
        (200, "\n" + Cosigner("lab").cosign(NOTE), "not a list of signatures"),
        (200, "<html>", "not a list of signatures"),
        (200, b"\xff\n", "not a list of signatures"),
        (200, LONG * 40 + LINE, "over 128 KiB"),
        (409, "-1\n", "HTTP 409"),
        (409, "0\n", "HTTP 409"),
        (409, f"{2**64}\n", "HTTP 409"),
        (307, "", "HTTP 307"),
        (403, "", "`sette witness`"),
        (404, "", "origin"),
        (500, "\x1b[2J", "HTTP 500"),
    ],
    ids=range(14),
)
async def test_a_bad_answer_is_a_failure_and_never_an_alarm(lab, status, body, said):
    lab.distort = lambda *_: (status, body)
    answer = await ask(lab)
    assert isinstance(answer, Failed)
    assert said in answer.why


async def test_the_ways_of_giving_no_answer_are_told_apart(lab, monkeypatch):
    lab.distort = lambda *_: 1 / 0
    assert "closes the connection" in (await ask(lab)).why
    plain, lab.url = lab.url, lab.url.replace("http:", "https:")
    lab._server.RequestHandlerClass = lambda peer, *_: peer.sendall(
        peer.recv(4096) and b"plain" * 9
    )
    assert "TLS fails" in (await ask(lab)).why
    monkeypatch.setattr(witness_call, "TIMEOUT_S", 0.1)
    lab.url, lab._server.RequestHandlerClass = plain, lambda *_: lab.awake.wait()
    lab.awake.clear()
    assert "does not answer within 0.1 s" in (await ask(lab)).why
    lab.stop()
    assert "cannot be reached" in (await ask(lab)).why


async def test_a_dead_name_server_holds_up_no_other_look_up(lab, monkeypatch):
    look_up, answered = socket.getaddrinfo, threading.Event()

    def on_loopback(host, *query, **options):
        if host == "dead.invalid":
            answered.wait()
        return look_up("127.0.0.1", *query, **options)

    monkeypatch.setattr(socket, "getaddrinfo", on_loopback)
    lab.distort, url = lambda *_: (409, "5\n"), lab.url
    try:
        with monkeypatch.context() as patch:
            patch.setattr(witness_call, "TIMEOUT_S", 0.1)
            lab.url = url.replace("127.0.0.1", "dead.invalid")
            answers = await asyncio.gather(*(ask(lab) for _ in range(40)))
        assert set(answers) == {Failed("it does not answer within 0.1 s")}
        lab.url = url.replace("127.0.0.1", "alive.invalid")
        assert await ask(lab) == HasSize(5)
        assert await asyncio.wait_for(asyncio.get_running_loop().getaddrinfo("redis", 1), 5)
    finally:
        answered.set()
