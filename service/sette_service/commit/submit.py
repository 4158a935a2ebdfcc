"""`submit`, the one way in which any book changes.

Each book has a queue. One loop decides the first request of every queue, commits them as a batch,
and then answers and notifies. Whatever must wait for a read does so aside, in a task.
"""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable

import structlog

from sette import v1 as pb
from sette_book.keys import KeyRing
from sette_book.refusal import Refusal
from sette_service.auth.tokens import SERVICE, Caller
from sette_service.commit import free_actions
from sette_service.commit.cache import Cache
from sette_service.commit.decide import Decider, RulesFault
from sette_service.commit.facts import MAX_WAIT_S, Facts, Gathered
from sette_service.commit.free_actions import Allowance
from sette_service.commit.load import Loader
from sette_service.commit.pacing import Pacing
from sette_service.commit.requests import Decision, Request, Result, Submission
from sette_service.commit.setbacks import Setbacks
from sette_service.runtime.tasks import Tasks, count_fault
from sette_service.store import snapshots
from sette_service.store.commits import Commit
from sette_service.store.router import unavailable
from sette_service.store.store import Store

MAX_ATTEMPTS = 32
MAX_WAITING = 256
MAX_BATCH = 128
# Tried on a new book without reading it, since the commit gives the snapshot if there is one.
_OFTEN_THE_FIRST = ("deposit", "create_table", "create_pool")

log = structlog.get_logger()


