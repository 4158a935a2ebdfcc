"""Workers and Redis die, and replies get lost."""

import asyncio
import collections
import os
import signal

import pytest

from sette import v1 as pb
from tests.service.casino import do, events, legal, refused, until
from tests.service.proxy import RedisProxy, records_in, worker_behind

pytestmark = pytest.mark.slow


async def test_a_round_with_each_command_on_another_worker_survives_a_sigkill(own_casino):
    casino, stack = own_casino, own_casino.stack
    table, (banker, player) = await casino.seated(2)
    for extra in [stack.add_worker(), stack.add_worker()]:
        await asyncio.to_thread(extra.start)

    await do(casino.client("player", banker.subject, at=0), table, "START")
    await do(casino.client("player", player.subject, at=1), table, "BET", 50)
    stack.workers[1].kill()
    await do(casino.client("player", player.subject, at=2), table, "STAND")
    last = await do(casino.client("player", banker.subject, at=3), table, "STAND")

    assert [abs(hand.winnings) for hand in events([last], "hand_settled")] == [50]
    assert (await casino.verified()).rounds == 1


async def test_a_lost_reply_and_a_retry_elsewhere_debit_once(own_casino):
    casino = own_casino
    table, player = await casino.table(), await casino.player(5000)
    async with RedisProxy(
        casino.stack.redis, lambda c: "after" if records_in(c) else None
    ) as proxy:
        deaf = await worker_behind(casino.stack, proxy)
        there = casino.client("player", player.subject, at=deaf.address, retry_for_s=0)
        with refused("STORE_UNAVAILABLE", "UNAVAILABLE") as unknown:
            await there.sit(table, 700, "EUR")
        deaf.kill()
    assert await casino.balance(player) == 4300, "the debit was committed"

    answer = await player.call(unknown.value.request)

    assert [seat.stack for seat in answer.update.table.seats] == [700]
    assert [line.amount for line in await player.statement(currency="EUR")] == [5000, -700]


async def test_another_worker_finishes_a_transfer_that_nobody_retries(own_casino):
    casino = own_casino
    table, player = await casino.table(), await casino.player(5000)
    async with RedisProxy(
        casino.stack.redis, lambda c: "after" if records_in(c) else None
    ) as proxy:
        doomed = await worker_behind(casino.stack, proxy)
        proxy.on_cut = doomed.kill
        with refused("UNAVAILABLE"):
            await casino.client("player", player.subject, at=doomed.address, retry_for_s=0).sit(
                table, 700, "EUR"
            )

    async def arrived():
        return not (await player.wallet(currency="EUR")).in_transit

    await until(arrived)
    assert [seat.stack for seat in (await casino.view(table)).seats] == [700]


@pytest.mark.timeout(600)
async def test_killing_the_worker_before_and_after_every_commit_loses_nothing(own_casino):
    casino, stack = own_casino, own_casino.stack
    table, (banker, player) = await casino.seated(2)
    await do(player, table, "LEAVE")
    tries, killed = collections.Counter(), asyncio.Event()

    def fate(command):
        steps = [
            (record.command.WhichOneof("kind"), record.request_id, str(record.command))
            for record in records_in(command)
        ]
        tries.update(steps)
        return {1: "before", 2: "after"}.get(min((tries[step] for step in steps), default=0))

    async def revive():
        while await killed.wait():
            killed.clear()
            await asyncio.to_thread(victim.start)

    for other in stack.workers:
        other.stop()
    async with RedisProxy(stack.redis, fate, lambda: (victim.kill(), killed.set())) as proxy:
        victim = await worker_behind(stack, proxy)
        reviving = asyncio.create_task(revive())
        banker, player = (
            # One call outlasts six restarts of the worker, however slow the machine.
            casino.client("player", p.subject, at=victim.address, retry_for_s=100)
            for p in (banker, player)
        )
        casino.operator = casino.client("operator", "o", at=victim.address)
        await player.sit(table, 1000, "EUR")
        await do(banker, table, "START")
        await do(player, table, "BET", 50)
        await do(player, table, "STAND")
        [settled] = events([await do(banker, table, "STAND")], "hand_settled")
        await do(player, table, "LEAVE")

        async def cleared():
            return events([await anext(player.watch(table, after=0))], "transfer_resolved")[1:]

        await until(cleared)
        verdict = await casino.verified()
        assert await casino.balance(player) == 5000 + settled.winnings
        reviving.cancel()
    assert (verdict.rounds, verdict.in_transit) == (1, [])
    kinds = [kind for kind, _, _ in tries]
    assert kinds == ["buy_in", "receive", "resolve", *["act"] * 5, "receive", "resolve"]
    assert min(tries.values()) == 2


