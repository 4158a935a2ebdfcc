"""Troubles that only one worker can see, shared so that any worker's status tells of them."""

import contextlib

from sette_book.refusal import Refusal
from sette_service.store import keyspace
from sette_service.store.store import Store

# A trouble that is not reported again is over after this long.
LIFE_MS = 20_000
MAX_TROUBLES = 100

JOB_FAILING = "job_failing"
ARCHIVE_UNWRITABLE = "archive_unwritable"
# A worker cannot read a book that another has written.
WORKER_OUTDATED = "worker_outdated"
# A worker of format 1 has been fenced out, and still runs.
WORKER_FENCED = "worker_fenced"


class Troubles:
    def __init__(self, store: Store) -> None:
        self._store = store
        # This worker's own, with when each ends, as Redis may be the trouble.
        self._own: dict[str, int] = {}

    def report(self, kind: str, detail: str) -> None:
        """Without waiting, and cheap to repeat."""
        now_ms, member = self._store.clock.now_ms(), f"{kind} {detail}"
        if self._own.get(member, 0) > now_ms + LIFE_MS * 3 // 4:
            return
        self._own = {own: end_ms for own, end_ms in self._own.items() if end_ms > now_ms}
        if member in self._own or len(self._own) < MAX_TROUBLES:
            self._own[member] = now_ms + LIFE_MS
            self._store.write("ZREMRANGEBYSCORE", keyspace.TROUBLES, 0, now_ms)
            self._store.write("ZADD", keyspace.TROUBLES, now_ms + LIFE_MS, member)

    def withdraw(self, kind: str) -> None:
        for member in [own for own in self._own if own.partition(" ")[0] == kind]:
            del self._own[member]
            self._store.write("ZREM", keyspace.TROUBLES, member)

    async def read(self) -> dict[str, list[str]]:
        """The details, by kind."""
        now_ms = self._store.clock.now_ms()
        members = {own for own, end_ms in self._own.items() if end_ms > now_ms}
        with contextlib.suppress(Refusal):
            query = (now_ms, "inf", "BYSCORE")
            shared = await self._store.router.send("ZRANGE", keyspace.TROUBLES, *query)
            members.update(member.decode(errors="replace") for member in shared)
        found: dict[str, list[str]] = {}
        for kind, _, detail in (member.partition(" ") for member in sorted(members)):
            found.setdefault(kind, []).append(detail)
        return found
