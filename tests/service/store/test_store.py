"""The commit, the gate and the snapshots, with a worker in this process to reach into."""

import asyncio
import contextlib
import itertools
import os
import random
import signal

import pytest
import redis

from sette import v1 as pb
from sette_book.keys import KeyRing
from sette_book.refusal import Refusal
from sette_cli.local.redis_server import LocalRedis
from sette_ledger import wallet
from sette_service import worker
from sette_service.auth.tokens import SERVICE, Caller
from sette_service.commit.requests import Request
from sette_service.runtime.settings import DEFAULT_SHARDS
from sette_service.services import Services
from sette_service.store import keyspace, snapshots
from tests.service.casino import inside, refused, until
from tests.service.proxy import RedisProxy, records_in


async def test_a_books_keys_share_a_slot_with_its_shards(bare):
    async with inside(bare) as (casino, _):
        await casino.seated(2)
        keys = {key.decode() for key in casino.redis().scan_iter("*{*")}
    for key in keys - {keyspace.TROUBLES}:
        shard, name = key.removeprefix("sette:{").split("}:")
        if book := name.partition(":")[2]:
            assert int(shard) == keyspace.shard_of(book, DEFAULT_SHARDS)
    assert sum(":chain:" in key for key in keys) == 3


async def test_the_first_members_are_found_however_unevenly_the_shards_hold_them(bare):
    chance = random.Random(1)
    async with inside(bare) as (casino, services):
        for spread in 1, 2, 7, DEFAULT_SHARDS:
            index, members = f"index{spread}", [f"m{n:03}" for n in range(300)]
            with casino.redis().pipeline(transaction=False) as writes:
                for member in members:
                    writes.zadd(keyspace.key(chance.randrange(spread), index), {member: 0})
                writes.execute()
            for after, most in itertools.product((0, 150, 290), (1, 6, 7, 51, 400)):
                found = await services.store.books(index, members[after], most)
                assert found == members[after + 1 :][:most]


async def test_commits_of_many_books_share_pipelines(bare):
    async with inside(bare) as (casino, services):
        operator = Caller(pb.ROLE_OPERATOR, "o")
        deposit = pb.Command(deposit=pb.Payment(amount=1, reference="r"))
        before = casino.redis().info("stats")["total_reads_processed"]
        await asyncio.gather(
            *(
                services.books.submit(operator, Request(f"wallet/p{n}/EUR", deposit))
                for n in range(300)
            )
        )
        assert casino.redis().info("stats")["total_reads_processed"] - before < 100


@pytest.mark.parametrize("skew_ms", [-60_000, 60_000])
async def test_a_skewed_clock_never_reaches_a_record(bare, skew_ms):
    async with inside(bare) as (casino, services):
        services.store.clock.set(services.now_ms() + skew_ms)
        before = casino.redis().time()[0]
        [line] = await (await casino.player()).statement(currency="EUR")
        assert before - 1 <= line.time_ms // 1000 <= casino.redis().time()[0]


async def test_a_fast_clock_cannot_time_a_player_out_early(bare):
    async with inside(bare) as (casino, services):
        table, _ = await casino.seated(2, {"start_ms": 1800})
        services.store.clock.set(services.now_ms() + 1800)
        with pytest.raises(Refusal, match="NOT_DUE"):
            await services.books.submit(SERVICE, Request(f"table/{table}", pb.Command(timeout={})))


async def test_request_ids_expire_by_the_clock_in_a_full_redis_but_references_do_not(bare):
    async with inside(bare) as (casino, services):
        player, store = await casino.player(100), casino.redis()
        shard = services.store.shard_of(f"wallet/{services.keys.opaque_id(player.subject)}/EUR")
        expiries, requests = (
            keyspace.key(shard, n) for n in (keyspace.EXPIRIES, keyspace.REQUESTS)
        )
        [old] = store.zrangebyscore(expiries, 0, "(inf")
        store.zadd(expiries, {old: 1})
        store.config_set("maxmemory", 1)

        async def forgotten():
            return not store.hexists(requests, old)

        await until(forgotten)
        store.config_set("maxmemory", 0)
        await casino.operator.deposit(player.subject, 1, "EUR", reference="next")
        await casino.operator.deposit(player.subject, 100, "EUR", reference="opening")
        assert await casino.balance(player) == 101


async def test_a_book_whose_rules_throw_is_quarantined_alone(bare, monkeypatch):
    async with inside(bare) as (casino, _):
        broken, sound = await casino.player(100), await casino.player(100)
        with monkeypatch.context() as patch, refused("BOOK_QUARANTINED", "INTERNAL"):
            patch.setattr(wallet, "_check_funds", lambda *_: 1 / 0)
            await casino.operator.withdraw(broken.subject, 1, "EUR", reference="a")
        with refused("BOOK_QUARANTINED"):
            await casino.operator.deposit(broken.subject, 1, "EUR", reference="b")
        await casino.operator.withdraw(sound.subject, 1, "EUR", reference="a")
        assert [await casino.balance(player) for player in (broken, sound)] == [100, 99]


