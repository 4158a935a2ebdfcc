"""When each player's interval between reality checks began.

It is no part of their book, where each acknowledgement would make a whole shard's bets read again.
"""

from sette_book import names
from sette_service.store import keyspace
from sette_service.store.store import Store

# A player who has been away for this long starts afresh.
LIFE_MS = 900_000


async def began_ms(store: Store, player_id: str, *, restart: bool = False) -> int:
    key = interval_key(store, player_id)
    return int(await store.call("interval", [key], int(restart), LIFE_MS))


def interval_key(store: Store, player_id: str) -> str:
    return keyspace.key(store.shard_of(names.player_book(player_id)), f"interval:{player_id}")
