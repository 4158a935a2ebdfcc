"""Giving an archive that is older than Redis its segments back, from an exported trail.

Each goes to its old position, so every checkpoint stays true. Redis goes on seeing an older archive
until the last write, and so needs no fence.
"""

import contextlib
import functools
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import sqlalchemy as sql

from sette import v1 as pb
from sette_book.refusal import Refusal
from sette_service.archive import checkpoints, retired, schema, segments
from sette_service.archive.database import upsert
from sette_service.recovery.report import Refill
from sette_service.recovery.run import Site
from sette_service.recovery.scan import archived, book_ends, ids_used_by
from sette_service.recovery.trail_file import Trail
from sette_service.runtime.settings import CannotStart
from sette_service.store import keyspace, restore, snapshots
from sette_service.store.backlog import Backlog, Waiting

SEGMENTS_PER_COMMIT = 256
_IDS_PER_WRITE = 4_096


class Counts(NamedTuple):
    """What the archive has, and what the shards that have their data know it to have had."""

    size: int
    retirements: int
    shards: dict[int, Waiting]

    @property
    def checked(self) -> int:
        return max((shard.checked for shard in self.shards.values()), default=0)

    @property
    def counted(self) -> int:
        return max((shard.retirements for shard in self.shards.values()), default=0)


async def count(site: Site) -> Counts:
    shards = {}
    with contextlib.suppress(Refusal):
        shards = await Backlog(site.store).read(0, 0)
    await site.archive.write(retired.make_tables)
    read = site.archive.read
    return Counts(await read(segments.size), await read(retired.count), shards)


async def has_lost_data(site: Site, counts: Counts) -> bool:
    """Whether Redis is known to need a recovery, whatever the archive is given."""
    is_whole = site.laid_out and len(counts.shards) == site.store.shards
    return not is_whole or any(shard.rewound for shard in counts.shards.values())


async def refill(
    site: Site, trail: Trail, ends: Mapping[str, segments.End], *, apply: bool
) -> Refill:
    counts = await count(site)
    logged = await _check_against_archive(site, trail, ends, counts.size)
    size = max(trail.size, counts.size)
    is_ahead = await _check_against_redis(site, trail, ends, logged)
    if is_ahead and trail.size >= counts.checked and trail.size > counts.size:
        # The archive would be large enough to pass for whole.
        raise _another_history("Redis's")
    report = Refill(
        segments=size - counts.size,
        records=sum(logged.values()) - sum(end.sequence for end in ends.values()),
        gap_remains=is_ahead or size < counts.checked,
        missing_segments=max(counts.checked - size, 0),
        unlogged_records=sum(max(n - logged.get(b, 0), 0) for b, n in trail.heads().items()),
        needs_recovery=await has_lost_data(site, counts) or size > max(counts.checked, counts.size),
    )
    lacks_ids = counts.retirements < counts.counted
    report.needed = bool(report.segments or report.gap_remains or lacks_ids)
    if apply:
        for position, chains in _commits(trail, ends, counts.size):
            await site.archive.write(functools.partial(_append, position, chains))
        await sign_log(site)
        if not report.gap_remains:
            if lacks_ids:
                await restore_ids(site, counts.counted)
            await restore.mark_caught_up(site.store)
        report.applied = report.needed
    return report


async def sign_log(site: Site) -> None:
    """The keys too, since the monitor follows a rotation by the archive's list of them."""
    signers = [
        {"position": n, "public_key": public.key, "endorsement": public.endorsement}
        for n, public in enumerate(site.keys.public_keys)
    ]
    await site.archive.write(lambda db: upsert(db, schema.keys, signers, replace=False))
    await checkpoints.advance(site.archive, site.keys)


