"""Records move from Redis to SQL, and nobody can tell."""

import asyncio
import shutil

import pytest
import sqlalchemy as sql

from sette import v1 as pb
from sette_book.refusal import Refusal
from sette_cli.local.stack import Stack
from sette_service import worker
from sette_service.archive import schema, segments
from sette_service.runtime.settings import CannotStart
from sette_service.store.backlog import Backlog
from tests.service.casino import do, events, inside, legal, refused, unique, until
from tests.service.commands import sette

# The worker's own archiver never finds a record old enough, so the test decides when.
BY_HAND = {"archive_after_s": 3600}


def records_in_redis(casino):
    store = casino.redis()
    return sum(store.xlen(key) for key in store.scan_iter("*:chain:*"))


async def all_reads(casino, services, table, player):
    history = await anext(player.watch(table, after=0))
    heads = await services.history.heads()
    return {
        "changes": list(history.changes),
        "statement": await player.statement(currency="EUR"),
        "records": {
            book: await services.history.read(book, 0, head) for book, head in heads.items()
        },
        "rounds": await services.rounds.select(most=99),
        "newest": await services.rounds.select(table_id=table, most=2, newest_first=True),
        "theirs": await services.rounds.select(
            player_id=services.keys.opaque_id(player.subject), most=99
        ),
        "second": await services.rounds.find(table, 3),
        "verified": (await casino.verified()).rounds,
    }


async def test_every_read_is_the_same_before_during_and_after_archiving(bare_on_each_archive):
    async with inside(bare_on_each_archive, **BY_HAND) as (casino, services):
        table, players = await casino.seated(2)
        for played in (2, 4):
            await casino.play_round(table, players)
            await casino.play_round(table, players)
            before = await all_reads(casino, services, table, players[0])
            assert records_in_redis(casino) > 0

            await services.archiver.flush()

            assert records_in_redis(casino) == 0
            assert await all_reads(casino, services, table, players[0]) == before
            assert [row.round for row in before["theirs"]] == list(range(2, played + 2))
            assert before["newest"] == before["rounds"][:-3:-1]
            assert before["verified"] == played
        first, second, *_ = before["rounds"]
        assert await services.rounds.select(after=first[:3], most=1) == [second]
        assert second.opening == first.last
        assert await services.history.opening_at(f"table/{table}", second.last - 1) == first.last


async def test_a_retry_gets_its_first_outcome_from_the_archive(bare):
    async with inside(bare, **BY_HAND) as (casino, services):
        pay = pb.DepositRequest(wallet={"player": "a", "currency": "EUR"}, amount=5, reference="r")
        first = await casino.operator.call(pay)
        await services.archiver.flush()
        assert await casino.operator.call(pay) == first


@pytest.mark.parametrize("step", ["copy", "trim", "settle"])
async def test_a_crash_at_any_step_loses_and_doubles_nothing(bare_on_each_archive, step):
    def crash(*_):
        raise RuntimeError("the worker dies")

    async with inside(bare_on_each_archive, **BY_HAND) as (casino, services):
        table, players = await casino.seated(2)
        await casino.play_round(table, players)
        waiting, copy = records_in_redis(casino), services.archiver._copy
        with pytest.MonkeyPatch.context() as patch:
            if step == "copy":
                patch.setattr(services.archiver, "_copy", lambda *args: crash(copy(*args)))
            else:
                patch.setattr(Backlog, step, crash)
            with pytest.raises(RuntimeError):
                await services.archiver.archive_once(0)
        assert records_in_redis(casino) == (0 if step == "settle" else waiting)
        await casino.play_round(table, players)

        async with worker.running(casino.stack.settings(**BY_HAND)) as other:
            await asyncio.gather(other.services.archiver.flush(), services.archiver.flush())

        count = sql.select(sql.func.sum(schema.segments.c.last - schema.segments.c.first + 1))
        verdict = await casino.verified()
        assert await services.archive.read(lambda db: db.scalar(count)) == verdict.records
        assert (verdict.rounds, records_in_redis(casino)) == (2, 0)
        assert await services.store.quarantined() == {}


