"""Holding a key ring against the keys that the deployment has used."""

import contextlib
from collections.abc import Iterable

import sqlalchemy as sql
from google.protobuf.message import DecodeError

from sette import v1 as pb
from sette_book import names
from sette_book.keys import BrokenSeal, KeyRing, key_id
from sette_book.refusal import Refusal
from sette_ledger.operator_log import Log
from sette_service.archive import schema, segments
from sette_service.archive.database import Archive
from sette_service.runtime.settings import CannotStart
from sette_service.store import snapshots
from sette_service.store.store import Store

_MOST_RECORDS = 1_000
_CURE = "put the newest ring.json back"


async def check_ring(store: Store, archive: Archive, keys: KeyRing) -> None:
    """Refuse a ring that lacks a key which has been active.

    In a proper rotation every worker holds a key before any uses it, so mixed rings pass. What
    is down or damaged says nothing, and must not keep a worker from starting.
    """
    # Redis first: a record leaves it only once the archive has it.
    used, opens = await _in_redis(store, keys)
    archived = None
    if not archive.trouble:
        with contextlib.suppress(Refusal):
            archived = await archive.read(_in_archive)
    used_too, signers = archived or (set(), [])
    held = {each for ids, _ in keys.key_ids().values() for each in ids}
    if lacking := sorted((used | used_too) - held):
        raise CannotStart(
            f"the key ring is from before a rotation, and lacks {' and '.join(lacking)}; {_CURE}"
        )
    # With the log's records at hand, it is rather the snapshot that is damaged.
    if not opens and archived is None:
        raise CannotStart(f"the key ring lacks a sealing key that is in use; {_CURE}")
    for signer, ours in zip(signers, keys.public_keys, strict=False):
        if signer != ours.key:
            raise CannotStart(
                f"the key ring has signing key {ours.key_id} where the archive has "
                f"{key_id(signer)}, so it was rotated from an old copy; {_CURE}"
            )


async def _in_redis(store: Store, keys: KeyRing) -> tuple[set[str], bool]:
    """The keys that the log names, and whether the ring has the one that it is sealed under."""
    try:
        sealed = await store.snapshot(names.LOG)
        used = _named_in(await store.untrimmed(names.LOG, _MOST_RECORDS))
    except Refusal:
        return set(), True
    try:
        plain = snapshots.unseal_snapshot(keys, names.LOG, sealed)
    except (Refusal, BrokenSeal) as error:
        return used, isinstance(error, BrokenSeal)
    with contextlib.suppress(Refusal):
        if isinstance(log := snapshots.decode(plain).state, Log):
            used.update(log.key_ids)
    return used, True


def _in_archive(db: sql.Connection) -> tuple[set[str], list[bytes]]:
    """The keys that the log names, and the signing keys that the monitor goes by."""
    books, signers = schema.books.c, schema.keys.c
    last = db.scalar(sql.select(books.sequence).where(books.book == names.LOG)) or 0
    used = set[str]()
    with contextlib.suppress(ValueError):
        used = _named_in(segments.records(db, names.LOG, last - 1, last))
    return used, list(db.scalars(sql.select(signers.public_key).order_by(signers.position)))


def _named_in(records: Iterable[bytes]) -> set[str]:
    """Each record of the log carries all the keys used so far."""
    used = set[str]()
    for encoded in records:
        with contextlib.suppress(DecodeError):
            record = pb.Record.FromString(pb.StoredRecord.FromString(encoded).body)
            used.update(record.carried.log.key_ids)
    return used