class Books:
    def __init__(
        self,
        store: Store,
        loader: Loader,
        facts: Facts,
        keys: KeyRing,
        allowance: Allowance,
        tasks: Tasks,
    ) -> None:
        self.load, self.recall = loader.load, loader.recall
        self.load_if_open = loader.load_if_open
        # Each is given the records that this worker has just made durable.
        self.on_commit: list[Callable[[list[Decision]], None]] = []
        self._store = store
        self._facts = facts
        self._tasks = tasks
        self._cache = Cache(loader)
        self._decider = Decider(keys, allowance)
        self._setbacks = Setbacks(store, loader, self._cache)
        # Taking turns here leaves only races with other workers to be lost.
        self._queues: dict[str, deque[Submission]] = {}
        # Those that are first in their queues and wait for nothing but the loop.
        self._ready: list[Submission] = []
        self._queued = 0
        self._is_looping = False
        self._batch_size = 0
        self._pacing = Pacing()

    def submit(self, caller: Caller, request: Request) -> asyncio.Future[Result]:
        """Decide a request once, however often and wherever it is sent. It may raise `Refusal`."""
        began_s = time.monotonic()
        gathered = self._facts.at_hand(caller, request.book, request.command)
        if gathered is None:
            return self._tasks.hold(self._submit_with_new_facts(caller, request))
        return self._queue(caller, request, gathered, began_s)

    async def _submit_with_new_facts(self, caller: Caller, request: Request) -> Result:
        """They are read outside the queue, where a slow read holds up no other caller."""
        began_s = time.monotonic()
        gathered = await self._facts.gather(caller, request.book, request.command)
        return await self._queue(caller, request, gathered, began_s)

    def _queue(
        self, caller: Caller, request: Request, gathered: Gathered, gathered_s: float
    ) -> asyncio.Future[Result]:
        submission = Submission(caller, request, gathered, gathered_s, asyncio.Future())
        if (queue := self._queues.get(request.book)) is None:
            self._queues[request.book] = deque((submission,))
            self._make_ready(submission)
        elif len(queue) < MAX_WAITING or caller.role == pb.ROLE_SERVICE:
            queue.append(submission)
        else:
            raise Refusal(pb.REASON_OVERLOADED, "too many calls are waiting for this book")
        self._queued += 1
        return submission.result

    def _make_ready(self, submission: Submission) -> None:
        self._ready.append(submission)
        if not self._is_looping:
            self._is_looping = True
            self._tasks.spawn(self._loop())

    async def _loop(self) -> None:
        try:
            while self._ready:
                # One caller who waits for each answer is never kept waiting longer.
                if self._batch_size > 1 or len(self._queues) > 1:
                    behind = self._queued - len(self._queues)
                    await self._pacing.gather(len(self._ready) + behind)
                self._pacing.begin()
                batch, self._ready = self._ready[:MAX_BATCH], self._ready[MAX_BATCH:]
                self._batch_size = len(batch)
                for decisions in self._store.commits.batches(self._decide(batch), _commit_of):
                    # Each by itself, so that a slow primary holds up no other.
                    self._tasks.spawn(self._commit(decisions))
                if self._ready:
                    await asyncio.sleep(0)
        finally:
            self._is_looping = False

    def _decide(self, batch: list[Submission]) -> list[Decision]:
        now_ms, now_s, decisions = self._store.clock.now_ms(), time.monotonic(), []
        for submission in batch:
            try:
                if decision := self._begin(submission, now_ms, now_s):
                    decisions.append(decision)
            except Exception as error:
                self._finish(submission, error)
        for step in self._decider.steps:
            decisions = self._take_step(step, decisions)
        return decisions

    def _take_step(
        self, step: Callable[[Decision], None], decisions: list[Decision]
    ) -> list[Decision]:
        """Gives those that got through it."""
        through = []
        for decision in decisions:
            try:
                step(decision)
                through.append(decision)
            except RulesFault as fault:
                quarantine = self._setbacks.quarantine(decision, fault.__cause__ or fault)
                self._put_aside(decision.submission, quarantine)
            except Exception as error:
                self._finish(decision.submission, error)
        return through

    def _begin(self, submission: Submission, now_ms: int, now_s: float) -> Decision | None:
        book, command = submission.request.book, submission.request.command
        submission.attempts += 1
        if not self._store.router.up:
            # Or each in the queue would wait out a time-out of its own.
            raise unavailable()
        if submission.attempts > MAX_ATTEMPTS:
            raise Refusal(pb.REASON_CONTENDED, "the book is too busy; send the same request again")
        if now_s - submission.gathered_s > MAX_WAIT_S:
            if (gathered := self._facts.at_hand(submission.caller, book, command)) is None:
                self._put_aside(submission, self._gather_again(submission))
                return None
            submission.gathered, submission.gathered_s = gathered, now_s
        if (before := self._cache.get(book)) is None:
            if command.WhichOneof("kind") not in _OFTEN_THE_FIRST:
                self._put_aside(submission, self._setbacks.read(book))
                return None
            before = b""
        snapshot = snapshots.decode(before)
        if free_actions.calls_for_new_draw(snapshot, command) and not submission.gave_way:
            self._renew_draw_before(submission)
            return None
        return self._decider.begin(submission, before, snapshot, now_ms)

    async def _gather_again(self, submission: Submission) -> None:
        caller, request, began_s = submission.caller, submission.request, time.monotonic()
        submission.gathered = await self._facts.gather(caller, request.book, request.command)
        submission.gathered_s = began_s
        if time.monotonic() - began_s > MAX_WAIT_S:
            # They are too old already, and more tries would hold up the book's whole queue.
            raise unavailable()

    def _renew_draw_before(self, submission: Submission) -> None:
        request = Request(submission.request.book, pb.Command(renew_draw=pb.RenewDraw()))
        renewal = Submission(
            SERVICE, request, submission.gathered, submission.gathered_s, asyncio.Future()
        )
        renewal.result.cancel()  # Nobody waits for it.
        submission.gave_way = True
        self._queues[request.book].appendleft(renewal)
        self._queued += 1
        self._make_ready(renewal)

    async def _commit(self, decisions: list[Decision]) -> None:
        try:
            replies = await self._store.commits.send([decision.commit for decision in decisions])
        except Exception as error:
            count_fault("commit", error)
            replies = [unavailable() for _ in decisions]
        outcomes = list(zip(decisions, replies, strict=True))
        made = [each for each, reply in outcomes if isinstance(reply, int) and not each.refusal]
        # First, so that nothing is answered which the log lacks.
        _tell([_log], made)
        for decision, reply in outcomes:
            if not isinstance(reply, int):
                self._put_aside(decision.submission, self._setbacks.meet(decision, reply))
            elif decision.refusal:
                self._finish(decision.submission, decision.refusal)
            else:
                decision.listeners = reply
                self._cache.put(decision.commit.book, decision.after)
                self._finish(decision.submission, Result(decision.record, decision.snapshot))
        # Callers hear next turn. Watchers hear right after them, so that both share a frame.
        await asyncio.sleep(0)
        _tell(self.on_commit, made)

    def _put_aside(self, submission: Submission, work: Awaitable[Result | None]) -> None:
        """It stays first in its queue meanwhile."""

        async def resume() -> None:
            try:
                result = await work
            except Exception as error:
                self._finish(submission, error)
            else:
                if result:
                    self._finish(submission, result)
                else:
                    self._make_ready(submission)

        self._tasks.spawn(resume())

    def _finish(self, submission: Submission, outcome: Result | Exception) -> None:
        if not submission.result.cancelled():
            if isinstance(outcome, Exception):
                submission.result.set_exception(outcome)
            else:
                submission.result.set_result(outcome)
        queue = self._queues[book := submission.request.book]
        queue.popleft()
        self._queued -= 1
        if queue:
            self._make_ready(queue[0])
        else:
            del self._queues[book]


def _commit_of(decision: Decision) -> Commit:
    return decision.commit


def _tell(listeners: list[Callable[[list[Decision]], None]], made: list[Decision]) -> None:
    for listener in listeners if made else ():
        try:
            listener(made)
        except Exception as error:
            count_fault("commit", error)


def _log(made: list[Decision]) -> None:
    lines = []
    for decision in made:
        request, snapshot = decision.submission.request, decision.snapshot
        line = {
            "book": request.book,
            "sequence": snapshot.sequence,
            "command": request.command.WhichOneof("kind"),
            "request_id": request.request_id,
        }
        if table := snapshot.table:
            # The record that ends a round has already begun the next draw.
            ended = 1 < snapshot.sequence == snapshot.opening and table.commitment
            line["table"], line["round"] = table.table_id, table.draw - bool(ended)
        lines.append(line)
    log.info("committed", each=lines)
