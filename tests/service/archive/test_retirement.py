"""Redis holds only what is live, and every promise about repeats still holds."""

import asyncio

import pytest
import sqlalchemy as sql

from sette import v1 as pb
from sette_book import names
from sette_book.permanent_ids import payment_id
from sette_service import worker
from sette_service.archive import schema, segments
from sette_service.auth.tokens import SERVICE, Caller
from sette_service.commit.requests import Request
from sette_service.jobs import transfers
from sette_service.recovery import run
from sette_service.store import keyspace, retirement, troubles
from tests.service.casino import config, do, events, inside, refused, unique, until

BY_HAND = {"archive_after_s": 3600, "retire_after_s": 3600}


async def retire(casino, services):
    """All that can go, and the request ids, which would otherwise answer every repeat."""
    await services.tasks.drain(30)
    await services.archiver.flush()
    while await services.retirer.retire_once(-1):
        pass
    store = casino.redis()
    for key in store.scan_iter("*:expiries"):
        if ids := store.zrangebyscore(key, 0, "(inf"):
            store.hdel(key.replace(b"expiries", b"requests"), *ids)
            store.zrem(key, *ids)


def books_in(casino):
    return {key.decode().partition(":book:")[2] for key in casino.redis().scan_iter("*:book:*")}


def ids_in(casino):
    store = casino.redis()
    return [f for key in store.scan_iter("*:book:*") for f in store.hkeys(key) if f[:3] == b"id:"]


def wallet_of(services, player):
    return names.wallet_book(services.keys.opaque_id(player.subject), "EUR")


async def emptied(casino):
    player = await casino.player(100)
    await casino.operator.withdraw(player.subject, 100, "EUR", reference="all")
    return player


async def test_a_closed_table_leaves_redis_and_reads_as_before(bare_on_each_archive):
    async with inside(bare_on_each_archive, **BY_HAND) as (casino, services):
        table, players = await casino.seated(2)
        await casino.play_round(table, players)
        await casino.operator.close_table(table)
        open_table = await casino.table()

        async def reads():
            view = await casino.view(table)
            listed = await casino.operator.call(
                pb.ListTablesRequest(include_closed=True, page_size=1)
            )
            more = pb.ListTablesRequest(include_closed=True, page_token=listed.next_page_token)
            rounds = await casino.operator.call(pb.ListRoundsRequest(table_id=table))
            view.now_ms = 0
            return (
                view,
                [t.table_id for t in (*listed.tables, *(await casino.operator.call(more)).tables)],
                [
                    c
                    async for update in casino.operator.watch(table, after=0)
                    for c in update.changes
                ],
                list(rounds.rounds),
                (await casino.verified()).records,
                len(
                    [
                        c
                        async for c in casino.operator.stream(
                            pb.ExportRequest(table_ids=[table], from_ms=1)
                        )
                    ]
                ),
            )

        await services.tasks.drain(30)
        before = await reads()
        await retire(casino, services)
        assert books_in(casino) == {
            f"table/{open_table}",
            *(wallet_of(services, p) for p in players),
        }
        assert not ids_in(casino)
        assert not casino.redis().keys(f"*{table}*")
        assert await reads() == before
        assert before[1] == sorted([table, open_table])


async def test_a_retired_table_keeps_its_id_and_sends_a_late_buy_in_back(bare):
    async with inside(bare, **BY_HAND) as (casino, services):
        create = pb.CreateTableRequest(request_id="first", table_id="t", config=config())
        await casino.operator.call(create)
        player = await casino.player(500)
        await casino.operator.close_table("t")
        await retire(casino, services)
        for cached in (True, False):
            if not cached:
                services.books._cache.clear()
            with refused("TABLE_EXISTS"):
                await casino.operator.create_table(config(), "t")
        assert (await casino.operator.call(create)).table.phase == pb.PHASE_CLOSED
        with refused("TABLE_CLOSED"):
            await player.sit("t", 100, "EUR")
        assert "table/t" not in books_in(casino)

        assert await send_unasked(services, player, "t") == pb.REASON_TABLE_CLOSED

        assert await casino.balance(player) == 500
        await retire(casino, services)
        assert "table/t" not in books_in(casino)
        assert (await casino.verified()).in_transit == []


