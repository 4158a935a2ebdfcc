"""Taking a Redis from format 1 to format 2. Any worker may repeat any step.

A worker of format 1 would take a retired book for one that never was, so it is fenced out.
"""

import asyncio
import contextlib

import msgspec
import structlog

from sette_book import names
from sette_book.keys import BrokenSeal, KeyRing
from sette_book.refusal import Refusal
from sette_service.store import identity, indexes, keyspace, snapshots, troubles
from sette_service.store.backlog import Backlog
from sette_service.store.identity import Identity
from sette_service.store.store import Store

_TABLES_AT_ONCE = 256

# The functions of release 0.1.0 are replaced by these, so that its log says why it cannot commit,
# and so that the status knows of it for as long as it tries for the archiver's lease.
_OLD_LIBRARY = "sette_b368a182"
_REFUSALS = f"""#!lua name={_OLD_LIBRARY}
local function refuse(keys)
  if keys[1] == '{keyspace.ARCHIVER}' then
    local end_ms = redis.call('TIME')[1] * 1000 + 5000
    redis.call('ZADD', '{keyspace.TROUBLES}', end_ms, '{troubles.WORKER_FENCED} 0.1.0')
  end
  return redis.error_reply('ERR Redis holds format 2; replace this worker with a newer release')
end
local names = {{ 'commit', 'lease', 'quarantine', 'release', 'backlog', 'trim', 'settle', 'claim' }}
for n = 1, #names do
  redis.register_function('{_OLD_LIBRARY}_' .. names[n], refuse)
end
redis.register_function('{_OLD_LIBRARY}_note', refuse)
redis.register_function('{_OLD_LIBRARY}_mark', refuse)
"""

log = structlog.get_logger()


async def from_format_1(store: Store, keys: KeyRing, stored: Identity) -> None:
    # First, since it fails if a primary is down, and the old workers can then play on.
    await identity.make_keys(store.router, store.shards)
    for primary in store.router.primaries.values():
        with contextlib.suppress(Refusal):
            await primary.send("FUNCTION", "LOAD", "REPLACE", _REFUSALS)
    its_keys = (keyspace.REQUESTS, keyspace.BOOKS, keyspace.RETIRING)
    shards = range(store.shards)
    await asyncio.gather(*(store.call("upgrade", keyspace.keys(n, *its_keys)) for n in shards))
    if (await store.book(names.LOG)).has_diverged:
        # This is how format 1 held all play after Redis had gone back in time.
        await asyncio.gather(*(Backlog(store).halt(n, keyspace.REWOUND) for n in shards))
    last = ""
    while books := await store.books(keyspace.LOBBY, last, _TABLES_AT_ONCE):
        await asyncio.gather(*(_tag(store, keys, book) for book in books))
        last = books[-1]
    upgraded = msgspec.structs.replace(stored, version=keyspace.STORE_VERSION)
    await store.put(keyspace.IDENTITY, msgspec.json.encode(upgraded))
    log.warning("upgraded Redis", format=keyspace.STORE_VERSION)


async def _tag(store: Store, keys: KeyRing, book: str) -> None:
    sealed = await store.snapshot(book)
    try:
        snapshot = snapshots.read(keys, book, sealed)
    except (BrokenSeal, Refusal):
        return  # Its next commit tags it.
    await store.tag(book, snapshot.head, indexes.tags(snapshot), indexes.summary(snapshot))
