"""The latest token that a platform has given for each player and currency. It is kept sealed."""

import contextlib

import msgspec

from sette_book.keys import BrokenSeal, KeyRing
from sette_engine.snapshot import Launch
from sette_service.store import keyspace
from sette_service.store.store import Store

# Long enough for an adjustment after a dispute. A bet keeps its own copy for as long as it needs.
LIFE_S = 7 * 86_400

_PURPOSE = b"launch"
_decode = msgspec.msgpack.Decoder(Launch).decode


class Launches:
    def __init__(self, store: Store, keys: KeyRing) -> None:
        self._store = store
        self._keys = keys

    async def keep(self, wallet: str, launch: Launch) -> None:
        sealed = self._keys.seal(wallet, _PURPOSE, msgspec.msgpack.encode(launch))
        await self._store.router.send("SET", self._key(wallet), sealed, "EX", LIFE_S)

    async def latest(self, wallet: str) -> Launch | None:
        if sealed := await self._store.get(self._key(wallet)):
            # The next launch puts a damaged one right.
            with contextlib.suppress(BrokenSeal, msgspec.DecodeError):
                return _decode(self._keys.unseal(wallet, _PURPOSE, sealed))
        return None

    def _key(self, wallet: str) -> str:
        return keyspace.key(self._store.shard_of(wallet), f"launch:{wallet}")
