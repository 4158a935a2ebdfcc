"""Redis's side of an erasure: telling the workers, and dropping the keys that are one player's."""

from sette_book import names
from sette_service.store import keyspace
from sette_service.store.reality_checks import interval_key
from sette_service.store.store import Store

# A worker that is cut off for longer still remembers a player again when they sit down.
_NEWS_LIFE_MS = 3_600_000
_KEYS_PER_SCAN = 1_000


async def announce(store: Store, player_id: str) -> None:
    now_ms = store.clock.now_ms()
    await store.write("ZREMRANGEBYSCORE", keyspace.ERASED, 0, now_ms - _NEWS_LIFE_MS)
    await store.write("ZADD", keyspace.ERASED, now_ms, f"{player_id} {now_ms}")


async def announced(store: Store, since_ms: int) -> set[tuple[str, str]]:
    """Each erasure's player and time."""
    members = await store.router.send("ZRANGE", keyspace.ERASED, since_ms, "inf", "BYSCORE")
    return {member.decode(errors="replace").partition(" ")[::2] for member in members}


async def launched_wallets(store: Store, player_id: str) -> dict[str, str]:
    """By key, the wallet of each launch that is kept. No index has them, so all keys are read."""
    prefix, found = names.wallet_book(player_id, ""), dict[str, str]()
    pattern = f"{keyspace.PREFIX}*:launch:*:{prefix}*"
    for primary in list(store.router.primaries.values()):
        cursor = None
        while cursor != b"0":
            query = (cursor or 0, "MATCH", pattern, "COUNT", _KEYS_PER_SCAN)
            cursor, keys = await primary.send("SCAN", *query)
            found |= {key: key[key.index(prefix) :] for key in map(bytes.decode, keys)}
    return found


async def drop_keys(store: Store, player_id: str) -> None:
    for key in (*await launched_wallets(store, player_id), interval_key(store, player_id)):
        await store.write("DEL", key)
