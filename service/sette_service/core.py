"""A worker's parts, wired together. Nothing here knows how calls arrive."""

from collections.abc import Coroutine
from typing import Any

import redis.asyncio as redis

from sette import v1 as pb
from sette_book.keys import KeyRing
from sette_service.archive.archiver import Archiver
from sette_service.archive.database import Archive
from sette_service.books import Books, Request
from sette_service.directory import Directory
from sette_service.edge import Edges
from sette_service.facts import Facts
from sette_service.guard import Guard
from sette_service.history import History
from sette_service.relay import Relay
from sette_service.rounds import Rounds
from sette_service.settings import Settings
from sette_service.store.backlog import Backlog
from sette_service.store.link import Link
from sette_service.store.store import Store
from sette_service.tasks import Tasks
from sette_service.timers import Timers
from sette_service.tokens import Caller
from sette_service.watching import Watching


class Core:
    def __init__(
        self, client: redis.Redis, archive: Archive, settings: Settings, keys: KeyRing
    ) -> None:
        link = Link(client, replicas=settings.replicas, timeout_s=settings.redis_timeout_s)
        self.keys = keys
        self.tasks = Tasks()
        self.store = store = Store(link, settings.shards)

        self.archive = archive
        self.backlog = Backlog(store)
        self.archiver = Archiver(store, self.backlog, archive, keys, settings.archive_after_s)
        self.guard = Guard(store, self.archiver, settings.memory_mark_bytes)
        self.history = History(store, archive)
        self.rounds = Rounds(self.backlog, archive, keys)
        self.directory = Directory(self.backlog, archive, keys)

        self.books = Books(store, self.history, keys, self._gather)
        self.facts = Facts(load=self.books.load, store=store)
        self.edges = Edges()
        self.relay = Relay(self.books, self.tasks)
        self.timers = Timers(store, self.books, self.relay, self.tasks)
        self.watching = Watching(client, store, self.books, self.history, keys, self.tasks)
        self.books.on_commit += [self.watching.notice, self.relay.notice, self.timers.notice]

    def loops(self) -> list[Coroutine[Any, Any, None]]:
        """What runs for as long as the worker serves, besides the link."""
        parts = (self.guard, self.facts, self.timers, self.watching, self.archiver)
        return [part.run() for part in parts]

    def now_ms(self) -> int:
        return self.store.clock.now_ms()

    async def _gather(self, caller: Caller, request: Request) -> pb.Facts | None:
        # Facts are read from books, and books are decided on facts.
        return await self.facts.gather(caller, request)
