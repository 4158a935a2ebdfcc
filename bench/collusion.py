"""What `sette report collusion` finds in simulated rooms. Run as `make bench-collusion`."""

import argparse
import math
import statistics
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

from sette_audit.reports import Kind, report
from sette_audit.reports.lines import Scope
from sette_audit.reports.sheet import Row
from tests.audit.rooms import room

# The report's constants were chosen on rooms with lower seeds. Keep these out of any tuning.
FIRST_UNSEEN_SEED = 1_000


class Planted(NamedTuple):
    plot: str
    lead: str
    # Infinite if the report does not list the pair, or `flow` lists it the other way round.
    rank: float
    flow_rank: float


class Outcome(NamedTuple):
    planted: list[Planted]
    # Of the pairs that were not planted, by lead.
    accused: Counter[str]
    # Ordered pairs between whom money passed.
    pairs: int


def measure(seed: int) -> Outcome:
    records, plots = room(seed)

    def ranked(kind: Kind) -> dict[tuple[object, object], tuple[float, Row]]:
        with report(kind, records, Scope()) as sheet:
            return {(r["from"], r["to"]): (rank, r) for rank, r in enumerate(sheet.rows(), 1)}

    leads, flows = ranked(Kind.COLLUSION), ranked(Kind.FLOW)
    missing: tuple[float, Row] = (math.inf, {"lead": ""})
    planted = []
    for pair, plot in plots.items():
        rank, row = leads.get(pair, missing)
        planted.append(Planted(plot, str(row["lead"]), rank, flows.get(pair, missing)[0]))
    accused = Counter(str(row["lead"]) for pair, (_, row) in leads.items() if pair not in plots)
    return Outcome(planted, accused, 2 * len(flows))


def _line(name: str, planted: list[Planted]) -> str:
    leads = Counter(each.lead for each in planted)
    ranks = [each.rank for each in planted], [each.flow_rank for each in planted]
    medians = (statistics.median_low(each) for each in ranks)
    cells = [len(planted), leads["strong"], leads["weak"]]
    shown = ("not listed" if rank == math.inf else rank for rank in medians)
    return "| " + " | ".join(map(str, [name, *cells, *shown])) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rooms", type=int, default=16, help="how many rooms to play")
    parser.add_argument("--seed", type=int, default=FIRST_UNSEEN_SEED, help="of the first room")
    parser.add_argument("--jobs", type=int, help="how many processes; by default, one a core")
    options = parser.parse_args()
    if options.rooms < 1 or (options.jobs is not None and options.jobs < 1):
        parser.error("--rooms and --jobs must be at least 1")
    with ProcessPoolExecutor(options.jobs) as pool:
        outcomes = list(pool.map(measure, range(options.seed, options.seed + options.rooms)))
    planted = [each for outcome in outcomes for each in outcome.planted]
    by_plot = defaultdict(list)
    for each in planted:
        by_plot[each.plot].append(each)
    print("| What the giver does for a friend | Pairs | Strong | Weak | Median rank | In `flow` |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, some in (by_plot | {"All": planted}).items():
        print(_line(name, some))
    accused = sum((outcome.accused for outcome in outcomes), Counter[str]())
    honest = sum(outcome.pairs for outcome in outcomes) - len(planted)
    print(f"\nOf {honest:,} honest pairs: {accused['strong']} strong, {accused['weak']} weak.")
    top = len(by_plot)
    print(
        f"Planted pairs in the first {top} rows of their room: "
        f"{sum(each.rank <= top for each in planted)}, "
        f"and in `flow` {sum(each.flow_rank <= top for each in planted)}."
    )


if __name__ == "__main__":
    main()
