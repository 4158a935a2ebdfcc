"""The `Play` stream as it is on the wire, and the limits on what a caller may take."""

import asyncio
import contextlib

import grpc
import pytest

from sette import v1 as pb
from sette.v1.table_service_pb2_grpc import TableServiceStub
from sette_client import play as client_play
from sette_service.commit import submit
from sette_service.transport import play_stream, rate_limits
from tests.service.casino import do, inside, legal, refused, unique, until


class Wire:
    def __init__(self, rpc):
        self.rpc, self.frames = rpc, []

    async def send(self, *calls):
        await self.rpc.write(pb.PlayRequest(calls=calls))

    async def until(self, wanted):
        """The first frame, read or yet to be, that is wanted."""
        while not (found := [frame for frame in self.frames if wanted(frame)]):
            self.frames.append(await self.rpc.read())
        return found[0]

    async def answer(self, call):
        frame = await self.until(lambda frame: any(a.call == call for a in frame.answers))
        return next(answer for answer in frame.answers if answer.call == call)

    async def told(self, call, sequence=0):
        def tells(broadcast):
            calls = [recipient.call for recipient in broadcast.recipients]
            return call in calls and broadcast.update.sequence >= sequence

        return next(
            filter(tells, (await self.until(lambda f: any(map(tells, f.broadcasts)))).broadcasts)
        )


@contextlib.asynccontextmanager
async def wire(address, **options):
    async with grpc.aio.insecure_channel(address, list(options.items())) as channel:
        yield Wire(TableServiceStub(channel).Play())


def hub(casino, call, player, table, **claims):
    token = casino.stack.token("player", player.subject, **claims)
    return pb.Call(call=call, token=token, watch={"table_id": table})


async def test_a_table_is_sent_once_and_each_seat_gets_only_its_own_cards(casino):
    table, (banker, player) = await casino.seated(2)
    await do(banker, table, "START")
    bet = legal(await player.get_table(table), "BET")
    calls = [hub(casino, n, who, table) for n, who in enumerate((banker, player, casino.operator))]
    async with wire(casino.stack.addresses[0]) as stream:
        await stream.send(*calls)
        head = max([(await stream.told(n)).update.sequence for n in range(3)])
        act = pb.ActRequest(request_id=unique(), table_id=table, action=bet)
        await stream.send(pb.Call(call=9, token=calls[1].token, act=act))

        answer, news = await stream.answer(9), await stream.told(1, head + 1)

    assert answer.delivered == pb.Delivered(watch=1, sequence=head + 1)
    assert not news.update.HasField("seat")
    assert {card for hand in news.update.table.hands for card in hand.cards} == {"??"}
    seats = {r.call: r.seat for r in news.recipients}
    assert [[hand.seat for hand in seats[n].hands] for n in range(3)] == [
        [news.update.table.banker],
        [1 - news.update.table.banker],
        [],
    ]


async def test_an_expired_token_ends_only_its_own_watch_unless_it_is_renewed(casino):
    table, (banker, player) = await casino.seated(2)
    async with wire(casino.stack.addresses[0]) as stream:
        await stream.send(*(hub(casino, n, player, table, ttl_s=3) for n in (1, 2, 3)))
        head = max([(await stream.told(n)).update.sequence for n in (1, 2, 3)])
        await stream.send(
            pb.Call(call=2, token=casino.stack.token("player", player.subject), renew={}),
            pb.Call(call=3, token=casino.stack.token("player", banker.subject), renew={}),
        )
        assert (await stream.answer(3)).failure.reason == "NOT_YOURS"
        expired = (await stream.answer(1)).failure
        assert (expired.reason, expired.code) == ("TOKEN_EXPIRED", 16)

        await do(banker, table, "START")

        assert [r.call for r in (await stream.told(2, head + 1)).recipients] == [2]


async def test_a_bad_call_fails_alone_and_a_bad_frame_ends_the_stream(casino):
    table, token = await casino.table(), casino.stack.token("player", unique())
    async with wire(casino.stack.addresses[0]) as stream:
        get = {"table_id": table}
        await stream.send(
            pb.Call(call=1, token=token),
            pb.Call(call=2, get_table=get),
            pb.Call(call=3, token=token, get_table={"table_id": "x" * 70_000}),
            pb.Call(call=4, token=token, get_table=get),
        )
        reasons = [(await stream.answer(n)).failure.reason for n in (1, 2, 3, 4)]
        assert reasons == ["MALFORMED_REQUEST", "TOKEN_MISSING", "MESSAGE_TOO_LARGE", ""]
        await stream.send(pb.Call(token="x" * 2**20))
        with pytest.raises(grpc.aio.AioRpcError, match="a frame may have"):
            await stream.rpc.read()


