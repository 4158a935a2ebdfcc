"""The page on its WebSocket, and on Connect when it can have none."""

import asyncio
from urllib.parse import urlsplit

import pytest
from playwright.async_api import expect

from sette_client import affinity
from tests.service.casino import config, unique, until
from tests.service.web.test_connections import serving
from tests.service.web.test_table import against_a_banker, both_stand


def table_calls(visitor):
    names = {request.url.rpartition("/")[2] for request in visitor.requests}
    return names & {"Act", "Sit", "TopUp", "GetTable", "Watch"}


async def hears_top_ups(visitor, *amounts):
    told = visitor.page.get_by_role("log").get_by_text("tops up")
    await expect(told).to_have_text([f"Seat 2 tops up by 0.0{n}." for n in amounts])


async def on_its_socket(visitor):
    async def only_there():
        watching = [r for r in visitor.requests if r.url.endswith("/Watch") and not r.failure]
        return not watching and any(not each.is_closed() for each in visitor.sockets)

    await until(only_there)


@pytest.mark.slow
@pytest.mark.parametrize("sockets", ["passed", "refused", "unanswered", "mute"])
async def test_a_round_is_played_on_the_socket_or_else_on_connect(web, visit, sockets):
    table = unique("é &/?'!(*)~")
    await web.operator.create_table(config(), table_id=table)
    _, ann, banker = await against_a_banker(web, visit, table, sockets=sockets)
    if sockets == "passed":
        await on_its_socket(ann)
        ann.requests.clear()
    await ann.press("Bet 0.10")
    await both_stand(web, table, ann, banker)
    await ann.press("Verify round 2")
    await ann.sees("Verified in this browser.")
    assert table_calls(ann) == (set() if sockets == "passed" else {"Act", "Watch"})
    assert await ann.page.evaluate("losses") == 0
    [(_, hint)] = affinity.hint(table)
    assert {urlsplit(socket.url).query for socket in ann.sockets} == {f"table={hint}"}
    named = [r for r in ann.requests if r.url.endswith(("/Act", "/Watch", "/GetRound"))]
    assert {request.headers["sette-table"] for request in named} == {hint}


@pytest.mark.slow
async def test_the_page_moves_to_a_socket_when_one_can_be_had(web, visit):
    table, ann, banker = await against_a_banker(web, visit, sockets="refused")
    await banker.top_up(table, 1, "EUR")
    await hears_top_ups(ann, 1)
    ann.tap.sockets = "passed"
    await on_its_socket(ann)
    await banker.top_up(table, 2, "EUR")
    await hears_top_ups(ann, 1, 2)
    assert await ann.page.evaluate("losses") == 0


@pytest.mark.slow
async def test_the_page_resumes_on_a_new_socket_when_its_worker_restarts(web, visit):
    async with serving(web) as first:
        table, ann, banker = await against_a_banker(web, visit, url=first.web_url)
        await on_its_socket(ann)
        await banker.top_up(table, 1, "EUR")
        await hears_top_ups(ann, 1)
    await ann.sees("Reconnecting")
    await banker.top_up(table, 2, "EUR")
    async with serving(web) as second:
        ann.tap.port = urlsplit(second.web_url).port
        await hears_top_ups(ann, 1, 2)
        await on_its_socket(ann)
        ann.requests.clear()
        await ann.press("Bet 0.10")
        await ann.sees("You bet 0.10.")
        await hears_top_ups(ann, 1, 2)
        assert not table_calls(ann)


@pytest.mark.slow
async def test_a_quiet_table_keeps_its_socket_and_a_dead_one_is_given_up(web, visit):
    table, ann, banker = await against_a_banker(web, visit, clock=True)
    await on_its_socket(ann)
    await ann.page.clock.fast_forward(41_000)
    await banker.top_up(table, 1, "EUR")
    await hears_top_ups(ann, 1)
    assert (len(ann.sockets), await ann.page.evaluate("losses")) == (1, 0)
    ann.tap.sockets = "mute"
    await banker.top_up(table, 2, "EUR")

    async def given_up():
        await ann.page.clock.fast_forward(11_000)
        return len(ann.sockets) > 1

    await until(given_up)
    await hears_top_ups(ann, 1, 2)


@pytest.mark.slow
async def test_a_token_that_expires_on_the_socket_is_asked_for_again(web, visit):
    table, ann, banker = await against_a_banker(web, visit)
    brief = web.stack.token("player", ann.client.subject, ttl_s=3)
    await ann.page.goto(f"{ann.url}/#table={table}&token={brief}")

    async def asked():
        await banker.top_up(table, 1, "EUR")
        await asyncio.sleep(0.2)
        return await ann.page.get_by_text("Your sign-in has expired").count()

    await until(asked)
    await ann.page.get_by_label("Your token").fill(ann.token)
    await ann.press("Sign in")
    await on_its_socket(ann)
    await ann.press("Bet 0.10")
    await ann.sees("You bet 0.10.")
    assert [socket.is_closed() for socket in ann.sockets] == [True, True, False]