async def test_a_snapshot_from_a_newer_release_is_refused_retryably(bare, monkeypatch):
    async with inside(bare) as (casino, _):
        with monkeypatch.context() as patch:
            patch.setattr(snapshots, "SNAPSHOT_VERSION", snapshots.SNAPSHOT_VERSION + 1)
            table = await casino.table()
        with refused("WORKER_OUTDATED", "UNAVAILABLE"):
            await casino.client("operator", "o", retry_for_s=0).close_table(table)


async def test_a_full_redis_means_unknown_and_never_refused(bare):
    async with inside(bare) as (casino, _):
        player = await casino.player(100)
        hasty = casino.client("operator", "o", retry_for_s=0)
        casino.redis().config_set("maxmemory", 1)
        with refused("STORE_UNAVAILABLE") as unknown:
            await hasty.deposit(player.subject, 5, "EUR", reference="r")
        casino.redis().config_set("maxmemory", 0)
        assert (await hasty.call(unknown.value.request)).wallet.balance == 105


async def test_nothing_is_answered_or_shown_until_the_replica_has_it(bare, tmp_path):
    follow = ["--replicaof", "127.0.0.1", str(bare.redis.port), "--masterauth", bare.redis.password]
    redis.Redis.from_url(bare.redis.url).config_set("repl-diskless-sync-delay", 0)
    with LocalRedis(
        tmp_path / "replica", extra_args=follow, password=bare.redis.password
    ) as replica:

        def stall_the_replica(command):
            if any(record.command.HasField("close_table") for record in records_in(command)):
                os.kill(replica.pid, signal.SIGSTOP)

        async with (
            RedisProxy(bare.redis, stall_the_replica) as proxy,
            inside(bare, redis_url=proxy.url, replicas=1, redis_timeout_s=1) as (casino, services),
        ):
            table, told = await casino.table(), []
            services.books.on_commit.append(told.append)
            hasty = casino.client("operator", "o", retry_for_s=0)
            try:
                for attempt in (hasty.close_table(table), hasty.get_table(table)):
                    with refused("STORE_UNAVAILABLE"):
                        await attempt
                lobby = keyspace.key(services.store.shard_of(f"table/{table}"), keyspace.LOBBY)
                assert not casino.redis().zrange(lobby, 1, -1), "the primary has the commit"
                assert not told
            finally:
                os.kill(replica.pid, signal.SIGCONT)
            assert (await casino.view(table)).phase == pb.PHASE_CLOSED


def test_stored_refusals_have_one_length():
    keys = KeyRing.generate()
    outcomes = [
        snapshots.Outcome(bytes(16), 0, pb.REASON_BANK_SHORT, "the bank can cover 5 at most"),
        snapshots.Outcome(
            bytes(16), 0, pb.REASON_HAND_NOT_ELIGIBLE, "only two pictures may be split"
        ),
    ]
    stored = [snapshots.seal_outcome(keys, "table/t", outcome) for outcome in outcomes]
    assert len(stored[0]) == len(stored[1])
    assert [snapshots.unseal_outcome(keys, "table/t", blob) for blob in stored] == outcomes


async def test_a_stopped_table_is_not_listed_and_takes_no_money_until_it_is_released(bare):
    async with inside(bare) as (casino, services):
        table, player = await casino.table(), await casino.player(500)
        book = f"table/{table}"
        await services.store.quarantine(
            book, "head", (await services.books.load(book)).head, "a fault"
        )
        with refused("BOOK_QUARANTINED"):
            await player.sit(table, 100, "EUR")
        assert (await casino.balance(player), await player.list_tables()) == (500, [])
        assert await services.store.release(book)
        assert (await player.sit(table, 100, "EUR")).table.seats


async def test_a_worker_stops_though_a_job_is_refused_just_as_it_is_cancelled(bare, monkeypatch):
    reads = []

    async def job():
        while True:
            reads.append(read := asyncio.Future())
            with contextlib.suppress(Refusal):
                await asyncio.gather(read, asyncio.Future())

    jobs = Services.jobs
    monkeypatch.setattr(Services, "jobs", lambda self: jobs(self) | {"refused": job})
    async with asyncio.timeout(60), worker.running(bare.settings()):
        await until(lambda: asyncio.sleep(0, reads))
        reads[0].set_exception(Refusal(pb.REASON_STORE_UNAVAILABLE, "down"))
    assert [read.cancelled() for read in reads] == [False, True]