async def test_with_redis_down_calls_fail_and_the_worker_recovers_by_itself(own_casino):
    casino = own_casino
    table, (banker, player) = await casino.seated(2)
    await do(banker, table, "START")
    bet = legal(await player.get_table(table), "BET")
    stream = casino.client("auditor", "a", at=0).watch(table)
    await anext(stream)
    hasty = casino.client("player", player.subject, at=1, retry_for_s=0)

    casino.stack.redis.kill()
    for attempt in (hasty.act(table, bet), hasty.get_table(table), hasty.wallet(currency="EUR")):
        with refused("STORE_UNAVAILABLE", "UNAVAILABLE"):
            await attempt
    await asyncio.to_thread(casino.stack.redis.start)

    await casino.client("player", player.subject, at=1).act(table, bet)
    assert events([await anext(stream)], "bet_placed")
    await casino.verified()


async def test_a_frozen_redis_fails_calls_and_its_outage_costs_no_hand(own_casino):
    casino = own_casino
    table, (banker, player) = await casino.seated(2, {"turn_ms": 1000})
    await do(banker, table, "START")
    dealt = await do(player, table, "BET")
    hasty = casino.client("player", player.subject, retry_for_s=0)

    os.kill(casino.stack.redis.pid, signal.SIGSTOP)
    try:
        # However many queue for one table, each hears from the worker before its own deadline.
        stands = (hasty.act(table, legal(dealt, "STAND"), amount=1) for _ in range(8))
        errors = await asyncio.gather(*stands, return_exceptions=True)
        assert {error.reason for error in errors} == {"STORE_UNAVAILABLE"}
        await asyncio.sleep(5)  # the outage itself: longer than a timer is ever late
    finally:
        os.kill(casino.stack.redis.pid, signal.SIGCONT)

    async for update in player.watch(table, after=dealt.sequence):
        if update.changes:
            assert [e.WhichOneof("kind") for e in update.changes[0].events] == ["deadline_renewed"]
            break


async def test_a_rolling_restart_under_load_fails_no_command(own_casino):
    casino = own_casino
    table, seated = await casino.seated(3)
    players = [casino.client("player", player.subject) for player in seated]
    updates, rounds = [], 0

    async def watch():
        updates.extend([update async for update in players[0].watch(table, after=0)])

    def restart_all():
        for worker in casino.stack.workers:
            assert worker.stop() == 0
            worker.start()

    hub = asyncio.create_task(watch())
    restarting = asyncio.create_task(asyncio.to_thread(restart_all))
    while not restarting.done():
        await casino.play_round(table, players)
        rounds += 1
        for player in players:
            update = await player.get_table(table)
            if next(s.stack for s in update.table.seats if s.seat == update.seat.seat) < 500:
                await player.top_up(table, 100, "EUR")
    await restarting
    await casino.operator.close_table(table)
    await hub

    seen = [change.sequence for update in updates for change in update.changes]
    assert seen == list(range(1, updates[-1].table.sequence + 1))
    assert updates[-1].table.phase == pb.PHASE_CLOSED
    assert (await casino.verified()).rounds == rounds
    assert sum([await casino.balance(player) for player in players]) == 15_000
