"""Which worker should get a table's calls. It is only a hint, as any worker can serve any table."""

import asyncio
import functools
import hashlib
from collections.abc import Awaitable, Callable, Sequence
from typing import Any
from urllib.parse import quote

from google.protobuf.message import Message

TABLE_HEADER = "sette-table"
# A proxy that routes by table names the worker in this header of its responses.
WORKER_HEADER = "sette-worker"

RECHECK_S = 2.0
_MAX_ID_CHARACTERS = 128
_RANKED_TABLES = 16_384


def table_of(request: Message) -> str:
    """Empty if it names none. An overlong id is for a worker to refuse, and might fit no header."""
    table_id: str = getattr(request, "table_id", "")
    return table_id if len(table_id) <= _MAX_ID_CHARACTERS else ""


def hint(table_id: str) -> tuple[tuple[str, str], ...]:
    """Spelt as a browser sends `encodeURIComponent(id)` in a query, as a proxy hashes bytes."""
    return ((TABLE_HEADER, quote(table_id, safe="!()*")),) if table_id else ()


def worker_in(metadata: Any) -> str:
    return next((value for name, value in metadata or () if name == WORKER_HEADER), "")


class Rendezvous:
    """Each table ranks the addresses by a hash, and goes to the first that has not failed."""

    def __init__(self, addresses: Sequence[str], serves: Callable[[str], Awaitable[bool]]) -> None:
        self._ranking = functools.lru_cache(_RANKED_TABLES)(functools.partial(_rank, addresses))
        self._serves = serves
        # Each with the task that waits for its return. The latest failure is last.
        self._failed: dict[str, asyncio.Task[None]] = {}

    def address_for(self, table_id: str, detours: int = 0) -> str:
        """Each detour goes one further down the ranking, and round again at its end."""
        addresses = self._ranking(table_id)
        if self._failed:
            addresses = [at for at in addresses if at not in self._failed] or list(self._failed)
        return addresses[detours % len(addresses)]

    def avoid(self, address: str) -> None:
        waiting = self._failed.pop(address, None)
        self._failed[address] = waiting or asyncio.create_task(self._await_return(address))

    def close(self) -> None:
        for waiting in self._failed.values():
            waiting.cancel()

    async def _await_return(self, address: str) -> None:
        """By health checks, as players' own calls would each time wait on a frozen worker."""
        while True:
            await asyncio.sleep(RECHECK_S)
            if await self._serves(address):
                del self._failed[address]
                return


def _rank(addresses: Sequence[str], table_id: str) -> list[str]:
    # Clients of different releases agree only for as long as this stays the same.
    return sorted(addresses, key=lambda at: hashlib.sha256(f"{at} {table_id}".encode()).digest())
