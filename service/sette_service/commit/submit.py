"""`submit`, the one way in which any book changes: load, decide, commit, notify."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import msgspec
import structlog

from sette import v1 as pb
from sette_book import chain
from sette_book.keys import KeyRing
from sette_book.permanent_ids import digest, is_payment, permanent_id
from sette_book.refusal import Refusal
from sette_engine import books, records
from sette_engine.snapshot import Snapshot
from sette_game.views import Label
from sette_service.archive.history import History
from sette_service.archive.index import round_ended_by
from sette_service.auth.tokens import Caller
from sette_service.runtime import logs, metrics
from sette_service.store import side_records, snapshots
from sette_service.store.router import unavailable
from sette_service.store.snapshots import Outcome
from sette_service.store.store import Commit, Done, Known, Quarantined, Stale, Store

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


class Books:
    def __init__(
        self,
        store: Store,
        history: History,
        keys: KeyRing,
        gather: Callable[[Caller, Request], Awaitable[pb.Facts | None]],
    ) -> None:
        self._gather = gather
        self.on_commit: list[Callable[[Committed], None]] = []
        self._store = store
        self._history = history
        self._keys = keys
        # Encoded snapshots. A stale one costs a retry, since even a refusal is committed.
        self._cache: dict[str, bytes] = {}
        self._turns: dict[str, _Turns] = {}

    async def load(self, book: str) -> Snapshot:
        """The book as Redis has it now, never from the cache, and never if that is known false."""
        stored = await self._store.book(book)
        if stored.has_diverged:
            raise diverged(book)
        return snapshots.read(self._keys, book, stored.snapshot)

    async def recall(self, book: str, permanent: bytes) -> pb.Record | None:
        """The record that was made under a permanent id."""
        stored = await self._store.permanent(book, permanent)
        sequence = stored and snapshots.unseal_outcome(self._keys, book, stored).sequence
        return (await self._history.read(book, sequence - 1, sequence))[0] if sequence else None

    async def submit(self, caller: Caller, request: Request) -> Result:
        """Decide a request once, however often and wherever it is sent. Raises `Refusal`."""
        facts = await self._gather(caller, request)
        # Taking turns here leaves only races with other workers to be lost.
        turns = self._turns.get(request.book) or self._turns.setdefault(request.book, _Turns())
        if turns.callers >= MAX_WAITING and caller.role != pb.ROLE_SERVICE:
            raise Refusal(pb.REASON_OVERLOADED, "too many calls are waiting for this book")
        turns.callers += 1
        try:
            async with turns.lock:
                return await self._settle(caller, request, facts)
        finally:
            turns.callers -= 1
            if not turns.callers:
                del self._turns[request.book]

    async def _settle(self, caller: Caller, request: Request, facts: pb.Facts | None) -> Result:
        if not self._store.router.up:
            # Or each in the queue would wait out a time-out of its own.
            raise unavailable()
        if request.book not in self._cache:
            self._adopt(request.book, await self._store.snapshot(request.book))
        for _ in range(MAX_ATTEMPTS):
            if result := await self._attempt(caller, request, facts):
                return result
        raise Refusal(pb.REASON_CONTENDED, "the book is too busy; send the same request again")

    async def _attempt(
        self, caller: Caller, request: Request, facts: pb.Facts | None
    ) -> Result | None:
        book = request.book
        snapshot = snapshots.decode(self._cache.get(book, b""))
        head, now_ms = snapshot.head, self._store.clock.now_ms()
        actor = pb.Actor(role=caller.role, id=caller.id)
        record = records.begin(
            book,
            snapshot,
            actor,
            request.command,
            now_ms,
            request_id=request.request_id,
            facts=facts,
        )
        outcome = Outcome(fingerprint(request.command))
        try:
            _decide(request, snapshot, record)
            outcome.sequence = record.sequence
        except Refusal as refusal:
            outcome.reason, outcome.detail = refusal.reason, refusal.detail
        except Exception as error:
            await self._quarantine(book, head, error)
            return None

        permanent = permanent_id(record)
        commit = Commit(
            expected_head=head,
            stamp_ms=now_ms,
            not_before_ms=record.time_ms if request.command.HasField("timeout") else 0,
            request_id=digest(book, caller.id, request.request_id) if request.request_id else b"",
            permanent_id=permanent,
            # A player could fill Redis with refusals, so only a payment's is kept for ever.
            is_permanent=int(
                bool(permanent) and (not outcome.reason or is_payment(request.command))
            ),
            outcome=snapshots.seal_outcome(self._keys, book, outcome),
        )
        plain = b""
        if not outcome.reason:
            commit, plain = self._with_record(commit, record, snapshot)
        elif request.command.HasField("act"):
            commit = self._with_refusal(commit, record, outcome.reason)

        match await self._store.commit(book, commit):
            case Done() if outcome.reason:
                raise Refusal(outcome.reason, outcome.detail)
            case Done(listeners):
                self._keep(book, plain)
                self._announce(Committed(record, snapshot, commit, listeners))
                return Result(record, snapshot)
            case Known() as known:
                return await self._first_outcome(request, outcome.fingerprint, known)
            case Stale(current):
                metrics.CONFLICTS.inc()
                self._adopt(book, current)
            case Quarantined():
                raise quarantined()
        return None

    def _with_record(
        self, commit: Commit, record: pb.Record, snapshot: Snapshot
    ) -> tuple[Commit, bytes]:
        opening = snapshot.opening
        stored = records.append(snapshot, record, self._keys)
        ended = round_ended_by(record, opening) if stored.signature else None
        plain = snapshots.encode(snapshot)
        return commit._replace(
            record=stored.SerializeToString(),
            head=snapshot.head,
            sequence=snapshot.sequence,
            snapshot=snapshots.seal_snapshot(self._keys, record.book, plain),
            wake_ms=books.wake_ms(snapshot.state) if snapshot.state else 0,
            listing=_listing(snapshot),
            round=msgspec.msgpack.encode(ended) if ended else b"",
            round_ms=record.time_ms,
        ), plain

    def _with_refusal(
        self, commit: Commit, asked: pb.Record, reason: pb.Reason.ValueType
    ) -> Commit:
        """Keep a seat's refused action, for settling disputes."""
        # Afresh, as the refusal may have left the first copy half changed.
        table = snapshots.decode(self._cache.get(asked.book, b"")).table
        if table is None or (refused := side_records.refused_action(table, asked, reason)) is None:
            return commit
        encoded = side_records.of_refusal(self._keys, asked.book, refused)
        return commit._replace(seat=refused.seat, draw=table.draw, side_record=encoded)

    async def _first_outcome(self, request: Request, content: bytes, known: Known) -> Result:
        snapshot = self._adopt(request.book, known.snapshot)
        first = snapshots.unseal_outcome(self._keys, request.book, known.outcome)
        if first.fingerprint != content:
            if known.by_permanent_id and is_payment(request.command):
                raise Refusal(pb.REASON_REFERENCE_REUSED, "the reference names another payment")
            raise Refusal(pb.REASON_REQUEST_ID_REUSED, "the request id names another request")
        if first.reason:
            raise Refusal(first.reason, first.detail)
        [record] = await self._history.read(request.book, first.sequence - 1, first.sequence)
        return Result(record, snapshot)

    async def _quarantine(self, book: str, head: bytes, error: Exception) -> None:
        fault = logs.fault(error)
        if await self._store.quarantine(book, head, fault):
            log.error("book quarantined", book=book, fault=fault)
            raise quarantined()
        self._adopt(book, await self._store.snapshot(book))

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

    def _adopt(self, book: str, sealed: bytes | None) -> Snapshot:
        snapshot = snapshots.read(self._keys, book, sealed)
        self._keep(book, snapshots.encode(snapshot))
        return snapshot

    def _keep(self, book: str, plain: bytes) -> None:
        self._cache.pop(book, None)
        self._cache[book] = plain
        if len(self._cache) > CACHED_BOOKS:
            del self._cache[next(iter(self._cache))]


