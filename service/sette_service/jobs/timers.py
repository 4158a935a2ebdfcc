"""Waking books that nobody calls: time-outs, house top-ups, and what a dead worker began."""

import asyncio
import contextlib

from sette import v1 as pb
from sette_book.refusal import Refusal
from sette_game import timeouts
from sette_service.auth.tokens import SERVICE
from sette_service.commit.facts import Facts
from sette_service.commit.requests import Decision, Request
from sette_service.commit.submit import Books
from sette_service.jobs.platform_calls import PlatformCalls
from sette_service.jobs.pools import Pools
from sette_service.jobs.transfers import Relay
from sette_service.runtime import metrics, ticks
from sette_service.runtime.tasks import Tasks
from sette_service.store.store import Store

# Short enough that a book which a dead worker leased is woken before it counts as an outage.
LEASE_MS = 2_000
LEASED_PER_POLL = 64
MAX_WAKING = 2_048


class Timers:
    def __init__(
        self,
        store: Store,
        books: Books,
        facts: Facts,
        relay: Relay,
        pools: Pools,
        calls: PlatformCalls,
        tasks: Tasks,
    ) -> None:
        self._store = store
        self._books = books
        self._facts = facts
        self._relay = relay
        self._pools = pools
        self._calls = calls
        self._tasks = tasks
        self._waking: set[str] = set()
        self._soon: dict[str, asyncio.TimerHandle] = {}

    async def run(self) -> None:
        try:
            while True:
                with contextlib.suppress(Refusal):
                    await asyncio.gather(
                        self._store.read_clock(), self._store.on_each_primary(self._poll)
                    )
                await ticks.after()
        finally:
            for handle in self._soon.values():
                handle.cancel()

    def on_commit(self, made: list[Decision]) -> None:
        """Be on time for a wait so short that the next poll would much prolong it."""
        now_ms = self._store.clock.now_ms()
        for decision in made:
            book, wait_ms = decision.commit.book, decision.commit.wake_ms - now_ms
            if handle := self._soon.pop(book, None):
                handle.cancel()
            if 0 <= wait_ms <= 2_000 * ticks.TICK_S:
                loop = asyncio.get_running_loop()
                self._soon[book] = loop.call_later((wait_ms + 2) / 1000, self._poll_for, book)

    def _poll_for(self, book: str) -> None:
        del self._soon[book]
        self._tasks.spawn(self._poll([self._store.shard_of(book)]))

    async def _poll(self, shards: list[int]) -> None:
        facts = self._facts.of_service()
        parked = not (facts.service_paused or facts.memory_full)
        while len(self._waking) < MAX_WAKING and shards:
            due = await self._store.lease(LEASE_MS, LEASED_PER_POLL, parked=parked, shards=shards)
            for book in set().union(*due.values()) - self._waking:
                self._waking.add(book)
                self._tasks.spawn(self._wake(book))
            shards = [shard for shard, books in due.items() if len(books) >= LEASED_PER_POLL]

    async def _wake(self, book: str) -> None:
        """A refusal ends this quietly: the work is done, or is due again when the lease ends."""
        try:
            snapshot = await self._books.load(book)
            for transfer in snapshot.state.accounts.unresolved() if snapshot.state else ():
                self._relay.carry(transfer)
            self._calls.attend(book, snapshot)
            with contextlib.suppress(Refusal):
                await self._pools.attend(snapshot)
            table = snapshot.table
            if table and 0 < timeouts.due_ms(table) <= self._store.clock.now_ms():
                timeout = Request(book, pb.Command(timeout=pb.Timeout()))
                record, _ = await self._books.submit(SERVICE, timeout)
                metrics.TIMER_LAG.observe((record.time_ms - timeouts.due_ms(table)) / 1000)
        finally:
            self._waking.discard(book)
