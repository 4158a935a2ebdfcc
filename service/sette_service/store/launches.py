"""The tokens that platforms have given, kept sealed: each launch's, and each wallet's latest."""

import asyncio
import contextlib

import msgspec

from sette_book.keys import BrokenSeal, KeyRing
from sette_engine.snapshot import Launch
from sette_service.auth.launch_tokens import MAX_SESSION_S
from sette_service.store import keyspace
from sette_service.store.store import Store

# Long enough for an adjustment after a dispute. A bet keeps its own copy for as long as it needs.
LATEST_LIFE_S = 7 * 86_400

_PURPOSE = b"launch"
_decode = msgspec.msgpack.Decoder(Launch).decode


class Launches:
    def __init__(self, store: Store, keys: KeyRing) -> None:
        self._store = store
        self._keys = keys

    async def keep(self, wallet: str, launch_id: str, launch: Launch) -> None:
        sealed = self._keys.seal(wallet, _PURPOSE, msgspec.msgpack.encode(launch))
        await asyncio.gather(
            *(
                self._store.router.send("SET", self._key(wallet, id_), sealed, "EX", life_s)
                for id_, life_s in ((launch_id, MAX_SESSION_S), ("", LATEST_LIFE_S))
            )
        )

    async def find(self, wallet: str, launch_id: str = "") -> Launch | None:
        """Without an id, the latest."""
        if sealed := await self._store.get(self._key(wallet, launch_id)):
            # The next launch puts a damaged one right.
            with contextlib.suppress(BrokenSeal, msgspec.DecodeError):
                return _decode(self._keys.unseal(wallet, _PURPOSE, sealed))
        return None

    def _key(self, wallet: str, launch_id: str) -> str:
        return keyspace.key(self._store.shard_of(wallet), f"launch:{launch_id}:{wallet}")
