"""A worker's parts, wired together. Nothing here knows how calls arrive."""

from collections.abc import Coroutine
from typing import Any

from sette import v1 as pb
from sette_book.keys import KeyRing
from sette_service.archive.archiver import Archiver
from sette_service.archive.database import Archive
from sette_service.archive.history import History
from sette_service.archive.people import People
from sette_service.archive.round_search import RoundSearch
from sette_service.auth.tokens import Caller
from sette_service.commit.facts import Facts
from sette_service.commit.submit import Books, Request
from sette_service.jobs.control_broadcast import ControlBroadcast
from sette_service.jobs.house_edge import HouseEdgeCheck
from sette_service.jobs.memory_watch import MemoryWatch
from sette_service.jobs.rollback_guard import RollbackGuard
from sette_service.jobs.timers import Timers
from sette_service.jobs.transfers import Relay
from sette_service.runtime.settings import Settings
from sette_service.runtime.tasks import Tasks
from sette_service.store.backlog import Backlog
from sette_service.store.router import Router
from sette_service.store.store import Store
from sette_service.store.topology import Client
from sette_service.watch.hub import WatchHub


class Services:
    def __init__(self, client: Client, archive: Archive, settings: Settings, keys: KeyRing) -> None:
        router = Router(client, replicas=settings.replicas, timeout_s=settings.redis_timeout_s)
        self.keys = keys
        self.tasks = Tasks()
        self.store = store = Store(router, settings.shards)

        self.archive = archive
        self.backlog = Backlog(store)
        self.archiver = Archiver(store, self.backlog, archive, keys, settings.archive_after_s)
        self.rollback_guard = RollbackGuard(store, self.archiver)
        self.memory_watch = MemoryWatch(store, settings.memory_mark_bytes)
        self.history = History(store, archive)
        self.rounds = RoundSearch(self.backlog, archive, keys)
        self.people = People(self.backlog, archive, keys)

        self.books = Books(store, self.history, keys, self._gather)
        self.facts = Facts(load=self.books.load, store=store)
        self.house_edge = HouseEdgeCheck()
        self.relay = Relay(self.books, self.tasks)
        self.timers = Timers(store, self.books, self.relay, self.tasks)
        self.control_broadcast = ControlBroadcast(store, self.books, self.facts, self.relay, keys)
        self.hub = WatchHub(client, store, self.books, self.history, keys, self.tasks)
        self.books.on_commit += [self.hub.on_commit, self.relay.on_commit, self.timers.on_commit]

    def loops(self) -> list[Coroutine[Any, Any, None]]:
        """What runs for as long as the worker serves, besides the router."""
        parts = (
            self.rollback_guard,
            self.memory_watch,
            self.control_broadcast,
            self.facts,
            self.timers,
            self.hub,
            self.archiver,
        )
        return [part.run() for part in parts]

    def now_ms(self) -> int:
        return self.store.clock.now_ms()

    async def _gather(self, caller: Caller, request: Request) -> pb.Facts | None:
        # Facts are read from books, and books are decided on facts.
        return await self.facts.gather(caller, request)
