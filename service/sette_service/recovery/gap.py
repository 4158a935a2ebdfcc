"""Going on from Redis's state although the archive has lost records: finding what is lost."""

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping

from sette import v1 as pb
from sette_audit.export import export_part
from sette_audit.scratch import scratch_database
from sette_audit.verdict import Gap
from sette_book.keys import BrokenSeal
from sette_engine.snapshot import Snapshot
from sette_ledger.days import DAY_MS
from sette_service.archive import segments
from sette_service.archive.history import History
from sette_service.recovery import gap_install, refill
from sette_service.recovery.bridge import Bridge, Lost
from sette_service.recovery.gap_install import Planned, Summary
from sette_service.recovery.report import Accepted
from sette_service.recovery.run import Site
from sette_service.recovery.scan import Book, Ids, book_ends, scan
from sette_service.recovery.trail_file import Trail
from sette_service.store import doubts, indexes, restore, snapshots

_ALL_RECORDS = 2**31

# Takes a partial trail and the gap's time, and says where it has put the trail.
Save = Callable[[AsyncIterator[bytes], int], Awaitable[str]]


async def accept(
    site: Site, trail: Trail | None, doubt_days: int, save: Save, *, apply: bool
) -> Accepted:
    """`trail` is one that left a gap. Its records are kept, whether or not a leaf covers them."""
    store, counts = site.store, await refill.count(site)
    report = Accepted(Gap(0), missing_segments=max(counts.checked - counts.size, 0))
    ends = dict.fromkeys(trail.heads() if trail else (), segments.End())
    ends |= await book_ends(store, site.archive)
    with scratch_database() as database:
        dropped, spans = Ids(database), dict[str, tuple[int, int]]()
        bridge = Bridge(site, dropped, report)
        for name, end in sorted(ends.items()):
            more = trail.records(name, end.sequence) if trail else ()
            book = await scan(store, site.archive, site.keys, site.ids, name, end, more)
            bridge.books[name] = book
            if book.found == "ahead":
                bridge.lost[name] = await _ahead(site, book, report)
                spans[name] = await _read_rest(site, name, dropped)
            elif book.found != "whole":
                report.needs_recovery = True
            elif not (indexes.is_retirable(book.snapshot) or await store.head(name)):
                bridge.lost[name] = Lost()
        report.needs_recovery |= await refill.has_lost_data(site, counts)
        if not (bridge.lost or report.missing_segments or trail):
            report.needed = counts.retirements < counts.counted
            if apply and report.needed:
                await refill.restore_ids(site, counts.counted)
                await restore.mark_caught_up(store)
                report.applied = True
            return report
        await store.read_clock()
        times = (lost.snapshot.time_ms for lost in bridge.lost.values())
        began_ms = report.gap.began_ms = max([store.clock.now_ms(), *times])
        bridge.doubted = {n for n, s in counts.shards.items() if s.retirements > counts.retirements}
        await bridge.decide_all()
    doubted = sorted(bridge.doubted) if doubt_days else []
    if doubted:
        report.doubt_until_ms = began_ms + doubt_days * DAY_MS
        report.doubt_percent = await doubts.percent_mistaken(store, doubted)
    if apply:
        if any(opening < last for opening, last in spans.values()):
            covers = "the records that Redis still had when a gap was accepted"
            chunks = export_part(History(store, site.archive), site.keys, began_ms, spans, covers)
            report.saved_to = await save(chunks, began_ms)
        # One more, as the lost ids retire.
        retirements = max(counts.counted, counts.retirements) + 1
        summary = Summary(report, doubted, retirements, list(bridge.lost))
        await gap_install.write_plan(site, await _plans(site, bridge, ends), summary)
        await gap_install.carry_out(site, summary)
        report.applied = True
    return report


async def _ahead(site: Site, book: Book, report: Accepted) -> Lost:
    store, name = site.store, book.name
    try:
        live = snapshots.read(site.keys, name, await store.snapshot(name))
    except BrokenSeal:
        live = Snapshot()
    if live.state is None:
        report.unreadable_books.append(name)
    lost = Lost(
        live, max((live.sequence or await store.sequence(name)) - book.snapshot.sequence, 0)
    )
    async for id_, sealed in restore.permanent_ids(store, name):
        try:
            outcome = snapshots.unseal_outcome(site.keys, name, sealed)
        except BrokenSeal:
            outcome = snapshots.Outcome(b"")
        # A refused payment has no record, and stays as it is.
        if not (outcome.reason or site.ids.outcome(name, id_)):
            lost.known.lost_ids.add(id=id_, fingerprint=outcome.fingerprint)
    return lost


async def _read_rest(site: Site, book: str, dropped: Ids) -> tuple[int, int]:
    """Take in the records that Redis has, up to any damage. Gives the span that can be replayed."""
    opening = last = 0
    for encoded in await site.store.untrimmed(book, _ALL_RECORDS):
        record = pb.Record.FromString(pb.StoredRecord.FromString(encoded).body)
        dropped.add(record)
        if opening or record.HasField("carried"):
            opening, last = opening or record.sequence, record.sequence
    return opening, last


async def _plans(
    site: Site, bridge: Bridge, ends: Mapping[str, segments.End]
) -> dict[str, Planned]:
    """A whole book is left to the archiver, unless Redis keeps records that the archive has."""
    plans = {}
    for name, book in bridge.books.items():
        trimmed = await site.store.trimmed(name)
        is_whole, archived = book.found == "whole", ends.get(name, segments.End()).sequence
        if is_whole and name not in bridge.new:
            is_settled = not book.unarchived if trimmed is None else trimmed == archived
            if is_settled:
                continue
        stays_retired = trimmed is None and indexes.is_retirable(book.snapshot)
        is_written = (is_whole or book.found == "ahead") and not stays_retired
        snapshot = snapshots.encode(book.snapshot) if is_written else b""
        plans[name] = Planned(
            book.unarchived, bridge.new.get(name, []), book.snapshot.head, snapshot
        )
    return plans
