"""What a run found. A figure that could not be measured is None. A kB is 1,000 bytes."""

from collections.abc import Mapping

import msgspec

from sette_audit.verdict import Failure
from sette_cli.load.driving import Tally, latency_of


class Step(msgspec.Struct, kw_only=True):
    """One measured stretch."""

    # Commands due each second; None when flat out.
    rate: float | None
    seconds: float
    commands: int
    commands_per_s: float
    rounds_per_s: float
    reads: int
    errors: dict[str, int]
    p50_ms: float | None
    p99_ms: float | None
    max_ms: float | None
    # For each command. The generator's is no part of `cpu_us`.
    worker_cpu_us: float | None
    redis_cpu_us: float | None
    cpu_us: float | None
    generator_cpu_us: float | None
    commands_per_cpu_s: float | None
    # Seconds since the warm-up began.
    began_s: float | None = None


class Seating(msgspec.Struct, kw_only=True):
    """From creating the tables until all are ready for a round, with every watch open."""

    players: int
    seconds: float
    # For each player, with a deposit, a buy-in and a fifth of a table.
    cpu_us: float | None
    generator_cpu_us: float


class Memory(msgspec.Struct, kw_only=True):
    worker_kb_per_table: float
    redis_kb_per_table: float
    # Seconds since the warm-up began, and all that Redis then used.
    redis_kb_over_time: list[tuple[float, float]]


class Proof(msgspec.Struct, kw_only=True):
    ok: bool
    failure: Failure | None
    trail_bytes: int
    records: int
    rounds: int
    cpu_s: float
    # The bots' moves alone, against the CPU for the whole trail, seating and all.
    commands_per_cpu_s: float | None


class Result(msgspec.Struct, kw_only=True):
    version: int = 1
    ok: bool
    way: str
    tables: int
    workers: int | None
    archive: bool | None
    steps: list[Step]
    warm_up_errors: dict[str, int]
    memory: Memory | None
    # The means of one command's record, snapshot, outcome and answer.
    sizes_bytes: dict[str, int]
    # `sette bench` always has one.
    trail: Proof | None
    seating: Seating | None = None


def seating_of(players: int, seconds: float, spent_s: Mapping[str, float]) -> Seating:
    each_us = {who: 1e6 * s / players for who, s in spent_s.items()}
    return Seating(
        players=players,
        seconds=seconds,
        cpu_us=each_us["worker"] + each_us["redis"] if "worker" in each_us else None,
        generator_cpu_us=each_us["generator"],
    )


def step_of(tally: Tally, rate: float | None, spent_s: Mapping[str, float]) -> Step:
    """`spent_s` is CPU time: of the `generator` and, if known, the `worker`s and `redis`."""
    each_us = {who: 1e6 * s / tally.commands for who, s in spent_s.items() if tally.commands}
    cpu_us = each_us["worker"] + each_us["redis"] if "worker" in each_us else None
    return Step(
        rate=rate,
        seconds=tally.seconds,
        commands=tally.commands,
        commands_per_s=tally.commands / tally.seconds,
        rounds_per_s=tally.rounds / tally.seconds,
        reads=tally.reads,
        errors=dict(tally.errors),
        **latency_of(tally.latencies_s)._asdict(),
        worker_cpu_us=each_us.get("worker"),
        redis_cpu_us=each_us.get("redis"),
        cpu_us=cpu_us,
        generator_cpu_us=each_us.get("generator"),
        commands_per_cpu_s=1e6 / cpu_us if cpu_us else None,
    )
