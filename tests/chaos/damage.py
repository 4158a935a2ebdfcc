"""Faults that damage what Redis holds, and repair it as `sette recover` does during play."""

import asyncio
import functools
import math

from sette_book import names
from sette_client import SetteError
from sette_service.recovery.one_book import drop_side_records, recover_book
from sette_service.runtime.settings import CannotStart
from sette_service.store import keyspace
from tests.chaos.deployment import SHARDS, key_of
from tests.chaos.diary import CURRENCY

# In one step, as a busy book changes between a read and a write.
_FLIP = """
local sealed = redis.call('HGET', KEYS[1], 'snapshot')
if not sealed then return 0 end
local at = ARGV[1] % #sealed + 1
local flipped = string.char(bit.bxor(sealed:byte(at), tonumber(ARGV[2])))
local damaged = sealed:sub(1, at - 1) .. flipped .. sealed:sub(at + 1)
return redis.call('HSET', KEYS[1], 'snapshot', damaged)
"""
# What a repair may say when another fault gets in its way.
_TRY_AGAIN = ("cannot use Redis: ", "the recovery stopped, and can be run again")
_PAUSE_S = 0.2


async def damage_table(site, crowd, rng):
    while True:
        table = rng.choice(crowd.rooms).table
        if await _damage(site, crowd, rng, names.table_book(table), crowd.prober.get_table, table):
            return


async def damage_wallet(site, crowd, rng):
    subject = rng.choice([*crowd.players, *crowd.customers])
    if customer := crowd.customers.get(subject):
        customer.has_lost_tokens = True
    read = functools.partial(crowd.prober.wallet, currency=CURRENCY, owner_id=crowd.owners[subject])
    while not await _damage(site, crowd, rng, crowd.wallet_of(subject), read):
        pass


async def add_unreadable_side_record(site, _crowd, rng):
    key, unreadable = keyspace.key(rng.randrange(SHARDS), keyspace.SIDE_RECORDS), rng.randbytes(40)
    await site.ask("ZADD", key, 1, unreadable)
    while score := await site.ask("ZSCORE", key, unreadable):
        # The archiver must set it aside first.
        if float(score) == math.inf:
            await _repair(drop_side_records(site.settings(), apply=True))
        else:
            await asyncio.sleep(_PAUSE_S)


async def _damage(site, crowd, rng, book, read, *arguments):
    """Flip a bit and read the book. False if a commit from a worker's cache wrote over it first."""
    with crowd.diary.explaining("BOOK_QUARANTINED", book):
        await site.ask("EVAL", _FLIP, 1, key_of(book), rng.randrange(2**20), 1 << rng.randrange(8))
        try:
            await read(*arguments)
        except SetteError as error:
            if error.reason != "BOOK_QUARANTINED":
                raise
        stopped = False
        while why := await site.ask("HGET", key_of(book), "quarantined"):
            assert why.decode() == keyspace.DAMAGED, f"{book} is quarantined: {why}"
            stopped = True
            await _repair(recover_book(site.settings(), book, apply=True))
    crowd.counts["books_rebuilt"] += stopped
    return stopped


async def _repair(attempt):
    try:
        await attempt
    except CannotStart as error:
        if not str(error).startswith(_TRY_AGAIN):
            raise
        await asyncio.sleep(_PAUSE_S)
