"""`sette status` and `sette monitor`."""

import asyncio

import msgspec
import pytest
import sqlalchemy as sql

from sette import v1 as pb
from sette_book import chain
from sette_book.refusal import Refusal
from sette_cli.local.stack import Stack
from sette_service.archive import checkpoints, schema, segments
from sette_service.auth import keyfiles
from sette_service.ops import status
from tests.service.casino import do, inside, refused, until
from tests.service.commands import sette

BY_HAND = {"archive_after_s": 3600}


async def test_stuck_books_are_found_although_every_lease_puts_them_off(bare, monkeypatch):
    monkeypatch.setattr(status, "OVERDUE_MS", 0)
    monkeypatch.setattr(status, "OLD_TRANSFER_MS", 0)
    async with inside(bare) as (casino, services):
        table, (banker, player) = await casino.seated(2, {"bet_ms": 100})
        assert "All is well" in await sette(bare, "status")
        with refused("WRONG_ROLE"):
            await player.call(pb.GetStatusRequest())
        submit = services.books.submit

        async def stuck(caller, request):
            if request.command.WhichOneof("kind") in ("timeout", "receive"):
                raise Refusal(pb.REASON_NOT_DUE, "stuck")
            return await submit(caller, request)

        monkeypatch.setattr(services.books, "submit", stuck)
        await do(banker, table, "START")
        with refused("NOT_DUE"):
            await player.top_up(table, 70, "EUR")
        await services.store.quarantine("player/p", "head", b"", "a fault")

        async def leased():
            late = (await status.gather(services)).overdue_tables
            return late and late[0].late_ms > 1000

        await until(leased)
        found = await sette(bare, "status", "--json", code=1)
        assert [late["table_id"] for late in found["overdue_tables"]] == [table]
        assert [transfer["amount"] for transfer in found["old_transfers"]] == [70]
        assert "player/p: a fault" in await sette(bare, "status", code=1)


@pytest.mark.slow
async def test_status_answers_with_the_archive_down_and_with_redis_lost(postgres, tmp_path):
    with Stack(tmp_path, workers=0, archive=postgres.new_database()) as stack:
        async with inside(stack) as (casino, _):
            postgres.stop()
            try:
                await casino.player()
                found = await sette(stack, "status", "--json", "--max-lag", 0.001, code=1)
            finally:
                await asyncio.to_thread(postgres.start)
            assert found["attention"] == ["the archive is down", "the archive lags"]
            assert found["unarchived_book_count"] == 1
            casino.redis().flushall()
            assert "has lost its data" in await sette(stack, "status", code=1)


def monitor(stack, *more, code=0):
    key = stack.public_key_path
    return sette(stack, "monitor", "--once", "--json", "--key", key, *more, code=code)


async def test_the_monitor_verifies_each_round_once_as_it_is_archived(bare_on_each_archive):
    stack = bare_on_each_archive
    async with inside(stack, **BY_HAND) as (casino, services):
        table, players = await casino.seated(2, rules={"bank_passes_on": "never"})
        await casino.play_round(table, players)
        await do(players[0], table, "START")
        await do(players[1], table, "BET")
        for _ in ("with a round half archived", "with the rest of it"):
            await services.archiver.flush()
            await checkpoints.advance(services.archive, services.keys)
            assert (await status.gather(services)).unverified_run_count > 0
            assert (await monitor(stack))["rounds"] == 1
            await casino.play_round(table, players)
        assert (await monitor(stack))["records"] == 0
        assert (await status.gather(services)).unverified_run_count == 0


def rewrite(kind, change, *, head):
    """Changes the last record of the last run of a kind of book."""

    def tamper(db):
        query = sql.select(schema.segments).where(schema.segments.c.book.startswith(kind))
        row = db.execute(query.order_by(schema.segments.c.position.desc())).first()
        *before, last = segments.unpack(row.records)
        stored = pb.StoredRecord.FromString(last)
        record = pb.Record.FromString(stored.body)
        change(record)
        stored.body = record.SerializeToString()
        values = {"records": msgspec.msgpack.encode([*before, stored.SerializeToString()])}
        values |= {"head": chain.hash_of(stored.body)} if head else {}
        db.execute(sql.update(schema.segments).filter_by(position=row.position).values(values))

    return tamper


def later(record):
    record.time_ms += 1


@pytest.mark.parametrize(
    ("tamper", "what"),
    [
        (rewrite("table/", later, head=False), "signature is false"),
        (rewrite("wallet/", lambda r: r.ClearField("entries"), head=False), "entries[0] differs"),
        (rewrite("wallet/", later, head=False), "does not end with its head"),
        (rewrite("wallet/", later, head=True), "differ from the checkpoint"),
        (
            lambda db: db.execute(sql.delete(schema.segments).filter_by(position=0)),
            "segment is missing",
        ),
        (
            lambda db: db.execute(sql.update(schema.segments).values(records=b"?")),
            "segment is damaged",
        ),
    ],
)
async def test_a_tampered_archive_raises_an_alarm_that_stays(bare, tamper, what):
    async with inside(bare, **BY_HAND) as (casino, services):
        await casino.play_round(*await casino.seated(2))
        await services.archiver.flush()
        await checkpoints.advance(services.archive, services.keys)
        await services.archive.write(tamper)
        for more in ((), (), ("--from-start",)):
            assert what in (await monitor(bare, *more, code=1))["alarms"][0]["what"]
        assert what in await sette(bare, "status", code=1)


async def test_the_monitor_follows_a_rotation_but_trusts_no_stranger(bare):
    keyfiles.add_keys(bare.keys, signing=True, sealing=False)
    keyfiles.activate_keys(bare.keys)
    watch = ("monitor", "--once", "--from-start", "--key", bare.public_key_path)
    async with inside(bare) as (casino, services):
        await casino.table()
        await casino.archived()
        await sette(bare, *watch)
        unendorse = sql.update(schema.keys).values(endorsement=b"")
        await services.archive.write(lambda db: db.execute(unendorse))
        await sette(bare, *watch, code=1)
