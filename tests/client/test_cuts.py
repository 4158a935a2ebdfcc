"""The client's own cut, when a request or its answer goes astray."""

import grpc
import pytest

from sette import v1 as pb
from sette_client import SetteError
from tests.service.casino import do, events, refused


@pytest.fixture
async def betting(casino):
    """A table, a player who may bet there, and that player's watch."""
    table, (banker, player) = await casino.seated(2)
    await do(banker, table, "START")
    watch = player.watch(table)
    await anext(watch)
    yield table, banker, player, watch
    await watch.aclose()


async def bet_unanswered(monkeypatch, player, table, arrives):
    """`arrives(request)` gives what the service is to get, if anything. Gives the error."""
    deliver = player._transport.call

    async def unanswered(address, request, token):
        if not isinstance(request, pb.ActRequest):
            return await deliver(address, request, token)
        if delivered := arrives(request):
            await deliver(address, delivered, token)
        error = SetteError("INTERNAL", grpc.StatusCode.INTERNAL, "the answer is held back")
        error.request = request
        raise error

    with monkeypatch.context() as patch, refused("INTERNAL") as caught:
        patch.setattr(player._transport, "call", unanswered)
        await do(player, table, "BET")
    return caught.value


def less_its_cut(request):
    altered = pb.ActRequest.FromString(request.SerializeToString())
    altered.action.ClearField("cut")
    return altered


async def reveal_seen(casino, betting):
    table, banker, player, watch = betting
    await casino.play_round(table, [player, banker])
    while not (revealed := events([await anext(watch)], "seed_revealed")):
        pass
    return revealed[0]


async def test_a_cut_that_never_arrived_is_sent_again_unchanged(casino, betting, monkeypatch):
    table, _, player, _ = betting
    error = await bet_unanswered(monkeypatch, player, table, arrives=lambda _: None)
    revealed = await reveal_seen(casino, betting)
    assert error.request.action.cut.value in [cut.value for cut in revealed.cuts]
    assert not player.cuts_left_out


async def test_a_cut_dropped_with_no_answer_is_listed(casino, betting, monkeypatch):
    table, _, player, _ = betting
    await bet_unanswered(monkeypatch, player, table, arrives=less_its_cut)
    revealed = await reveal_seen(casino, betting)
    assert list(player.cuts_left_out) == [(table, revealed.draw)]


async def test_a_cut_accepted_only_when_it_is_sent_again_must_be_used(casino, betting, monkeypatch):
    table, _, player, _ = betting
    error = await bet_unanswered(monkeypatch, player, table, arrives=less_its_cut)
    deliver = player._transport.call
    with monkeypatch.context() as patch:
        patch.setattr(
            player._transport,
            "call",
            lambda to, sent, token: deliver(to, less_its_cut(sent), token),
        )
        await player.call(error.request)
    with refused("DRAW_MISMATCH"):
        await reveal_seen(casino, betting)