def fingerprint(command: pb.Command) -> bytes:
    return hashlib.sha256(command.SerializeToString(deterministic=True)).digest()[:16]


def _decide(request: Request, snapshot: Snapshot, record: pb.Record) -> None:
    age_ms = record.time_ms - request.issued_ms
    if request.issued_ms and abs(age_ms) > MAX_REQUEST_AGE_MS:
        raise Refusal(pb.REASON_REQUEST_EXPIRED, f"issued_ms is {-age_ms:+} from the clock here")
    if request.prior_refusal:
        raise request.prior_refusal
    records.decide(snapshot, record)
    if table := snapshot.table:
        labels = {**snapshot.labels, **request.labels}
        seated = (seat.player_id for seat in table.seats.values())
        snapshot.labels = {player: labels[player] for player in seated if player in labels}


def _listing(snapshot: Snapshot) -> Literal["", "list", "unlist"]:
    if snapshot.table is None:
        return ""
    return "unlist" if snapshot.table.closing else "list" if snapshot.sequence == 1 else ""


def quarantined() -> Refusal:
    return Refusal(pb.REASON_BOOK_QUARANTINED, "the book is stopped after a fault")


def diverged(book: str) -> Refusal:
    detail = f"Redis and the archive differ on {book}; the operator must run `sette recover`"
    return Refusal(pb.REASON_BOOK_QUARANTINED, detail)
