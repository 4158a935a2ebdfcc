"""The process that makes one report: it exports a trail, verifies it and adds it up.

It has connections of its own and the lowest priority, so it takes only time that play leaves.
"""

import asyncio
import contextlib
import functools
import itertools
import os
import pickle
import shutil
import sqlite3
import sys
import time
from collections.abc import AsyncIterator, Iterable, Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple, TypeVar

from sette import v1 as pb
from sette_audit.reports import REPORTS, Kind, report
from sette_audit.reports.lines import Scope, census, read_records
from sette_audit.reports.sheet import Unreconciled
from sette_audit.reports.shown import AGREEMENT, NUMERIC, Shown
from sette_audit.verify import verify
from sette_book import names
from sette_book.keys import KeyRing
from sette_book.refusal import Refusal
from sette_service.api import audit, report_screen
from sette_service.archive.database import Archive
from sette_service.runtime import logs
from sette_service.runtime.settings import CannotStart, Settings
from sette_service.runtime.tasks import count_fault
from sette_service.services import Services
from sette_service.store import preflight

T = TypeVar("T")

EXPORTING, VERIFYING, ADDING_UP = "exporting", "verifying", "adding_up"
SHOWN_ROWS = 1_000
_CSV_BYTES = 2**17
_TELL_EVERY_S = 0.25


class Order(NamedTuple):
    kind: Kind
    scope: Scope
    # The only brand that the caller may know of, if there is one.
    callers_brand: str
    folder: Path
    settings: Settings
    ring: bytes
    archive_id: str


class _Progress:
    def __init__(self, order: Order, stage: str, total: int = 0) -> None:
        self._is_screened = bool(order.callers_brand)
        self._said = pb.ReportProgress(stage=stage, total=total)
        self._due_s = 0.0
        self.add(0)

    def add(self, done: int) -> None:
        self._said.done += done
        if time.monotonic() >= self._due_s:
            self._due_s = time.monotonic() + _TELL_EVERY_S
            said = report_screen.progress(self._said) if self._is_screened else self._said
            _respond(pb.RunReportResponse(progress=said))

    def counting(self, items: Iterable[T]) -> Iterator[T]:
        for item in items:
            self.add(1)
            yield item


@contextlib.asynccontextmanager
async def _connected(order: Order) -> AsyncIterator[Services]:
    """Anew for each use, since a connection would not be looked after in between."""
    settings, keys = order.settings, KeyRing.from_json(order.ring)
    with contextlib.closing(Archive(settings.archive)) as archive:
        archive.archive_id = order.archive_id
        connected = preflight.connected(settings, settings.redis_timeout_s, settings.replicas)
        async with connected as (client, router):
            services = Services(client, archive, settings, keys, router)
            await services.store.read_clock()
            yield services


def _make(order: Order) -> None:
    trail = order.folder / "trail"
    with trail.open("wb") as file:
        asyncio.run(_export(order, file))
    count = _verified(trail, order)
    records = _Progress(order, ADDING_UP, count).counting(read_records(trail))
    with report(order.kind, records, order.scope) as sheet:
        shown = Shown(sheet, asyncio.run(_people(order, sheet.people())), order.scope.zone)
        notes = [*_absent(trail, order.scope), AGREEMENT, *sheet.notes]
        if brand := order.callers_brand:
            shown = shown._replace(screen=functools.partial(report_screen.row, order.kind, brand))
            notes += filter(None, [report_screen.NOTES.get(order.kind)])
        _respond(pb.RunReportResponse(sheet=_sheet_of(shown, REPORTS[order.kind].title, notes)))
        _send_csv(shown, order.folder / "csv")


async def _export(order: Order, file: BinaryIO) -> None:
    """Not narrowed to a brand, which would leave out its players' part in shared tables."""
    scope, progress = order.scope, _Progress(order, EXPORTING)
    request = pb.ExportRequest(
        table_ids=[scope.table_id] if scope.table_id else [],
        from_ms=0 if REPORTS[order.kind].cumulative else scope.from_ms,
        to_ms=scope.to_ms,
    )
    async with _connected(order) as services:
        async for chunk in audit.trail_of(services, request):
            progress.add(file.write(chunk))


