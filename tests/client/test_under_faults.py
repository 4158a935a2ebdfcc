import asyncio
import time

from sette import v1 as pb
from tests.service.casino import do, events, refused
from tests.service.proxy import RedisProxy, records_in, worker_behind


async def test_a_cut_dropped_with_its_seat_raises_no_alarm(casino):
    table, (_, player, leaver) = await casino.seated(3)
    streams = [client.watch(table) for client in (player, leaver)]
    for stream in streams:
        await anext(stream)
    seat = (await do(leaver, table, "CUT")).seat.seat
    await do(leaver, table, "LEAVE")
    await (await casino.player()).sit(table, 1000, "EUR", seat=seat)
    await casino.operator.close_table(table)
    for stream in streams:
        [revealed] = events([update async for update in stream], "seed_revealed")
        assert not revealed.cuts


async def test_a_token_that_expires_after_a_lost_reply_leaves_the_outcome_unknown(own_casino):
    casino = own_casino
    table, player = await casino.table(), await casino.player(5000)
    async with RedisProxy(
        casino.stack.redis, lambda c: "after" if records_in(c) else None
    ) as proxy:
        deaf = await worker_behind(casino.stack, proxy)
        brief = casino.client("player", player.subject, at=deaf.address, ttl_s=2)
        with refused("TOKEN_EXPIRED") as caught:
            await brief.sit(table, 700, "EUR")
        await asyncio.to_thread(deaf.kill)
    assert caught.value.outcome_unknown
    await player.call(caught.value.request)
    assert await casino.balance(player) == 4300


async def test_the_lobby_sets_a_wrong_clock_right(casino, monkeypatch):
    table, player = await casino.table(currency="CLK"), casino.client("player", "late")
    await casino.operator.deposit("late", 500, "CLK", reference="r")
    right = time.time
    monkeypatch.setattr(time, "time", lambda: right() + 120)
    await player.list_tables(currency="CLK")
    assert (await player.sit(table, 500, "CLK")).table.phase == pb.PHASE_WAITING