@pytest.mark.slow
async def test_another_worker_takes_over_archiving(own_casino):
    casino = own_casino
    for dying in casino.stack.workers:
        await casino.player()
        await casino.archived()
        dying.kill()
        await casino.player()
        await casino.archived()
        assert records_in_redis(casino) == 0
        await asyncio.to_thread(dying.start)


@pytest.mark.slow
async def test_with_the_archive_down_play_goes_on_up_to_the_memory_mark(postgres, tmp_path):
    with Stack(tmp_path, workers=0, archive=postgres.new_database()) as stack:
        async with inside(stack) as (casino, services):
            table, players = await casino.seated(2, rules={"bank_passes_on": "never"})
            await casino.archived()
            postgres.stop()
            try:
                await casino.play_round(table, players)
                async with worker.running(stack.settings(grace_s=0.1)) as late:
                    assert late.services.store.router.verified, "a worker can even start"
                start = legal(await players[0].get_table(table), "START")
                await players[0].act(table, start)
                await do(players[1], table, "BET")
                used = casino.redis().info("memory")["used_memory"]
                casino.redis().config_set("maxmemory", int(used * 1.2))

                async def held():
                    return services.store.memory_full

                await until(held)
                await casino.play_round(table, players)
                assert not legal(await players[0].get_table(table), "START")
                assert (
                    max(shard.oldest_ms for shard in (await services.backlog.read(0, 0)).values())
                    > 0
                )
                with pytest.raises(Refusal, match="ARCHIVE_UNAVAILABLE"):
                    await services.history.read(f"table/{table}", 0, 1)
                casino.redis().config_set("maxmemory", 1)
            finally:
                await asyncio.to_thread(postgres.start)
            await casino.archived()
            assert records_in_redis(casino) == 0, "a full Redis can still be trimmed"
            casino.redis().config_set("maxmemory", 0)
            await casino.play_round(table, players)
            assert (await casino.verified()).rounds == 3


async def test_workers_on_different_archives_never_share_a_redis(stack, tmp_path):
    with pytest.raises(CannotStart, match="same --archive"):
        async with worker.running(stack.settings(archive=str(tmp_path / "other.sqlite"))):
            pass


async def test_an_archive_of_a_later_schema_is_not_written(bare):
    async with inside(bare, **BY_HAND) as (casino, services):
        await casino.player()
        await services.archive.write(
            lambda db: db.execute(sql.update(schema.archive).values(version=2))
        )
        with pytest.raises(Refusal, match="ARCHIVE_UNAVAILABLE"):
            await services.archiver.flush()
        assert "schema 2" in services.archive.trouble
        assert records_in_redis(casino) == 1
    with pytest.raises(CannotStart, match="schema 2"):
        async with worker.running(bare.settings()):
            pass


async def test_a_redis_that_comes_back_older_stops_the_books_that_it_would_fork(bare):
    backup, data = bare.folder / "backup", bare.redis.folder / "appendonlydir"
    async with inside(bare) as (casino, services):
        moved, still = await casino.player(100), await casino.player(100)
        table, (banker, _) = await casino.seated(2)
        await casino.archived()
        shutil.copytree(data, backup)
        await casino.operator.withdraw(moved.subject, 100, "EUR", reference="once")
        newcomer = await casino.player(100)
        excluded = unique()
        await casino.operator.call(
            pb.RestrictPlayerRequest(
                player={"player": excluded}, restriction=pb.RESTRICTION_EXCLUDED, reason="asked"
            )
        )
        await casino.archived()

        bare.redis.kill()
        shutil.rmtree(data)
        backup.rename(data)
        await asyncio.to_thread(bare.redis.start)

        # Even a wallet that agrees with the archive may have paid out since.
        for player in (moved, newcomer, still):
            with refused("BOOK_QUARANTINED"):
                await casino.operator.withdraw(player.subject, 100, "EUR", reference="twice")
        await casino.operator.call(pb.SetServicePauseRequest(paused=True, reason="it still can"))
        for attempt in (
            casino.operator.deposit(excluded, 100, "EUR", reference="barred"),
            casino.balance(moved),
            casino.trail(),
        ):
            with refused("BOOK_QUARANTINED"):
                await attempt
        stopped = await services.store.quarantined()
        assert [await services.store.release(book) for book in stopped] == [False] * 3
        with refused("BOOK_QUARANTINED"):
            await do(banker, table, "START")


