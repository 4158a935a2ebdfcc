"""The log book: the service's pause, and significant events that belong to no other book."""

import msgspec

from sette import v1 as pb
from sette_book import control
from sette_book.refusal import Refusal
from sette_book.step import Step
from sette_book.stored import Stored
from sette_ledger import gap
from sette_ledger.accounts import Accounts


class Log(Stored, tag="log"):
    paused: bool = False
    pause_changed_ms: int = 0
    key_ids: list[str] = []

    @property
    def accounts(self) -> Accounts:
        """Always empty: this book holds no money."""
        return Accounts("")


def restore(carried: pb.Carried) -> Log:
    return Log(carried.log.paused, carried.log.pause_changed_ms, list(carried.log.key_ids))


def decide(log: Log | None, step: Step) -> Log:
    log, command = log or Log(), step.record.command
    match command.WhichOneof("kind"):
        case "set_pause":
            control.record_pause(step, "service", command.set_pause, was_paused=log.paused)
            log.paused = command.set_pause.paused
            # Tables tell new news from old by this, so no two changes may share it.
            log.pause_changed_ms = max(step.now_ms, log.pause_changed_ms + 1)
        case "use_key":
            _use_key(log, step, command.use_key)
        case "note":
            step.require(pb.ROLE_OPERATOR, pb.ROLE_SERVICE)
            note = command.note
            control.record(step, note.what, note.reason, note.before, note.after)
        case "bridge_gap":
            gap.check_no_money(command.bridge_gap)
            before, log = log, restore(command.bridge_gap.state)
            was, now = ("paused" if each.paused else "running" for each in (before, log))
            gap.announce(step, was, now)
        case _:
            raise Refusal(pb.REASON_MALFORMED_REQUEST, "the log takes no such command")
    step.record.carried.log.CopyFrom(carry(log))
    return log


def carry(log: Log) -> pb.CarriedLog:
    return pb.CarriedLog(**msgspec.structs.asdict(log))


def _use_key(log: Log, step: Step, key: pb.UseKey) -> None:
    step.require(pb.ROLE_SERVICE)
    if key.key_id in log.key_ids:
        raise Refusal(pb.REASON_NO_CHANGE, "the key's first use is recorded already")
    log.key_ids.append(key.key_id)
    reason = "a worker started with this key active"
    control.record(step, f"rotate_{key.purpose}_key", reason, key.previous_key_id, key.key_id)
