"""A line of a wallet's statement, in words."""

from sette import v1 as pb
from sette_book.names import table_id_of
from sette_book.permanent_ids import REVERSAL


def what(line: pb.StatementLine) -> str:
    event = line.event
    if call := event.deposited.platform_call or event.withdrawn.platform_call:
        told = f"{call} {event.deposited.reference or event.withdrawn.reference}"
        return f"{told}, settled by the operator" if line.settled else f"platform's {told}"
    if event.HasField("gap_bridged"):
        return "records lost"
    if event.HasField("deposited"):
        return f"deposit {event.deposited.reference}"
    if event.HasField("withdrawn"):
        reference = event.withdrawn.reference
        kind = "reversal of" if reference.startswith(REVERSAL) else "withdrawal"
        return f"{kind} {reference.removeprefix(REVERSAL)}"
    if event.HasField("transfer_resolved"):
        return f"refund from {table_id_of(event.transfer_resolved.transfer.destination)}"
    sent = event.HasField("transfer_sent")
    transfer = event.transfer_sent if sent else event.transfer_received.transfer
    if transfer.kind == pb.TRANSFER_KIND_ADJUSTMENT:
        return f"adjustment {transfer.reference}"
    kind = pb.TransferKind.Name(transfer.kind).removeprefix("TRANSFER_KIND_").replace("_", "-")
    return f"{kind.lower()} at {table_id_of(transfer.destination if sent else transfer.source)}"
