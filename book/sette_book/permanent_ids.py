"""Permanent idempotency keys, for the commands that move money or open a table."""

import hashlib

from sette import v1 as pb
from sette_book.names import check_foreign_id
from sette_book.refusal import Refusal

# Before a deposit's reference, it names the withdrawal that reverses it.
REVERSAL = "reversal:"


def check_reference(reference: str) -> str:
    if reference.startswith(REVERSAL):
        detail = f"reference must not begin with {REVERSAL!a}, which marks a reversed deposit"
        raise Refusal(pb.REASON_INVALID_ID, detail)
    return check_foreign_id("reference", reference)


def permanent_id(record: pb.Record) -> bytes:
    """From a record's inputs alone, so that recovery can rebuild it. Empty for other commands."""
    command = record.command
    match command.WhichOneof("kind"):
        case "deposit" | "withdraw":
            return payment_id(command.deposit.reference or command.withdraw.reference)
        case "adjust":
            return adjustment_id(command.adjust)
        case "receive":
            return digest("transfer", command.receive.transfer_id)
        case "buy_in" | "create_table" | "create_pool":
            return request_id(record.actor.id, record.request_id)
        case "platform_answer" if command.platform_answer.once:
            return answer_id(command.platform_answer.transaction_id)
        case "send_bet":
            return sending_id(command.send_bet)
        case "recover":
            # A supplied debit stands for its adjustment, whose reference is then used.
            for debit in command.recover.debits:
                if reference := debit.transfer.reference:
                    owner_id = debit.transfer.owner_id
                    return adjustment_id(pb.Adjustment(player_id=owner_id, reference=reference))
    return b""


def request_id(actor_id: str, request: str) -> bytes:
    return digest("request", actor_id, request)


def payment_id(reference: str) -> bytes:
    return digest("payment", reference)


def adjustment_id(adjustment: pb.Adjustment) -> bytes:
    return digest("adjustment", adjustment.player_id, adjustment.reference)


def answer_id(bet_id: str) -> bytes:
    return digest("answer", bet_id)


def sending_id(bet_id: str) -> bytes:
    return digest("sending", bet_id)


def is_payment(command: pb.Command) -> bool:
    """Whether the permanent id is the operator's reference, under which a refusal is kept too.

    Not so a reversal: it has only the one reference, and may be tried again when funds allow.
    """
    reversal = command.withdraw.reference.startswith(REVERSAL)
    return command.WhichOneof("kind") in ("deposit", "withdraw") and not reversal


def digest(*parts: str) -> bytes:
    """No id holds a zero byte, so different parts never give one digest."""
    return hashlib.sha256("\0".join(parts).encode()).digest()[:16]