async def send_unasked(services, player, table):
    """A buy-in that left the wallet before the table was known to refuse it."""
    caller = Caller(pb.ROLE_PLAYER, services.keys.opaque_id(player.subject))
    order = pb.Command(buy_in=pb.BuyIn(table_id=table, amount=100))
    debit = await services.books.submit(
        caller, Request(wallet_of(services, player), order, unique())
    )
    [transfer] = transfers.sent_by(debit.record)
    return transfers.outcome_in((await services.relay.carry(transfer)).record, transfer).refusal


async def test_a_transfer_to_a_table_that_never_was_is_refused_and_refunded(bare):
    async with inside(bare) as (casino, services):
        player = await casino.player(500)
        assert await send_unasked(services, player, "none") == pb.REASON_TABLE_CLOSED
        assert (await casino.balance(player), await player.list_tables()) == (500, [])
        assert (await casino.verified()).in_transit == []


async def test_retired_ids_give_their_first_outcomes(bare_on_each_archive):
    async with inside(bare_on_each_archive, **BY_HAND) as (casino, services):
        office, table, player = casino.operator, await casino.table(), await casino.player(500)
        sit = pb.SitRequest(request_id="sit", table_id=table, amount=100, currency="EUR")
        first = await player.call(sit)
        [receipt] = events([first.update], "transfer_received")
        await do(player, table, "LEAVE")
        for subject in (player.subject, "nobody"):
            with refused("WALLET_SHORT"):
                await office.withdraw(subject, 600, "EUR", reference="too much")
        await retire(casino, services)
        assert not ids_in(casino)

        assert (await player.call(sit)).update.changes == first.update.changes
        again = Request(f"table/{table}", pb.Command(receive=receipt.transfer))
        assert (
            await services.books.submit(SERVICE, again)
        ).record.sequence == first.update.sequence
        await office.deposit(player.subject, 500, "EUR", reference="opening")
        with refused("REFERENCE_REUSED"):
            await office.deposit(player.subject, 1, "EUR", reference="opening")
        for subject in (player.subject, "nobody"):
            await office.deposit(subject, 1000, "EUR", reference="new")
            with refused("WALLET_SHORT"):
                await office.withdraw(subject, 600, "EUR", reference="too much")
        wallet = {"player": player.subject, "currency": "EUR"}
        found = await office.call(pb.FindPaymentRequest(wallet=wallet, reference="opening"))
        assert (found.line.amount, await casino.balance(player)) == (500, 1500)
        assert not (await casino.view(table)).seats
        await casino.verified()


async def test_an_empty_wallet_comes_back_with_its_chain_and_what_counts_towards_limits(bare):
    async with inside(bare, **BY_HAND) as (casino, services):
        player = await emptied(casino)
        limit = pb.SetLimit(
            kind=pb.LIMIT_KIND_DEPOSIT, period=pb.PERIOD_MONTH, currency="EUR", amount=150
        )
        await player.call(pb.SetPlayerLimitRequest(limit=limit))
        await retire(casino, services)
        services.books._cache.clear()
        assert books_in(casino) == {names.player_book(services.keys.opaque_id(player.subject))}
        assert (await player.wallet(currency="EUR")).sequence == 2
        with refused("LIMIT_REACHED"):
            await casino.operator.deposit(player.subject, 51, "EUR", reference="over")
        await casino.operator.deposit(player.subject, 50, "EUR", reference="within")
        assert [line.balance for line in await player.statement(currency="EUR")] == [100, 0, 50]
        await retire(casino, services)
        assert await casino.balance(player) == 50
        await casino.verified()


async def test_an_id_that_retires_between_the_question_and_the_commit_is_still_found(bare):
    async with inside(bare, **BY_HAND) as (casino, services):
        player = await emptied(casino)
        await retire(casino, services)
        loader = services.books._setbacks._loader
        ask = loader.retired_book

        async def overtaken(*args):
            loader.retired_book, stale = ask, await ask(*args)
            async with worker.running(bare.settings(**BY_HAND)) as other:
                office = casino.client("operator", "o", at=other.address)
                await office.deposit(player.subject, 7, "EUR", reference="raced")
                await office.withdraw(player.subject, 7, "EUR", reference="out")
                await retire(casino, other.services)
            assert not books_in(casino)
            return stale

        loader.retired_book = overtaken
        await casino.operator.deposit(player.subject, 7, "EUR", reference="raced")
        assert [line.amount for line in await player.statement(currency="EUR")] == [
            100,
            -100,
            7,
            -7,
        ]


