"""A run's result, as text and as a plot."""

from pathlib import Path

from sette_cli.load.plan import SEATS
from sette_cli.load.results import Result, Step
from sette_cli.output import plain, stdout
from sette_cli.render.verdicts import print_failure


def print_result(result: Result) -> None:
    stdout.print(_title(result), style="bold")
    if seating := result.seating:
        cost = f", {seating.cpu_us:,.0f} µs of CPU each" if seating.cpu_us else ""
        _line("Seating", f"{seating.players:,} players in {seating.seconds:.1f} s{cost}")
    if result.warm_up_errors:
        _line("Warm-up errors", _errors(result.warm_up_errors))
    for step in result.steps:
        _print_step(step)
    stdout.print()
    if memory := result.memory:
        stdout.print(
            f"Memory for each table: {memory.worker_kb_per_table:,.1f} kB in workers, "
            f"{memory.redis_kb_per_table:,.1f} kB in Redis"
        )
    if not (trail := result.trail):
        return
    if trail.failure:
        print_failure(trail.failure)
        return
    speed = trail.commands_per_cpu_s
    stdout.print(
        f"Trail verified: {trail.rounds:,} rounds in {trail.records:,} records"
        + (f", {speed:,.0f} commands replayed per CPU-second" if speed else "")
    )


def plot(result: Result, file: Path) -> None:
    from matplotlib.figure import Figure  # an extra

    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    paced = sorted((step for step in result.steps if step.rate), key=lambda step: step.rate or 0)
    for name in ("max", "p99", "p50"):
        latencies = [getattr(step, f"{name}_ms") for step in paced]
        axes.plot([step.rate or 0 for step in paced], latencies, marker="o", label=name)
    for step in result.steps:
        if not step.rate:
            axes.axvline(step.commands_per_s, color="grey", linestyle="--", label="flat out")
    axes.set(title=_title(result), xlabel="Commands due each second", yscale="log")
    axes.set(ylabel="Latency from when due (ms)", xlim=(0, None))
    axes.grid(alpha=0.3, which="both")
    axes.legend()
    figure.savefig(file)


def _title(result: Result) -> str:
    title = f"{result.way}: {result.tables:,} x {SEATS} seats"
    if result.workers is None:
        return title
    workers = f"{result.workers} worker{'s' * (result.workers > 1)}"
    return f"{title}, {workers}, archive {'on' if result.archive else 'held back'}"


def _print_step(step: Step) -> None:
    stdout.print(f"\nPaced at {step.rate:,.0f} commands/s" if step.rate else "\nFlat out")
    _line("Played", f"{step.commands_per_s:,.0f} commands/s, {step.rounds_per_s:,.1f} rounds/s")
    if step.max_ms is not None:
        _line(
            "Latency (ms)", f"p50 {step.p50_ms:.1f}, p99 {step.p99_ms:.1f}, max {step.max_ms:.1f}"
        )
    _line("Errors", _errors(step.errors))
    if step.reads:
        _line("Extra reads", f"{step.reads:,}")
    if step.cpu_us:
        _line(
            "CPU a command",
            f"{step.cpu_us:,.0f} µs (workers {step.worker_cpu_us:,.0f}, "
            f"Redis {step.redis_cpu_us:,.0f}): {step.commands_per_cpu_s:,.0f} per CPU-second",
        )
    if step.generator_cpu_us:
        _line("Generator", f"{step.generator_cpu_us:,.0f} µs a command, not counted")


def _errors(errors: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {plain(reason)}" for reason, count in errors.items()) or "none"


def _line(label: str, text: str) -> None:
    stdout.print(f"  {label:<15}{text}")
