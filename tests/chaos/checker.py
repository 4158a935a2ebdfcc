"""Holds the trail and the wallets to what the clients were told."""

import collections

from sette import v1 as pb
from sette_audit import frames
from sette_audit.verify import verify
from sette_book import names
from sette_ledger.mirror import bet_id_of
from tests.chaos.platform_checks import check_platform, check_secrecy
from tests.chaos.pool_checks import check_pools
from tests.chaos.seat_views import check_seat_views

_PLATFORM_COUNTS = ("launches", "reconciled", "retried", "settled")
_NOT_PAID = (pb.PLATFORM_RESULT_REFUSED, pb.PLATFORM_RESULT_IN_DOUBT)


def chains_in(path):
    """Each book's stored records, in order."""
    chains, kinds = collections.defaultdict(list), (frames.Kind.SEGMENT, frames.Kind.CONTINUATION)
    with path.open("rb") as file:
        for frame in frames.read_frames(file, len(frames.PREAMBLE), path.stat().st_size):
            if frame.kind in kinds:
                segment = frame.parse(pb.TrailSegment)
                chains[segment.book] += segment.records
    return chains


def records_of(chain):
    return (pb.Record.FromString(stored.body) for stored in chain)


def check(crowd, balances, path, site):
    """What is wrong, by the name of the check; and counts of what was checked."""
    diary, chains, verdict = crowd.diary, chains_in(path), verify(path, site.stack.public_key)
    sums, views = own_sums(crowd), collections.Counter()
    records = (record for chain in chains.values() for record in records_of(chain))
    tables = (list(records_of(chain)) for book, chain in chains.items() if names.is_table(book))
    wallets = (r for book in filter(names.is_wallet, chains) for r in records_of(chains[book]))
    pools, brands = collections.Counter(), site.platform.brands.values()
    calls = collections.Counter({name: crowd.counts[name] for name in _PLATFORM_COUNTS})
    logs = (worker.log for worker in site.stack.workers)
    found = {
        **check_commands(diary.told, records),
        **check_pools(tables, pools),
        **check_platform(brands, crowd.owners, wallets, calls),
        "secrets": list(check_secrecy(brands, [path, *logs])),
        "shown": list(check_shown(crowd.shown, chains)),
        "seat views": [
            wrong
            for table, seen in diary.seat_views.items()
            for wrong in check_seat_views(chains[names.table_book(table)], seen, views)
        ],
        "wallets": [
            f"{owner} holds {balance}, and the clients make it {sums[owner]}"
            for owner, balance in balances.items()
            if balance != sums[owner]
        ],
        "in transit": [str(each) for each in (*verdict.in_transit, *verdict.in_play)],
        "trail": [] if verdict.ok else [str(verdict.failure)],
    }
    counts = {"rounds": verdict.rounds, "records": verdict.records, "wallets": len(balances)}
    return found, counts | {
        "seat_views": dict(views),
        "pools": dict(pools),
        "platform": dict(calls),
    }


def check_commands(diary, records):
    effects, senders = collections.Counter(), {}
    for record in records:
        # A `QuickSeat` that a table has refused tries the next as ID:1, ID:2 and so on.
        request_id = record.request_id.partition(":")[0]
        # One call unfreezes many wallets, and the service runs the pools by itself.
        is_sent = record.actor.role != pb.ROLE_SERVICE and not record.command.HasField("unfreeze")
        if request_id and is_sent:
            effects[request_id] += 1
        for event in record.events:
            if record.command.HasField("buy_in") and event.HasField("transfer_sent"):
                senders[event.transfer_sent.transfer_id] = request_id
            # Where a platform keeps the balance, the record only asks for the money.
            elif event.platform_called.HasField("transfer"):
                senders[event.platform_called.transaction_id] = request_id
            elif event.platform_answered.result in _NOT_PAID:
                effects[senders.get(event.platform_answered.call.transaction_id)] -= 1
            # A buy-in that the table refuses has left the wallet first. It must be paid back.
            elif event.transfer_resolved.refusal:
                transfer = event.transfer_resolved.transfer
                if transfer.HasField("sitting"):
                    effects[senders.get(bet_id_of(transfer))] -= 1
                elif transfer.owner_id != names.HOUSE:
                    effects[senders.get(transfer.transfer_id)] -= 1
    # With all faults over, no client should still be left in doubt.
    expected = {"answered": 1, "refused": 0, "repeated": 0, "unknown": None}
    wrong = {outcome: [] for outcome in expected}
    for told in diary:
        if (count := effects.pop(told.request.request_id, 0)) != expected[told.outcome]:
            kind = f"{type(told.request).__name__} {told.request.request_id} {told.reason}"
            wrong[told.outcome].append(f"{kind.strip()} is in the trail {count} times")
    return wrong | {"unsent": [f"nobody sent {request_id}" for request_id in effects]}


def check_shown(shown, chains):
    for table, changes in shown.items():
        chain = chains[names.table_book(table)]
        if len(changes) != len(chain) or any(
            (change.sequence, change.events) != (record.sequence, record.events)
            for change, record in zip(
                map(pb.Change.FromString, changes), records_of(chain), strict=True
            )
        ):
            yield f"the {len(changes)} changes shown of {table} are not its {len(chain)} records"


def own_sums(crowd):
    """What each wallet should hold once all have cashed out, or have gained on its platform.

    It reads no entry and no balance.
    """
    sums = collections.Counter()
    for request, outcome, _ in crowd.diary.told:
        sign = {pb.DepositRequest: 1, pb.WithdrawRequest: -1}.get(type(request))
        if sign and outcome == "answered":
            sums[request.wallet.owner_id or crowd.owners[request.wallet.player]] += (
                sign * request.amount
            )
        elif isinstance(request, pb.AdjustWalletRequest) and outcome == "answered":
            sums[request.wallet.owner_id] += request.amount
            sums[names.HOUSE] -= request.amount
    for changes in crowd.shown.values():
        for event in (event for change in changes for event in pb.Change.FromString(change).events):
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
