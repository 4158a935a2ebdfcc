"""Keeping other workers from one decision that depends on two books, or from one free seat."""

import contextlib
import secrets
from collections.abc import AsyncIterator

from sette import v1 as pb
from sette_book.refusal import Refusal
from sette_service.store import keyspace
from sette_service.store.store import Store

_TO_DECIDE_MS = 4_000
# A commit lands within 2 s of its time stamp or not at all, and primaries' clocks may differ too.
_LEASE_MS = _TO_DECIDE_MS + 6_000
_SEAT_MS = 5_000


@contextlib.asynccontextmanager
async def holding(store: Store, book: str, subject: bytes, request: bytes) -> AsyncIterator[int]:
    """Gives the time by which to decide, so that no commit outlasts the lease.

    The tries of one `request` share the lease, since the commit lets only one of them count.
    """
    key = _key(store, book, subject.hex())
    holder, not_after_ms = request.hex(), store.clock.now_ms() + _TO_DECIDE_MS
    if not await store.call("claim", [key], holder, _LEASE_MS):
        raise Refusal(pb.REASON_CONTENDED, "the reference is in use; send the same request again")
    try:
        yield not_after_ms
    except Refusal as refusal:
        # Until the request has an outcome, the commit of one of its tries may be on its way.
        if refusal.reason < pb.REASON_STORE_UNAVAILABLE:
            await _release(store, key, holder)
        raise
    await _release(store, key, holder)


@contextlib.asynccontextmanager
async def seat(store: Store, book: str, number: int, longer_ms: int = 0) -> AsyncIterator[bool]:
    """Gives whether nobody else is buying in there. It only spares players a refund."""
    key, holder = _key(store, book, f"seat{number}"), secrets.token_hex(8)
    is_ours = bool(await store.call("claim", [key], holder, _SEAT_MS + longer_ms))
    try:
        yield is_ours
    finally:
        if is_ours:
            await _release(store, key, holder)


def _key(store: Store, book: str, subject: str) -> str:
    return keyspace.key(store.shard_of(book), f"lease:{subject}:{book}")


async def _release(store: Store, key: str, holder: str) -> None:
    with contextlib.suppress(Refusal):
        await store.call("claim", [key], holder, 1)
