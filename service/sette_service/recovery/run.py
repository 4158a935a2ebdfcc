"""A recovery from end to end."""

import asyncio
import contextlib
import time
from collections.abc import Callable

import msgspec
import redis.asyncio as redis
import sqlalchemy as sql
from google.protobuf.message import DecodeError

from sette_audit.scratch import scratch_database
from sette_audit.verdict import Fault
from sette_book.keys import BrokenSeal, KeyRing, key_id
from sette_book.refusal import Refusal
from sette_service import checkpoints, keyfiles
from sette_service.archive import schema
from sette_service.archive.archiver import MAX_INTERVAL_S
from sette_service.archive.database import Archive
from sette_service.recovery import install
from sette_service.recovery.mend import Mender
from sette_service.recovery.report import Report
from sette_service.recovery.survey import Book, Ids, book_ends, survey
from sette_service.settings import CannotStart, Settings
from sette_service.store import layout, link, preflight
from sette_service.store.preflight import Identity
from sette_service.store.store import Store

# A worker tries for the archiver's lease at least this often.
LISTEN_S = 1.5 * MAX_INTERVAL_S
_TIMEOUT_S = 30


async def recover(
    settings: Settings,
    *,
    apply: bool,
    force: bool = False,
    progress: Callable[[int], None] = lambda _: None,
) -> Report:
    """`force` recovers a Redis that lacks nothing the archive has. Raises `CannotStart`."""
    keys = keyfiles.read_ring(settings.keys)
    try:
        client = link.connect(settings.redis_url, _TIMEOUT_S)
    except ValueError:
        raise CannotStart("--redis takes a URL such as redis://:PASSWORD@HOST:6379") from None
    with contextlib.closing(Archive(settings.archive)) as archive, scratch_database() as database:
        try:
            async with client, link.running(client, _TIMEOUT_S) as linked:
                identity, intact = await _identify(client, linked, archive, keys, settings)
                store, ids = Store(linked, identity.shards), Ids(database)
                await _refuse_workers(store)
                books, report = await _survey(store, archive, keys, ids, progress)
                report.needed = not intact or bool(report.rebuilt_books)
                if report.needed or force:
                    Mender(books, ids, keys, report).mend()
                    if apply:
                        await _install(client, store, archive, keys, ids, books, identity)
                        report.applied = True
                return report
        except (redis.RedisError, OSError, TypeError) as error:
            raise CannotStart(f"cannot use Redis: {str(error) or 'it does not answer'}") from None
        except Refusal as refusal:
            cause = f"the archive: {archive.trouble}" if archive.trouble else refusal
            raise CannotStart(f"the recovery stopped, and can be run again ({cause})") from None
        except BrokenSeal:
            raise CannotStart("Redis holds a book that these keys do not open") from None
        except (Fault, DecodeError, msgspec.DecodeError) as fault:
            place = f" in {fault.failure.book}" if isinstance(fault, Fault) else ""
            raise CannotStart(f"the archive is damaged{place}: {fault}") from None


async def _identify(
    client: redis.Redis, linked: link.Link, archive: Archive, keys: KeyRing, settings: Settings
) -> tuple[Identity, bool]:
    """What this Redis is to be, and whether it is still laid out as that."""
    await preflight.check_redis(client, settings)
    if not await archive.open():
        raise CannotStart("no worker has ever used this archive; check --archive")
    person = await archive.read(lambda db: db.execute(sql.select(schema.people).limit(1)).first())
    if person and keys.opaque_id(person.subject) != person.id:
        raise CannotStart("the archive was written under other keys; pass those with --keys")
    stored = known = await preflight.read_identity(client)
    if known is None and (parked := await linked.send("GET", install.RECOVERING)):
        known = msgspec.json.decode(parked, type=Identity)
    shards = known.shards if known else settings.shards
    ours = Identity(layout.STORE_VERSION, shards, key_id(keys.file.naming), archive.archive_id)
    preflight.check_identity(known or ours, ours)
    marks = (
        linked.send("HEXISTS", layout.key(n, layout.REQUESTS), "checked") for n in range(shards)
    )
    return ours, all(await asyncio.gather(*marks)) and stored is not None


async def _refuse_workers(store: Store) -> None:
    """A dead worker's lease only runs down, while a live one takes or renews it."""
    left_ms = await store.link.send("PTTL", layout.ARCHIVER)
    until_s = time.monotonic() + LISTEN_S
    while time.monotonic() < until_s:
        await asyncio.sleep(0.02)
        before_ms, left_ms = left_ms, await store.link.send("PTTL", layout.ARCHIVER)
        if left_ms > before_ms:
            raise CannotStart("a worker is running on this Redis; stop them all first")


async def _survey(
    store: Store, archive: Archive, keys: KeyRing, ids: Ids, progress: Callable[[int], None]
) -> tuple[dict[str, Book], Report]:
    books = {}
    for name, end in sorted((await book_ends(store, archive)).items()):
        books[name] = await survey(store, archive, keys, ids, name, end)
        progress(1)
    await store.read_clock()
    report = Report(store.clock.now_ms())
    report.kept_books = sum(book.found == "whole" for book in books.values())
    report.rebuilt_books = len(books) - report.kept_books
    report.forked_books = [name for name, book in books.items() if book.found == "forked"]
    report.last_record_ms = max((book.snapshot.time_ms for book in books.values()), default=0)
    return books, report


async def _install(
    client: redis.Redis,
    store: Store,
    archive: Archive,
    keys: KeyRing,
    ids: Ids,
    books: dict[str, Book],
    identity: Identity,
) -> None:
    await install.fence(store, identity)
    every, size = list(books.values()), install.BOOKS_PER_STEP
    await install.forget_requests(store, [book.name for book in every if book.found == "forked"])
    steps = [every[start : start + size] for start in range(0, len(every), size)]
    for some in steps:
        await install.commit(archive, some)
    await checkpoints.advance(archive, keys)
    for some in steps:
        await asyncio.gather(*(install.restore(store, archive, keys, ids, book) for book in some))
    await install.mark_checked(store, archive)
    await preflight.lay_out(client, identity)
    await store.link.send("DEL", install.RECOVERING)
