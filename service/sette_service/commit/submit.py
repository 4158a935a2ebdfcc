"""`submit`, the one way in which any book changes: load, decide, commit, notify."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import structlog

from sette import v1 as pb
from sette_book import chain
from sette_book.keys import KeyRing
from sette_book.permanent_ids import is_payment
from sette_book.refusal import Refusal
from sette_engine import records
from sette_engine.snapshot import Snapshot
from sette_game.views import Label
from sette_service.archive.retired import older
from sette_service.auth.tokens import SERVICE, Caller
from sette_service.commit import free_actions, writes
from sette_service.commit.facts import Facts, Gathered
from sette_service.commit.free_actions import Allowance
from sette_service.commit.load import Loader
from sette_service.runtime import logs, metrics
from sette_service.store import keyspace, snapshots
from sette_service.store.router import unavailable
from sette_service.store.snapshots import fingerprint
from sette_service.store.store import (
    Commit,
    Done,
    Halted,
    Known,
    Quarantined,
    Retired,
    Stale,
    Store,
)

MAX_ATTEMPTS = 32
MAX_WAITING = 256
CACHED_BOOKS = 32_768
# Less than half the life of a request id, so that a copy is either remembered or too late.
MAX_REQUEST_AGE_MS = 60_000

log = structlog.get_logger()


@dataclass(slots=True)
class Request:
    book: str
    command: pb.Command
    request_id: str = ""
    # A refusal found outside the book. It stands unless the request was decided before.
    prior_refusal: Refusal | None = None
    # Names for the table's views.
    labels: Mapping[str, Label] = field(default_factory=dict)
    # When the caller first sent it; zero if a late copy is harmless anyway.
    issued_ms: int = 0
    # The time from which it must not be decided any more; zero if there is none.
    not_after_ms: int = 0


class Result(NamedTuple):
    """The record that a request made, perhaps long ago, and the book as it is now."""

    record: pb.Record
    snapshot: Snapshot


class Committed(NamedTuple):
    """A record that this worker has just made durable. Listeners must change none of it."""

    record: pb.Record
    snapshot: Snapshot
    commit: Commit
    listeners: int


class _Turns:
    """The calls to one book, which this worker takes one at a time."""

    def __init__(self) -> None:
        self.lock = asyncio.Lock()
        self.callers = 0


@dataclass(slots=True)
class _Submission:
    """A request on its way, with what its attempts have learnt."""

    caller: Caller
    request: Request
    gathered: Gathered
    # Whether it has been charged to its sender's allowance of free actions.
    charged: bool = False
    # As in `Commit`.
    looked_up: int = -1
    archived_head: bytes = b""


class Books:
    def __init__(
        self, store: Store, loader: Loader, facts: Facts, keys: KeyRing, allowance: Allowance
    ) -> None:
        self.load, self.recall = loader.load, loader.recall
        self.on_commit: list[Callable[[Committed], None]] = []
        self._store = store
        self._loader = loader
        self._facts = facts
        self._keys = keys
        self._allowance = allowance
        # Encoded snapshots. A stale one costs a retry, since even a refusal is committed.
        self._cache: dict[str, bytes] = {}
        self._turns: dict[str, _Turns] = {}

    async def submit(self, caller: Caller, request: Request) -> Result:
        """Decide a request once, however often and wherever it is sent. Raises `Refusal`."""
        gathered = await self._facts.gather(caller, request.book, request.command)
        # Taking turns here leaves only races with other workers to be lost.
        turns = self._turns.get(request.book) or self._turns.setdefault(request.book, _Turns())
        if turns.callers >= MAX_WAITING and caller.role != pb.ROLE_SERVICE:
            raise Refusal(pb.REASON_OVERLOADED, "too many calls are waiting for this book")
        turns.callers += 1
        try:
            async with turns.lock:
                return await self._settle(_Submission(caller, request, gathered))
        finally:
            turns.callers -= 1
            if not turns.callers:
                del self._turns[request.book]

    async def _settle(self, submission: _Submission) -> Result:
        book = submission.request.book
        if not self._store.router.up:
            # Or each in the queue would wait out a time-out of its own.
            raise unavailable()
        for _ in range(MAX_ATTEMPTS):
            if book not in self._cache:
                await self._adopt(book, await self._store.snapshot(book))
            if result := await self._attempt(submission):
                return result
        raise Refusal(pb.REASON_CONTENDED, "the book is too busy; send the same request again")

    async def _attempt(self, submission: _Submission) -> Result | None:
        request, caller = submission.request, submission.caller
        book, command = request.book, request.command
        snapshot = self._cached(book)
        if free_actions.calls_for_new_draw(snapshot, command):
            renewal = Request(book, pb.Command(renew_draw=pb.RenewDraw()))
            await self._attempt(_Submission(SERVICE, renewal, submission.gathered))
            return None
        head, now_ms = snapshot.head, self._store.clock.now_ms()
        actor = pb.Actor(role=caller.role, id=caller.id)
        facts = submission.gathered.facts
        record = records.begin(
            book, snapshot, actor, command, now_ms, request_id=request.request_id, facts=facts
        )
        refusal = None
        try:
            self._decide(submission, snapshot, record)
        except Refusal as error:
            refusal = error
        except Exception as error:
            await self._quarantine(book, head, error)
            return None
        if caller.role == pb.ROLE_PLAYER and (refusal or free_actions.is_free(command)):
            submission.charged = submission.charged or self._allowance.take(caller.id)
            if not submission.charged:
                refusal = free_actions.used_up()

        commit, plain = writes.of_outcome(self._keys, record, refusal, now_ms), b""
        if submission.looked_up >= 0:
            commit = commit._replace(
                looked_up=submission.looked_up, archived_head=submission.archived_head
            )
        if not refusal:
            commit, plain = writes.with_record(commit, self._keys, record, snapshot)
        elif commit.outcome and command.HasField("act"):
            # Afresh, as the refusal may have left the first copy half changed.
            before = self._cached(book)
            commit = writes.with_refusal(commit, self._keys, record, before, refusal.reason)

        match await self._store.commit(book, commit):
            case Done() if refusal:
                raise Refusal(refusal.reason, refusal.detail)
            case Done(listeners):
                self._keep(book, plain)
                self._announce(Committed(record, snapshot, commit, listeners))
                return Result(record, snapshot)
            case Known() as known:
                return await self._first_outcome(request, commit.permanent_id, known)
            case Retired() as retired:
                return await self._ask_archive(submission, commit.permanent_id, retired)
            case Stale(current):
                metrics.CONFLICTS.inc()
                await self._catch_up(submission, head, current)
            case Halted(why):
                raise _halted(why)
            case Quarantined():
                raise quarantined()
        return None

    def _decide(self, submission: _Submission, snapshot: Snapshot, record: pb.Record) -> None:
        request = submission.request
        age_ms = record.time_ms - request.issued_ms
        if request.issued_ms and abs(age_ms) > MAX_REQUEST_AGE_MS:
            detail = f"issued_ms is {-age_ms:+} from the clock here"
            raise Refusal(pb.REASON_REQUEST_EXPIRED, detail)
        if 0 < request.not_after_ms <= record.time_ms:
            raise Refusal(pb.REASON_CONTENDED, "the call took too long; send it again")
        if refusal := request.prior_refusal or free_actions.crowding(snapshot, request.command):
            raise refusal
        if submission.gathered.barred:
            _try_as_barred(self._cached(request.book), record)
        records.decide(snapshot, record)
        if table := snapshot.table:
            labels = {**snapshot.labels, **request.labels}
            seated = (seat.player_id for seat in table.seats.values())
            snapshot.labels = {player: labels[player] for player in seated if player in labels}

    async def _first_outcome(self, request: Request, permanent: bytes, known: Known) -> Result:
        book = request.book
        first = await self._loader.open_outcome(book, permanent, known.outcome)
        if first.fingerprint != fingerprint(request.command):
            if known.by_permanent_id and is_payment(request.command):
                raise Refusal(pb.REASON_REFERENCE_REUSED, "the reference names another payment")
            raise Refusal(pb.REASON_REQUEST_ID_REUSED, "the request id names another request")
        if first.reason:
            raise Refusal(first.reason, first.detail)
        snapshot = await (self._adopt(book, known.snapshot) if known.snapshot else self.load(book))
        return Result(await self._loader.record(book, first.sequence), snapshot)

    async def _ask_archive(
        self, submission: _Submission, permanent: bytes, retired: Retired
    ) -> Result | None:
        """The first outcome if the id has retired. Else get ready to bring the book back."""
        book, count = submission.request.book, retired.retirements
        if sealed := permanent and await self._loader.retired_outcome(book, permanent, count):
            known = Known(retired.snapshot, sealed, by_permanent_id=True)
            return await self._first_outcome(submission.request, permanent, known)
        if permanent and not submission.request.command.HasField("receive"):
            not_before_ms = submission.request.issued_ms - MAX_REQUEST_AGE_MS
            await self._loader.refuse_if_lost(book, permanent, not_before_ms)
        submission.looked_up = count
        if retired.snapshot:
            await self._adopt(book, retired.snapshot)
        else:
            snapshot = await self._loader.retired_book(book, count)
            submission.archived_head = snapshot.head
            self._keep(book, snapshots.encode(snapshot))
        return None

    async def _catch_up(
        self, submission: _Submission, expected: bytes, sealed: bytes | None
    ) -> None:
        book = submission.request.book
        submission.looked_up, submission.archived_head = -1, b""
        if (await self._adopt(book, sealed)).head == expected:
            # Redis's head is not that of its own snapshot, unless both have moved on since.
            stored = await self._store.book(book)
            if stored.snapshot == sealed and stored.head != expected:
                raise await self._loader.set_aside(book, "head", stored.head)

    async def _quarantine(self, book: str, head: bytes, error: Exception) -> None:
        fault = logs.fault(error)
        if await self._store.quarantine(book, "head", head, fault):
            log.error("book quarantined", book=book, fault=fault)
            raise quarantined()
        await self._adopt(book, await self._store.snapshot(book))

    def _announce(self, committed: Committed) -> None:
        record = committed.record
        about: dict[str, str | int] = {}
        if table := committed.snapshot.table:
            # The record that ends a round has already begun the next draw.
            ended = record.sequence > 1 and chain.needs_signature(record) and table.commitment
            about = {"table": table.table_id, "round": table.draw - bool(ended)}
        log.info(
            "committed",
            book=record.book,
            sequence=record.sequence,
            command=record.command.WhichOneof("kind"),
            request_id=record.request_id,
            **about,
        )
        for listener in self.on_commit:
            listener(committed)

    def _cached(self, book: str) -> Snapshot:
        return snapshots.decode(self._cache.get(book, b""))

    async def _adopt(self, book: str, sealed: bytes | None) -> Snapshot:
        snapshot = await self._loader.open(book, sealed)
        self._keep(book, snapshots.encode(snapshot))
        return snapshot

    def _keep(self, book: str, plain: bytes) -> None:
        self._cache.pop(book, None)
        self._cache[book] = plain
        if len(self._cache) > CACHED_BOOKS:
            del self._cache[next(iter(self._cache))]


def _try_as_barred(copy: Snapshot, record: pb.Record) -> None:
    """Raises what the rules say to a barred seat. The record itself must not show that it is one,
    since the other players can read it."""
    if copy.table and (seat := copy.table.seat_of(record.actor.id)):
        seat.barred = True
        records.decide(copy, pb.Record.FromString(record.SerializeToString()))


def _halted(why: str) -> Refusal:
    if why == keyspace.OUTRUN:
        return older()
    detail = "Redis went back in time; the operator must run `sette recover`"
    return Refusal(pb.REASON_BOOK_QUARANTINED, detail)


def quarantined() -> Refusal:
    return Refusal(pb.REASON_BOOK_QUARANTINED, "the book is stopped after a fault")
