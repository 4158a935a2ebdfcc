"""How fast a worker's archiver drains a backlog, while that worker has nothing else to do."""

import contextlib
import time
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sql

from sette_cli.load import run
from sette_cli.load.driving import Tally
from sette_cli.load.plan import Plan
from sette_cli.load.session import seated
from sette_cli.output import UnusableInput, stderr
from sette_service import worker
from sette_service.archive import checkpoints, schema
from sette_service.runtime import logs
from sette_service.services import Services


async def drain(name: str, tables: int, repeats: int) -> dict[str, Any]:
    """Each backlog has 2 or 3 records a table, as when each has a command every two seconds."""
    logs.configure("error")
    plan, drains = Plan(tables=tables, workers=0, archive=False), []
    with _database(name) as url, run.own_stack(plan, url) as stack:
        # In this process, so that the archiver can be told when to begin.
        async with worker.running(stack.settings()) as serving:
            target = run.target_of(stack)._replace(addresses=[serving.address])
            async with seated(target, plan, None) as session:
                await _drained(serving.services)
                for _ in range(repeats):
                    tally = await session.room.play_each(range(tables), lambda n: 2 + n % 2)
                    drains.append(await _drained(serving.services))
                    _check(tally, drains[-1]["records"])
                    stderr.print(f"{name}: {drains[-1]['records_per_s']:,.0f} records/s")
    return {name: {"tables": tables, "drains": drains}}


async def _drained(services: Services) -> dict[str, float]:
    records_before, segments_before = await services.archive.read(_archived)
    began_s, began_cpu_s = time.perf_counter(), time.process_time()
    await services.archiver.flush()
    await checkpoints.advance(services.archive, services.keys)
    seconds, cpu_s = time.perf_counter() - began_s, time.process_time() - began_cpu_s
    records, segments = await services.archive.read(_archived)
    return {
        "records": records - records_before,
        "segments": segments - segments_before,
        "seconds": seconds,
        "worker_cpu_s": cpu_s,
        "records_per_s": (records - records_before) / seconds,
    }


def _archived(db: sql.Connection) -> tuple[int, int]:
    columns = schema.segments.c
    query = sql.select(sql.func.sum(columns.last - columns.first + 1), sql.func.count())
    records, segments = db.execute(query).one()
    return int(records or 0), segments


def _check(tally: Tally, records: float) -> None:
    if tally.errors or records != tally.commands:
        raise UnusableInput(
            f"{tally.commands} commands, with errors {dict(tally.errors)}, "
            f"left {records} records to archive"
        )


@contextlib.contextmanager
def _database(name: str) -> Iterator[str]:
    if name == "archiver_sqlite":
        yield ""
        return
    from tests.postgres import Postgres

    with Postgres() as server:
        yield server.new_database()
