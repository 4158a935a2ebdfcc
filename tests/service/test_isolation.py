"""One damaged book, side record or job stops nothing else, and is reported."""

import asyncio
import contextlib
from types import SimpleNamespace

import msgspec
import pytest

from sette import v1 as pb
from sette_book import names
from sette_service import worker
from sette_service.jobs.timers import Timers
from sette_service.ops import status
from sette_service.recovery import one_book
from sette_service.runtime import metrics, tasks
from sette_service.runtime.settings import CannotStart
from sette_service.store import keyspace
from tests.service.casino import do, inside, refused, until
from tests.service.commands import sette

NEVER_PASSES = {"bank_passes_on": "never"}
REASON = "BOOK_QUARANTINED"


def flip(casino, services, book, field="snapshot", at=-1):
    key, store = keyspace.book_key(services.store.shard_of(book), book), casino.redis()
    value = bytearray(store.hget(key, field))
    value[at] ^= 1
    store.hset(key, field, bytes(value))
    services.books._cache.clear()


async def kinds(services):
    return {problem.kind for problem in (await status.gather(services)).problems}


@pytest.mark.parametrize("at", [0, 3, 40, -1], ids=["version", "key id", "body", "tag"])
async def test_a_flipped_bit_stops_one_table_which_is_rebuilt_while_others_play(bare, at):
    async with inside(bare) as (casino, services):
        (table, players), (sound, others) = [await casino.seated(rules=NEVER_PASSES) for _ in "ab"]
        await do(players[0], table, "START")
        lost = (await do(players[1], table, "BET", 40)).table
        flip(casino, services, book := f"table/{table}", at=at)

        assert [view.table_id for view in await players[0].list_tables()] == [sound]
        for paused in (True, False):
            await casino.operator.call(pb.SetServicePauseRequest(paused=paused, reason="a test"))
        await casino.play_round(sound, others)
        for attempt in (
            casino.view(table),
            casino.operator.call(pb.ReleaseBookRequest(book=book, reason="hoping")),
        ):
            with refused(REASON):
                await attempt
        found = await sette(bare, "status", "--json", code=1)
        assert found["quarantined"] == [{"book": book, "detail": keyspace.DAMAGED}]

        assert "nothing was changed" in await sette(bare, "recover", "--book", book)
        assert f"round {lost.round}: 40 EUR back" in await sette(
            bare, "recover", "--book", book, "--apply"
        )

        view = await casino.view(table)
        assert ([seat.stack for seat in view.seats], view.round) == ([1000, 1000], lost.round + 1)
        await casino.play_round(table, players)
        assert "is whole" in await sette(bare, "recover", "--book", book, "--apply")
        assert "All is well" in await sette(bare, "status")
        assert (await casino.verified()).rounds == 2


@pytest.mark.parametrize("field", ["snapshot", "head", "id"])
async def test_a_damaged_wallet_is_rebuilt_with_its_money_and_references(bare, field):
    async with inside(bare) as (casino, services):
        player = await casino.player(100)
        book = names.wallet_book(services.keys.opaque_id(player.subject), "EUR")
        key = keyspace.book_key(services.store.shard_of(book), book)
        [kept] = [name for name in casino.redis().hkeys(key) if name.startswith(field.encode())]
        flip(casino, services, book, kept)
        reference = "opening" if field == "id" else "new"
        with refused(REASON):
            await casino.operator.deposit(player.subject, 100, "EUR", reference=reference)

        assert (await sette(bare, "recover", "--book", book, "--apply", "--json"))["applied"]

        for reference in ("opening", "new"):
            await casino.operator.deposit(player.subject, 100, "EUR", reference=reference)
        assert await casino.balance(player) == 200
        await casino.verified()


