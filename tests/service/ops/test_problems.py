"""The status names each reason that play has stopped or history is at risk."""

import re
from pathlib import Path

import msgspec
import pytest
import sqlalchemy as sql

from sette import v1 as pb
from sette_ledger.days import DAY_MS
from sette_service import worker
from sette_service.ops import problems, room, status
from sette_service.store import keyspace
from tests.service.casino import inside, until
from tests.service.commands import sette

ROOT = Path(__file__).parents[3]
MIB = 2**20


async def kinds(services):
    return {problem.kind for problem in (await status.gather(services)).problems}


async def test_a_paused_service_fails_the_status_and_a_paused_table_is_a_warning(bare):
    async with inside(bare) as (casino, _):
        table = await casino.table()
        await casino.operator.call(pb.SetTablePauseRequest(table_id=table, paused=True, reason="r"))
        said = await sette(bare, "status")
        assert ("Warning: Tables are paused" in said, table in said, "All is well" in said) == (
            True,
            True,
            False,
        )
        await casino.operator.call(pb.SetServicePauseRequest(paused=True, reason="r"))
        assert "sette service resume" in await sette(bare, "status", code=1)


async def test_a_house_table_is_named_for_as_long_as_its_bank_cannot_cover_a_bet(bare):
    async with inside(bare) as (casino, services):
        table, house = (
            await casino.table(house_banked=True),
            {"owner_id": "house", "currency": "EUR"},
        )
        await casino.operator.call(pb.DepositRequest(wallet=house, amount=99, reference="r"))

        async def fund(amount):
            await casino.operator.call(
                pb.FundHouseRequest(table_id=table, amount=amount, currency="EUR")
            )
            return list((await status.gather(services)).unfunded_tables)

        assert (await fund(9), await kinds(services)) == ([table], {"tables_unfunded"})
        assert await fund(1) == []
        for _ in range(2):
            await (await casino.player()).sit(table, 100, "EUR")
        # It deals to one of the two, so play has not stopped.
        assert await fund(9) == []
        await casino.operator.close_table(table)
        table = await casino.table(house_banked=True)
        assert await fund(9) == [table]
        await casino.operator.close_table(table)
        assert await kinds(services) == set()


async def test_an_archive_that_can_be_read_but_not_written_is_named_at_once(bare):
    forbid = "CREATE TRIGGER shut BEFORE UPDATE ON archive BEGIN SELECT raise(ABORT, 'shut'); END"
    async with inside(bare) as (_, services):
        await services.archive.write(lambda db: db.execute(sql.text(forbid)))
        found = await sette(bare, "status", "--json", code=1)
        assert found["attention"] == ["the archive cannot be written (shut)"]


async def test_what_only_the_archiving_worker_sees_is_in_every_workers_status(bare):
    forbid = "CREATE TRIGGER full BEFORE INSERT ON runs BEGIN SELECT raise(ABORT, 'full'); END"
    async with inside(bare) as (casino, services):
        await services.archive.write(lambda db: db.execute(sql.text(forbid)))
        await casino.player()
        async with worker.running(bare.settings(archive_after_s=3600)) as other:
            await until(lambda: kinds(other.services))
            assert await kinds(other.services) == {"archive_unwritable"}
            await services.archive.write(lambda db: db.execute(sql.text("DROP TRIGGER full")))
            await casino.archived()
            assert await kinds(other.services) == set()


async def test_settings_that_leave_a_risk_are_warnings(bare):
    async with inside(bare, token_jwks="http://127.0.0.1:1/keys", accept_unsafe_redis=True) as (
        casino,
        _,
    ):
        casino.redis().config_set("maxmemory", 0)
        found = await sette(bare, "status", "--json")
        assert [(p["kind"], p["warning"]) for p in found["problems"]] == [
            ("no_memory_mark", True),
            ("any_issuer", True),
            ("unsafe_redis_accepted", True),
        ]
        assert "there is no mark" in await sette(bare, "status")


async def test_room_is_given_with_the_days_that_it_lasts(bare_on_each_archive):
    limits = {"memory_mark_bytes": 32 * MIB, "archive_capacity_bytes": 200 * MIB}
    async with inside(bare_on_each_archive, **limits) as (casino, services):
        await until(lambda: services.store.get(keyspace.ROOM))
        now = await status.gather(services)
        assert now.archive_room.used_bytes + now.archive_room.left_bytes == 200 * MIB
        assert not now.redis_room.HasField("days_left")
        earlier = room.Sample(
            now.now_ms - DAY_MS // 2,
            now.redis_room.used_bytes - 10 * MIB,
            now.archive_room.used_bytes + MIB,
        )
        casino.redis().set(keyspace.ROOM, msgspec.json.encode([earlier]))

        found = await status.gather(services)

        assert found.redis_room.days_left == pytest.approx(
            found.redis_room.left_bytes / (20 * MIB), rel=0.1
        )
        assert not found.archive_room.HasField("days_left"), "it has not grown"
        assert {p.kind for p in found.problems} == {"archive_nearly_full", "room_running_out"}
        said = await sette(bare_on_each_archive, "status", code=1)
        assert re.search(r"which lasts 1\.\d days", said), said


async def test_the_memory_mark_is_passed_once_and_all_workers_agree_on_it(bare):
    async with inside(bare) as (casino, services):
        store = casino.redis()
        store.setrange("ballast", 64 * MIB, "x")
        used = store.info("memory")["used_memory"]

        async def full_at(share, of=services):
            store.config_set("maxmemory", int(used / share / 0.8))
            await of.memory_watch._measure(of.store.router.primary_of(0))
            return of.store.memory_full

        assert [await full_at(share) for share in (0.95, 1.05, 0.95)] == [False, True, True]
        async with worker.running(bare.settings()) as late:
            assert await full_at(0.95, late.services)
        assert [await full_at(share) for share in (0.85, 0.95)] == [False, False]


@pytest.mark.parametrize(
    ("setting", "said"), [("min-replicas-to-write", "NOREPLICAS"), ("maxmemory", "maxmemory")]
)
async def test_a_redis_that_answers_but_refuses_writes_is_named(bare, setting, said):
    async with inside(bare, memory_mark_bytes=2**30) as (casino, services):
        casino.redis().config_set(setting, 1)
        problem, *_ = (await status.gather(services)).problems
        assert (problem.kind, said in problem.what) == ("redis_unwritable", True)
        casino.redis().config_set(setting, 0)


def test_each_kind_of_problem_is_in_the_manual():
    page = (ROOT / "docs/operators/monitoring.md").read_text()
    assert [kind for kind in problems.KINDS if f"`{kind}`" not in page] == []
