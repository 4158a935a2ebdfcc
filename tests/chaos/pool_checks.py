"""What the records of a pool's tables must show, however the workers raced or died."""

import collections
import itertools
import math

from sette_book import names


def check_pools(tables, counts):
    """`tables` has the records of each table, in order."""
    stays, funded_twice = collections.defaultdict(list), []
    for records in tables:
        created = next(e.table_created for e in records[0].events if e.HasField("table_created"))
        if not created.HasField("pool"):
            continue
        counts["tables"] += 1
        for player, *stay in _stays(records):
            counts["seats"] += 1
            stays[created.pool.pool_id, player].append((*stay, records[0].book))
        funded_twice += _needless_fundings(records, created.pool.house_stack, counts)
    two_seats = [
        f"{player} sat down at {later} while still at {earlier}"
        for (_, player), own in stays.items()
        for (_, left_ms, earlier), (sat_ms, _, later) in itertools.pairwise(sorted(own))
        if sat_ms < left_ms
    ]
    return {"two seats": two_seats, "funded twice": funded_twice}


def _stays(records):
    """Each player, with when they sat down and when they left."""
    since_ms = {}
    for record in records:
        for event in record.events:
            if event.HasField("seat_taken") and event.seat_taken.player_id != names.HOUSE:
                since_ms[event.seat_taken.player_id] = record.time_ms
            elif (player := event.seat_left.player_id) in since_ms:
                yield player, since_ms.pop(player), record.time_ms
    yield from ((player, sat_ms, math.inf) for player, sat_ms in since_ms.items())


def _needless_fundings(records, house_stack, counts):
    """The house must have fallen below half of its stack since the last time that it was funded."""
    held, is_needed, fundings = 0, True, 0
    for record in records:
        for event in record.events:
            received = event.transfer_received
            if received.transfer.owner_id == names.HOUSE and not received.refusal:
                if not is_needed:
                    yield f"{record.book} took house money at {record.sequence}, holding {held}"
                counts["top_ups"] += fundings > 0
                held, is_needed, fundings = held + received.transfer.amount, False, fundings + 1
            elif event.transfer_sent.owner_id == names.HOUSE:
                held -= event.transfer_sent.amount
            elif event.HasField("hand_settled"):
                hand = event.hand_settled
                held -= hand.winnings + (hand.rake if hand.winnings < 0 else 0)
            is_needed |= 2 * held < house_stack
