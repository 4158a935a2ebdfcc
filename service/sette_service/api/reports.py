"""AuditService: reports. Each is made by a child process, which play does not wait for."""

import asyncio
import contextlib
import pickle
import shutil
import sys
import tempfile
import time
from asyncio.subprocess import PIPE, Process
from collections.abc import AsyncIterator
from datetime import UTC
from pathlib import Path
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
_SILENCE_S = 5


async def run_report(
    services: Services, caller: Caller, request: pb.RunReportRequest
) -> AsyncIterator[pb.RunReportResponse]:
    kind, scope = _read(services, caller, request)
    if caller.id in services.reporting or len(services.reporting) >= MAX_RUNNING:
        detail = f"a worker makes {MAX_RUNNING} reports at a time, and one for each caller"
        raise Refusal(pb.REASON_TOO_MANY_STREAMS, detail)
    async with contextlib.AsyncExitStack() as cleanup:
        services.reporting.add(caller.id)
        cleanup.callback(services.reporting.discard, caller.id)
        folder = Path(tempfile.mkdtemp(prefix="sette-report-"))
        # In a thread, as deleting a large file takes time.
        cleanup.push_async_callback(asyncio.to_thread, shutil.rmtree, folder, ignore_errors=True)
        # -P keeps the working folder off its import path. Ctrl-C is for the worker alone.
        command = sys.executable, "-P", "-m", report_child.__name__
        child = await asyncio.create_subprocess_exec(
            *command, stdin=PIPE, stdout=PIPE, start_new_session=True
        )
        cleanup.callback(_end, child)
        # Not as arguments, which anyone can read.
        ring, archive_id = services.keys.to_json(), services.archive.archive_id
        order = Order(kind, scope, caller.brand, folder, services.settings, ring, archive_id)
        assert child.stdin is not None
        child.stdin.write(pickle.dumps(order))
        async for response in _responses(child):
            yield response


async def _responses(child: Process) -> AsyncIterator[pb.RunReportResponse]:
    """The last progress is repeated in a silence, or a proxy would hang up."""
    assert child.stdout is not None
    progress = pb.RunReportResponse(progress=pb.ReportProgress(stage=report_child.EXPORTING))
    ends_s = time.monotonic() + MAX_RUNNING_S
    yield progress
    while time.monotonic() < ends_s:
        try:
            head = await asyncio.wait_for(child.stdout.readexactly(4), _SILENCE_S)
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


def _end(child: Process) -> None:
    with contextlib.suppress(ProcessLookupError):
        child.kill()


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
