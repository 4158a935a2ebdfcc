"""The ids under which commands that move money or open a table are remembered for ever."""

import hashlib

from sette import v1 as pb


def lasting_id(record: pb.Record) -> bytes:
    """From a record's inputs alone, so that recovery can rebuild it. Empty for other commands."""
    command = record.command
    match command.WhichOneof("kind"):
        case "deposit" | "withdraw":
            return payment_id(command.deposit.reference or command.withdraw.reference)
        case "receive":
            return digest("transfer", command.receive.transfer_id)
        case "buy_in" | "create_table":
            return digest("request", record.actor.id, record.request_id)
    return b""


def payment_id(reference: str) -> bytes:
    return digest("payment", reference)


def is_payment(command: pb.Command) -> bool:
    """Whether the lasting id is the operator's reference, under which a refusal lasts too."""
    return command.WhichOneof("kind") in ("deposit", "withdraw")


def digest(*parts: str) -> bytes:
    """No id holds a zero byte, so different parts never give one digest."""
    return hashlib.sha256("\0".join(parts).encode()).digest()[:16]
