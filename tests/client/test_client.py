"""The client and its bots against real workers and a real Redis."""

import asyncio
import uuid
from random import Random

import grpc
import pytest

from sette import v1 as pb
from sette_audit.verify import verify
from sette_client import Client, SetteError, runner
from tests.client.offline_play import EVERY_OPTION


def connect(stack, **options):
    return Client(stack.addresses, stack.token("operator", "cashier"), **options)


@pytest.fixture
async def operator(stack):
    async with connect(stack) as client:
        yield client


async def open_table(operator, **settings):
    limits = pb.TimeLimits(cut_ms=50)
    config = pb.TableConfig(currency="EUR", min_bet=10, max_bet=100, time_limits=limits, **settings)
    return (await operator.create_table(config, allow_player_edge=True)).table_id


async def seat_bot(stack, operator, table_id, buy_in=1_000, funds=100_000):
    subject = str(uuid.uuid4())
    await operator.deposit(subject, funds, "EUR", reference="funds")
    bot = operator.with_token(stack.token("player", subject, bot=True))
    await bot.sit(table_id, buy_in, "EUR")
    return bot


def play(bots, table_id, rounds):
    return asyncio.gather(
        *(
            runner.play(bot, table_id, Random(i), rounds=rounds, after=0)
            for i, bot in enumerate(bots)
        )
    )


async def changes_until_closed(client, table_id):
    return [change async for update in client.watch(table_id, 0) for change in update.changes]


async def events_of(operator, table_id, kind):
    await operator.close_table(table_id)
    changes = await changes_until_closed(operator, table_id)
    return [getattr(e, kind) for change in changes for e in change.events if e.HasField(kind)]


async def test_a_wallet_is_named_by_its_player_its_owner_id_or_the_callers_token(stack, operator):
    subject = str(uuid.uuid4())
    owner_id = (await operator.deposit(subject, 500, "EUR", reference="in")).owner_id
    left = await operator.withdraw(None, 200, "EUR", reference="out", owner_id=owner_id)
    player = operator.with_token(stack.token("player", subject))
    assert left.balance == 300
    assert await player.wallet(currency="EUR") == await operator.wallet(subject, "EUR") == left


async def test_a_statement_is_read_through_all_its_pages(operator, monkeypatch):
    monkeypatch.setattr("sette_client.client._PAGE_SIZE", 2)
    subject = str(uuid.uuid4())
    for amount in range(1, 6):
        await operator.deposit(subject, amount, "EUR", reference=f"in-{amount}")
    assert [line.amount for line in await operator.statement(subject, "EUR")] == [1, 2, 3, 4, 5]


async def test_a_refusal_carries_its_reason_status_and_detail(operator):
    for attempt in (operator.get_table("nowhere"), anext(operator.watch("nowhere"))):
        with pytest.raises(SetteError) as raised:
            await attempt
        error = raised.value
        assert (error.reason, error.code) == ("UNKNOWN_TABLE", grpc.StatusCode.NOT_FOUND)
        assert "nowhere" in error.detail


async def test_a_message_that_grpc_itself_refuses_is_not_retried(operator):
    with pytest.raises(SetteError, match="MESSAGE_TOO_LARGE") as raised:
        await operator.get_table("x" * 5_000_000)
    assert not raised.value.retryable


async def test_an_expired_token_is_replaced_once_for_all_calls_that_meet_it(stack, operator):
    ttls_s = [-3600, 3600]

    async def source():
        return stack.token("auditor", "inspector", ttl_s=ttls_s.pop(0))

    auditor = operator.with_token(source)
    answers = await asyncio.gather(*(auditor.call(pb.ListKeysRequest()) for _ in range(5)))
    assert [answer.keys[0].key for answer in answers] == [stack.public_key] * 5
    assert ttls_s == []


