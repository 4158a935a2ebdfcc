"""What to do about an attempt that was not committed.

Each way gives the request's first result, raises its refusal, or gives None once the request is
ready to be decided again.
"""

import structlog

from sette import v1 as pb
from sette_book.permanent_ids import is_payment
from sette_book.refusal import Refusal
from sette_service.archive.retired import older
from sette_service.commit.cache import Cache
from sette_service.commit.load import Loader
from sette_service.commit.requests import MAX_REQUEST_AGE_MS, Decision, Result, Submission
from sette_service.runtime import logs, metrics
from sette_service.store import keyspace, snapshots
from sette_service.store.commits import Halted, Known, Quarantined, Retired, Setback, Skewed, Stale
from sette_service.store.snapshots import fingerprint
from sette_service.store.store import Store

log = structlog.get_logger()


class Setbacks:
    def __init__(self, store: Store, loader: Loader, cache: Cache) -> None:
        self._store = store
        self._loader = loader
        self._cache = cache

    async def read(self, book: str) -> None:
        await self._cache.adopt(book, await self._store.snapshot(book))

    async def meet(self, decision: Decision, setback: Setback) -> Result | None:
        submission, commit = decision.submission, decision.commit
        match setback:
            case Known():
                return await self._first_outcome(submission, commit.permanent_id, setback)
            case Retired():
                return await self._ask_archive(submission, commit.permanent_id, setback)
            case Stale(current):
                metrics.CONFLICTS.inc(bool(commit.expected_head))
                await self._catch_up(submission, commit.expected_head, current)
            case Halted(why):
                raise _halted(why)
            case Quarantined():
                raise quarantined()
            case Skewed():
                pass  # The clock has been set right.
            case Refusal():
                raise setback
        return None

    async def quarantine(self, decision: Decision, error: BaseException) -> None:
        """Unless it was an outdated snapshot that the rules failed on."""
        book, fault = decision.commit.book, logs.fault(error)
        if await self._store.quarantine(book, "head", decision.commit.expected_head, fault):
            log.error("book quarantined", book=book, fault=fault)
            raise quarantined()
        await self.read(book)

    async def _first_outcome(
        self, submission: Submission, permanent: bytes, known: Known
    ) -> Result:
        book, command = submission.request.book, submission.request.command
        if not (sequence := 0 if known.by_permanent_id else snapshots.sequence_in(known.outcome)):
            first = await self._loader.open_outcome(book, permanent, known.outcome)
            if first.fingerprint != fingerprint(command):
                raise _reused(is_reference=known.by_permanent_id and is_payment(command))
            if first.reason:
                raise Refusal(first.reason, first.detail)
        if known.snapshot:
            snapshot = await self._cache.adopt(book, known.snapshot)
        else:
            snapshot = await self._loader.load(book)
        if not sequence:
            return Result(await self._loader.record(book, first.sequence), snapshot)
        record = await self._own_record(submission, sequence, snapshot.sequence)
        if record.command != command:
            raise _reused(is_reference=False)
        return Result(record, snapshot)

    async def _own_record(self, submission: Submission, sequence: int, last: int) -> pb.Record:
        """A plain outcome has no seal to show damage, so its record must bear it out."""
        request = submission.request
        if sequence <= last:
            record = await self._loader.record(request.book, sequence)
            if (record.actor.id, record.request_id) == (submission.caller.id, request.request_id):
                return record
        raise Refusal(pb.REASON_BOOK_QUARANTINED, "the request's first outcome is damaged")

    async def _ask_archive(
        self, submission: Submission, permanent: bytes, retired: Retired
    ) -> Result | None:
        """The first outcome if the id has retired. Else get ready to bring the book back."""
        request, count = submission.request, retired.retirements
        book = request.book
        if sealed := permanent and await self._loader.retired_outcome(book, permanent, count):
            known = Known(retired.snapshot, sealed, by_permanent_id=True)
            return await self._first_outcome(submission, permanent, known)
        if permanent and not request.command.HasField("receive"):
            not_before_ms = request.issued_ms - MAX_REQUEST_AGE_MS
            await self._loader.refuse_if_lost(book, permanent, not_before_ms)
        submission.looked_up = count
        if retired.snapshot:
            await self._cache.adopt(book, retired.snapshot)
        else:
            snapshot = await self._loader.retired_book(book, count)
            submission.archived_head = self._cache.keep(book, snapshot).head
        return None

    async def _catch_up(
        self, submission: Submission, expected: bytes, sealed: bytes | None
    ) -> None:
        book = submission.request.book
        submission.looked_up, submission.archived_head = -1, b""
        if (await self._cache.adopt(book, sealed)).head == expected:
            # Redis's head is not that of its own snapshot, unless both have moved on since.
            stored = await self._store.book(book)
            if stored.snapshot == sealed and stored.head != expected:
                raise await self._loader.set_aside(book, "head", stored.head)


def quarantined() -> Refusal:
    return Refusal(pb.REASON_BOOK_QUARANTINED, "the book is stopped after a fault")


def _reused(*, is_reference: bool) -> Refusal:
    if is_reference:
        return Refusal(pb.REASON_REFERENCE_REUSED, "the reference names another payment")
    return Refusal(pb.REASON_REQUEST_ID_REUSED, "the request id names another request")


def _halted(why: str) -> Refusal:
    if why == keyspace.OUTRUN:
        return older()
    detail = "Redis went back in time; the operator must run `sette recover`"
    return Refusal(pb.REASON_BOOK_QUARANTINED, detail)
