"""The name that is kept for a player is the one that they last played under."""

import pytest

from sette import v1 as pb
from sette_service import worker
from tests.service.casino import do, inside, refused, unique

BY_HAND = {"archive_after_s": 3600}


async def kept_name(services, subject):
    [person] = (await services.people.lookup([services.keys.opaque_id(subject)])).values()
    return person.name


@pytest.mark.parametrize("archived_between", [False, True])
async def test_a_name_that_changes_and_changes_back_ends_as_it_began(bare, archived_between):
    async with inside(bare, **BY_HAND) as (casino, services):
        table, subject = await casino.table(), (await casino.player()).subject
        north, south = (casino.client("player", subject, name=n) for n in ("North", "South"))
        await north.sit(table, 500, "EUR")
        for player, name in ((south, "South"), (north, "North")):
            if archived_between:
                await services.archiver.flush()
            await player.top_up(table, 10, "EUR")
            assert await kept_name(services, subject) == name
        await services.archiver.flush()
        assert await kept_name(services, subject) == "North"


@pytest.mark.parametrize("back_with", ["a new token", "a new seat"])
async def test_a_name_changes_back_on_a_worker_that_never_saw_it_change(bare, back_with):
    async with (
        inside(bare, **BY_HAND) as (casino, services),
        worker.running(bare.settings(**BY_HAND)) as other,
    ):
        table, subject = await casino.table(), (await casino.player()).subject
        north = casino.client("player", subject, name="North")
        await north.sit(table, 500, "EUR")
        await services.archiver.flush()
        south = casino.client("player", subject, name="South", at=other.address)
        await south.top_up(table, 10, "EUR")
        await services.archiver.flush()
        assert await kept_name(services, subject) == "South"
        if back_with == "a new token":
            renewed = casino.client("player", subject, name="North", ttl_s=4000)
            await renewed.top_up(table, 10, "EUR")
        else:
            await north.sit(await casino.table(), 500, "EUR")
        for _ in ("in Redis", "in the archive"):
            assert await kept_name(other.services, subject) == "North"
            await services.archiver.flush()


async def test_play_under_one_token_sends_no_name_again(bare):
    async with inside(bare, **BY_HAND) as (casino, services):
        table, player = await casino.table(), await casino.player(name="North")
        await player.sit(table, 500, "EUR")
        await services.archiver.flush()
        await do(player, table, "SIT_OUT")
        assert not await services.backlog.side_records([services.keys.opaque_id(player.subject)])


async def test_swapping_names_leaves_one_of_them_waiting_in_redis(bare):
    async with inside(bare, **BY_HAND) as (casino, services):
        subject = unique()
        for player in [casino.client("player", subject, name=n) for n in ("North", "South")] * 10:
            with refused("UNKNOWN_TABLE"):
                await player.sit("nowhere", 500, "EUR")
        assert len(await services.backlog.side_records([services.keys.opaque_id(subject)])) == 1
        assert await kept_name(services, subject) == "South"


async def test_a_player_cannot_make_another_subject_known(bare):
    async with inside(bare, **BY_HAND) as (casino, services):
        with refused("NOT_YOURS"):
            await casino.client("player", unique()).call(
                pb.SetPlayerLimitRequest(player={"player": "invented"})
            )
        assert not await services.people.lookup([services.keys.opaque_id("invented")])