async def test_a_token_that_stays_expired_is_an_error(stack, operator):
    expired = stack.token("auditor", "inspector", ttl_s=-3600)
    for token in (expired, lambda: expired):
        with pytest.raises(SetteError, match="TOKEN_EXPIRED"):
            await operator.with_token(token).list_tables()


async def test_every_seat_that_starts_or_bets_cuts_each_round_afresh(stack, operator):
    table_id = await open_table(operator, rules=pb.Rules(preset="brazilian"))
    bots = [await seat_bot(stack, operator, table_id) for _ in range(2)]
    assert await play(bots, table_id, 3) == [3, 3]
    rounds = (await events_of(operator, table_id, "seed_revealed"))[1:4]
    assert [[cut.seat for cut in reveal.cuts] for reveal in rounds] == [[0, 1]] * 3
    assert len({cut.value for reveal in rounds for cut in reveal.cuts}) == 6


async def test_a_bot_outlasts_a_pause_that_its_view_never_shows(stack):
    refusals = [
        SetteError("PAUSED", grpc.StatusCode.FAILED_PRECONDITION, "the table is paused")
    ] * 2

    class BrieflyPaused(Client):
        """A refusal makes no record, so a pause can come and go with no update."""

        async def act(self, table_id, action):
            if action.kind == pb.ACTION_KIND_BET and refusals:
                raise refusals.pop()
            return await super().act(table_id, action)

    async with BrieflyPaused(stack.addresses, stack.token("operator", "cashier")) as operator:
        table_id = await open_table(operator)
        bots = [await seat_bot(stack, operator, table_id) for _ in range(2)]
        assert await play(bots, table_id, 1) == [1, 1]
        assert not refusals
        assert not (await events_of(operator, table_id, "round_ended"))[0].void


async def test_a_bot_tops_up_until_its_wallet_is_empty_and_then_leaves(stack, operator):
    config = pb.TableConfig(
        currency="EUR",
        min_bet=100,
        max_bet=100,
        min_buy_in=100,
        house_banked=True,
        time_limits=pb.TimeLimits(cut_ms=50),
    )
    table_id = (await operator.create_table(config, allow_player_edge=True)).table_id
    await operator.deposit(None, 10**6, "EUR", reference=table_id, owner_id="house")
    await operator.fund_house(table_id, 10**6, "EUR")
    bot = await seat_bot(stack, operator, table_id, buy_in=100, funds=200)

    class Reckless(Random):
        """Draws until it busts or has 7½."""

        def choice(self, among):
            return 15 if isinstance(among[0], int) else among[0]

    assert await runner.play(bot, table_id, Reckless()) >= 2
    assert not (await bot.get_table(table_id)).HasField("seat")
    assert [line.amount for line in await bot.statement(currency="EUR")] == [200, -100, -100]


@pytest.mark.slow
async def test_play_and_watch_go_on_across_killed_workers_and_replay(own_stack, tmp_path):
    async with connect(own_stack) as operator:
        table_id = await open_table(operator, rules=EVERY_OPTION)
        bots = [await seat_bot(own_stack, operator, table_id) for _ in range(4)]
        watching = asyncio.create_task(changes_until_closed(operator, table_id))
        playing = play(bots, table_id, 12)
        home = operator._transport.address_for(pb.WatchRequest(table_id=table_id))
        first, second = sorted(own_stack.workers, key=lambda worker: worker.address != home)
        async for update in operator.watch(table_id, 0):
            if update.table.round >= 4:
                break
        first.kill()
        first.start()
        async for update in operator.watch(table_id, 0):
            if update.table.round >= 8:
                break
        second.kill()
        assert await playing == [12] * 4
        await operator.close_table(table_id)
        sequences = [change.sequence for change in await watching]
        assert sequences == list(range(1, (await operator.get_table(table_id)).sequence + 1))
        trail = tmp_path / "trail.sette"
        trail.write_bytes(b"".join([chunk async for chunk in operator.export()]))
    verdict = verify(trail, own_stack.public_key)
    assert (verdict.failure, verdict.rounds) == (None, 12)