async def test_a_book_that_changes_as_it_retires_stays(bare, monkeypatch):
    async with inside(bare, **BY_HAND) as (casino, services):
        paid, refusing = await emptied(casino), await emptied(casino)
        await services.archiver.flush()
        write = services.archive.write

        async def overtaken(work):
            await casino.operator.deposit(paid.subject, 5, "EUR", reference="late")
            with refused("WALLET_SHORT"):
                await casino.operator.withdraw(refusing.subject, 5, "EUR", reference="late")
            return await write(work)

        with monkeypatch.context() as patch:
            patch.setattr(services.archive, "write", overtaken)
            await services.retirer.retire_once(-1)
        assert books_in(casino) == {wallet_of(services, p) for p in (paid, refusing)}
        assert ids_in(casino) == [b"id:" + payment_id("late")] * 2


async def test_nothing_retires_before_it_is_archived_or_idle(bare):
    async with inside(bare, **BY_HAND) as (casino, services):
        await emptied(casino)
        await services.retirer.retire_once(-1)
        await services.archiver.flush()
        await services.retirer.retire_once(3600)
        assert (len(books_in(casino)), len(ids_in(casino))) == (1, 2)


async def test_play_and_new_money_do_not_wait_on_the_archive(bare):
    async with inside(bare, **BY_HAND) as (casino, services):
        old = await casino.player(500)
        gone = await emptied(casino)
        await retire(casino, services)
        services.history._archive = None
        table, players = await casino.seated(2)
        await casino.play_round(table, players)
        await casino.operator.deposit(old.subject, 1, "EUR", reference="new")
        await old.sit(table, 100, "EUR")
        with refused("INTERNAL"):
            await casino.operator.deposit(gone.subject, 1, "EUR", reference="new")


async def test_an_archive_that_lacks_a_retirement_is_not_believed(bare):
    async with inside(bare, **BY_HAND) as (casino, services):
        player = await casino.player(100)
        await retire(casino, services)
        for table in (schema.permanent_ids, schema.retirements):
            await services.archive.write(lambda db, table=table: db.execute(sql.delete(table)))
        with refused("ARCHIVE_UNAVAILABLE"):
            await casino.client("operator", "o", retry_for_s=0).deposit(
                player.subject, 100, "EUR", reference="opening"
            )
        assert (await casino.operator.call(pb.GetStatusRequest())).archive_older


async def test_a_late_trim_or_a_restart_of_redis_takes_no_retired_book_for_lost(bare):
    async with inside(bare, **BY_HAND) as (casino, services):
        await emptied(casino)
        await retire(casino, services)
        [segment] = await services.archive.read(lambda db: segments.since(db, 0, 9))
        assert await services.backlog.trim(*segment)
        bare.redis.kill()
        await asyncio.to_thread(bare.redis.start)
        await casino.player()
        assert await services.store.quarantined() == {}


@pytest.mark.parametrize("lost", [False, True], ids=["forced", "lost"])
async def test_a_recovery_keeps_what_has_retired_out_of_redis_and_in_force(bare, monkeypatch, lost):
    monkeypatch.setattr(run, "LISTEN_S", 0)
    async with inside(bare, **BY_HAND) as (casino, services):
        table, player = await casino.table(), await emptied(casino)
        with refused("WALLET_SHORT"):
            await casino.operator.withdraw(player.subject, 5, "EUR", reference="refused")
        await casino.operator.close_table(table)
        await retire(casino, services)
    assert not (await run.recover(bare.settings(), apply=True)).needed
    if lost:
        casino.redis().flushall()
    await run.recover(bare.settings(), apply=True, force=True)

    async with inside(bare, **BY_HAND) as (casino, services):
        assert (books_in(casino), ids_in(casino)) == ({names.LOG, wallet_of(services, player)}, [])
        with refused("TABLE_EXISTS"):
            await casino.operator.create_table(config(), table)
        assert (
            await casino.operator.deposit(player.subject, 100, "EUR", reference="opening")
        ).balance == 0
        with refused("WALLET_SHORT"):
            await casino.operator.withdraw(player.subject, 5, "EUR", reference="refused")
        await casino.verified()