async def _people(order: Order, ids: Iterable[str]) -> dict[str, pb.Person]:
    wanted = {id_ for id_ in ids if order.callers_brand in ("", names.brand_of(id_))}
    if not wanted:
        return {}
    async with _connected(order) as services:
        return {
            id_: pb.Person(subject=each.subject, name=each.name, brand=names.named_brand_of(id_))
            for id_, each in (await services.people.lookup(wanted)).items()
        }


def _verified(trail: Path, order: Order) -> int:
    """Gives the number of its records."""
    key = KeyRing.from_json(order.ring).public_keys[0].key
    progress = _Progress(order, VERIFYING, trail.stat().st_size)
    verdict = verify(trail, key, progress=progress.add, jobs=1, check_facts=False)
    if failure := verdict.failure:
        what = "" if order.callers_brand else f": {failure.what}"
        raise Refusal(pb.REASON_REPORT_FAILED, f"the trail does not verify{what}")
    return verdict.records


def _absent(trail: Path, scope: Scope) -> Iterator[str]:
    """Tells a mistyped filter from a quiet period."""
    if scope.player_id and scope.player_id not in census(read_records(trail))["player"]:
        yield "This part of the books has no such player."


def _sheet_of(shown: Shown, title: str, notes: list[str]) -> pb.ReportSheet:
    sheet = pb.ReportSheet(title=title, row_count=shown.sheet.size, notes=notes)
    for name, holds in shown.sheet.columns.items():
        sheet.columns.add(name=name, numeric=holds in NUMERIC)
    for cells in itertools.islice(shown.lines(), SHOWN_ROWS):
        sheet.rows.add(cells=cells)
    for cells in shown.total_lines():
        sheet.totals.add(cells=cells)
    return sheet


def _send_csv(shown: Shown, path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as text:
        shown.write_csv(text)
    with path.open("rb") as file:
        while piece := file.read(_CSV_BYTES):
            _respond(pb.RunReportResponse(csv=piece))


def _respond(response: pb.RunReportResponse) -> None:
    _tell(response.SerializeToString())


def _tell(told: bytes | Refusal | None) -> None:
    """A response, or how the report ended."""
    pickled = pickle.dumps(told)
    sys.stdout.buffer.write(len(pickled).to_bytes(4) + pickled)
    sys.stdout.buffer.flush()


def folder_failed(error: Exception) -> Refusal:
    cause = getattr(error, "strerror", error)
    return Refusal(pb.REASON_REPORT_FAILED, f"the worker's temporary folder failed: {cause}")


def _outcome(order: Order) -> Refusal | None:
    try:
        _make(order)
    except Refusal as refusal:
        if order.callers_brand and refusal.reason != pb.REASON_REPORT_FAILED:
            # It may name another brand's book.
            return Refusal(refusal.reason, "the books cannot all be read just now")
        return Refusal(refusal.reason, refusal.detail)
    except CannotStart:
        return Refusal(pb.REASON_STORE_UNAVAILABLE, "the store does not answer")
    except Unreconciled as error:
        where = "" if order.callers_brand else f", at {error}"
        return Refusal(pb.REASON_REPORT_FAILED, f"the report differs from the ledger{where}")
    except (OSError, sqlite3.OperationalError) as error:
        return folder_failed(error)
    except Exception as error:
        count_fault("report", error)
        return Refusal(pb.REASON_INTERNAL, "the service met a fault of its own")
    return None


def _main() -> None:
    # Ctrl-C is for the worker alone.
    os.setpgid(0, 0)
    logs.configure("error")
    order: Order = pickle.load(sys.stdin.buffer)
    try:
        _tell(_outcome(order))
    except BrokenPipeError:
        # The worker has died. Python would try again to flush the pipe.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        shutil.rmtree(order.folder, ignore_errors=True)


if __name__ == "__main__":
    _main()