async def restore_ids(site: Site, retirements: int) -> None:
    """Derive the permanent ids from the chains, and only then own to Redis's count.

    The shards' filters lack none of those that have retired, so Redis needs no change.
    """
    archive, page = site.archive, list[tuple[str, bytes, bytes]]()
    for book, end in (await book_ends(site.store, archive)).items():
        async for stored in archived(archive, book, end.sequence):
            for id_, outcome in ids_used_by(pb.Record.FromString(stored.body)):
                page.append((book, id_, snapshots.seal_outcome(site.keys, book, outcome)))
            if len(page) >= _IDS_PER_WRITE:
                await archive.write(functools.partial(_keep, page, 0))
                page = []
    await archive.write(functools.partial(_keep, page, retirements))


def _keep(ids: list[tuple[str, bytes, bytes]], retirements: int, db: sql.Connection) -> None:
    # PostgreSQL refuses to replace one row twice in a statement.
    retired.keep_ids(db, {each[:2]: each for each in ids}.values())
    if retired.count(db) < retirements:
        retired.set_count(db, retirements)


async def _check_against_archive(
    site: Site, trail: Trail, ends: Mapping[str, segments.End], size: int
) -> dict[str, int]:
    """Gives where each book ends once the trail's leaves are in the archive."""
    theirs = trail.leaves(0)
    async for page in checkpoints.leaves(site.archive):
        if any(ours != leaf for ours, leaf in zip(page, theirs, strict=False)):
            raise _another_history("the archive's")
    for book, end in ends.items():
        if trail.hash_of(book, end.sequence) not in (None, end.head):
            raise _another_history("the archive's")
    logged = {book: end.sequence for book, end in ends.items()}
    for position, leaf in enumerate(trail.leaves(size), size):
        follows = leaf.sequence > logged.get(leaf.book, 0)
        if not follows or trail.hash_of(leaf.book, leaf.sequence) != leaf.hash:
            raise CannotStart(f"leaf {position} of the trail does not fit its records")
        logged[leaf.book] = leaf.sequence
    return logged


async def _check_against_redis(
    site: Site, trail: Trail, ends: Mapping[str, segments.End], logged: Mapping[str, int]
) -> bool:
    """Gives whether Redis has dropped records that even the trail's leaves do not reach."""
    store, is_ahead = site.store, False
    for book in ends:
        page, trimmed = await store.untrimmed(book, 1), await store.trimmed(book)
        if not trimmed:
            continue
        if page:
            head = pb.Record.FromString(pb.StoredRecord.FromString(page[0]).body).previous_hash
        else:
            head = await store.head(book)
        is_damaged = (await store.book(book)).stopped == keyspace.DAMAGED
        is_damaged |= await store.starts_damaged(book)
        if trail.hash_of(book, trimmed) not in (None, head) and not is_damaged:
            raise _another_history("Redis's")
        is_ahead |= trimmed > logged[book]
    return is_ahead


def _commits(
    trail: Trail, ends: Mapping[str, segments.End], position: int
) -> Iterator[tuple[int, list[tuple[str, list[bytes]]]]]:
    """The new segments, a transaction's worth at a time, with the position of the first."""
    logged, chains = {book: end.sequence for book, end in ends.items()}, []
    for leaf in trail.leaves(position):
        chains.append(
            (leaf.book, trail.records(leaf.book, logged.get(leaf.book, 0), leaf.sequence))
        )
        logged[leaf.book] = leaf.sequence
        if len(chains) == SEGMENTS_PER_COMMIT:
            yield position, chains
            position, chains = position + len(chains), []
    if chains:
        yield position, chains


def _append(position: int, chains: list[tuple[str, list[bytes]]], db: sql.Connection) -> None:
    is_in_place, batch = segments.size(db) == position, dict[str, list[bytes]]()
    for book, records in chains:
        # One call adds one segment for each book.
        if book in batch:
            segments.append(db, batch)
            batch = {}
        batch[book] = records
    segments.append(db, batch)
    if not is_in_place or segments.size(db) != position + len(chains):
        raise CannotStart("it changed meanwhile; stop every worker and run again")


def _another_history(whose: str) -> CannotStart:
    return CannotStart(
        f"the trail's history differs from {whose}; one from before a gap was accepted, or before "
        "a restore, cannot refill the archive"
    )
