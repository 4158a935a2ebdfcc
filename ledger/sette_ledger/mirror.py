"""The wallet of a player whose balance a platform keeps.

Money only passes through it: in from the platform as a bet and on to a table, or back from a table
and out as a win. Each call is recorded before it is sent, and its answer afterwards, so any worker
can finish what another began.
"""

import hashlib

from sette import v1 as pb
from sette_book import control, names
from sette_book.refusal import Refusal
from sette_book.step import Step
from sette_ledger import limits, platform_calls, transfers
from sette_ledger.accounts import CASHIER, WALLET, Accounts
from sette_ledger.platform_calls import BET, NAMES, OK, ROLLBACK, WIN, is_debit

# Every record of the wallet carries them.
MAX_CALLS = 32
MAX_SITTINGS = 64
# The `game_code` of a sitting that has no table.
ADJUSTMENT = "adjustment"
# Beyond the platform's time-out, before a debit with no answer is given up.
_DEBIT_GRACE_MS = 2_000


class Mirror:
    def __init__(self, accounts: Accounts, counts: limits.Counts, kept: bytes, step: Step) -> None:
        self.state = pb.PlatformState.FromString(kept)
        self._accounts = accounts
        self._counts = counts
        self._step = step

    def ask_for(self, transfer: pb.Transfer) -> None:
        """Begin the debit that is to pay for a transfer."""
        state, step, bet_id = self.state, self._step, self._new_id()
        if len(state.calls) >= MAX_CALLS:
            raise Refusal(pb.REASON_PLATFORM_FAILED, f"{MAX_CALLS} calls wait on the platform")
        if len(state.sittings) >= MAX_SITTINGS and transfer.kind == pb.TRANSFER_KIND_BUY_IN:
            raise Refusal(pb.REASON_LIMIT_REACHED, f"a player may have {MAX_SITTINGS} seats")
        table_id = names.table_id_of(transfer.destination)
        if transfer.kind == pb.TRANSFER_KIND_ADJUSTMENT:
            sitting = pb.Sitting(sitting_id=bet_id, game_code=ADJUSTMENT)
        elif transfer.kind == pb.TRANSFER_KIND_BUY_IN:
            game_code = transfer.pool_id or table_id
            sitting = state.sittings.add(sitting_id=bet_id, game_code=game_code, table_id=table_id)
        elif (found := self._sitting_at(table_id)) is not None:
            sitting = found
        else:
            raise Refusal(pb.REASON_NOT_SEATED, "the platform has paid for no seat at this table")
        transfer.sitting.CopyFrom(sitting)
        due_ms = step.now_ms + step.record.facts.platform_timeout_ms + _DEBIT_GRACE_MS
        call = pb.PlatformCall(kind=BET, amount=transfer.amount, transfer=transfer, due_ms=due_ms)
        self._begin(call, bet_id, sitting, bet_id)

    def hear(self, answer: pb.PlatformAnswer) -> None:
        self._step.require(pb.ROLE_SERVICE)
        call = self._call(answer.transaction_id)
        is_awaited = not (is_debit(call) and call.custody) and self._is_free_to_go(call)
        if not is_awaited or (answer.attempt, answer.once) != (call.attempts, is_debit(call)):
            raise Refusal(pb.REASON_UNKNOWN_PAYMENT, "the call has been answered already")
        if is_debit(call):
            self._hear_of_debit(call, answer.status)
        elif answer.status == OK or (
            call.kind == ROLLBACK and answer.status == platform_calls.DOES_NOT_EXIST
        ):
            self._finish(call, pb.PLATFORM_RESULT_ACCEPTED)
        else:
            platform_calls.put_off(call, answer.status, self._step.now_ms)
            self._tell(call, pb.PLATFORM_RESULT_FAILED)

    def send(self, bet_id: str) -> None:
        """In a record after the answer's, since a statement has one line for each."""
        self._step.require(pb.ROLE_SERVICE)
        call = self._call(bet_id)
        if not (is_debit(call) and call.custody == pb.CUSTODY_WALLET):
            raise Refusal(pb.REASON_UNKNOWN_PAYMENT, "the bet has no money to send")
        call.custody = pb.CUSTODY_TRANSIT
        transfers.send(self._accounts, self._step, WALLET, call.transfer, bet_id.replace("-", ""))

    def resolved(self, outcome: pb.TransferOutcome) -> None:
        """A bet stands once its money has arrived. If it was sent back, it is rolled back."""
        call = self._call(bet_id_of(outcome.transfer))
        if outcome.refusal:
            self._drop_debit(call, custody=pb.CUSTODY_WALLET)
            return
        self.state.calls.remove(call)
        if outcome.transfer.kind == pb.TRANSFER_KIND_ADJUSTMENT:
            self._close(call.sitting, 0, call.transaction_id)

    def received(self, transfer: pb.Transfer) -> None:
        """The calls have ids from the transfer's, so if a recovery receives it again, they are
        repeats. A credit names no sitting, nor may a cash-out that a recovery made."""
        if not transfer.HasField("sitting"):
            return
        sitting: pb.Sitting | None = transfer.sitting
        if not transfer.sitting.sitting_id:
            sitting = self._sitting_at(names.table_id_of(transfer.source))
        if sitting:
            self._close(sitting, transfer.amount, transfer.transfer_id)
        elif transfer.amount:
            self._credit(transfer.amount, transfer.transfer_id)

    def sweep(self) -> None:
        """Pay the platform whatever the wallet held before its brand had one."""
        if (free := self._accounts[WALLET] - platform_calls.in_wallet(self.state.calls)) > 0:
            self._credit(free, self._new_id())

    def attend(self, order: pb.AttendCall, *, frozen: bool) -> None:
        step = self._step
        step.require(pb.ROLE_OPERATOR)
        call = self._call(order.transaction_id)
        if is_debit(call):
            raise Refusal(pb.REASON_NO_CHANGE, "a debit ends by itself, within seconds")
        before = f"{NAMES[call.kind]} {call.transaction_id} of {call.amount} waits"
        if order.settle:
            self._finish(call, pb.PLATFORM_RESULT_SETTLED)
            if call.kind == WIN:
                self._drop_opening_of(call)
            control.record(step, "settle_call", order.reason, before, "settled")
        elif frozen:
            raise Refusal(pb.REASON_WALLET_FROZEN, "a frozen wallet sends nothing to the platform")
        else:
            self._hurry(call.sitting.sitting_id)
            control.record(step, "retry_call", order.reason, before, "sent again")

    def supply_bet(self, transfer: pb.Transfer) -> None:
        """In a recovery: another book has the transfer, so the platform must have paid for it."""
        bet_id, sitting = bet_id_of(transfer), transfer.sitting
        if all(call.transaction_id != bet_id for call in self.state.calls):
            call = pb.PlatformCall(kind=BET, amount=transfer.amount, transfer=transfer)
            self._begin(call, bet_id, sitting, bet_id)
            if transfer.kind == pb.TRANSFER_KIND_BUY_IN and not self._is_closing(bet_id):
                self.state.sittings.append(sitting)
            if transfer.kind != pb.TRANSFER_KIND_ADJUSTMENT:
                limits.take(self._counts, self._step, pb.LIMIT_KIND_BUY_IN, transfer.amount)
        call = self._call(bet_id)
        if call.custody or call.amount != transfer.amount:
            raise Refusal(pb.REASON_UNKNOWN_PAYMENT, "the wallet waits for no such bet")
        self._hear_of_debit(call, OK)

    def end_lost(self, sitting_id: str) -> None:
        for sitting in self.state.sittings:
            if sitting.sitting_id == sitting_id:
                self._close(sitting, 0, self._new_id())
                return
        raise Refusal(pb.REASON_UNKNOWN_PAYMENT, "the wallet has no such sitting")

    def _hear_of_debit(self, call: pb.PlatformCall, status: str) -> None:
        step, call.status = self._step, status
        if status == OK:
            self._accounts.move(step, pb.ENTRY_KIND_DEPOSIT, CASHIER, WALLET, call.amount)
            # First, as a statement's line shows the first event.
            step.record.events.insert(0, pb.Event(deposited=_payment(call)))
            call.custody, call.due_ms = pb.CUSTODY_WALLET, step.now_ms
            self._tell(call, pb.PLATFORM_RESULT_ACCEPTED)
            # The platform evidently works, and the player's token too.
            self._hurry()
        elif status in platform_calls.CLEAN_REFUSALS:
            self._tell(call, pb.PLATFORM_RESULT_REFUSED)
            self._drop_debit(call, custody=None)
        else:
            self._tell(call, pb.PLATFORM_RESULT_IN_DOUBT)
            self._drop_debit(call, custody=pb.CUSTODY_UNSPECIFIED)

    def _drop_debit(self, bet: pb.PlatformCall, custody: pb.Custody.ValueType | None) -> None:
        """`custody` is that of its rollback, or None if it needs none."""
        self.state.calls.remove(bet)
        self._forget_sitting(bet.transaction_id)
        if bet.transfer.kind != pb.TRANSFER_KIND_ADJUSTMENT:
            limits.give_back(self._counts, pb.Transfer(amount=bet.amount, sent_ms=bet.since_ms))
        if custody is not None:
            call = pb.PlatformCall(kind=ROLLBACK, amount=bet.amount, custody=custody)
            self._begin(call, rollback_id_of(bet.transaction_id), bet.sitting, bet.transaction_id)

    def _credit(self, amount: int, cause_id: str) -> None:
        """As a sitting of its own, which a bet of nothing opens."""
        bet_id = _id_from("bet", cause_id)
        sitting = pb.Sitting(sitting_id=bet_id, game_code=ADJUSTMENT)
        self._begin(pb.PlatformCall(kind=BET), bet_id, sitting, bet_id)
        self._close(sitting, amount, cause_id)

    def _close(self, sitting: pb.Sitting, amount: int, cause_id: str) -> None:
        call = pb.PlatformCall(kind=WIN, amount=amount, custody=pb.CUSTODY_WALLET)
        self._begin(call, _id_from("win", cause_id), sitting, sitting.sitting_id)
        self._forget_sitting(sitting.sitting_id)

    def _begin(self, call: pb.PlatformCall, own_id: str, sitting: pb.Sitting, bet_id: str) -> None:
        call.transaction_id, call.bet_id, call.since_ms = own_id, bet_id, self._step.now_ms
        call.due_ms = call.due_ms or call.since_ms
        call.sitting.CopyFrom(sitting)
        self.state.calls.append(call)
        self._step.emit(platform_called=call)

    def _finish(self, call: pb.PlatformCall, result: pb.PlatformResult.ValueType) -> None:
        if call.custody and call.amount:
            self._accounts.move(self._step, pb.ENTRY_KIND_WITHDRAWAL, WALLET, CASHIER, call.amount)
            self._step.emit(withdrawn=_payment(call))
        self._tell(call, result)
        self.state.calls.remove(call)

    def _drop_opening_of(self, win: pb.PlatformCall) -> None:
        """Or the platform would be left with a round that nothing closes."""
        for call in list(self.state.calls):
            if call.transaction_id == win.bet_id and not is_debit(call):
                self._finish(call, pb.PLATFORM_RESULT_SETTLED)

    def _hurry(self, sitting_id: str = "") -> None:
        for call in self.state.calls:
            if not is_debit(call) and sitting_id in ("", call.sitting.sitting_id):
                call.due_ms = min(call.due_ms, self._step.now_ms)

    def _tell(self, call: pb.PlatformCall, result: pb.PlatformResult.ValueType) -> None:
        self._step.emit(platform_answered=pb.PlatformOutcome(call=call, result=result))

    def _call(self, transaction_id: str) -> pb.PlatformCall:
        for call in self.state.calls:
            if call.transaction_id == transaction_id:
                return call
        detail = f"no call {transaction_id[:40]!a} of this wallet waits on the platform"
        raise Refusal(pb.REASON_UNKNOWN_PAYMENT, detail)

    def _is_free_to_go(self, call: pb.PlatformCall) -> bool:
        return not platform_calls.is_held(call, self.state.calls)

    def _is_closing(self, sitting_id: str) -> bool:
        return any(call.kind == WIN and call.bet_id == sitting_id for call in self.state.calls)

    def _sitting_at(self, table_id: str) -> pb.Sitting | None:
        """The latest that is paid for, since an earlier one's cash-out may be on its way."""
        unpaid = {call.transaction_id for call in self.state.calls if not call.custody}
        there = (each for each in reversed(self.state.sittings) if each.table_id == table_id)
        return next((each for each in there if each.sitting_id not in unpaid), None)

    def _forget_sitting(self, sitting_id: str) -> None:
        for sitting in [each for each in self.state.sittings if each.sitting_id == sitting_id]:
            self.state.sittings.remove(sitting)

    def _new_id(self) -> str:
        """From the record's nonce, so that no other deployment or recovery ever makes the same."""
        return _as_uuid(self._step.new_transfer_id())


def bet_id_of(transfer: pb.Transfer) -> str:
    """A bet's transfer has its id, by which a recovery finds the one from the other."""
    return _as_uuid(transfer.transfer_id)


def rollback_id_of(bet_id: str) -> str:
    return _id_from("rollback", bet_id)


def _id_from(call: str, cause_id: str) -> str:
    return _as_uuid(hashlib.sha256(f"{call} {cause_id}".encode()).hexdigest())


def _as_uuid(digits: str) -> str:
    """In the form of version 4, which platforms check for."""
    parts = digits[:8], digits[8:12], f"4{digits[13:16]}", f"8{digits[17:20]}", digits[20:32]
    return "-".join(parts)


def _payment(call: pb.PlatformCall) -> pb.Payment:
    return pb.Payment(
        amount=call.amount, reference=call.transaction_id, platform_call=NAMES[call.kind]
    )
