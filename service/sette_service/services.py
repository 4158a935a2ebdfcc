"""A worker's parts, wired together. Nothing here knows how calls arrive."""

import asyncio
import functools
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from sette import v1 as pb
from sette_book.keys import KeyRing
from sette_book.names import DEFAULT_BRAND
from sette_book.refusal import Refusal
from sette_service.archive import migration, takings
from sette_service.archive.archiver import Archiver
from sette_service.archive.child import Child
from sette_service.archive.database import Archive
from sette_service.archive.history import History
from sette_service.archive.people import People
from sette_service.archive.retirer import Retirer
from sette_service.archive.round_search import RoundSearch
from sette_service.commit.facts import Facts
from sette_service.commit.free_actions import Allowance
from sette_service.commit.load import Loader
from sette_service.commit.submit import Books
from sette_service.jobs.control_broadcast import ControlBroadcast
from sette_service.jobs.erasure import Erasure
from sette_service.jobs.headcount import Headcount
from sette_service.jobs.house_edge import HouseEdgeCheck
from sette_service.jobs.memory_watch import MemoryWatch
from sette_service.jobs.platform_calls import PlatformCalls
from sette_service.jobs.pools import Pools
from sette_service.jobs.rollback_guard import RollbackGuard
from sette_service.jobs.seat_finder import SeatFinder
from sette_service.jobs.timers import Timers
from sette_service.jobs.transfers import Relay
from sette_service.jobs.unseating import Unseating
from sette_service.platforms.platforms import Platforms
from sette_service.runtime.settings import Settings
from sette_service.runtime.tasks import Tasks
from sette_service.store.backlog import Backlog
from sette_service.store.launches import Launches
from sette_service.store.router import Router
from sette_service.store.store import Store
from sette_service.store.topology import Client
from sette_service.store.troubles import Troubles
from sette_service.watch.hub import WatchHub

if TYPE_CHECKING:
    from sette_service.jobs.witnessing import Witnessing


class Services:
    def __init__(
        self,
        client: Client,
        archive: Archive,
        settings: Settings,
        keys: KeyRing,
        router: Router | None = None,
    ) -> None:
        timeout_s = settings.redis_timeout_s
        router = router or Router(client, replicas=settings.replicas, timeout_s=timeout_s)
        self.settings = settings
        self.keys = keys
        self.tasks = Tasks()
        self.store = store = Store(router, settings.shards)
        self.troubles = Troubles(store)

        self.archive = archive
        self.backlog = Backlog(store)
        self.archiver = Archiver(store, archive, keys, self.troubles, settings.archive_after_s)
        self.archiver_child = Child(settings, keys, archive)
        self.retirer = Retirer(
            store, archive, self.archiver, keys, self.troubles, settings.retire_after_s
        )
        self.rollback_guard = RollbackGuard(store, self.archiver)
        self.memory_watch = MemoryWatch(store, settings.memory_mark_bytes)
        self.history = History(store, archive)
        self.rounds = RoundSearch(self.backlog, archive, keys)
        self.people = People(self.backlog, archive, keys)
        self.witnessing = self._witnessing()

        loader = Loader(store, self.history, keys, self.troubles)
        self.facts = Facts(loader.load, store, settings)
        self.books = Books(
            store, loader, self.facts, keys, Allowance(settings.rate_limit), self.tasks
        )
        self.house_edge = HouseEdgeCheck()
        self.relay = Relay(self.books, self.tasks)
        self.pools = Pools(store, self.books, self.relay)
        self.seat_finder = SeatFinder(store, self.books, self.pools, keys)
        self.platforms = Platforms(settings, Launches(store, keys), self.tasks)
        self.calls = PlatformCalls(store, self.books, self.platforms, self.tasks)
        self.timers = Timers(
            store, self.books, self.facts, self.relay, self.pools, self.calls, self.tasks
        )
        self.control_broadcast = ControlBroadcast(store, self.books, self.facts, keys)
        self.unseating = Unseating(store, self.books, self.facts, self.relay)
        self.headcount = Headcount(store, self.books)
        # The reports that are being made, by their callers' ids.
        self.reporting: dict[str, asyncio.Task[None]] = {}
        self.erasure = Erasure(
            client, store, archive, self.history, self.people, self.books, self.tasks
        )
        self.hub = WatchHub(client, store, self.books, self.history, keys, self.tasks)
        self.books.on_commit += [self.hub.on_commit, self.relay.on_commit, self.timers.on_commit]
        if settings.brands:
            self.books.on_commit.append(self.calls.on_commit)

    def jobs(self) -> dict[str, Callable[[], Awaitable[None]]]:
        """What runs for as long as the worker serves, besides the router."""
        count_takings = functools.partial(takings.keep, self.archive, self.now_ms)
        return {
            "rollback_guard": self.rollback_guard.run,
            "memory_watch": self.memory_watch.run,
            "control_broadcast": self.control_broadcast.run,
            "unseating": self.unseating.run,
            "facts": self.facts.run,
            "marks": self.facts.follow_marks,
            "timers": self.timers.run,
            "watch_hub": self.hub.run,
            "archiver": functools.partial(self.archiver.run, self.archiver_child.step),
            "archiver_child": self.archiver_child.run,
            "retirer": self.retirer.run,
            "erasures": self.erasure.run,
            "migration": functools.partial(migration.run, self.archive, self.archiver),
            **({"witnessing": self.witnessing.run} if self.witnessing else {}),
            **({"takings": count_takings} if self.settings.office else {}),
        }

    def _witnessing(self) -> "Witnessing | None":
        if (policy := self.settings.witness_policy) is None:
            return None
        # Imported here, as it brings an HTTP client that most workers do not need.
        from sette_service.jobs.witnessing import Witnessing

        return Witnessing(policy, self.archive, self.archiver, self.keys, self.now_ms)

    def now_ms(self) -> int:
        return self.store.clock.now_ms()

    def check_brand(self, brand: str) -> str:
        """Empty and the default brand are always known."""
        if brand not in ("", DEFAULT_BRAND) and brand not in self.settings.brands:
            raise Refusal(pb.REASON_UNKNOWN_BRAND, f"there is no brand {brand[:40]!a}")
        return brand

    def id_of(self, subject: str, brand: str) -> str:
        return self.keys.opaque_id(subject, self.check_brand(brand))
