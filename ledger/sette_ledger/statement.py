"""A wallet's records, read as a statement."""

from sette import v1 as pb
from sette_ledger.wallet import WALLET


def line_of(record: pb.Record) -> pb.StatementLine | None:
    """The line for a wallet's record, if it changed the balance."""
    for entry in record.entries:
        if WALLET in (entry.source, entry.destination):
            return pb.StatementLine(
                sequence=record.sequence,
                time_ms=record.time_ms,
                kind=entry.kind,
                amount=entry.amount if entry.destination == WALLET else -entry.amount,
                balance=sum(b.amount for b in record.carried.balances if b.account == WALLET),
                event=record.events[0],
                settled=record.command.attend_call.settle,
            )
    return None
