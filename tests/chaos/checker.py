"""Holds the trail and the wallets to what the clients were told."""

import collections
import io

from sette import v1 as pb
from sette_audit import frames
from sette_audit.verify import verify
from sette_book import names


def records_in(trail):
    found = frames.read_frames(io.BytesIO(trail), len(frames.PREAMBLE), len(trail))
    kinds = (frames.Kind.SEGMENT, frames.Kind.CONTINUATION)
    segments = (frame.parse(pb.TrailSegment) for frame in found if frame.kind in kinds)
    return [pb.Record.FromString(stored.body) for each in segments for stored in each.records]


def check(crowd, balances, path, public_key):
    """What is wrong, by the name of the check; and the verifier's verdict."""
    records, verdict = records_in(path.read_bytes()), verify(path, public_key)
    sums = own_sums(crowd)
    return {
        **check_commands(crowd.diary, records),
        "shown": list(check_shown(crowd.shown, records)),
        "wallets": [
            f"{owner} holds {balance}, and the clients make it {sums[owner]}"
            for owner, balance in balances.items()
            if balance != sums[owner]
        ],
        "in transit": [str(each) for each in (*verdict.in_transit, *verdict.in_play)],
        "trail": [] if verdict.ok else [str(verdict.failure)],
    }, verdict


def check_commands(diary, records):
    # A buy-in that the table refuses has left the wallet first. It must have been paid back.
    refunded = {
        event.transfer_resolved.transfer.transfer_id
        for record in records
        for event in record.events
        if event.transfer_resolved.refusal
    }
    effects = collections.Counter(
        record.request_id
        for record in records
        if record.request_id
        and not any(event.transfer_sent.transfer_id in refunded for event in record.events)
    )
    # With all faults over, no client should still be left in doubt.
    expected = {"answered": 1, "refused": 0, "unknown": None}
    wrong = {outcome: [] for outcome in expected}
    for told in diary:
        if (count := effects.pop(told.request.request_id, 0)) != expected[told.outcome]:
            kind = f"{type(told.request).__name__} {told.request.request_id} {told.reason}"
            wrong[told.outcome].append(f"{kind.strip()} is in the trail {count} times")
    return wrong | {"unsent": [f"nobody sent {request_id}" for request_id in effects]}


def check_shown(shown, records):
    for table, changes in shown.items():
        book = names.table_book(table)
        chain = sorted((r for r in records if r.book == book), key=lambda r: r.sequence)
        if [(c.sequence, c.events) for c in changes] != [(r.sequence, r.events) for r in chain]:
            yield f"the {len(changes)} changes shown of {table} are not its {len(chain)} records"


def own_sums(crowd):
    """What each wallet should hold once all have cashed out. It reads no entry and no balance."""
    sums = collections.Counter()
    for request, outcome, _ in crowd.diary:
        sign = {pb.DepositRequest: 1, pb.WithdrawRequest: -1}.get(type(request))
        if sign and outcome == "answered":
            sums[crowd.owners[request.wallet.player]] += sign * request.amount
    for changes in crowd.shown.values():
        for event in (event for change in changes for event in change.events):
            if event.HasField("round_started"):
                seated = {seat.seat: seat.player_id for seat in event.round_started.seats}
                banker = seated[event.round_started.banker]
            elif event.HasField("hand_settled"):
                hand = event.hand_settled
                sums[seated[hand.seat]] += hand.winnings
                sums[banker] -= hand.winnings
                sums[seated[hand.seat] if hand.winnings > 0 else banker] -= hand.rake
                sums[names.OPERATOR] += hand.rake
            elif (sale := event.offer_ended).end == pb.OFFER_END_ACCEPTED:
                sums[sale.seller_id] += sale.offer.price
                sums[sale.buyer_id] -= sale.offer.price
    return sums
