"""Reading from a gap's record all that rests on the operator's word."""

from sette import v1 as pb
from sette_audit.verdict import GapRecord
from sette_book import names
from sette_ledger.accounts import GAP


def gap_record(record: pb.Record) -> GapRecord:
    """Of a record that the rules have decided."""
    currency = record.carried.table.config.currency
    if names.is_wallet(record.book):
        _, currency = names.owner_and_currency_of(record.book)
    order, entries = record.command.bridge_gap, record.entries
    [bridged] = (event.gap_bridged for event in record.events if event.HasField("gap_bridged"))
    [told] = (event.controlled for event in record.events if event.HasField("controlled"))
    staged = [*order.sent, *(each.transfer for each in (*order.received, *order.resolved))]
    return GapRecord(
        record.book,
        record.sequence,
        order.lost_records,
        told.before,
        told.after,
        currency,
        net=sum(e.amount * ((e.source == GAP) - (e.destination == GAP)) for e in entries),
        gains={gain.owner_id: gain.amount for gain in bridged.gains},
        stages=len(staged),
        staged_amount=sum(transfer.amount for transfer in staged),
    )
