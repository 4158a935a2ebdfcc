"""A worker's parts, wired together. Nothing here knows how calls arrive."""

import redis.asyncio as redis

from sette_book.keys import KeyRing
from sette_service.books import Books
from sette_service.history import History
from sette_service.relay import Relay
from sette_service.settings import Settings
from sette_service.store.link import Link
from sette_service.store.store import Store
from sette_service.tasks import Tasks
from sette_service.timers import Timers
from sette_service.watching import Watching


class Core:
    def __init__(self, client: redis.Redis, settings: Settings, keys: KeyRing) -> None:
        link = Link(client, replicas=settings.replicas, timeout_s=settings.redis_timeout_s)
        self.keys = keys
        self.tasks = Tasks()
        self.store = Store(link, settings.shards)
        self.history = History(self.store)
        self.books = Books(self.store, self.history, keys)
        self.relay = Relay(self.books, self.tasks)
        self.timers = Timers(self.store, self.books, self.relay, self.tasks)
        self.watching = Watching(client, self.store, self.books, self.history, keys, self.tasks)
        self.books.on_commit += [self.watching.notice, self.relay.notice, self.timers.notice]

    def now_ms(self) -> int:
        return self.store.clock.now_ms()