async def test_calls_sent_before_the_sender_closes_are_answered(casino):
    call = pb.Call(
        call=1,
        token=casino.stack.token("auditor", "a"),
        get_table={"table_id": await casino.table()},
    )
    async with wire(casino.stack.addresses[0]) as stream:
        await stream.send(call)
        await stream.rpc.done_writing()
        assert (await stream.answer(1)).update.sequence == 1
        assert await stream.rpc.read() is grpc.aio.EOF


async def test_a_stalled_reader_holds_up_nobody_and_then_misses_nothing(casino):
    table, player = await casino.table(name="七" * 80), await casino.player(at=0)
    await player.sit(table, 500, "EUR")
    token = casino.stack.token("auditor", "stalled")
    tiny = {"grpc.http2.bdp_probe": 0, "grpc.http2.lookahead_bytes": 1024}
    async with wire(casino.stack.addresses[0], **tiny) as stream:
        await stream.send(
            pb.Call(call=1, token=token, watch={"table_id": table, "after_sequence": 0})
        )
        await stream.told(1)
        for kind in [pb.ACTION_KIND_SIT_OUT, pb.ACTION_KIND_SIT_IN] * 150:
            last = (await player.act(table, pb.Action(kind=kind))).sequence
        await stream.told(1, last)
    updates = [b.update for frame in stream.frames for b in frame.broadcasts]
    assert [c.sequence for update in updates for c in update.changes] == list(range(1, last + 1))
    assert len(updates) < last / 2, "the worker did not queue an update for each change"


async def test_a_watch_that_its_own_program_neglects_resumes_by_itself(casino, monkeypatch):
    monkeypatch.setattr(client_play, "MAX_UNREAD_UPDATES", 4)
    table, player = await casino.table(), await casino.player()
    stream = player.watch(table, after=0)
    updates = [await anext(stream)]
    await player.sit(table, 500, "EUR")
    for kind in [pb.ACTION_KIND_SIT_OUT, pb.ACTION_KIND_SIT_IN] * 10:
        await player.act(table, pb.Action(kind=kind))
    await casino.operator.close_table(table)
    updates += [update async for update in stream]
    seen = [change.sequence for update in updates for change in update.changes]
    assert seen == list(range(1, updates[-1].table.sequence + 1))
    assert len(updates) < 10


@pytest.mark.parametrize("batch", [True, False])
async def test_a_noisy_player_is_shed_with_a_delay_and_others_are_served(bare, batch):
    async with inside(bare, rate_limit=2) as (casino, _):
        casino.batch = batch
        table, noisy = await casino.table(), casino.client("player", "noisy", retry_for_s=0)
        results = await asyncio.gather(
            *(noisy.get_table(table) for _ in range(50)), return_exceptions=True
        )
        shed = [result for result in results if isinstance(result, Exception)]
        assert 10 <= 50 - len(shed) < 25
        assert {(e.reason, e.code.name, e.retry_after_s) for e in shed} == {
            ("RATE_LIMITED", "RESOURCE_EXHAUSTED", 0.2)
        }
        assert await casino.client("player", "quiet", retry_for_s=0).get_table(table)
        assert await casino.client("player", "noisy").get_table(table), "waiting is enough"


@pytest.mark.parametrize(
    ("module", "limit"), [(submit, "MAX_WAITING"), (rate_limits, "MAX_CALLS_IN_FLIGHT")]
)
async def test_overload_sheds_calls_and_changes_nothing(bare, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 4)
    async with inside(bare) as (casino, _):
        hasty = casino.client("operator", "o", retry_for_s=0)
        results = await asyncio.gather(
            *(hasty.deposit("a", 1, "EUR", reference=str(n)) for n in range(100)),
            return_exceptions=True,
        )
        shed = [result.reason for result in results if isinstance(result, Exception)]
        assert set(shed) == {"OVERLOADED"}
        assert (await hasty.wallet("a", "EUR")).balance == 100 - len(shed)


async def test_a_player_holds_a_bounded_number_of_streams(either_way):
    table = await either_way.table()
    player = either_way.client("player", unique(), at=0, retry_for_s=0)
    streams = [player.watch(table) for _ in range(rate_limits.MAX_STREAMS_PER_PLAYER)]
    await asyncio.gather(*map(anext, streams))
    with refused("TOO_MANY_STREAMS", "RESOURCE_EXHAUSTED"):
        await anext(player.watch(table))
    for stream in streams:
        await stream.aclose()

    async def admitted():
        with contextlib.suppress(Exception):
            return await anext(player.watch(table))

    await until(admitted)


async def test_a_flood_of_watches_is_taken_a_few_at_a_time(casino):
    async with wire(casino.stack.addresses[0]) as stream:
        await stream.send(
            *(pb.Call(call=n, watch={}) for n in range(3 * play_stream.MAX_OPEN_CALLS))
        )
        await stream.answer(3 * play_stream.MAX_OPEN_CALLS - 1)
    assert max(len(frame.answers) for frame in stream.frames) <= play_stream.MAX_OPEN_CALLS