async def test_an_older_archive_stops_new_money_and_rounds_until_the_right_one_is_back(bare):
    async with inside(bare, **BY_HAND) as (casino, services):
        table, (banker, player) = await casino.seated(2)
        await services.archiver.flush()
        rows = await services.archive.read(lambda db: db.execute(sql.select(schema.segments)).all())
        await services.archive.write(lambda db: db.execute(sql.delete(schema.segments)))

    async with inside(bare, **BY_HAND) as (casino, services):
        office = casino.client("operator", "o", retry_for_s=0)
        banker, player = (
            casino.client("player", p.subject, retry_for_s=0) for p in (banker, player)
        )
        for attempt in (
            office.deposit(player.subject, 5, "EUR", reference="new"),
            player.top_up(table, 5, "EUR"),
            do(banker, table, "START"),
            anext(office.export()),
        ):
            with refused("ARCHIVE_UNAVAILABLE"):
                await attempt
        await do(player, table, "LEAVE")
        await office.withdraw(player.subject, 5000, "EUR", reference="all")
        [problem] = (await sette(bare, "status", "--json", code=1))["problems"]
        assert (problem["kind"], "--accept-gap" in problem["remedy"]) == ("archive_older", True)
        with pytest.raises(Refusal, match="older than Redis"):
            await services.archiver.flush()
        assert await services.archive.read(segments.size) == 0

        back = [row._asdict() for row in rows]
        await services.archive.write(lambda db: db.execute(sql.insert(schema.segments), back))
        await services.archiver.flush()
        await office.deposit(player.subject, 5, "EUR", reference="new")
        await casino.verified()


async def test_a_redis_that_is_lost_takes_no_command(bare):
    async with inside(bare) as (casino, _):
        player = await casino.player(100)
        await casino.archived()
        casino.redis().flushall()
        with refused("STORE_UNAVAILABLE"):
            await casino.client("operator", "o", retry_for_s=0.5).deposit(
                player.subject, 100, "EUR", reference="opening"
            )
        assert not casino.redis().keys("*:book:*")
    with pytest.raises(CannotStart, match="sette recover"):
        async with worker.running(bare.settings()):
            pass


async def test_refusals_and_people_are_kept_beside_the_chain(bare_on_each_archive):
    async with inside(bare_on_each_archive, **BY_HAND) as (casino, services):
        table, (banker, player) = await casino.seated(2)
        named = casino.client("player", player.subject, name="Seat's name")
        await do(banker, table, "START")
        bet = legal(await player.get_table(table), "BET")
        for _ in range(20):
            with refused("ABOVE_MAXIMUM"):
                await named.act(table, bet, amount=101)
        with refused("NOT_YOUR_TURN"):
            await banker.act(table, bet)
        assert events([await do(player, table, "PASS")], "round_ended")
        opaque = services.keys.opaque_id(player.subject)

        for _ in ("in Redis", "in the archive"):
            kept = await services.rounds.refusals(table, bet.round)
            assert [r.reason for r in kept] == [pb.REASON_ABOVE_MAXIMUM] * 8 + [
                pb.REASON_NOT_YOUR_TURN
            ]
            [person] = (await services.people.lookup([opaque, unique()])).values()
            assert (person.subject, person.name) == (player.subject, "Seat's name")
            await services.archiver.flush()
        assert not any(shard.side_records for shard in (await services.backlog.read(0, 9)).values())