async def test_a_damaged_log_or_player_stops_nobody_else_and_keeps_its_controls(bare, monkeypatch):
    monkeypatch.setattr("sette_service.commit.facts.MAX_AGE_S", 0)
    async with inside(bare) as (casino, services):
        table, players = await casino.seated()
        barred = await casino.player()
        name, excluded = {"player": barred.subject}, pb.RESTRICTION_EXCLUDED
        await casino.operator.call(
            pb.RestrictPlayerRequest(player=name, restriction=excluded, reason="r")
        )
        for paused in (True, False):
            await casino.operator.call(pb.SetServicePauseRequest(paused=paused, reason="a test"))
        books = [names.LOG, names.player_book(services.keys.opaque_id(barred.subject))]
        for book in books:
            flip(casino, services, book)

        await casino.play_round(table, players)
        with refused(REASON):
            await barred.sit(table, 100, "EUR")

        for book in books:
            await sette(bare, "recover", "--book", book, "--apply")
        with refused("PLAYER_BARRED"):
            await barred.sit(table, 100, "EUR")
        assert await kinds(services) == set()


async def test_a_whole_recovery_also_takes_a_damaged_book_with_its_unarchived_records(bare):
    async with inside(bare, archive_after_s=3600) as (casino, services):
        player = await casino.player(100)
        flip(casino, services, names.wallet_book(services.keys.opaque_id(player.subject), "EUR"))
        services.archiver.flush = lambda: asyncio.sleep(0)
    assert (await sette(bare, "recover", "--apply", "--json"))["rebuilt_books"] == 1
    async with inside(bare) as (casino, _):
        assert await casino.balance(player) == 100


async def test_recovering_one_book_names_what_it_cannot_do(bare):
    async with inside(bare, archive_after_s=3600) as (casino, services):
        book = f"table/{await casino.table()}"
        casino.redis().delete(keyspace.chain_key(services.store.shard_of(book), book))
        for words, said in (
            ((book,), "recover without --book"),
            (("table/none",), "there is no book"),
            (("tables",), "a book is table/ID"),
            ((book, "--force"), "only one of"),
        ):
            assert said in await sette(bare, "recover", "--book", *words, "--apply", code=2)


async def test_an_unreadable_side_record_is_reported_until_it_is_dropped(bare):
    async with inside(bare) as (casino, services):
        for unreadable in (msgspec.msgpack.encode(["person/2", "pa", b""]), b"\xc1"):
            await services.backlog.add_side_record("pa", unreadable)
        await casino.player()
        await casino.archived()
        found = await sette(bare, "status", "--json", code=1)
        assert (found["set_aside_count"], found["problems"][0]["kind"]) == (
            2,
            "side_records_unreadable",
        )
        assert "--apply drops 2" in await sette(bare, "recover", "--side-records")
        await sette(bare, "recover", "--side-records", "--apply")
        assert await kinds(services) == set()


async def test_a_side_record_that_another_worker_set_aside_is_archived_after_all(bare):
    async with inside(bare, archive_after_s=3600) as (casino, services):
        player = await casino.player()
        for shard, backlog in (await services.backlog.read(0, 9)).items():
            await services.backlog.set_aside(shard, backlog.side_records)
        for _ in range(2):
            await services.archiver.flush()
        assert await services.people.lookup([services.keys.opaque_id(player.subject)])
        assert await kinds(services) == set()


async def test_a_job_that_meets_a_fault_is_counted_reported_and_started_again(bare, monkeypatch):
    run, faults = Timers.run, [KeyError("a hidden card")] * 2

    async def unsteady(timers):
        if faults:
            raise faults.pop()
        await run(timers)

    monkeypatch.setattr(Timers, "run", unsteady)
    counter = metrics.JOB_FAULTS.labels("timers")
    before = counter._value.get()
    async with inside(bare) as (casino, _):
        await casino.seated(2, {"cut_ms": 1000})
        assert counter._value.get() == before + 2
        monkeypatch.undo()
        async with worker.running(bare.settings()) as other:
            [problem] = (await status.gather(other.services)).problems
    assert (problem.kind, "timers: KeyError" in problem.what) == ("job_failing", True)
    assert "hidden" not in problem.what


