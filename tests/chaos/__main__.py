"""`make chaos`: a long run on a cluster. The counts come last, as one line of JSON."""

import argparse
import json
import shutil
import sys
import tempfile
from pathlib import Path

from sette_cli import eventloop
from sette_service.runtime import logs
from tests.chaos import plan
from tests.chaos.deployment import cluster_site, serving
from tests.chaos.run import run
from tests.postgres import Postgres


def tell(line):
    sys.stderr.write(f"{line}\n")


async def main(options, folder):
    with Postgres() as postgres:
        async with serving(cluster_site(folder, postgres)) as site:
            faults = plan.weighted(options.faults, options.seed)
            return await run(site, faults, seed=options.seed, tables=options.tables, tell=tell)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for flag, default in {"--seed": 1, "--faults": 220, "--tables": 32}.items():
        parser.add_argument(flag, type=int, default=default)
    options = parser.parse_args()
    if min(options.faults, options.tables) < 1:
        parser.error("--faults and --tables must be at least 1")
    # The repairs run in this process, and would log every outage.
    logs.configure("critical")
    folder = Path(tempfile.mkdtemp(prefix="sette-chaos-"))
    tell(f"The logs, the data and the trail are in {folder}, and stay if the run fails.")
    counts = eventloop.run(main(options, folder))
    sys.stdout.write(json.dumps(counts) + "\n")
    if counts["problems"]:
        sys.exit(1)
    shutil.rmtree(folder)