async def test_workers_retire_by_themselves_but_not_beside_one_that_is_fenced_out(bare):
    async with inside(bare, archive_after_s=0.05, retire_after_s=0.05) as (casino, services):
        services.troubles.report(troubles.WORKER_FENCED, "0.1.0")
        await emptied(casino)
        await casino.archived()
        assert not await services.retirer._may_run()
        assert books_in(casino)
        services.troubles.withdraw(troubles.WORKER_FENCED)

        async def gone():
            return not books_in(casino)

        await until(gone)


async def test_the_filter_misses_nothing_and_errs_seldom_as_it_grows(bare):
    async with inside(bare, shards=1) as (_, services):
        store, ids = services.store, [n.to_bytes(16) for n in range(12_000)]
        for start in range(0, 8_000, 500):
            await retirement.remember(store, "table/t", 1, ids[start : start + 500])
        found = await asyncio.gather(
            *(retirement.count_if_retired(store, "table/t", i) for i in ids)
        )
        assert all(found[:8_000])
        assert 0 < sum(map(bool, found[8_000:])) < 60


async def test_a_filter_with_a_bit_cleared_or_gone_altogether_still_misses_nothing(bare):
    async with inside(bare, shards=1) as (casino, services):
        store, key = casino.redis(), keyspace.key(0, keyspace.RETIRED)
        await retirement.remember(services.store, "table/t", 1, [])
        whole = store.get(key)
        bits = [n for n in range(8 * len(whole)) if whole[n // 8] & 128 >> n % 8]
        assert len(bits) == 8
        for bit in bits:
            store.setbit(key, bit, 0)
            assert await retirement.count_if_retired(services.store, "table/t")
            store.setbit(key, bit, 1)
        store.delete(key)
        await retirement.remember(services.store, "table/later", 2, [])
        assert await retirement.count_if_retired(services.store, "table/t")


async def test_a_book_with_very_many_ids_retires_them_all(bare):
    async with inside(bare, **BY_HAND) as (casino, services):
        book = wallet_of(services, await casino.player())
        key, store = keyspace.book_key(services.store.shard_of(book), book), casino.redis()
        sealed = store.hget(key, b"id:" + payment_id("opening"))
        store.hset(key, mapping={b"id:" + payment_id(str(n)): sealed for n in range(20_000)})
        await retire(casino, services)
        assert not ids_in(casino)


async def test_an_open_table_that_redis_has_lost_is_not_taken_for_retired(bare, monkeypatch):
    monkeypatch.setattr(run, "LISTEN_S", 0)
    async with inside(bare, **BY_HAND) as (casino, services):
        table, _ = await casino.seated(2)
        await retire(casino, services)
        casino.redis().delete(
            keyspace.book_key(services.store.shard_of(book := f"table/{table}"), book)
        )
        assert (await run.recover(bare.settings(), apply=False)).rebuilt_books == 1
        with refused("BOOK_QUARANTINED"):
            await casino.view(table)
        assert list(await services.store.quarantined()) == [book]


async def test_a_damaged_outcome_in_the_archive_is_found_again_in_the_chain(bare):
    async with inside(bare, **BY_HAND) as (casino, services):
        player = await casino.player(100)
        with refused("WALLET_SHORT"):
            await casino.operator.withdraw(player.subject, 101, "EUR", reference="refused")
        await retire(casino, services)

        def damage(db):
            for row in db.execute(sql.select(schema.permanent_ids)).all():
                its = sql.update(schema.permanent_ids).filter_by(id=row.id)
                db.execute(its.values(outcome=row.outcome[:-1]))

        await services.archive.write(damage)
        assert (
            await casino.operator.deposit(player.subject, 100, "EUR", reference="opening")
        ).balance == 100
        with refused("REFERENCE_REUSED"):
            await casino.operator.withdraw(player.subject, 1, "EUR", reference="refused")


async def test_an_index_gives_back_what_it_took_at_its_busiest(bare):
    async with inside(bare, retire_after_s=0.05) as (casino, _):
        store, key = casino.redis(), keyspace.key(0, keyspace.EXPIRIES)
        before = store.memory_usage(key)
        store.zadd(key, dict.fromkeys(map(str, range(1000)), 1))

        async def is_back():
            return store.memory_usage(key) <= before

        await until(is_back)
        assert store.zrange(key, 0, -1, withscores=True) == [(b"", float("inf"))]
