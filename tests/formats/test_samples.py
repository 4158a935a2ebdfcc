"""What a release stored must open whole in every later one."""

import asyncio
import shutil
from pathlib import Path

import msgspec
import pytest
import redis

from sette import v1 as pb
from sette_audit import checkpoint
from sette_audit.verify import verify
from sette_cli.local.stack import Stack
from sette_service.archive import migration
from sette_service.auth import keyfiles
from sette_service.store import tagged
from tests.formats.sample import SHARDS, Commands
from tests.service.casino import events, inside, refused

SAMPLES = [Path(__file__).parent / "v1"]


def proved(trail, sample):
    key = keyfiles.read_public(sample / "keys/operator.pub").public_bytes_raw()
    verdict = verify(
        trail, key, checkpoint=checkpoint.parse((sample / "checkpoint").read_bytes().decode())
    )
    assert verdict.ok, verdict.failure
    return verdict


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)
def test_an_old_trail_verifies_against_its_checkpoint(sample):
    verdict = proved(sample / "trail.sette", sample)
    assert (verdict.rounds, [live.amount for live in verdict.in_play]) == (8, [80])
    assert verdict.trial_balance[0].held == 14 * 5000
    assert (verdict.facts_checked, verdict.unproved_facts) == (True, [])


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)
async def test_an_old_redis_and_archive_play_on(sample, tmp_path):
    shutil.copytree(sample / "keys", tmp_path / "keys")
    shutil.copy(sample / "archive.sqlite", tmp_path)
    with Stack(tmp_path, workers=0) as stack:
        with redis.Redis.from_url(stack.redis.url).pipeline() as load:
            for command in msgspec.msgpack.decode(
                (sample / "redis.msgpack").read_bytes(), type=Commands
            ):
                load.execute_command(command[0].decode(), *command[1:])
            load.execute()
        async with inside(stack, shards=SHARDS) as (casino, services):
            players = [casino.client("player", f"live-{n}") for n in range(2)]
            before = await casino.view("live")
            assert [seat.name for seat in before.seats] == ["Bot 0", "Bot 1"]
            again = await casino.operator.deposit("live-0", 5000, "EUR", reference="opening")
            assert again.balance == 4000, "the reference is remembered"
            with refused("PLAYER_BARRED"):
                await casino.operator.deposit("basic-0", 1, "EUR", reference="new")

            # Its deadline passed long ago, and is renewed as after any outage.
            await casino.play_round("live", players)

            history = await anext(casino.operator.watch("live", after=0))
            assert [abs(hand.winnings) for hand in events([history], "hand_settled")] == [40]
            seated = services.keys.opaque_id("live-0")
            assert await tagged.books(services.store, seated, 9) == ["table/live"]
            assert "live" in [t.table_id for t in (await casino.operator.list_lobby()).tables]
            await services.archiver.flush()
            while await services.retirer.retire_once(0):
                pass
            assert not await services.store.head("table/spanish"), "a closed table retires"
            again = await casino.operator.deposit("live-0", 5000, "EUR", reference="opening")
            assert again.balance == 4000
            [kept] = await services.rounds.refusals("live", before.round)
            assert kept.reason == pb.REASON_ABOVE_MAXIMUM
            [old, _] = await services.rounds.select(table_id="spanish", most=2)
            people = await services.people.lookup(old.players)
            assert {person.subject for person in people.values()} == {
                f"spanish-{n}" for n in range(3)
            }
            await migration.run(services.archive, services.archiver)
            found = (await casino.operator.call(pb.FindPlayersRequest())).people
            assert len(found) == 14, "each player who was paid in, and no operator"
            found = (await casino.operator.call(pb.FindPlayersRequest(query="SPAN"))).people
            assert [person.subject for person in found] == [f"spanish-{n}" for n in range(3)]
            (tmp_path / "new.sette").write_bytes(await casino.trail())
    assert (await asyncio.to_thread(proved, tmp_path / "new.sette", sample)).rounds == 9
