"""Which faults a run has, in what order, and which of them may overlap."""

from random import Random

from tests.chaos import damage, faults, platforms, pools, recoveries, retirement

# Faults of one lane follow each other, and those of different lanes overlap. So no primary is lost
# together with its replica. The numbers are weights, which are low for faults that take long.
LANES = {
    "workers": {
        faults.kill_worker: 10,
        faults.pause_worker: 8,
        faults.restart_workers_in_turn: 2,
        platforms.kill_workers_in_a_call: 6,
    },
    "redis": {
        faults.restart_redis: 6,
        faults.fail_over: 4,
        faults.fail_over_to_late_replica: 4,
        faults.hand_over: 5,
        faults.move_slot: 22,
        faults.fill_redis: 4,
    },
    "replies": {faults.drop_redis_replies: 40, faults.drop_worker_replies: 40},
    "partitions": {faults.cut_worker_from_redis: 10, faults.cut_clients_from_worker: 8},
    "platform": {
        platforms.drop_platform_calls: 14,
        platforms.delay_platform_calls: 12,
        platforms.garble_platform_answers: 8,
        platforms.fail_platform_calls: 8,
        platforms.stop_platform: 5,
    },
    "archive": {faults.stop_archive: 6},
    "damage": {
        damage.damage_table: 12,
        damage.damage_wallet: 10,
        damage.add_unreadable_side_record: 6,
    },
    "books": {retirement.replace_table: 8, retirement.refill_retired_wallet: 12},
    "pools": {pools.change_pool: 10},
    "ids": {retirement.repeat_retired_payment: 20, retirement.repeat_retired_buy_in: 20},
    "alone": {recoveries.recover_by_force: 1, recoveries.lose_redis: 1},
}
WEIGHTS = {fault: weight for lane in LANES.values() for fault, weight in lane.items()}
ALL = tuple(WEIGHTS)
# These can keep a bet's answer from being recorded in time, and it is then rolled back.
_DOUBTFUL_LANES = ("workers", "redis", "replies", "partitions", "platform", "damage", "alone")
_LANE_OF = {fault: name for name, lane in LANES.items() for fault in lane}


def weighted(count, seed):
    """One of each kind if there is room, and the rest in proportion to their weights."""
    rng, turns = Random(seed), range(1, count + 1)
    shares = [(n / weight, rng.random(), f) for f, weight in WEIGHTS.items() for n in turns]
    plan = [*rng.sample(ALL, len(ALL)), *(fault for *_, fault in sorted(shares))][:count]
    rng.shuffle(plan)
    return plan


def casts_doubt(fault):
    return _LANE_OF.get(fault) in _DOUBTFUL_LANES


def next_of(waiting, running):
    """The first that may start now, if any may. None overtakes a fault that must be alone."""
    busy = set(map(_LANE_OF.get, running))
    for position, fault in enumerate(waiting if "alone" not in busy else ()):
        lane = _LANE_OF.get(fault)
        if lane == "alone":
            return None if busy or position else fault
        if lane not in busy:
            return fault
    return None
