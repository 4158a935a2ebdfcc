"""A buy-in that a recovery answered is sent again by a client who never heard."""

import pytest

from sette import v1 as pb
from sette_book.refusal import Refusal
from sette_service.jobs.transfers import Relay
from sette_service.recovery import run
from tests.service.casino import inside, refused
from tests.service.recovery.test_recovery import again, archive_only, crashing, wallet_of

pytestmark = pytest.mark.usefixtures("unheard")


def sitting(services, table):
    return pb.SitRequest(
        request_id="sit", issued_ms=services.now_ms(), table_id=table, amount=400, currency="EUR"
    )


async def test_a_buy_in_that_a_recovery_sent_back_stays_refused(bare, monkeypatch):
    async def never_arrives(*_):
        raise Refusal(pb.REASON_INTERNAL, "the worker died")

    with monkeypatch.context() as patch:
        patch.setattr(Relay, "_carry", never_arrives)
        async with crashing(bare) as (casino, services):
            table, players = await casino.table(), [await casino.player(1000) for _ in range(2)]
            request = sitting(services, table)
            for player in players:
                with refused("INTERNAL"):
                    await player.call(request)
    await run.recover(bare.settings(), apply=True, force=True)

    async with inside(bare) as (casino, _):
        for player in again(casino, players):
            with refused("WALLET_FROZEN"):
                await player.call(request)
            assert await casino.balance(player) == 1000
        assert not (await casino.view(table)).seats
        await casino.verified()


async def test_a_buy_in_that_a_recovery_supplied_is_not_received_twice(bare):
    async with crashing(bare) as (casino, services):
        table, players = await casino.table(), [await casino.player(1000) for _ in range(2)]
        await services.archiver.flush()
        request = sitting(services, table)
        for player in players:
            await player.call(request)
        await archive_only(services, *(wallet_of(services, player) for player in players))
    casino.redis().flushall()
    await run.recover(bare.settings(), apply=True)

    async with inside(bare) as (casino, _):
        for player in again(casino, players):
            await player.call(request)
            assert await casino.balance(player) == 1000
        assert not (await casino.view(table)).seats
        await casino.verified()
