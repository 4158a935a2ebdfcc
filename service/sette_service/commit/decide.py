"""From a submission to its commit, with no waiting.

Each step is taken for a whole batch before the next. Its code is then still in the processor's
caches, which saves about a quarter of the time.
"""

import secrets

from sette import v1 as pb
from sette_book.keys import KeyRing
from sette_book.refusal import Refusal
from sette_book.step import NONCE_BYTES
from sette_engine import records
from sette_engine.snapshot import Launch, Snapshot
from sette_game.actions import ROUND_MOVES
from sette_ledger import platform_calls
from sette_ledger.wallet import Wallet
from sette_service.commit import free_actions, writes
from sette_service.commit.free_actions import Allowance
from sette_service.commit.requests import Decision, Submission, check_age
from sette_service.store import snapshots
from sette_service.store.commits import Commit


class RulesFault(Exception):
    """The rules raised something other than a refusal. That is its cause."""


class Decider:
    def __init__(self, keys: KeyRing, allowance: Allowance) -> None:
        self.steps = (self._apply_rules, self._add_record, self._add_snapshot)
        self._keys = keys
        self._allowance = allowance
        # Only a record that sends a transfer keeps its nonce, so one serves until then.
        self._nonce = secrets.token_bytes(NONCE_BYTES)

    def begin(
        self, submission: Submission, before: bytes, snapshot: Snapshot, now_ms: int
    ) -> Decision:
        """`snapshot` is a copy of `before`, for the rules to change."""
        caller, request = submission.caller, submission.request
        book, command = request.book, request.command
        record = records.begin(
            book,
            snapshot,
            pb.Actor(role=caller.role, id=caller.id),
            command,
            now_ms,
            request_id=request.request_id,
            facts=submission.gathered.facts,
            nonce=self._nonce,
        )
        commit = Commit(book, snapshot.head, now_ms, writes.exposure(book, command))
        commit.looked_up, commit.archived_head = submission.looked_up, submission.archived_head
        return Decision(submission, before, record, snapshot, commit)

    def _apply_rules(self, decision: Decision) -> None:
        submission = decision.submission
        caller, command = submission.caller, submission.request.command
        try:
            self._decide(decision)
        except Refusal as refusal:
            # Without its traceback, which would keep the whole batch.
            decision.refusal = Refusal(refusal.reason, refusal.detail)
        except Exception as error:
            raise RulesFault from error
        if caller.role == pb.ROLE_PLAYER and (decision.refusal or free_actions.is_free(command)):
            submission.charged = submission.charged or self._allowance.take(caller.id)
            if not submission.charged:
                decision.refusal = free_actions.used_up()

    def _decide(self, decision: Decision) -> None:
        submission, snapshot, record = decision.submission, decision.snapshot, decision.record
        request, time_ms = submission.request, record.time_ms
        check_age(request, time_ms)
        if 0 < request.not_after_ms <= time_ms:
            raise Refusal(pb.REASON_CONTENDED, "the call took too long; send it again")
        if request.still_holds and not request.still_holds(snapshot):
            raise Refusal(pb.REASON_CONTENDED, "the book changed meanwhile; send the request again")
        if refusal := request.prior_refusal or free_actions.crowding(snapshot, request.command):
            raise refusal
        if submission.gathered.barred:
            _try_as_barred(snapshots.decode(decision.before), record)
        # A bet after the first card belongs to a hand that is in play.
        if submission.gathered.is_check_due and not _is_staking(snapshot):
            raise Refusal(pb.REASON_REALITY_CHECK, "a reality check must be acknowledged first")
        record.nonce = self._nonce  # An earlier record of the batch may have kept the last.
        records.decide(snapshot, record)
        if record.nonce:
            self._nonce = secrets.token_bytes(NONCE_BYTES)
        if table := snapshot.table:
            labels = snapshot.labels
            labels.update(request.labels or ())
            for gone in labels.keys() - [seat.player_id for seat in table.seats.values()]:
                del labels[gone]
        elif request.launch or snapshot.launches:
            _keep_launches(snapshot, record, request.launch)

    def _add_record(self, decision: Decision) -> None:
        commit, record, refusal = decision.commit, decision.record, decision.refusal
        writes.add_outcome(commit, self._keys, record, refusal)
        if not refusal:
            writes.add_record(commit, self._keys, record, decision.snapshot)
        elif commit.outcome and record.command.HasField("act"):
            # Afresh, as the refusal may have left the first copy half changed.
            before = snapshots.decode(decision.before)
            writes.add_refusal(commit, self._keys, record, before, refusal.reason)

    def _add_snapshot(self, decision: Decision) -> None:
        if not decision.refusal:
            is_move = decision.submission.request.command.act.kind in ROUND_MOVES
            decision.after = writes.add_snapshot(
                decision.commit, self._keys, decision.snapshot, is_move=is_move
            )


def _is_staking(snapshot: Snapshot) -> bool:
    return snapshot.table is not None and snapshot.table.phase == pb.PHASE_STAKING


def _keep_launches(snapshot: Snapshot, record: pb.Record, launch: Launch | None) -> None:
    """A win or a rollback is sent with the token of its bet, however old that is."""
    if launch and (call := platform_calls.first_in(record)):
        snapshot.launches[call.bet_id] = launch
    if isinstance(snapshot.state, Wallet):
        for bet_id in snapshot.launches.keys() - platform_calls.bets_cited(snapshot.state.dealings):
            del snapshot.launches[bet_id]


def _try_as_barred(copy: Snapshot, record: pb.Record) -> None:
    """Raises what the rules say to a barred seat. The record itself must not show that it is one,
    since the other players can read it."""
    if copy.table and (seat := copy.table.seat_of(record.actor.id)):
        seat.barred = True
        records.decide(copy, pb.Record.FromString(record.SerializeToString()))
