"""Faults that let books and ids retire from Redis, and then ask for them again."""

import asyncio
import contextlib
import copy

import sqlalchemy as sql

from sette import v1 as pb
from sette_book import names
from sette_book.permanent_ids import digest, payment_id
from sette_service.archive import schema
from sette_service.archive.database import Archive
from sette_service.store import keyspace
from tests.chaos.crowd import config_of
from tests.chaos.deployment import key_of, shard_of


async def replace_table(site, crowd, rng):
    """One closes in mid-play and the next opens. The id of an earlier one must stay taken."""
    room = rng.choice(crowd.rooms)
    closing = room.table
    room.close.set()
    await crowd.until(lambda: room.table != closing)
    retired = rng.choice(crowd.closed_tables)
    await site.until_gone(names.table_book(retired))
    again = pb.CreateTableRequest(table_id=retired, config=config_of(room.preset))
    await crowd.operator.expect(again, "TABLE_EXISTS")


async def refill_retired_wallet(site, crowd, rng):
    """It is then emptied again. A refusal from when it was empty must stand while it is not."""
    crowd.guests.rotate()
    guest, amount, operator = crowd.guests[0], rng.randint(1, 500), crowd.operator
    await site.until_gone(crowd.wallet_of(guest.subject))
    crowd.counts["wallets_retired"] += 1
    await operator.pay(pb.DepositRequest, guest.subject, amount)
    if guest.refused:
        await operator.expect(copy.copy(guest.refused), "WALLET_SHORT")
    await operator.pay(pb.WithdrawRequest, guest.subject, amount)
    guest.refused = await operator.pay(pb.WithdrawRequest, guest.subject, 1, refused="WALLET_SHORT")


async def repeat_retired_payment(site, crowd, rng):
    """Under a new request id, so that only its reference can stop it."""
    client, request, first = rng.choice(crowd.diary.payments)
    book = crowd.wallet_of(request.wallet.player)
    await site.until_gone(book, b"id:" + payment_id(request.reference))
    again = await client.call(copy.copy(request), success="repeated")
    if again.line != first.line:
        crowd.diary.complain(f"payment {request.reference} was answered in two ways")


async def repeat_retired_buy_in(site, crowd, rng):
    await crowd.until(lambda: crowd.diary.buy_ins)
    client, request, first = rng.choice(crowd.diary.buy_ins)
    book = names.wallet_book(client.player_id, request.currency)
    await site.until_gone(book, b"id:" + digest("request", client.player_id, request.request_id))
    # Redis would forget the request in a few minutes, and until then would not ask the archive.
    requests = keyspace.key(shard_of(book), keyspace.REQUESTS)
    await site.ask("HDEL", requests, digest(book, client.player_id, request.request_id))
    again = await client.send(request)
    if again.update.changes != first.update.changes:
        crowd.diary.complain(f"buy-in {request.request_id} was answered in two ways")


async def count_retired(site, crowd):
    keys = (key_of(names.table_book(table)) for table in crowd.closed_tables)
    held = await asyncio.gather(*(site.ask("EXISTS", key) for key in keys))
    with contextlib.closing(Archive(site.stack.archive)) as archive:
        query = sql.select(sql.func.count()).select_from(schema.permanent_ids)
        ids = await archive.read(lambda db: db.scalar(query))
    return {"tables": held.count(0), "wallets": crowd.counts["wallets_retired"], "ids": ids}
