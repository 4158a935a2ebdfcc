"""The two ways on from an archive that is older than Redis: a refill, and accepting the gap."""

import contextlib
from pathlib import Path
from typing import NamedTuple

from sette_service.archive import checkpoints
from sette_service.recovery import gap, gap_install, trail_file
from sette_service.recovery.refill import refill
from sette_service.recovery.report import Accepted, Refill
from sette_service.recovery.run import opened, refuse_half_accepted_gap, refuse_workers
from sette_service.recovery.scan import book_ends
from sette_service.runtime.settings import CannotStart, Settings
from sette_service.store import keyspace, planned

DEFAULT_DOUBT_DAYS = 30


class Accepting(NamedTuple):
    save: gap.Save
    doubt_days: int = DEFAULT_DOUBT_DAYS


async def catch_up(
    settings: Settings, path: Path | None, accepting: Accepting | None, *, apply: bool
) -> tuple[Refill | None, Accepted | None]:
    """Refill from the trail at `path`, then accept what gap is left. Raises `CannotStart`."""
    async with opened(settings) as site, contextlib.AsyncExitStack() as files:
        await refuse_workers(site.store)
        if site.laid_out not in (0, keyspace.STORE_VERSION):
            raise CannotStart("start and stop a worker of this release first, to upgrade Redis")
        if accepting and (summary := await gap_install.under_way(site)):
            if apply:
                await gap_install.carry_out(site, summary)
                summary.report.applied = True
            return None, summary.report
        await refuse_half_accepted_gap(site.store)
        if apply:
            # Left by a run that was interrupted just before or after its work.
            await planned.discard(site.store)
        trail = refilled = None
        if path:
            origin, ends = (
                checkpoints.origin(site.archive),
                await book_ends(site.store, site.archive),
            )
            trail = await files.enter_async_context(
                trail_file.proved(path, site.keys, origin, ends)
            )
            refilled = await refill(site, trail, ends, apply=apply)
        if accepting is None or (refilled and not refilled.gap_remains):
            return refilled, None
        accepted = await gap.accept(site, trail, accepting.doubt_days, accepting.save, apply=apply)
        if refilled:
            accepted.missing_segments = refilled.missing_segments
        return refilled, accepted