async def test_a_failing_job_is_retried_later_each_time_up_to_a_bound(monkeypatch):
    pauses = []

    async def pause(seconds):
        pauses.append(seconds)

    async def job():
        if len(pauses) < 8:
            raise ExceptionGroup("of a task group", [ValueError()])

    monkeypatch.setattr(tasks, "asyncio", SimpleNamespace(**vars(asyncio) | {"sleep": pause}))
    await tasks.supervise("job", job)
    assert pauses == [0.25, 0.5, 1, 2, 4, 8, 8, 8]


async def test_a_job_that_fails_as_it_is_cancelled_is_not_started_again():
    began = asyncio.Event()

    async def job():
        began.set()
        try:
            await asyncio.Event().wait()
        finally:
            raise ValueError

    running = asyncio.create_task(tasks.supervise("job", job))
    await began.wait()
    running.cancel()
    await asyncio.wait([running], timeout=20)
    assert running.cancelled()


async def test_two_deployments_on_one_redis_hear_nothing_of_each_other(bare, tmp_path):
    other = {"redis_url": f"{bare.redis.url}/1", "archive": str(tmp_path / "other.sqlite")}
    async with inside(bare) as (casino, ours), worker.running(bare.settings(**other)) as theirs:
        office = casino.client("operator", "o", at=theirs.address)
        for operator in (casino.operator, office):
            await operator.create_table(pb.TableConfig(currency="EUR", min_bet=1, max_bet=9), "t")
        async with contextlib.aclosing(casino.operator.watch("t")) as updates:
            await anext(updates)

            async def subscribed():
                return ours.hub._subscriber.confirmed

            await until(subscribed)
            await office.close_table("t")
            await casino.operator.call(
                pb.SetTablePauseRequest(table_id="t", paused=True, reason="r")
            )
            assert (await anext(updates)).table.phase == pb.PHASE_PAUSED


@pytest.mark.parametrize("at", [30, -1], ids=["body", "signature"])
async def test_a_damaged_record_stops_its_book_alone_and_never_reaches_the_archive(bare, at):
    async with inside(bare, archive_after_s=3600) as (casino, services):
        player, table = await casino.player(100), await casino.table()
        await casino.operator.close_table(table)
        book, store = f"table/{table}", casino.redis()
        key = keyspace.chain_key(services.store.shard_of(book), book)
        entries = store.xrange(key)
        damaged = bytearray(entries[-1][1][b"r"])
        damaged[at] ^= 1
        entries[-1][1][b"r"] = bytes(damaged)
        store.delete(key)
        for entry_id, fields in entries:
            store.xadd(key, fields, entry_id)
        for _ in range(2):
            await services.archiver.flush()
        assert (list(await services.store.quarantined()), await kinds(services)) == (
            [book],
            {"books_quarantined"},
        )
        await casino.operator.deposit(player.subject, 1, "EUR", reference="others go on")
    await sette(bare, "recover", "--apply")
    async with inside(bare) as (casino, _):
        await casino.verified()


async def test_a_commit_during_the_rebuilding_of_its_book_is_not_overwritten(bare, monkeypatch):
    async with inside(bare) as (casino, services):
        player, scan = await casino.player(100), one_book.scan
        book = names.wallet_book(services.keys.opaque_id(player.subject), "EUR")
        cached = dict(services.books._cache)
        flip(casino, services, book)
        services.books._cache.update(cached)

        async def overtaken(*args):
            found = await scan(*args)
            await casino.operator.withdraw(player.subject, 100, "EUR", reference="out")
            return found

        monkeypatch.setattr(one_book, "scan", overtaken)
        with pytest.raises(CannotStart, match="changed meanwhile"):
            await one_book.recover_book(bare.settings(), book, apply=True)
        assert await casino.balance(player) == 0


async def test_a_damaged_trim_mark_is_not_taken_for_an_older_archive(bare):
    async with inside(bare) as (casino, services):
        player = await casino.player(100)
        await casino.archived()
        book = names.wallet_book(services.keys.opaque_id(player.subject), "EUR")
        casino.redis().hset(keyspace.book_key(services.store.shard_of(book), book), "trimmed", 9)
    await sette(bare, "recover", "--force", "--apply")
    async with inside(bare) as (casino, _):
        assert (await casino.verified()).trial_balance[0].wallets == 100
