"""AuditService: reports. Each is made by a child process, which play does not wait for."""

import asyncio
import contextlib
import os
import pickle
import shutil
import sys
import tempfile
import time
from asyncio.subprocess import PIPE, Process
from collections.abc import AsyncIterator
from datetime import UTC
from pathlib import Path
from typing import TypeAlias
from zoneinfo import ZoneInfo

from sette import v1 as pb
from sette_audit.reports import REPORTS, Kind
from sette_audit.reports.lines import Scope
from sette_audit.reports.settlement import Period
from sette_book import names
from sette_book.refusal import Refusal
from sette_ledger.money import check_currency
from sette_service.api import controls, export_selection, report_child
from sette_service.api.report_child import Order
from sette_service.auth.tokens import Caller
from sette_service.services import Services

# For each worker. One caller has one at a time.
MAX_RUNNING = 2
MAX_RUNNING_S = 6 * 3_600
UNREAD_S = 60
_SILENCE_S = 5
_NICENESS = 19

# None comes last.
_Parts: TypeAlias = asyncio.Queue[pb.RunReportResponse | None]


async def run_report(
    services: Services, caller: Caller, request: pb.RunReportRequest
) -> AsyncIterator[pb.RunReportResponse]:
    kind, scope = _read(services, caller, request)
    if caller.id in services.reporting or len(services.reporting) >= MAX_RUNNING:
        detail = f"a worker makes {MAX_RUNNING} reports at a time, and one for each caller"
        raise Refusal(pb.REASON_TOO_MANY_STREAMS, detail)
    parts: _Parts = asyncio.Queue()

    def end(_: object) -> None:
        del services.reporting[caller.id]
        parts.put_nowait(None)

    # A task, so that it can be ended while this generator waits for a caller who does not read.
    making = services.tasks.spawn(_make(services, caller, kind, scope, parts))
    services.reporting[caller.id] = making
    making.add_done_callback(end)
    try:
        while response := await parts.get():
            yield response
            parts.task_done()
    finally:
        making.cancel()
    if making.cancelled():
        raise Refusal(pb.REASON_SHUTTING_DOWN, "this worker is shutting down; run the report again")
    making.result()


async def _make(
    services: Services, caller: Caller, kind: Kind, scope: Scope, parts: _Parts
) -> None:
    try:
        child, folder = None, Path(tempfile.mkdtemp(prefix="sette-report-"))
    except OSError as error:
        raise report_child.folder_failed(error) from None
    try:
        # -P keeps the working folder off its import path. It gets no session of its own, as Linux
        # may give each session an equal share of time, whatever its priority.
        command = sys.executable, "-P", "-m", report_child.__name__
        child = await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE)
        # From here, so that it holds for the child's imports too.
        os.setpriority(os.PRIO_PROCESS, child.pid, _NICENESS)
        # Not as arguments, which anyone can read.
        ring, archive_id = services.keys.to_json(), services.archive.archive_id
        order = Order(kind, scope, caller.brand, folder, services.settings, ring, archive_id)
        assert child.stdin is not None
        child.stdin.write(pickle.dumps(order))
        async for response in _responses(child):
            parts.put_nowait(response)
            async with asyncio.timeout(UNREAD_S):
                await parts.join()
    except TimeoutError:
        detail = f"the report was given up, as it was not read for {UNREAD_S} s"
        raise Refusal(pb.REASON_REPORT_FAILED, detail) from None
    finally:
        await asyncio.shield(services.tasks.spawn(_clear_away(child, folder)))


async def _responses(child: Process) -> AsyncIterator[pb.RunReportResponse]:
    """The last progress is repeated in a silence, or a proxy would hang up."""
    assert child.stdout is not None
    progress = pb.RunReportResponse(progress=pb.ReportProgress(stage=report_child.EXPORTING))
    ends_s = time.monotonic() + MAX_RUNNING_S
    yield progress
    while time.monotonic() < ends_s:
        try:
            async with asyncio.timeout(_SILENCE_S):
                head = await child.stdout.readexactly(4)
            told = pickle.loads(await child.stdout.readexactly(int.from_bytes(head)))
        except TimeoutError:
            yield progress
            continue
        except asyncio.IncompleteReadError:
            raise Refusal(pb.REASON_INTERNAL, "the process that made the report has died") from None
        if isinstance(told, Refusal):
            raise told
        if told is None:
            return
        response = pb.RunReportResponse.FromString(told)
        progress = response if response.HasField("progress") else progress
        yield response
    detail = f"the report took over {MAX_RUNNING_S // 3_600} hours; run `sette report`"
    raise Refusal(pb.REASON_REPORT_FAILED, detail)


async def _clear_away(child: Process | None, folder: Path) -> None:
    if child:
        with contextlib.suppress(ProcessLookupError):
            child.kill()
        # A pipe that is full stays open until it is read.
        await child.communicate()
    await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)


def _read(services: Services, caller: Caller, request: pb.RunReportRequest) -> tuple[Kind, Scope]:
    if request.kind not in list(Kind):
        raise _malformed(f"kind must be one of {', '.join(Kind)}, not {request.kind[:40]!a}")
    kind, is_named = Kind(request.kind), request.HasField("player")
    chosen = {"player": is_named, "table": request.table_id, "large": request.large}
    for option, value in (
        chosen | {"by": request.by, "transactions": request.transactions}
    ).items():
        if value and option not in REPORTS[kind].filters:
            raise _malformed(f"the filter {option} does not apply to the report {kind}")
    if kind is Kind.STATEMENT and not is_named:
        raise _malformed("a statement needs a player")
    if request.by and (request.by not in list(Period) or request.transactions):
        raise _malformed("by must be day or month, and does not go with transactions")
    if request.large < 0:
        raise _malformed("large must not be negative")
    export_selection.check_period(request.from_ms, request.to_ms)
    try:
        zone = ZoneInfo(request.zone) if request.zone else UTC
    except (KeyError, ValueError, OSError):
        raise _malformed(f"there is no time zone {request.zone[:40]!a}") from None
    request.player.brand = request.player.brand or request.brand
    return kind, Scope(
        from_ms=request.from_ms,
        to_ms=request.to_ms,
        zone=zone,
        currency=request.currency and check_currency(request.currency),
        table_id=request.table_id and names.check_id("table_id", request.table_id),
        player_id=controls.player_id_of(services, caller, request.player) if is_named else "",
        large=request.large,
        brand=services.check_brand(request.brand),
        by=request.by,
        transactions=request.transactions,
    )


def _malformed(detail: str) -> Refusal:
    return Refusal(pb.REASON_MALFORMED_REQUEST, detail)
